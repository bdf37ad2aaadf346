/* The consumer's handlers, and the reports of drops and faults that go to them. */
#ifndef LIBDTRACE_REPORT_H
#define LIBDTRACE_REPORT_H

#include <dtrace/ext.h>

#include "base/buffer.h"
#include "base/macros.h"

struct handlers {
	dtrace_handle_err_f *error;
	void *error_argument;
	dtrace_handle_drop_f *drop;
	void *drop_argument;
	dtrace_handle_proc_f *process;
	void *process_argument;
	dtrace_handle_notice_f *notice;
	void *notice_argument;
	dtrace_handle_shortfall_f *shortfall;
	void *shortfall_argument;
	dtrace_handle_setopt_f *setopt;
	void *setopt_argument;
	dtrace_handle_buffered_f *buffered;
	void *buffered_argument;
};

/* Adds to the account a line for each kind of drop that there has been. */
void report_drop_totals(dtrace_hdl_t *dtp);

/* Each of these fails if there is no handler to tell, or if the handler asks to abort. */

/* Records lost from one CPU's principal or aggregation buffer; drops may be 0. */
int report_cpu_drops(dtrace_hdl_t *dtp, int cpu, dtrace_dropkind_t kind, uint64_t drops);
/* Whatever the totals in status have gained since the last call. */
int report_status(dtrace_hdl_t *dtp, const dtrace_status_t *status);
/* A firing of the clause that program_enable_fault_clause() adds. */
int report_fault(dtrace_hdl_t *dtp, const dtrace_probedata_t *firing);
/* The action at hand, which the consumer could not carry out. */
int report_action_failure(dtrace_hdl_t *dtp, const char *format, ...) PRINTF_LIKE(2, 3);
/*
 * A destructive action that a simulation leaves undone: "would WHAT TEXT". This needs no handler.
 */
int report_simulated(dtrace_hdl_t *dtp, const char *what, const struct buffer *text);

#endif
