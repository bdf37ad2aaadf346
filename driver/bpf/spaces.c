/*
 * Reads the firings' reports: keeps layouts for names, and unwinds the stacks that were left to us.
 */
#include "driver/bpf/spaces.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver/core.h"
#include "driver/user/user.h"

struct unwound_stack {
	uint64_t ticket;
	size_t depth;
	uint64_t frames[];
};

/* ---- Files and layouts ---- */

static void take_file(struct spaces *spaces, const struct file_report *report)
{
	const size_t size = min_u64(report->path_size, REPORTED_PATH_SIZE);
	const char *names = (const char *)(report + 1);
	char path[REPORTED_PATH_SIZE + 1];

	path[size] = '\0';
	for (size_t at = 0, length; at < size; at += length + 1) {
		length = strnlen(names + at, size - at - 1);
		memcpy(path + size - at - length, names + at, length);
		path[size - at - length - 1] = '/';
	}
	code_file_add(spaces, report->file, path);
}

static struct reported_layout *layout_of(const struct spaces *spaces, uint64_t space)
{
	return table_get(&spaces->layouts, &space, sizeof(space));
}

static const struct user_mapping *mapping_at(const struct reported_layout *layout, uint64_t address)
{
	VECTOR_EACH (mapping, &layout->mappings)
		if (address >= mapping->start && address < mapping->end)
			return mapping;
	return NULL;
}

/* Threads may each report the same layout. A space's low half, its pid, is the second key. */
static void take_mapping(struct spaces *spaces, const struct mapping_report *report)
{
	const struct user_mapping *mapping = &report->mapping;
	struct code_file *file = table_get(&spaces->files, &mapping->file, sizeof(mapping->file));
	struct reported_layout *layout = layout_of(spaces, report->report.space);

	if (!layout && (layout = ARENA_NEW(&spaces->arena, struct reported_layout))) {
		layout->space = report->report.space;
		if (!table_put(&spaces->layouts, &layout->space, sizeof(layout->space), layout))
			return;
	}
	if (!layout || !file)
		return;
	table_put(&spaces->layouts, &layout->space, sizeof(pid_t), layout);
	if (!mapping_at(layout, mapping->start))
		arena_push(&spaces->arena, &layout->mappings, *mapping);
	code_file_reach(spaces, file, (pid_t)(uint32_t)layout->space, mapping);
	perf_maps_add(spaces, (pid_t)(uint32_t)layout->space);
	spaces->names.generation++;
}

static bool pack_reported_layout(void *context, pid_t pid, uint32_t number, struct buffer *packed)
{
	const struct spaces *spaces = context;
	const struct reported_layout *layout =
		number == LAYOUT_LATEST
			? table_get(&spaces->layouts, &pid, sizeof(pid))
			: layout_of(spaces, (uint64_t)number << LAYOUT_SHIFT | (uint32_t)pid);

	if (!layout)
		return false;
	VECTOR_EACH (mapping, &layout->mappings) {
		const struct code_file *file =
			table_get(&spaces->files, &mapping->file, sizeof(mapping->file));
		const struct packed_mapping head = { .range = { mapping->start, mapping->end },
						     .offset = mapping->offset,
						     .version = file->version,
						     .path_length = strlen(file->path),
						     .keeper = getpid(),
						     .descriptor = file->descriptor,
						     .root = file->root };

		if (file->descriptor >= 0 || file->id == FILE_VDSO) {
			buffer_append(packed, &head, sizeof(head));
			buffer_puts(packed, file->path);
		}
	}
	perf_maps_pack(spaces, pid, packed);
	return true;
}

int spaces_find_symbol(struct spaces *spaces, const char *debug_tree, struct driver_symbol *symbol,
		       struct error *error)
{
	spaces_read_reports(spaces);
	spaces->names.debug_tree = debug_tree;
	return name_user_symbol(spaces->driver, &spaces->names, symbol, error);
}

/* ---- Stacks ---- */

struct stack_copy {
	const struct stack_report *report;
	bool has_failed;
};

static uint64_t read_copy(void *stack, uint64_t address)
{
	struct stack_copy *copy = stack;
	const char *bytes = (const char *)(copy->report + 1);
	uint64_t word;

	for (size_t i = 0; i < COUNT_OF(copy->report->spans); i++) {
		const struct stack_span span = copy->report->spans[i];
		const uint64_t offset = address - span.address;

		if (offset < span.size && span.size - offset >= sizeof(word)) {
			memcpy(&word, bytes + offset, sizeof(word));
			return word;
		}
		bytes += span.size;
	}
	copy->has_failed = true;
	return 0;
}

/* False if the frame's file has gone. */
static bool find_rule(struct spaces *spaces, const struct reported_layout *layout,
		      const struct user_frame *frame, uint32_t *number)
{
	const uint64_t address = frame_instruction(frame);
	const struct user_mapping *mapping = mapping_at(layout, address);

	*number = frame->is_at_boundary ? RULE_BOUNDARY : RULE_FRAME_POINTER;
	if (!mapping || frame->is_at_boundary)
		return true;

	const row_vector *rows = code_file_rows(spaces, mapping);

	if (rows)
		*number = rows_find(rows, address - mapping->start + mapping->offset);
	return rows != NULL;
}

/*
 * Returns the depth, or 0 if the stack goes on where we cannot follow. A frame pointer may be no
 * such thing, so one that leads out of the copy only ends the stack, unless the copy was cut.
 */
