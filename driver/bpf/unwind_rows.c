/* Turns a file's .eh_frame into rows that the kernel can search: an offset, and a rule's number. */
#include <gelf.h>
#include <string.h>

#include "base/sorted.h"
#include "driver/bpf/spaces.h"
#include "driver/user/unwind/tables.h"

struct reading {
	struct firing firing; /* all that a cursor wants of it is memory */
	const struct object *object;
	const struct section *frames;
	struct rule_book *book;
	row_vector *rows;
	GElf_Phdr segment; /* that holds the function */
	uint32_t last_rule;
	bool lacks_memory;
};

/* UINT32_MAX when memory runs out. */
static uint32_t number_of(struct rule_book *book, const struct unwind_rule *rule)
{
	struct numbered_rule *known = table_get(&book->numbers, rule, sizeof(*rule));

	if (known)
		return known->number;
	known = ARENA_NEW(&book->arena, struct numbered_rule);
	if (!known)
		return UINT32_MAX;
	*known = (struct numbered_rule){ *rule, (uint32_t)book->rules.count };
	return arena_push(&book->arena, &book->rules, known) &&
			       table_put(&book->numbers, &known->rule, sizeof(*rule), known)
		       ? known->number
		       : UINT32_MAX;
}

bool rule_book_init(struct rule_book *book)
{
	const struct unwind_rule by_pointer = frame_pointer_rule(), at_boundary = boundary_rule();

	return number_of(book, &by_pointer) == RULE_FRAME_POINTER &&
	       number_of(book, &at_boundary) == RULE_BOUNDARY;
}

void rule_book_free(struct rule_book *book)
{
	table_free(&book->numbers);
	arena_free(&book->arena);
}

static size_t read_frames(struct firing *firing, uint64_t address, void *to, size_t size)
{
	const struct section *frames = ((const struct reading *)firing)->frames;
	const uint64_t start = max_u64(address, frames->range.start);
	const uint64_t end = min_u64(address + size, frames->range.end);

	if (start >= end)
		return 0;
	if (end - start < size)
		memset(to, 0, size);
	memcpy((char *)to + (start - address), frames->bytes + (start - frames->range.start),
	       end - start);
	return size;
}

static bool holds(const GElf_Phdr *segment, uint64_t address)
{
	return segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz;
}

static bool find_segment(struct reading *reading, uint64_t address)
{
	for (int i = 0; !holds(&reading->segment, address); i++)
		if (!gelf_getphdr(reading->object->elf, i, &reading->segment))
			return false;
	return true;
}

static void add_row(struct reading *reading, uint64_t address, uint32_t rule)
{
	const uint64_t offset = address - reading->segment.p_vaddr + reading->segment.p_offset;

	reading->lacks_memory |=
		rule == UINT32_MAX ||
		(offset <= UINT32_MAX &&
		 !vector_push(reading->rows, (struct unwind_row){ (uint32_t)offset, rule }));
}

static void take_rule(void *context, uint64_t address, const struct unwind_rule *rule)
{
	struct reading *reading = context;

	reading->last_rule = number_of(reading->book, rule);
	add_row(reading, address, reading->last_rule);
}

/* glibc ends the table of clone just before the system call, as it would be wrong in the child. */
static void add_function(struct reading *reading, struct cursor *cursor,
			 const struct description *description)
{
	static const uint8_t system_call[SYSCALL_INSTRUCTION_SIZE] = { 0x0f, 0x05 };
	uint64_t end = visit_rules(cursor, description, take_rule, reading);
	const uint8_t *next = object_bytes(reading->object, end, sizeof(system_call));

	if (end > description->start && next &&
	    memcmp(next, system_call, sizeof(system_call)) == 0) {
		add_row(reading, end, reading->last_rule);
		end += sizeof(system_call);
		add_row(reading, end++, reading->last_rule | RULE_AFTER_CLONE);
	}
	add_row(reading, end, RULE_FRAME_POINTER);
}

static void add_functions(struct reading *reading)
{
	struct description_scan scan = { .entry = reading->frames->range.start,
					 .end = reading->frames->range.end };
	struct description description;
	struct cursor cursor;

	cursor_start(&cursor, &reading->firing);
	while (!reading->lacks_memory && next_description(&cursor, &scan, &description))
		if (description.size > 0 && find_segment(reading, description.start))
			add_function(reading, &cursor, &description);
}

/* Where one function ends and the next begins, the end comes first. */
static int compare_rows(const void *a, const void *b)
{
	const struct unwind_row *left = a, *right = b;

	return compare_u64((uint64_t)left->offset << 32 | left->rule,
			   (uint64_t)right->offset << 32 | right->rule);
}

static void merge_rows(row_vector *rows)
{
	size_t kept = 0;

	qsort(rows->items, rows->count, sizeof(*rows->items), compare_rows);
	VECTOR_EACH (row, rows) {
		if (kept > 0 && rows->items[kept - 1].offset == row->offset)
			kept--;
		if (kept == 0 || rows->items[kept - 1].rule != row->rule)
			rows->items[kept++] = *row;
	}
	rows->count = kept;
}

bool rows_make(struct rule_book *book, const struct object *object, row_vector *rows)
{
	static const struct host host = { .read = read_frames };
	struct reading reading = {
		.firing.host = &host,
		.object = object,
		.frames = object ? object_section_named(object, ".eh_frame") : NULL,
		.book = book,
		.rows = rows,
	};

	add_row(&reading, 0, RULE_FRAME_POINTER);
	if (reading.frames)
		add_functions(&reading);
	if (reading.lacks_memory)
		vector_free(rows);
	else
		merge_rows(rows);
	return !reading.lacks_memory;
}

uint32_t rows_find(const row_vector *rows, uint64_t offset)
{
	size_t low = 0;

	for (size_t count = rows->count; count > 1; count -= count / 2)
		if (rows->items[low + count / 2].offset <= offset)
			low += count / 2;
	return rows->items[low].rule;
}
