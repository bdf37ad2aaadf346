/* The kernel's stack, without the frames that lead from the event to this code. */
#include "driver/bpf/kernel/kernel.h"

enum {
	OWN_FRAMES_MAX = 16,
	CALL_OPCODE = 0xe8,
	CALL_SIZE = 5,
	FUNCTION_HOOK_REACH = 16, /* the call that fbt hooks is among a function's first bytes */
};

/*
 * The low halves of the addresses at which the kernel's ordinary code starts and ends, by turns.
 * BPF programs, trampolines and the glue of tracepoints lie in the gaps.
 */
extern const uint32_t code_bounds[CODE_BOUNDS_MAX];

/* A binary search with no branch, which gives the verifier one path to follow. */
ROUTINE uint64_t is_ordinary_code(uint64_t address)
{
	uint64_t passed = 0;

#pragma clang loop unroll(full)
	for (uint64_t step = CODE_BOUNDS_MAX / 2; step > 0; step /= 2) {
		const uint64_t bound = code_bounds[masked(passed + step - 1, CODE_BOUNDS_MAX - 1)];
		const uint64_t difference = masked(bound - (uint32_t)address - 1, UINT64_MAX);

		passed += masked(step, (uint64_t)((int64_t)difference >> 63));
	}
	return passed % 2;
}

static uint64_t *frame_at(struct workspace *work, uint64_t index)
{
	return workspace_at(work, SETTING(frames) + index * WORD);
}

static uint64_t top_frame(struct workspace *work)
{
	return *frame_at(work, work->first_frame);
}

/* Where the direct call that returns to this address went, or 0. */
static uint64_t callee_of(uint64_t return_address)
{
	const uint64_t call = kernel_read(return_address - CALL_SIZE, CALL_SIZE);

	return (uint8_t)call == CALL_OPCODE ? return_address + (uint64_t)(int32_t)(call >> 8) : 0;
}

/*
 * A return probe leaves two frames under its function: the hook's call of a trampoline, and the
 * trampoline's call of the instruction after that hook. Frames are kept from the bottom up.
 */
static long keep_frame_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	const uint64_t address = *frame_at(work, work->frame_count - 1 - turn);

	if (work->first_frame < work->frame_count && callee_of(address) == top_frame(work))
		work->first_frame++;
	else
		*frame_at(work, --work->first_frame) = address;
	return LOOP_ON;
}

ROUTINE uint64_t drop_return_probes(struct workspace *work)
{
	work->first_frame = work->frame_count;
	REPEAT(work, work->frame_count, keep_frame_turn);
	work->frame_count -= work->first_frame;
	return 0;
}

static void drop_frame(struct workspace *work)
{
	work->first_frame++;
	work->frame_count--;
}

static long own_frame_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;

	(void)turn;
	if (work->frame_count == 0 || is_ordinary_code(top_frame(work)))
		return LOOP_END;
	drop_frame(work);
	return LOOP_ON;
}

/* As on illumos, the stack of an fbt probe starts at the function's caller. */
ROUTINE uint64_t trim_stack(struct workspace *work)
{
	/* A module that was loaded after code_bounds was made would pass for our own code. */
	if (!SETTING(is_sampled))
		REPEAT(work, OWN_FRAMES_MAX, own_frame_turn);
	if (SETTING(traces_function) && work->frame_count > 0 &&
	    top_frame(work) - work->site < FUNCTION_HOOK_REACH)
		drop_frame(work);
	return 0;
}

ROUTINE uint64_t capture_stack(struct workspace *work, void *context)
{
	if (work->known & KNOWN_STACK)
		return 0;

	const long size = is_outside(work)
				  ? 0
				  : bpf_get_stack(context, workspace_at(work, SETTING(frames)),
						  KERNEL_FRAMES_MAX * WORD, 0);

	work->known |= KNOWN_STACK;
	work->frame_count = size > 0 ? (uint64_t)size / WORD : 0;
	drop_return_probes(work);
	return trim_stack(work);
}

ROUTINE uint64_t put_kernel_stack(struct workspace *work, uint64_t place, uint64_t size)
{
	const uint64_t used = min_u64(work->frame_count * WORD, size);

	move(work, place, address_of(work, work) + SETTING(frames) + work->first_frame * WORD, used,
	     MOVE_BYTES);
	return move(work, place + used, 0, size - used, MOVE_ZEROS);
}

ROUTINE uint64_t variable_caller(struct workspace *work)
{
	return work->frame_count > 0 ? top_frame(work) : 0;
}

ROUTINE uint64_t variable_stackdepth(struct workspace *work)
{
	return work->frame_count;
}
