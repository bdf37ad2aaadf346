/* A key's note is one of the few that follow its home. Note 0 is never used. */
#include "driver/bpf/kernel/notes.h"

enum { NOTE_REACH = 16, HOME_SHIFT = 32 };

static uint64_t home_of(uint64_t key)
{
	return 1 + (key * UINT64_C(0x9e3779b97f4a7c15) >> HOME_SHIFT) % (NOTE_COUNT - NOTE_REACH);
}

ROUTINE uint64_t note_find(uint64_t key)
{
	const uint64_t home = home_of(key);

#pragma clang loop unroll(disable)
	for (uint64_t i = 0; key && i < NOTE_REACH; i++)
		if (READ(*note_key(home + i)) == key)
			return home + i;
	return 0;
}

ROUTINE uint64_t note_add(uint64_t key)
{
	const uint64_t home = home_of(key);

#pragma clang loop unroll(disable)
	for (uint64_t i = 0; i < NOTE_REACH; i++)
		if (SWAP(*note_key(home + i), 0, key))
			return home + i;
	__sync_fetch_and_add(&cpu_state(bpf_get_smp_processor_id())->counters[COUNT_DYNAMIC_DROPS],
			     1);
	return 0;
}
