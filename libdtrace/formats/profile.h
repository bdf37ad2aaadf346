/* Aggregations as paths of frames with a value each: what folded stacks and flame graphs show. */
#ifndef LIBDTRACE_FORMATS_PROFILE_H
#define LIBDTRACE_FORMATS_PROFILE_H

#include "libdtrace/handle.h"
#include "libdtrace/output/rows.h"

/* All the keys that read the same once their offsets are dropped. */
struct path {
	const char *frames; /* quoted, from the root, with ';' between */
	char *statistic;    /* their values, merged; meaningful while is_shown */
	uint64_t normal;
	bool is_shown;
	int64_t banked; /* what it showed before each clear() or trunc() */
};

struct profile {
	dtrace_aggvarid_t id;
	const char *name;
	dtrace_recdesc_t record; /* of its values */
	uint64_t printing;	 /* the last that showed it */
	struct arena arena;
	struct table by_frames;
	VECTOR(struct path *) shown; /* by that printing */
};

/* For a renderer's row. A printing replaces what the one before it showed. */
int profile_add_row(dtrace_hdl_t *dtp, const struct row *row);
/* What the last printing showed. Of a distribution, that is how many values it holds. */
int64_t path_value(const struct profile *profile, const struct path *path);
/* Appends "@name;". */
void profile_put_root(struct buffer *text, const struct profile *profile);
void profile_hide_paths(struct profile *profile);
void profile_forget_paths(struct profile *profile);

/* For a renderer too: what a script prints beside its aggregations goes to the notice handler. */
void aside_value(dtrace_hdl_t *dtp, struct value value);
int aside_formatted(dtrace_hdl_t *dtp, const struct print_format *format,
		    struct arguments *arguments);
int aside_deliver(dtrace_hdl_t *dtp);

#endif
