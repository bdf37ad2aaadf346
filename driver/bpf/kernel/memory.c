/* Checks D addresses, moves bytes, and hands out scratch. Any kernel address can be read. */
#include "dif/structs.h"
#include "driver/bpf/kernel/trail.h"

/* Added to an enum movement: a script has asked for these bytes, which are not our own. */
enum { MOVE_IS_WITNESSED = 0x10 };

struct mover {
	uint64_t place;
	uint64_t from;
	uint64_t size;
	uint64_t how;
	uint64_t done;
};

static void *pointer_to(struct workspace *work, uint64_t place)
{
	const uint64_t area = place >> PLACE_AREA_SHIFT;
	const uint32_t entry = (uint32_t)(place << 8 >> (8 + PLACE_ENTRY_SHIFT));
	const uint64_t offset = (uint32_t)place;
	char *bytes;

	if (area == AREA_WORKSPACE)
		return workspace_at(work, offset);
	if (area == AREA_VARIABLES)
		return variables + at_most(offset, SETTING(variables_size));
	if (area == AREA_RECORDS)
		return (bytes = map_entry(records, entry))
			       ? bytes + at_most(offset, SETTING(buffer_size))
			       : NULL;
	return (bytes = map_entry(tallies, entry)) ? bytes + at_most(offset, SETTING(tallies_size))
						   : NULL;
}

/* Only a program that may sleep can have a page brought in. */
static bool bring_in(struct workspace *work, uint64_t address)
{
	return SETTING(may_sleep) && bpf_copy_from_user(&work->word, 1, (const void *)address) == 0;
}

static long move_user_text(struct workspace *work, void *to, uint32_t room, uint64_t from)
{
	const long result = bpf_probe_read_user_str(to, room, (const void *)from);

	if (result >= 0 || !bring_in(work, from))
		return result;
	bring_in(work, from + room - 1);
	return bpf_probe_read_user_str(to, room, (const void *)from);
}

/* Returns the size or the length; negative on failure. */
static long move_chunk(struct workspace *work, void *to, uint64_t from, uint64_t size, uint64_t how)
{
	const void *source = (const void *)from;

	switch (how) {
	case MOVE_BYTES:
		return bpf_probe_read_kernel(to, (uint32_t)size, source) ? -1 : (long)size;
	case MOVE_TEXT:
		return bpf_probe_read_kernel_str(to, (uint32_t)size + 1, source) - 1;
	case MOVE_USER_TEXT:
		return move_user_text(work, to, (uint32_t)size + 1, from) - 1;
	case MOVE_USER_BYTES:
		return bpf_copy_from_user(to, (uint32_t)size, source) ? -1 : (long)size;
	default:
		/* A read that fails clears its destination. */
		bpf_probe_read_kernel(to, (uint32_t)size, NULL);
		return (long)size;
	}
}

static long move_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	struct mover *mover = LOOP_STATE(work, move_loop, struct mover);
	void *to = pointer_to(work, mover->place + mover->done);
	const uint64_t size = at_most(mover->size - mover->done, CHUNK_SIZE);
	const uint64_t from = mover->from + mover->done;
	const long moved =
		to ? move_chunk(work, to, from, size, mover->how % MOVE_IS_WITNESSED) : -1;

	(void)turn;
	/* Text that stops short has its NUL. */
	if (SETTING(trail) && to && size > 0 && mover->how >= MOVE_IS_WITNESSED)
		trail_add_memory(work, from, to, moved + (moved >= 0 && (uint64_t)moved < size));
	mover->done = moved < 0 ? MOVE_FAILED : mover->done + (uint64_t)moved;
	return moved < CHUNK_SIZE ? LOOP_END : LOOP_ON;
}

ROUTINE uint64_t move(struct workspace *work, uint64_t place, uint64_t from, uint64_t size,
		      uint64_t how)
{
	struct mover *mover = LOOP_STATE(work, move_loop, struct mover);

	if ((how % MOVE_IS_WITNESSED == MOVE_USER_BYTES ||
	     how % MOVE_IS_WITNESSED == MOVE_USER_TEXT) &&
	    is_outside(work))
		return MOVE_FAILED;
	*mover = (struct mover){ place, from, size, how, 0 };
	REPEAT(work, size / CHUNK_SIZE + 1, move_turn);
	return mover->done;
}

/* The bytes from an address to the end of its region. */
struct extent {
	uint64_t place; /* 0 if they cannot be written */
	uint64_t address;
	uint64_t size;
};

static void find_in_workspace(struct workspace *work, uint64_t offset, uint64_t size,
			      struct extent *extent)
{
	*extent = (struct extent){ offset, address_of(work, work) + offset, size };
}

static void find_in_variables(struct workspace *work, uint64_t offset, uint64_t size,
			      struct extent *extent)
{
	*extent = (struct extent){ place_in(AREA_VARIABLES, 0, offset),
				   address_of(work, variables) + offset, size };
}

