/* The actions that the consumer carries out, as opposed to those that it only shows. */
#ifndef LIBDTRACE_CONSUME_ACTIONS_H
#define LIBDTRACE_CONSUME_ACTIONS_H

#include <dtrace.h>

#include "libdtrace/output/printf.h"

/* Each takes the records that it needs from arguments. */
int act_library(dtrace_hdl_t *dtp, struct arguments *arguments);
/* An empty format stands for the default layout. */
int act_printa(dtrace_hdl_t *dtp, const struct print_format *format, struct arguments *arguments);
int act_system(dtrace_hdl_t *dtp, const struct print_format *format, struct arguments *arguments);
int act_freopen(dtrace_hdl_t *dtp, const struct print_format *format, struct arguments *arguments);
/* How many records a DTRACEACT_LIBACT with this argument takes; 0 if there is no such. */
unsigned int library_action_record_count(uint64_t number);

#endif
