/* threadname, and execname, which struct image_long_name explains. */
#include "base/task_name.h"
#include "driver/bpf/kernel/trail.h"
#include "driver/runtime/runtime.h"

enum { TASK_NAME_ROOM = 64 };

struct name_search {
	uint64_t cut[2];
	uint64_t place; /* of PROGRAM_NAME_SIZE bytes of scratch */
	uint64_t next;	/* the offset of a struct image_long_name */
	uint64_t found; /* the offset of its text; or of a path's last name */
};

static struct name_search *search_of(struct workspace *work)
{
	return LOOP_STATE(work, inner_loop, struct name_search);
}

/* Returns a place. */
static uint64_t name_of(struct workspace *work, uint64_t task)
{
	const uint64_t place = scratch_take(work, TASK_NAME_ROOM);
	char *name = workspace_at(work, place);

	if (!place)
		return 0;
	__builtin_memset(__builtin_assume_aligned(name, WORD), 0, TASK_NAME_ROOM);
	if (!is_outside(work))
		bpf_probe_read_kernel_str(name, TASK_NAME_LENGTH + 1,
					  (const void *)(task + KERNEL_OFFSET(task_struct, comm)));
	return place;
}

ROUTINE uint64_t variable_threadname(struct workspace *work)
{
	return scratch_address(name_of(work, bpf_get_current_task()));
}

static bool starts_with_cut(const struct name_search *search, const uint64_t *words)
{
	return words[0] == search->cut[0] && words[1] << 8 == search->cut[1] << 8;
}

static long long_name_turn(uint32_t turn, struct workspace **frame)
{
	struct name_search *search = search_of(*frame);
	const struct image_long_name *entry = image_at(search->next);

	(void)turn;
	if (!search->next)
		return LOOP_END;
	search->next = entry->next;
	search->found = starts_with_cut(search, entry->cut) ? entry->text : 0;
	return search->found ? LOOP_END : LOOP_ON;
}

static long slash_turn(uint32_t turn, struct workspace **frame)
{
	struct name_search *search = search_of(*frame);

	if (*(const char *)workspace_at(*frame, search->place + turn) == '/')
		search->found = (uint64_t)turn + 1;
	return LOOP_ON;
}

static bool take_name(struct workspace *work, uint64_t address, enum movement how)
{
	const struct name_search *search = search_of(work);
	const uint64_t length = move(work, search->place, address, PROGRAM_NAME_SIZE - 1, how);

	return length != MOVE_FAILED && length >= TASK_NAME_LENGTH &&
	       starts_with_cut(search, workspace_at(work, search->place));
}

/*
 * comm is cut from the path that execve() was given, which follows the environment on the stack;
 * or, after fexecve(), from the file's own name. False if it is the start of neither.
 */
static bool read_program(struct workspace *work)
{
	struct name_search *search = search_of(work);
	const uint64_t memory = KERNEL_U64(bpf_get_current_task(), task_struct, mm);
	const uint64_t path = KERNEL_U64(memory, mm_struct, env_end);
	const uint64_t length =
		move(work, search->place, path, PROGRAM_NAME_SIZE - 1, MOVE_USER_TEXT);

	search->found = 0;
	if (length != MOVE_FAILED)
		REPEAT(work, length, slash_turn);
	if (take_name(work, path + search->found, MOVE_USER_TEXT))
		return true;

	const uint64_t file = KERNEL_U64(memory, mm_struct, exe_file);

	return take_name(work,
			 KERNEL_U64(KERNEL_U64(file, file, f_path.dentry), dentry, d_name.name),
			 MOVE_TEXT);
}

/* place holds a name of the full length. If the whole one is not known, the script's is taken. */
static uint64_t describe_program(struct workspace *work, uint64_t place)
{
	struct name_search *search = search_of(work);
	const uint64_t *cut = workspace_at(work, place);

	*search = (struct name_search){ { cut[0], cut[1] },
					.next = ((const struct image *)image_at(0))->long_names };
	REPEAT(work, LOOP_TURNS_MAX, long_name_turn);

	const uint64_t spelt = search->found;

	/* A recording gets the whole name in any case, so that an edited script can have it. */
	search->place = spelt || SETTING(trail) ? scratch_take(work, PROGRAM_NAME_SIZE) : 0;

	const bool is_known = search->place && read_program(work);
	const uint64_t saved =
		SETTING(trail) && is_known
			? trail_add(work, TRAIL_OBJECT, HOST_PROGRAM, 0, PROGRAM_NAME_SIZE - 1)
			: 0;

	if (saved)
		fetch(work, saved, scratch_address(search->place), PROGRAM_NAME_SIZE - 1,
		      PASS_STRING);
	if (!spelt)
		return scratch_address(place);
	return is_known ? scratch_address(search->place) : region_address(REGION_IMAGE, spelt);
}

static uint64_t execname(struct workspace *work, bool may_be_whole)
{
	if (work->known & KNOWN_EXECNAME && work->execname)
		return work->execname;

	const uint64_t place =
		name_of(work, KERNEL_U64(bpf_get_current_task(), task_struct, group_leader));
	const bool is_full =
		place && *(const char *)workspace_at(work, place + TASK_NAME_LENGTH - 1);

	work->known |= KNOWN_EXECNAME;
	work->execname =
		may_be_whole && is_full ? describe_program(work, place) : scratch_address(place);
	return work->execname;
}

ROUTINE uint64_t variable_execname(struct workspace *work)
{
	return execname(work, false);
}

/* The translator calls this in its place if the script has long names, or is recorded. */
ROUTINE uint64_t variable_whole_execname(struct workspace *work)
{
	return execname(work, true);
}
