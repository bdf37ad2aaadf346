/*
 * The hook in the dynamic loader: tells the tracer that the libraries are changing, and gives it
 * time to patch them. It takes no trap and no signal, so it is harmless whoever has died.
 */
#include <linux/futex.h>
#include <linux/mman.h>

#include "driver/runtime/segment.h"
#include "driver/runtime/system_call.h"
#include "driver/user/x86_64/agent/ask.h"
#include "object/copy_size.h"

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

/*
 * A JIT compiler changes protections all the time, but in small regions or in the same one. Any
 * other region may hold a copy of code that has our patches in it.
 */
static bool note_protection(struct agent_thread *thread, const struct mapping_call *call)
{
	if (!(call->protection & PROT_EXEC))
		return false;
	if (call->address >= thread->file_start && call->address < thread->file_end)
		return true;
	if (call->protection & PROT_WRITE || call->size < CODE_COPY_SIZE_MIN ||
	    call->address == thread->announced_code)
		return false;
	thread->announced_code = call->address;
	return true;
}

bool agent_note_mapping(struct agent_thread *thread, const struct mapping_call *call)
{
	if (call->result >= (uint64_t)-MAX_ERRNO)
		return false;
	if (call->entry == MPROTECT_ENTRY)
		return note_protection(thread, call);
	if (thread->announced_code - call->result < call->size)
		thread->announced_code = 0;
	if (call->flags & MAP_ANONYMOUS || (call->flags & MAP_TYPE) != MAP_PRIVATE) {
		if (call->result < thread->file_end &&
		    call->result + call->size > thread->file_start)
			thread->file_end = 0;
		return false;
	}
	/*
	 * This flag is that of the loader in a static program, whose hook cannot be found without
	 * symbols. It maps a library's data last, and semaphores are in there.
	 */
	if (call->flags & MAP_DENYWRITE)
		return call->protection & PROT_WRITE;
	thread->file_start = call->result;
	thread->file_end = call->result + call->size;
	return call->protection & PROT_EXEC;
}
