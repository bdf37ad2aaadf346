/* Finds the entry of .eh_frame that describes an instruction, and reads its header. */
#include <dwarf.h>

#include "driver/user/unwind/tables.h"

enum { FIELD_SIZE = 4, AUGMENTATION_MAX = 8, ENTRY_SIZE_MAX = 1 << 20 };

/* Each letter after the z has its data in turn. Returns the encoding of code addresses. */
static uint8_t read_augmentation(struct cursor *cursor, const char *letters,
				 struct description *description)
{
	const uint64_t size = cursor_leb128(cursor, false);
	const uint64_t end = cursor->at + size;
	uint8_t encoding = DW_EH_PE_absptr;

	for (; *letters != '\0'; letters++) {
		if (*letters == 'R')
			encoding = (uint8_t)cursor_unsigned(cursor, 1);
		else if (*letters == 'P')
			cursor_pointer(cursor, (uint8_t)cursor_unsigned(cursor, 1));
		else if (*letters == 'L')
			cursor->at++;
		description->is_signal_frame |= *letters == 'S';
	}
	cursor->at = end;
	return encoding;
}

/* Returns whether the entries that use it have augmentation data. */
static bool read_common_entry(struct cursor *cursor, uint64_t entry,
			      struct description *description, uint8_t *encoding)
{
	const uint64_t size =
		min_u64(cursor_unsigned_at(cursor, entry, FIELD_SIZE), ENTRY_SIZE_MAX);
	char letters[AUGMENTATION_MAX + 1] = "";

	/* Past its id and version. */
	cursor->at += FIELD_SIZE + 1;
	for (int i = 0; i < AUGMENTATION_MAX && (i == 0 || letters[i - 1] != '\0'); i++)
		letters[i] = (char)cursor_unsigned(cursor, 1);
	description->code_scale = cursor_leb128(cursor, false);
	description->data_scale = (int64_t)cursor_leb128(cursor, true);
	description->is_signal_frame = false;
	/* The number of the return address's register is the processor's. */
	cursor->at++;
	*encoding = letters[0] == 'z' ? read_augmentation(cursor, letters + 1, description)
				      : DW_EH_PE_absptr;
	description->instructions[0][0] = cursor->at;
	description->instructions[0][1] = entry + FIELD_SIZE + size;
	return letters[0] == 'z';
}

static bool read_description(struct cursor *cursor, uint64_t entry, struct common_entry *common,
			     struct description *description)
{
	const uint64_t size = cursor_unsigned_at(cursor, entry, FIELD_SIZE);
	const uint64_t distance = cursor_unsigned(cursor, FIELD_SIZE);

	if (distance == 0 || size > ENTRY_SIZE_MAX)
		return false;
	if (common->address != entry + FIELD_SIZE - distance) {
		common->address = entry + FIELD_SIZE - distance;
		common->has_data =
			read_common_entry(cursor, common->address, description, &common->encoding);
	}
	cursor->at = entry + FIELD_SIZE + FIELD_SIZE;
	description->start = cursor_pointer(cursor, common->encoding);
	description->size = cursor_pointer(cursor, common->encoding & FORMAT_MASK);

	const uint64_t data_size = common->has_data ? cursor_leb128(cursor, false) : 0;

	description->instructions[1][0] = cursor->at + data_size;
	description->instructions[1][1] = entry + FIELD_SIZE + size;
	return !cursor->has_failed;
}

bool next_description(struct cursor *cursor, struct description_scan *scan,
		      struct description *description)
{
	while (scan->entry < scan->end && !cursor->has_failed) {
		const uint64_t entry = scan->entry;

		scan->entry += FIELD_SIZE + cursor_unsigned_at(cursor, entry, FIELD_SIZE);
		if (scan->entry > entry + FIELD_SIZE &&
		    read_description(cursor, entry, &scan->common, description))
			return true;
	}
	return false;
}

static uint64_t index_field(struct cursor *cursor, uint64_t index, uint64_t address)
{
	return index + (uint64_t)(int32_t)cursor_unsigned_at(cursor, address, FIELD_SIZE);
}

/* The index is a header, and then pairs of a function and its entry in the order of addresses. */
static uint64_t search_index(struct cursor *cursor, uint64_t index, uint64_t pc)
{
	enum { PAIR_SIZE = 2 * FIELD_SIZE };
	const uint8_t start_encoding = (uint8_t)cursor_unsigned_at(cursor, index + 1, 1);
	const uint8_t count_encoding = (uint8_t)cursor_unsigned(cursor, 1);

	if (cursor_unsigned(cursor, 1) != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return 0;
	cursor_pointer(cursor, start_encoding);

	uint64_t high = cursor_pointer(cursor, count_encoding);
	uint64_t low = 0;
	const uint64_t pairs = cursor->at;

	while (low < high) {
		const uint64_t middle = low + (high - low) / 2;

		if (index_field(cursor, index, pairs + middle * PAIR_SIZE) <= pc)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 ? index_field(cursor, index, pairs + (low - 1) * PAIR_SIZE + FIELD_SIZE) : 0;
}

bool find_description(struct cursor *cursor, const struct unwind_roots *roots, uint64_t index,
		      uint64_t pc, struct description *description)
{
	const uint64_t entry = index ? search_index(cursor, index, pc) : 0;
	struct description_scan scan = { .entry = roots->frames_start, .end = roots->frames_end };

	if (index)
		return entry && read_description(cursor, entry, &scan.common, description) &&
		       pc - description->start < description->size;
	while (next_description(cursor, &scan, description))
		if (pc - description->start < description->size)
			return true;
	return false;
}
