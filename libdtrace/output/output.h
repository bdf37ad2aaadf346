/*
 * Where text goes, and who words it. An action appends to dtp->output.text; output_flush() then
 * passes that to the consumer's stream or, when it gave none, to its buffered handler.
 */
#ifndef LIBDTRACE_OUTPUT_OUTPUT_H
#define LIBDTRACE_OUTPUT_OUTPUT_H

#include <dtrace.h>
#include <stdbool.h>

#include "base/buffer.h"

struct arguments;
struct print_format;
struct row;
struct value;

/* One value of the oformat option: all that decides how traced data looks. */
struct renderer {
	const char *name;
	/* trace(), tracemem(), print(), and the stack and symbol actions */
	void (*value)(dtrace_hdl_t *dtp, struct value value);
	/* printf() */
	int (*formatted)(dtrace_hdl_t *dtp, const struct print_format *format,
			 struct arguments *arguments);
	/* printa(), before its rows; format is NULL for the default layout */
	void (*table)(dtrace_hdl_t *dtp, const struct print_format *format);
	/* One key of an aggregation, from printa() or at the end of the run */
	int (*row)(dtrace_hdl_t *dtp, const struct row *row);
};

extern const struct renderer text_renderer;

/* NULL for an unknown name. */
const struct renderer *renderer_find(const char *name);

enum { RENDERER_NAMES_SIZE = 128 };

/* Writes them all, with '|' between. */
void renderer_names(char names[RENDERER_NAMES_SIZE]);

struct output {
	struct buffer text;
	FILE *stream;
	dtrace_probedata_t *firing; /* NULL outside one */
	bool is_redirected;	    /* by freopen() */
	int first_file;		    /* while so, a descriptor for the stream's own file */
};

void output_begin(dtrace_hdl_t *dtp, FILE *stream, dtrace_probedata_t *firing);
/* The arguments tell a buffered handler what the text shows; flags are DTRACE_BUFDATA_*. */
int output_flush(dtrace_hdl_t *dtp, const dtrace_recdesc_t *record,
		 const dtrace_aggdata_t *aggregate, uint32_t flags);
/* Makes what was flushed reach the stream's file. */
int output_sync(dtrace_hdl_t *dtp);
int output_truncate(dtrace_hdl_t *dtp);
/* Appends to path from now on, or for NULL to the first file again. Fails with errno alone. */
int output_redirect(dtrace_hdl_t *dtp, const char *path);
void output_free(struct output *output);

#endif