static size_t unwind_copy(struct spaces *spaces, const struct stack_report *report,
			  uint64_t *frames, size_t limit)
{
	const struct reported_layout *layout = layout_of(spaces, report->report.space);
	struct user_frame frame = report->frame;
	struct stack_copy copy = { report, false };
	uint64_t callers[DWARF_REGISTER_COUNT];
	const struct unwind_step step = { frame.registers, callers, false, read_copy, &copy };
	const bool is_cut = max_u64(report->spans[0].size, report->spans[1].size) == STACK_COPY_MAX;
	uint32_t number;

	for (size_t depth = 1; layout; depth++) {
		frames[depth - 1] = frame.registers[DWARF_PC];
		if (depth == limit)
			return depth;
		if (!find_rule(spaces, layout, &frame, &number))
			return 0;

		const struct unwind_rule *rule =
			&spaces->book.rules.items[number & ~(uint32_t)RULE_AFTER_CLONE]->rule;
		const bool has_caller = !frame_is_newborn(&frame, number) && step_out(&step, rule);

		if (copy.has_failed && (number != RULE_FRAME_POINTER || is_cut))
			return 0;
		if (copy.has_failed || !has_caller || (int64_t)frame.registers[DWARF_PC] < 0)
			return depth;
		frame.is_return_address = !rule->is_signal_frame;
		frame.is_at_boundary = false;
	}
	return 0;
}

/* One that is not kept counts as a drop, when its ticket turns up. */
static void take_stack(struct spaces *spaces, const struct stack_report *report, uint64_t position)
{
	const size_t limit = report->frame_count ? report->frame_count : USER_FRAMES_MAX;
	uint64_t *frames = malloc(limit * sizeof(*frames));
	const size_t depth = frames ? unwind_copy(spaces, report, frames, limit) : 0;
	struct unwound_stack *stack = depth > 0 && report->frame_count
					      ? malloc(sizeof(*stack) + depth * sizeof(*frames))
					      : NULL;

	if (stack) {
		*stack = (struct unwound_stack){ stack_ticket(position), depth };
		memcpy(stack->frames, frames, depth * sizeof(*frames));
		if (!table_put(&spaces->stacks, &stack->ticket, sizeof(stack->ticket), stack))
			free(stack);
	}
	free(frames);
}

/*
 * A report is finished before its firing is, and so before the buffers that it wrote to are read.
 */
bool bpf_complete_stack(void *self, uint64_t *frames, size_t count)
{
	struct spaces *spaces = ((struct bpf *)self)->spaces;

	if (count == 0 || frames[0] != stack_ticket(frames[0]))
		return true;
	spaces_read_reports(spaces);

	struct unwound_stack *stack = table_remove(&spaces->stacks, frames, sizeof(*frames));

	if (!stack)
		return false;
	memcpy(frames, stack->frames, min_u64(stack->depth, count) * sizeof(*frames));
	free(stack);
	return true;
}

/* ---- The ring of reports ---- */

void spaces_read_reports(struct spaces *spaces)
{
	if (!spaces)
		return;

	struct spaces_area *area = spaces->area;
	const uint64_t head = SHARED_LOAD(area->reports_head);

	perf_maps_search(spaces);
	for (uint64_t position = area->reports_tail; position < head;) {
		struct report_header *report =
			(struct report_header *)(area->reports + position % REPORTS_SIZE);
		const uint32_t kind = SHARED_LOAD(report->kind);

		if (kind == REPORT_UNFINISHED)
			return;
		if (kind == REPORT_FILE)
			take_file(spaces, (const struct file_report *)report);
		else if (kind == REPORT_MAPPING)
			take_mapping(spaces, (const struct mapping_report *)report);
		else
			take_stack(spaces, (const struct stack_report *)report, position);
		position += report->size;
		memset(report, 0, report->size);
		SHARED_STORE(area->reports_tail, position);
	}
}

int spaces_open(struct bpf *bpf, struct error *error)
{
	const struct program_request request = { .what = "user stacks and addresses",
						 .entry = "identify_file",
						 .type = BPF_PROG_TYPE_RAW_TRACEPOINT };
	struct spaces *spaces = bpf->spaces = ARENA_NEW(&bpf->arena, struct spaces);

	if (!spaces)
		return error_no_memory(error);
	spaces->driver = bpf->driver;
	spaces->names = (struct names){ .source = pack_reported_layout,
					.context = spaces,
					.generation = 1 };
	spaces->identifier = program_load(bpf, &request, error);
	if (spaces->identifier >= 0) {
		spaces->area = map_view(bpf->maps[MAP_SPACES], 0, sizeof(*spaces->area));
		if (spaces->area && rule_book_init(&spaces->book) &&
		    code_file_add(spaces, FILE_VDSO, VDSO_NAME)) {
			code_files_preload(spaces, bpf->driver->target);
			return 0;
		}
		error_no_memory(error);
	}
	spaces_close(spaces);
	bpf->spaces = NULL;
	return -1;
}

void spaces_close(struct spaces *spaces)
{
	size_t cursor = 0;

	if (!spaces)
		return;
	for (const struct table_entry *entry; (entry = table_next(&spaces->stacks, &cursor));)
		free(entry->value);
	table_free(&spaces->stacks);
	table_free(&spaces->layouts);
	names_free(&spaces->names);
	perf_maps_free(&spaces->perf_maps);
	code_files_free(spaces);
	rule_book_free(&spaces->book);
	arena_free(&spaces->arena);
	if (spaces->area)
		munmap(spaces->area, sizeof(*spaces->area));
	if (spaces->identifier >= 0)
		close(spaces->identifier);
}
