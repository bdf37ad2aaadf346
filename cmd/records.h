/* What the command adds to the library's output: headings, probe names, and news of the run. */
#ifndef CMD_RECORDS_H
#define CMD_RECORDS_H

#include <dtrace.h>
#include <signal.h>
#include <stdbool.h>

#include "cmd/account.h"

struct records {
	dtrace_hdl_t *dtp;
	FILE *out;
	const volatile sig_atomic_t *interruptions;
	bool is_terminal;
	bool may_have_moved; /* by freopen(), since is_terminal was set */
	bool is_quiet;
	bool shows_flow;
	bool has_heading;
	int exit_status;
	struct held_lines account;
};

/* Installs the handlers for faults, drops, processes, the account and changes of option. */
int records_listen(struct records *records);

/* The callbacks for dtrace_work. */
int records_begin_firing(const dtrace_probedata_t *data, void *argument);
int records_take_record(const dtrace_probedata_t *data, const dtrace_recdesc_t *record,
			void *argument);

#endif
