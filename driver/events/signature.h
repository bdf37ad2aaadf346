/* A probe's signature in an event file: three arrays of rows, each a name and then numbers. */
#ifndef DRIVER_EVENTS_SIGNATURE_H
#define DRIVER_EVENTS_SIGNATURE_H

#include "base/signature.h"
#include "driver/events/json.h"

/* NULL when memory runs out. */
struct json_object *json_of_signature(const struct probe_signature *signature);
/* NULL with error set. Indexes are left for the compiler to check. */
struct probe_signature *json_read_signature(struct json_object *value, struct arena *arena,
					    struct error *error);

#endif
