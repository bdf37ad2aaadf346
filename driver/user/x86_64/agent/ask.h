/* The agent's side of driver/user/question.h. */
#ifndef DRIVER_USER_X86_64_AGENT_ASK_H
#define DRIVER_USER_X86_64_AGENT_ASK_H

#include <linux/futex.h>

#include "driver/runtime/segment.h"
#include "driver/user/agent.h"

/* This can become true at any instruction, and system calls then fail with ENOSYS. */
static inline bool is_confined(const struct agent_settings *settings)
{
	return SHARED_LOAD(settings->confinement) != 0;
}

static inline bool supervisor_lives(const struct agent_settings *settings)
{
	const uint32_t *life = (const uint32_t *)((const char *)settings + AGENT_PAGE_SIZE);

	return SHARED_LOAD(*life) & FUTEX_TID_MASK;
}

/*
 * bytes has the question's size, which is at most QUESTION_BYTES. False if the supervisor does not
 * answer in time.
 */
bool ask(const struct agent_settings *settings, struct agent_thread *thread,
	 struct question question, void *bytes, uint64_t *answer);

/* Comes before a system call of the program's, and confines the agent if that adds a filter. */
void watch_call(const struct agent_settings *settings, struct agent_thread *thread, uint64_t number,
		const uint64_t *arguments);

/* True if the call renames the process, and the script would notice. */
bool changes_execname(const struct agent_settings *settings, const struct agent_thread *thread,
		      uint64_t number, const uint64_t *arguments);

#endif