/* A psinfo_t is filled whole, so only this can tell that a script uses what could not be known. */
static void note_if_guessed(const struct workspace *work, uint64_t offset)
{
	const uint64_t member =
		offset - work->guessed_arguments + offsetof(struct dif_psinfo, pr_psargs);

	if (work->guessed_arguments && (member == offsetof(struct dif_psinfo, pr_psargs) ||
					member == offsetof(struct dif_psinfo, pr_argc) ||
					member == offsetof(struct dif_psinfo, pr_envp)))
		note_shortfall(SHORTFALL_ARGUMENTS, work->ids);
}

/* False if it lies past the end. */
static bool resolve(struct workspace *work, uint64_t address, struct extent *extent)
{
	const uint64_t offset = address & ((UINT64_C(1) << REGION_SHIFT) - 1);

	switch ((address >> REGION_SHIFT) - REGION_TAG) {
	case REGION_SCRATCH:
		find_in_workspace(work, SETTING(scratch) + (uint32_t)offset,
				  SETTING(scratch_size) - (uint32_t)offset, extent);
		/* What the provider has taken for its arguments is never reused. */
		if (offset >= work->scratch_kept &&
		    scratch_generation(offset) != scratch_generation(work->scratch_used))
			return false;
		note_if_guessed(work, (uint32_t)offset);
		break;
	case REGION_LOCALS:
		find_in_workspace(work, SETTING(locals) + offset, SETTING(locals_size) - offset,
				  extent);
		break;
	case REGION_GLOBALS:
		find_in_variables(work, SETTING(globals) + offset, SETTING(globals_size) - offset,
				  extent);
		break;
	case REGION_CELLS:
		/* A pointer to an element reaches neither its key nor the next element. */
		find_in_variables(work, SETTING(cells) + offset,
				  SETTING(cell_value_size) - offset % (SETTING(cell_size) |
								       WORD * !SETTING(cell_size)),
				  extent);
		return offset < SETTING(cell_count) * SETTING(cell_size) &&
		       (int64_t)extent->size >= 0;
	case REGION_IMAGE:
		*extent = (struct extent){ 0, address_of(work, image) + offset,
					   SETTING(image_size) - offset };
		break;
	default:
		*extent = (struct extent){ 0, address, INT64_MAX };
		return (int64_t)address < 0;
	}
	return (int64_t)extent->size >= 0;
}

ROUTINE uint64_t readable(struct workspace *work, uint64_t address, uint64_t size)
{
	struct extent extent;

	if (!resolve(work, address, &extent) || size > extent.size)
		return fault(work, DTRACEFLT_BADADDR, address);
	return extent.address;
}

ROUTINE uint64_t writable(struct workspace *work, uint64_t address, uint64_t size)
{
	struct extent extent;

	if (!resolve(work, address, &extent) || size > extent.size || !extent.place)
		return fault(work, DTRACEFLT_BADADDR, address);
	return extent.place;
}

static uint64_t move_or_fault(struct workspace *work, uint64_t place, uint64_t from, uint64_t size,
			      enum movement how, uint64_t address)
{
	const uint64_t moved =
		move(work, place, from, size,
		     how + (SETTING(trail) && from == address ? MOVE_IS_WITNESSED : 0));

	return moved == MOVE_FAILED ? fault(work, DTRACEFLT_BADADDR, address) : moved;
}

static uint64_t load_text(struct workspace *work, uint64_t place, uint64_t address, uint64_t limit)
{
	struct extent extent;

	if (!resolve(work, address, &extent) || extent.size == 0)
		return fault(work, DTRACEFLT_BADADDR, address);
	return move_or_fault(work, place, extent.address, min_u64(limit, extent.size), MOVE_TEXT,
			     address);
}

ROUTINE uint64_t text_load(struct workspace *work, uint64_t place, uint64_t address, uint64_t limit)
{
	return load_text(work, place, address, limit);
}

ROUTINE uint64_t fetch(struct workspace *work, uint64_t place, uint64_t address, uint64_t size,
		       uint64_t passing)
{
	const uint64_t from = passing == PASS_BYTES ? readable(work, address, size) : address;
	const enum movement how = passing == PASS_BYTES	       ? MOVE_BYTES
				  : passing == PASS_USER_BYTES ? MOVE_USER_BYTES
							       : MOVE_USER_TEXT;

	if (work->fault)
		return false;

	const uint64_t length = passing == PASS_STRING
					? load_text(work, place, address, size)
					: move_or_fault(work, place, from, size, how, address);

	if (length < size && !work->fault)
		move(work, place + length, 0, size - length, MOVE_ZEROS);
	return !work->fault;
}

/* The place carries the generation, in bits that no place in the workspace uses. */
ROUTINE uint64_t scratch_take(struct workspace *work, uint64_t size)
{
	const uint64_t start = work->scratch_used;

	if (size > SETTING(scratch_size) - (uint32_t)start)
		return fault(work, DTRACEFLT_NOSCRATCH, 0);
	if ((uint32_t)start < work->guessed_arguments)
		work->guessed_arguments = 0;
	work->scratch_used = align_up(start + size, WORD);
	return SETTING(scratch) + start;
}

ROUTINE uint64_t scratch_take_zeros(struct workspace *work, uint64_t size)
{
	const uint64_t place = scratch_take(work, size);

	if (place)
		move(work, place, 0, size, MOVE_ZEROS);
	return place;
}
