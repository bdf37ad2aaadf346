/* The agent's side of driver/user/calls.h. */
#ifndef DRIVER_USER_X86_64_AGENT_CALLS_H
#define DRIVER_USER_X86_64_AGENT_CALLS_H

#include "driver/user/agent.h"

#define CALL_ARGUMENTS 6

struct patched_call {
	uint64_t rax;
	uint64_t sp;
	uint64_t *arguments; /* the call's; call_end puts the probe's in their place */
	bool is_lone;	     /* no patch follows it */
};

/* These return the entry of the probe to fire, or 0. */
uint32_t call_begin(const struct agent_settings *settings, struct agent_thread *thread,
		    const struct patched_call *call);
uint32_t call_end(const struct agent_settings *settings, struct agent_thread *thread,
		  const struct patched_call *call);

#endif
