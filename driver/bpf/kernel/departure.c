/* Frees the self-> variables of a thread that has ended. The table lists the scalar ones. */
#include "driver/bpf/kernel/firing.h"

uint64_t cell_delete(struct workspace *work, uint64_t distance);
uint64_t cells_forget_elements(struct workspace *work);

static long forget_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;

	work->keys[KEY_OF_VARIABLE] = (struct key_state){ 0, 0 };
	key_add_word(work, KEY_OF_VARIABLE, *(const uint64_t *)table_at((uint64_t)turn * WORD));
	key_add_word(work, KEY_OF_VARIABLE, work->thread);
	cell_delete(work, 0);
	return LOOP_ON;
}

/* No clause runs, so neither the scope nor the cpu option applies. */
int forget_thread(struct bpf_raw_tracepoint_args *context)
{
	const uint64_t task = context->args[0];
	const uint64_t cpu = bpf_get_smp_processor_id();
	struct workspace *work =
		is_tracing() && cpu < SETTING(cpu_count) ? workspace_take(cpu, IDS_OUTSIDE) : NULL;

	if (!work)
		return 0;
	work->thread = identity_of(task, kernel_read(task + TASK_NONCE, WORD));
	REPEAT(work, SETTING(table_size) / WORD, forget_turn);
	cells_forget_elements(work);
	firing_close(work);
	return 0;
}
