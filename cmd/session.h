/* One run of the command: its handle, processes and programs, and what can be done with them. */
#ifndef CMD_SESSION_H
#define CMD_SESSION_H

#include <dtrace.h>
#include <dtrace/ext.h>

#include "cmd/arguments.h"

struct session {
	const struct arguments *arguments;
	dtrace_hdl_t *dtp;
	FILE *out;
	char *out_buffer; /* or NULL, for the C library's own */
	bool is_terminal;
	int write_error; /* why a write failed, where the job has noted it */
	char *picture;	 /* what out holds, when -o names a flame graph */
	size_t picture_size;
	struct ps_prochandle **processes; /* one for each of arguments->processes */
	dtrace_prog_t **programs;	  /* one for each of arguments->programs */
};

/* Sets the options, starts or grabs the processes, compiles, does the job, and gives its status. */
int session_run(const struct arguments *arguments, int (*job)(struct session *session));

/* What a session is for. Each returns the command's exit status. */
int list_probes(struct session *session);
int trace(struct session *session);

/* For -v. */
void print_attributes(FILE *out, const char *title, dtrace_attribute_t attributes);

#endif
