/*
 * Tells the tracer which files a process has its code from, while it still has. A layout's number
 * is a hash of those mappings. They are read again only when an address lies in a mapping that has
 * not been marked as agreeing with the process's last layout.
 */
#include "driver/bpf/kernel/spaces.h"

enum { NAME_SIZE = 256, LAYOUT_MASK = 0x3fffffff };

static uint64_t *marks_for(uint64_t mark)
{
	return &spaces.marks[masked(mark >> 32, MARK_SLOTS - 2)];
}

static bool is_marked(uint64_t mark)
{
	const uint64_t *pair = marks_for(mark);

	return READ(pair[0]) == mark || READ(pair[1]) == mark;
}

static void set_mark(uint64_t mark)
{
	uint64_t *pair = marks_for(mark);

	if (READ(pair[0]) != mark) {
		WRITE(pair[1], READ(pair[0]));
		WRITE(pair[0], mark);
	}
}

static uint64_t mapping_hash(const struct user_mapping *mapping)
{
	return hash_step(hash_step(hash_step(mapping->file, mapping->start), mapping->end),
			 mapping->offset) |
	       1;
}

/* With a hash of 0, it says that the layout has been reported. */
static uint64_t mark_in(uint64_t space, uint64_t hash)
{
	return hash_step(hash_step(0, space), hash);
}

static uint64_t *last_space(uint64_t pid)
{
	return &spaces.processes[masked(pid, PROCESS_SLOTS - 1)];
}

ROUTINE uint64_t report_begin(struct workspace *work, uint64_t size)
{
	struct user_walk *walk = walk_of(work);

#pragma unroll
	for (int i = 0; i < SWAP_TRIES; i++) {
		const uint64_t tail = READ(spaces.reports_tail), head = READ(spaces.reports_head);

		if (head + size - tail > REPORTS_SIZE)
			break;
		if (SWAP(spaces.reports_head, head, head + size)) {
			struct report_header *report = report_at(head, 0);

			report->size = (uint32_t)size;
			report->space = walk->space;
			return head;
		}
	}
	walk->has_failed = true;
	return NO_REPORT;
}

/* Adds one name, or crosses to the mount above. */
static long path_turn(uint32_t turn, struct workspace **frame)
{
	struct user_walk *walk = walk_of(*frame);

	(void)turn;
	if (is_tracer_root(walk->mount, walk->dentry))
		return LOOP_END;
	if (walk->dentry == KERNEL_U64(walk->mount, mount, mnt.mnt_root)) {
		const uint64_t below = walk->mount;

		walk->dentry = KERNEL_U64(below, mount, mnt_mountpoint);
		walk->mount = KERNEL_U64(below, mount, mnt_parent);
		return walk->mount == below ? LOOP_END : LOOP_ON;
	}

	const uint64_t child = walk->dentry;
	const long size = bpf_probe_read_kernel_str(
		report_at(walk->position, sizeof(struct file_report) + walk->done), NAME_SIZE,
		(const void *)KERNEL_U64(child, dentry, d_name.name));

	if (size <= 0)
		return LOOP_END;
	walk->done += (uint64_t)size;
	walk->dentry = KERNEL_U64(child, dentry, d_parent);
	return walk->dentry == child || walk->done > REPORTED_PATH_SIZE - NAME_SIZE ? LOOP_END
										    : LOOP_ON;
}

ROUTINE uint64_t report_file(struct workspace *work)
{
	struct user_walk *walk = walk_of(work);

	walk->position = report_begin(work, sizeof(struct file_report) + REPORTED_PATH_SIZE);
	if (walk->position == NO_REPORT)
		return false;
	walk->done = 0;
	walk->dentry = KERNEL_U64(walk->open_file, file, f_path.dentry);
	walk->mount = KERNEL_U64(walk->open_file, file, f_path.mnt) - KERNEL_OFFSET(mount, mnt);
	REPEAT(work, REPORTED_PATH_SIZE, path_turn);

	struct file_report *report = report_at(walk->position, 0);

	report->file = walk->mapping.file;
	report->path_size = walk->done;
	report_finish(walk->position, REPORT_FILE);
	set_mark(walk->mapping.file);
	return true;
}

static void report_mapping(struct workspace *work, struct user_walk *walk)
{
	if (walk->open_file && !is_marked(walk->mapping.file) && !report_file(work))
		return;

	const uint64_t position = report_begin(work, sizeof(struct mapping_report));

	if (position == NO_REPORT)
		return;
	((struct mapping_report *)report_at(position, 0))->mapping = walk->mapping;
	report_finish(position, REPORT_MAPPING);
}

static long survey_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	struct user_walk *walk = walk_of(work);

	(void)turn;
	if (mapping_find(work, walk->next_address) && walk->is_code && walk->mapping.file) {
		if (walk->is_reporting)
			report_mapping(work, walk);
		else
			walk->hash = hash_step(walk->hash, mapping_hash(&walk->mapping));
	}
	return walk->next_address && !walk->has_failed ? LOOP_ON : LOOP_END;
}

/* Hashes the mappings of code, or reports them. */
static bool space_survey(struct workspace *work, uint64_t is_reporting)
{
	struct user_walk *walk = walk_of(work);

	walk->is_reporting = is_reporting;
	walk->hash = 0;
	walk->next_address = 0;
	REPEAT(work, LOOP_TURNS_MAX, survey_turn);
	return !walk->has_failed;
}

ROUTINE uint64_t space_open(struct workspace *work)
{
	struct user_walk *walk = walk_of(work);
	const uint64_t task = bpf_get_current_task(), pid = work->ids >> 32;

	walk->space = 0;
	if (is_outside(work))
		return false;
	walk->space = pid;
	walk->memory = KERNEL_U64(task, task_struct, mm);
	if (!walk->memory || is_kernel_thread(task))
		return false;

	const uint64_t last = READ(*last_space(pid));

	if ((uint32_t)last == pid)
		walk->space = last;
	walk->unmarked = walk->space == pid;
	walk->has_failed = false;
	return true;
}

ROUTINE uint64_t space_require(struct workspace *work)
{
	struct user_walk *walk = walk_of(work);
	const uint64_t hash = mapping_hash(&walk->mapping);

	if (!is_marked(mark_in(walk->space, hash)))
		walk->unmarked = hash;
	return 0;
}

ROUTINE uint64_t space_settle(struct workspace *work)
{
	struct user_walk *walk = walk_of(work);
	const uint64_t pid = (uint32_t)walk->space;

	if (walk->unmarked && space_survey(work, false)) {
		walk->space = ((walk->hash >> 32 & LAYOUT_MASK) + 1) << LAYOUT_SHIFT | pid;
		if (is_marked(mark_in(walk->space, 0)) || space_survey(work, true)) {
			set_mark(mark_in(walk->space, 0));
			set_mark(mark_in(walk->space, walk->unmarked));
			WRITE(*last_space(pid), walk->space);
		}
	}
	return walk->has_failed ? fault(work, FAULT_DROPPED, 0) : true;
}

ROUTINE uint64_t put_user_address(struct workspace *work, uint64_t place, uint64_t address)
{
	uint64_t *words = workspace_at(work, place);

	if (space_open(work)) {
		mapping_find(work, address);
		space_require(work);
		space_settle(work);
	}
	words[0] = walk_of(work)->space;
	words[1] = address;
	return 0;
}
