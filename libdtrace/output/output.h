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
	/* Its stacks merge from the root, which is the end that a short stack loses. */
	bool needs_whole_stacks;
	/* trace(), tracemem(), print(), and the stack and symbol actions */
	void (*value)(dtrace_hdl_t *dtp, struct value value);
	/* printf() */
	int (*formatted)(dtrace_hdl_t *dtp, const struct print_format *format,
			 struct arguments *arguments);
	/* printa(), before its rows; format is NULL for the default layout */
	void (*table)(dtrace_hdl_t *dtp, const struct print_format *format);
	/* One key of an aggregation, from printa() or at the end of the run */
	int (*row)(dtrace_hdl_t *dtp, const struct row *row);

	/* These may be NULL, as may table. */
	/* Before clear(), or a trunc() that keeps nothing */
	void (*cleared)(dtrace_hdl_t *dtp, dtrace_aggvarid_t variable);
	int (*end_firing)(dtrace_hdl_t *dtp);
	int (*end_pass)(dtrace_hdl_t *dtp); /* of dtrace_consume() */
	int (*end_rows)(dtrace_hdl_t *dtp); /* of a printa(), or of dtrace_aggregate_print() */
	int (*end_run)(dtrace_hdl_t *dtp);  /* after the latter */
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
	bool is_terminal;
	dtrace_probedata_t *firing; /* NULL outside one */
	uint64_t timestamp;	    /* of the firing; not kept for text */
	bool is_redirected;	    /* by freopen() */
	int first_file;		    /* while so, a descriptor for the stream's own file */
};

void output_begin(dtrace_hdl_t *dtp, FILE *stream, dtrace_probedata_t *firing);
/* The arguments tell a buffered handler what the text shows; flags are DTRACE_BUFDATA_*. */
int output_flush(dtrace_hdl_t *dtp, const dtrace_recdesc_t *record,
		 const dtrace_aggdata_t *aggregate, uint32_t flags);
/* Calls one of a renderer's end_ functions, unless it is NULL, and flushes its text. */
int output_end(dtrace_hdl_t *dtp, int (*end)(dtrace_hdl_t *dtp));
void output_escape(struct output *output, size_t start);

/* Keeps the text from start on, which a traced program may have chosen, from driving a terminal. */
static inline void output_guard(struct output *output, size_t start)
{
	if (output->is_terminal)
		output_escape(output, start);
}

/* Makes what was flushed reach the stream's file. */
int output_sync(dtrace_hdl_t *dtp);
int output_truncate(dtrace_hdl_t *dtp);
/* Appends to path from now on, or for NULL to the first file again. Fails with errno alone. */
int output_redirect(dtrace_hdl_t *dtp, const char *path);
void output_free(struct output *output);

#endif
