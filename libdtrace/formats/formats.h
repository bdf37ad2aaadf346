/* The output formats that are for programs to read, and what they keep between calls. */
#ifndef LIBDTRACE_FORMATS_FORMATS_H
#define LIBDTRACE_FORMATS_FORMATS_H

#include <dtrace/ext.h>

#include "base/buffer.h"
#include "base/table.h"
#include "base/vector.h"

extern const struct renderer json_renderer;
extern const struct renderer folded_renderer;
extern const struct renderer flamegraph_renderer;

struct formats {
	struct buffer scratch;
	struct buffer held; /* JSON: reports that wait for a stream. Else: the firing's own text */
	uint64_t firings;   /* that are over */
	struct table profile_by_id;
	VECTOR(struct profile *) profiles;
	uint64_t printings; /* of aggregations, that are over */
};

void formats_free(struct formats *formats);

/* These do nothing in a format other than JSON. */
void json_report_drops(dtrace_hdl_t *dtp, const dtrace_dropdata_t *data, const char *tag);
void json_report_shortfall(dtrace_hdl_t *dtp, const dtrace_shortfall_t *shortfall);
void json_report_error(dtrace_hdl_t *dtp, const dtrace_errdata_t *data, const char *what);

#endif
