/* Drives the driver with hand-written DIF, and fires probes as an engine's threads would. */
#ifndef TESTS_SUPPORT_SESSION_H
#define TESTS_SUPPORT_SESSION_H

#include "driver/core.h"

enum { SESSION_ARRAY = DIF_VAR_OTHER_UBASE };

struct session {
	struct driver *driver;
	struct dof_program program;
	char *data; /* what the last snapshot gave */
};

/* A thread of an imaginary process, which has no memory. */
struct session_thread {
	struct firing firing;
	uint64_t arguments[2];
	uint64_t timestamp;
	uint32_t cpu;
	int slot;
};

#define LIST_OF(type, ...)                                                                         \
	(const type[]){ __VA_ARGS__ }, sizeof((const type[]){ __VA_ARGS__ }) / sizeof(type)

/* Code that returns size bytes. It may use the integer array SESSION_ARRAY. */
#define CODE(session, size, ...) session_code(session, size, LIST_OF(dif_instr_t, __VA_ARGS__))
const dtrace_difo_t *session_code(struct session *session, uint32_t size, const dif_instr_t *code,
				  size_t length);
const dtrace_difo_t *session_argument(struct session *session, unsigned int index);
const dtrace_difo_t *session_constant(struct session *session, uint32_t size, uint64_t value);

/* A probe is a system call's entry, or with a name that starts in upper case, dtrace's own. */
#define CLAUSE(session, probe, ...)                                                                \
	session_clause(session, probe, LIST_OF(struct dof_action, __VA_ARGS__))
void session_clause(struct session *session, const char *probe, const struct dof_action *actions,
		    size_t count);
void session_option(struct session *session, uint32_t option, dtrace_optval_t value);

void session_open(struct session *session, const char *engine);
/* These return what the driver does, and leave its errno. */
int session_enable(struct session *session);
int session_request(struct session *session, int request, void *argument);
int session_go(struct session *session);
/* These must succeed. */
void session_start(struct session *session);
void session_stop(struct session *session);
int session_snapshot(struct session *session, int request, uint32_t cpu, dtrace_bufdesc_t *buffer);
dtrace_status_t session_status(struct session *session);
void session_close(struct session *session);

void session_thread_start(struct session_thread *thread, const struct session *session);
uint32_t session_entry(const struct session *session, const char *call);
void session_fire(struct session_thread *thread, uint32_t entry, uint64_t first, uint64_t second);

#endif
