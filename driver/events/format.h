/* The event file's vocabulary: one table of keys, for the reader and the writer alike. */
#ifndef DRIVER_EVENTS_FORMAT_H
#define DRIVER_EVENTS_FORMAT_H

#include "driver/runtime/runtime.h"
#include "driver/runtime/trail.h"

/* It changes when an older reader would misread a file. docs/limits.md states the limits. */
enum {
	EVENTS_VERSION = 1,
	EVENT_LINE_MAX = 4 << 20,
	EVENT_CPU_LIMIT = 1024,
	EVENT_ARGUMENTS_MAX = 64
};

/*
 * Where the strings and structs of an event's arguments appear to lie. The kernel's all start at
 * one address, and last for the event. A process's follow one another, and stay: scripts save a
 * pointer at entry, and copy from it at return.
 */
#define EVENT_WINDOW_ADDRESS UINT64_C(0x7f0000000000)
#define EVENT_TEXT_ADDRESS UINT64_C(0x7e0000000000)

enum key_form {
	KEY_FIELD,	/* a number in the trail itself, at offset index */
	KEY_NUMBER,	/* a host value */
	KEY_FRAME,	/* a host value that may be written as module`function */
	KEY_NUMBER_MAP, /* host values, by subscript */
	KEY_TEXT,	/* a host object */
	KEY_STACK,
	KEY_STRUCT,
	KEY_FILES,
	KEY_ARGUMENT, /* one of the arguments */
	KEY_ARGUMENTS,
	KEY_MEMORY,
	KEY_PROBE,
	KEY_FORM_COUNT,
};

struct event_key {
	const char *name;
	enum key_form form;
	uint16_t which; /* enum host_value or host_object; for a field, its size */
	uint64_t index;
	const char *type; /* of a struct */
};

extern const struct event_key event_keys[];
extern const size_t event_key_count;

/* The key that holds a value or an object. NULL if there is none. */
const struct event_key *event_key_of(const struct trail_item *item);

#endif
