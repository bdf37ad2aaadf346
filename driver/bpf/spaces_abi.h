/*
 * What the two halves share about processes' address spaces: the tracer gives unwind tables, and
 * firings give reports of files, of mappings, and of stacks that they had no table for.
 * Freestanding.
 */
#ifndef DRIVER_BPF_SPACES_ABI_H
#define DRIVER_BPF_SPACES_ABI_H

#include "driver/user/unwind/step.h"

enum {
	USER_FRAMES_MAX = 2048, /* that ustackdepth counts */
	ROWS_MAX_BITS = 21,
	ROWS_MAX = 1 << ROWS_MAX_BITS,
	RULES_MAX = 1 << 15,
	FILE_SLOTS = 1 << 14,
	FILE_SLOT_TRIES = 8,
	PROCESS_SLOTS = 1 << 16,
	MARK_SLOTS = 1 << 18,
	REPORTS_SIZE = 16 << 20,
	STACK_COPY_MAX = 256 << 10,
	REPORT_SIZE_MAX = 2 * STACK_COPY_MAX + 8192,
	REPORTED_PATH_SIZE = 4096,
	LAYOUT_SHIFT = 32,
};

/* A file's id is a hash of its device, inode, size and time of writing, or one of these. */
enum { FILE_NONE, FILE_VDSO };

/* The first rules. A row's may be marked. */
enum { RULE_FRAME_POINTER, RULE_BOUNDARY, RULE_AFTER_CLONE = RULES_MAX << 15 };

/* It holds from an offset in the file up to the next row's. A file's first row is at 0. */
struct unwind_row {
	uint32_t offset;
	uint32_t rule;
};

struct file_slot {
	uint64_t file; /* written last */
	uint32_t first_row;
	uint32_t row_count;
};

struct user_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t file;
};

/* A thread, at one of its frames. */
struct user_frame {
	uint64_t registers[DWARF_REGISTER_COUNT];
	uint64_t is_return_address;
	uint64_t is_at_boundary;
};

/* A call that never returns may be its function's last instruction. */
static inline uint64_t frame_instruction(const struct user_frame *frame)
{
	return frame->registers[DWARF_PC] - frame->is_return_address;
}

/* What clone returns to in a new thread has no callers. */
static inline bool frame_is_newborn(const struct user_frame *frame, uint32_t rule)
{
	return (rule & RULE_AFTER_CLONE) && !frame->is_return_address && frame->registers[0] == 0;
}

enum report_kind { REPORT_UNFINISHED, REPORT_FILE, REPORT_MAPPING, REPORT_STACK };

struct report_header {
	uint32_t kind; /* written last */
	uint32_t size;
	uint64_t space; /* a layout above a pid, as records have them */
};

/* The file comes before any mapping of it. Its path follows: names with NULs, innermost first. */
struct file_report {
	struct report_header report;
	uint64_t file;
	uint64_t path_size;
};

struct mapping_report {
	struct report_header report;
	struct user_mapping mapping;
};

struct stack_span {
	uint64_t address;
	uint64_t size;
};

/*
 * The bytes of the spans follow. A handler on a stack of its own has the second: what it
 * interrupted.
 */
struct stack_report {
	struct report_header report;
	struct user_frame frame;
	uint64_t frame_count; /* 0 if nothing waits for the frames, and only tables are wanted */
	struct stack_span spans[2];
};

/*
 * Stands in a record or a key for the frames that a report will give. No user address is so high.
 */
static inline uint64_t stack_ticket(uint64_t position)
{
	return position | UINT64_C(1) << 63;
}

struct spaces_area {
	uint64_t reports_head; /* these two only grow */
	uint64_t reports_tail;
	uint64_t identified; /* the answer of identify_file */
	/* Caches of what has been reported. Each process's last space; and hashes, in pairs. */
	uint64_t processes[PROCESS_SLOTS];
	uint64_t marks[MARK_SLOTS];
	struct file_slot files[FILE_SLOTS];
	struct unwind_rule rules[RULES_MAX];
	struct unwind_row rows[ROWS_MAX];
	/* A ring, in which a report runs on past the end. The tracer clears what it has read. */
	char reports[REPORTS_SIZE + REPORT_SIZE_MAX];
};

/* A firing's state while it reads an address space. */
struct user_walk {
	uint64_t memory; /* the struct mm_struct */
	uint64_t space;
	uint64_t has_failed;

	/* What mapping_find leaves */
	struct user_mapping mapping;
	uint64_t open_file; /* the struct file, or 0 */
	uint64_t is_code;
	uint64_t next_address;
	uint64_t node;
	uint64_t pivots[16];

	uint64_t unmarked; /* 0 unless the layout is in doubt: a mapping's hash, or 1 */
	uint64_t hash;
	uint64_t is_reporting;
	uint64_t position; /* of the report that is being written */
	uint64_t done;
	struct stack_span spans[2];
	struct stack_span rest; /* that is yet to be searched or copied */
	uint64_t dentry;
	uint64_t mount;

	struct user_frame frame;
	uint64_t callers[DWARF_REGISTER_COUNT];
	uint64_t place; /* of the frames, or 0 */
	uint64_t limit;
	uint64_t depth;
	uint64_t last_frame;
	uint64_t first_row;
	uint64_t row_count; /* 0 if the mapping's table is missing */
	uint64_t lacks_table;
	uint64_t lacks_stack;
	uint64_t unread_address; /* the first, if so */
};

#endif
