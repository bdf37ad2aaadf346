/* The agent's part in a patched system call: which probe to fire, if any, and when to give way. */
#include "driver/user/x86_64/agent/calls.h"

#include "driver/user/x86_64/agent/ask.h"

/* An exchange, so that the mode is read after the supervisor can see this. */
static enum call_mode set_pending(struct call_state *state, uint16_t pending)
{
	__atomic_exchange_n(&state->pending, pending, __ATOMIC_SEQ_CST);
	return (enum call_mode)SHARED_LOAD(state->mode);
}

/* The answer comes once the thread has been interrupted, and its stop changes the mode. */
static void ask_for_stops(const struct agent_settings *settings, struct agent_thread *thread)
{
	uint64_t unused;

	ask(settings, thread, (struct question){ .kind = QUESTION_STOPS }, NULL, &unused);
	while (SHARED_LOAD(thread->calls.mode) != CALLS_STOPPED && supervisor_lives(settings))
		__builtin_ia32_pause();
}

static uint32_t entry_of(const struct agent_settings *settings, uint32_t number, bool is_return)
{
	return ((const uint32_t(*)[2])settings->call_entries)[number][is_return];
}

uint32_t call_begin(const struct agent_settings *settings, struct agent_thread *thread,
		    const struct patched_call *call)
{
	struct call_state *state = &thread->calls;
	const uint32_t number = (uint32_t)call->rax;

	if (SHARED_LOAD(state->mode) == CALLS_STOPPED)
		return 0;
	if (!call->is_lone && effect_of_call(number, call->arguments) == EFFECT_NONE &&
	    !changes_execname(settings, thread, number, call->arguments)) {
		SHARED_STORE(state->sp, call->sp);
		if (set_pending(state, (uint16_t)(number + 1)) == CALLS_SERVED)
			return entry_of(settings, number, false);
		set_pending(state, 0);
	}
	ask_for_stops(settings, thread);
	return 0;
}

uint32_t call_end(const struct agent_settings *settings, struct agent_thread *thread,
		  const struct patched_call *call)
{
	struct call_state *state = &thread->calls;
	const uint32_t pending = SHARED_LOAD(state->pending);
	const bool has_failed = call->rax >= (uint64_t)-MAX_ERRNO;

	if (!pending || state->sp != call->sp)
		return 0;
	SHARED_STORE(state->last_errno, has_failed ? (int32_t)-call->rax : 0);
	for (size_t i = 2; i < CALL_ARGUMENTS; i++)
		call->arguments[i] = 0;
	call->arguments[0] = call->arguments[1] = has_failed ? UINT64_MAX : call->rax;
	if (set_pending(state, 0) == CALLS_RECALLED)
		ask_for_stops(settings, thread);
	return entry_of(settings, pending - 1, true);
}
