/*
 * The hook in the dynamic loader: tells the tracer that the libraries are changing, and gives it
 * time to patch them. It takes no trap and no signal, so it is harmless whoever has died.
 */
#include <linux/futex.h>

#include "driver/runtime/segment.h"
#include "driver/runtime/system_call.h"
#include "driver/user/x86_64/agent/ask.h"

#define NAPS_PER_SECOND 20

static bool is_worth_waiting(const struct agent_settings *settings, struct segment *segment)
{
	/* Trampolines cannot be mapped under a filter, so there is then nothing to wait for. */
	return supervisor_lives(settings) && !is_confined(settings) &&
	       !SHARED_LOAD(segment->loads.is_stalled) &&
	       SHARED_LOAD(segment->activity) <= ACTIVITY_ACTIVE;
}

void agent_announce_load(const struct agent_settings *settings)
{
	struct segment *segment = (struct segment *)settings->segment;
	struct loads *loads = &segment->loads;
	uint32_t ticket = __atomic_add_fetch(&loads->announced, 1, __ATOMIC_SEQ_CST);
	const long nap[2] = { 0, 1000000000 / NAPS_PER_SECOND };

	system_call(SYS_futex, (long)&loads->announced, FUTEX_WAKE, 1, 0);
	for (int naps = 0; naps < LOAD_PATIENCE_SECONDS * NAPS_PER_SECOND; naps++) {
		uint32_t answered = SHARED_LOAD(loads->answered);

		if ((int32_t)(answered - ticket) >= 0 || !is_worth_waiting(settings, segment))
			return;
		system_call(SYS_futex, (long)&loads->answered, FUTEX_WAIT, answered, (long)nap);
	}
	SHARED_STORE(loads->is_stalled, 1);
}
