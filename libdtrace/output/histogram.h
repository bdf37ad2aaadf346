/* Draws distributions, and the bars of the agghist and aggpack options. */
#ifndef LIBDTRACE_OUTPUT_HISTOGRAM_H
#define LIBDTRACE_OUTPUT_HISTOGRAM_H

#include <dtrace.h>

#include "base/buffer.h"

/* A heading, and a line for each bucket in use. */
void print_distribution(const dtrace_hdl_t *dtp, struct buffer *text, const dtrace_aggdata_t *data);

/*
 * For an entry with DTRACE_A_TOTAL or DTRACE_A_MINMAXBIN, whose value is drawn on its key's line:
 * the heading over all such lines, and the rest of one line.
 */
void print_chart_heading(struct buffer *text, const dtrace_aggdata_t *data, int key_width);
void print_chart_line(const dtrace_hdl_t *dtp, struct buffer *text, const dtrace_aggdata_t *data);

#endif
