/* Numbers, bytes and provider structs, to and from JSON values. */
#ifndef DRIVER_EVENTS_JSON_H
#define DRIVER_EVENTS_JSON_H

#include <json-c/json.h>

#include "base/buffer.h"
#include "base/error.h"
#include "dif/structs.h"

/* The name and the value of each member of an object, in the order of the text. */
#define JSON_EACH(name, value, object) json_object_object_foreach(object, name, value)

/* The readers return -1 and say what was expected. */
int json_expect(struct json_object *value, enum json_type type, struct error *error);
/* Takes what fits in size bytes, with or without a sign. */
int json_read_integer(struct json_object *value, uint32_t size, uint64_t *result,
		      struct error *error);
int json_read_count(struct json_object *value, uint64_t most, uint64_t *result,
		    struct error *error);
/* The name of a member of an object, as a number. */
int json_read_subscript(const char *name, uint64_t *result, struct error *error);
bool json_holds_bytes(struct json_object *value);
/* Appends a string, or the bytes of {"hex": "..."}. */
int json_read_bytes(struct json_object *value, struct buffer *out, struct error *error);
/* Fills in the members that the object names. Text that is too long is cut, as a kernel cuts it. */
int json_read_struct(struct json_object *value, const struct dif_struct *type, char *to,
		     struct error *error);
/* Fails for a name that is not known, and suggests among those that name_at gives until NULL. */
int json_reject_name(const char *what, const char *name,
		     const char *(*name_at)(const void *, size_t), const void *names,
		     struct error *error);

/* The writers return NULL when memory runs out. */
struct json_object *json_of_integer(uint64_t value);
/* A string if the bytes are UTF-8 without a NUL; else {"hex": "..."}. */
struct json_object *json_of_bytes(const char *bytes, size_t size);
/* Leaves out the members that are zero. size may be less than the struct's. */
struct json_object *json_of_struct(const struct dif_struct *type, const char *bytes, size_t size);
/* Returns value; or, if the condition fails, frees it and returns NULL. */
struct json_object *json_keep_if(bool condition, struct json_object *value);
/* These take over value, and are false if it or the container is NULL or memory runs out. */
bool json_put(struct json_object *object, const char *name, struct json_object *value);
bool json_put_at(struct json_object *array, size_t index, struct json_object *value);

/* The struct that a D type such as "psinfo_t *" points at, or NULL. type may be NULL. */
const struct dif_struct *struct_behind(const char *type);

#endif
