/* copyout() and copyoutstr(). A task outside the tracer's PID namespace is never written to. */
#include "driver/bpf/kernel/kernel.h"

/* A piece is aligned in the process, so that it lies in one page and a fault's address is exact. */
enum { PIECE_SIZE = 128 };

struct copier {
	char piece[PIECE_SIZE + WORD];
	uint64_t done;
};

#define PIECE_PLACE (offsetof(struct workspace, outer_loop) + offsetof(struct copier, piece))

static struct copier *copier_of(struct workspace *work)
{
	return LOOP_STATE(work, outer_loop, struct copier);
}

static uint64_t next_piece_size(struct workspace *work)
{
	const uint64_t done = copier_of(work)->done;

	return min_u64(argument(work, 2) - done,
		       PIECE_SIZE - (argument(work, 1) + done) % PIECE_SIZE);
}

/* False after a fault. */
ROUTINE uint64_t write_piece(struct workspace *work, uint64_t skipped, uint64_t size)
{
	struct copier *copier = copier_of(work);
	const uint64_t to = argument(work, 1) + copier->done;
	const uint64_t bounded = at_most(size - 1, PIECE_SIZE - 1) + 1;

	if (work->fault || size == 0)
		return false;
	if (is_outside(work) ||
	    bpf_probe_write_user((void *)to, copier->piece + masked(skipped, 1), (uint32_t)bounded))
		return fault(work, DTRACEFLT_BADADDR, to);
	copier->done += size;
	return true;
}

static long bytes_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	const uint64_t size = next_piece_size(work);
	const uint64_t from = argument(work, 0) + copier_of(work)->done;

	(void)turn;
	if (move(work, PIECE_PLACE, readable(work, from, size), size, MOVE_BYTES) == MOVE_FAILED)
		fault(work, DTRACEFLT_BADADDR, from);
	return write_piece(work, 0, size) ? LOOP_ON : LOOP_END;
}

/* A later piece is read with the character before it, as a string may end where its region does. */
static long text_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	const uint64_t size = next_piece_size(work);
	const uint64_t overlap = min_u64(turn, 1);
	const uint64_t length =
		text_load(work, PIECE_PLACE, argument(work, 0) + copier_of(work)->done - overlap,
			  size + overlap) -
		overlap;

	return write_piece(work, overlap, min_u64(length + 1, size)) && length == size ? LOOP_ON
										       : LOOP_END;
}

ROUTINE uint64_t subroutine_copyout(struct workspace *work)
{
	copier_of(work)->done = 0;
	if (readable(work, argument(work, 0), argument(work, 2)))
		REPEAT(work, LOOP_TURNS_MAX, bytes_turn);
	return 0;
}

ROUTINE uint64_t subroutine_copyoutstr(struct workspace *work)
{
	copier_of(work)->done = 0;
	REPEAT(work, LOOP_TURNS_MAX, text_turn);
	return 0;
}
