/*
 * Walks .eh_frame and the call-site tables of .gcc_except_table. libdw splits the entries and runs
 * the frame programs; it leaves the encoded addresses within them to its caller.
 */
#include "object/frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "base/sorted.h"

struct reader {
	const struct section *section;
	const uint8_t *at;
	const uint8_t *end;
	bool failed;
};

/* How the entries that share a CIE are written. */
struct encodings {
	uint8_t address;
	uint8_t table;
	bool has_data;
};

static uint64_t read_fixed(struct reader *reader, size_t size, bool is_signed)
{
	uint64_t value = 0, sign = 1ULL << (8 * size - 1);

	if ((size_t)(reader->end - reader->at) < size) {
		reader->failed = true;
		return 0;
	}
	for (size_t i = 0; i < size; i++)
		value |= (uint64_t)*reader->at++ << (8 * i);
	return is_signed ? (value ^ sign) - sign : value;
}

static uint8_t read_byte(struct reader *reader)
{
	return (uint8_t)read_fixed(reader, 1, false);
}

static uint64_t read_leb128(struct reader *reader, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = read_byte(reader);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift < 57)
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	reader->failed = true;
	return 0;
}

static uint64_t read_number(struct reader *reader, uint8_t encoding)
{
	bool is_signed = (encoding & DW_EH_PE_signed) != 0;

	switch (encoding & 7) {
	case DW_EH_PE_uleb128:
		return read_leb128(reader, is_signed);
	case DW_EH_PE_udata2:
		return read_fixed(reader, 2, is_signed);
	case DW_EH_PE_udata4:
		return read_fixed(reader, 4, is_signed);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
		return read_fixed(reader, 8, is_signed);
	default:
		reader->failed = true;
		return 0;
	}
}

static uint64_t read_address(struct reader *reader, uint8_t encoding)
{
	const struct section *section = reader->section;
	uint64_t here = section->range.start + (uint64_t)(reader->at - section->bytes);
	uint64_t value = read_number(reader, encoding);

	if ((encoding & 0x70) == DW_EH_PE_pcrel)
		return value ? here + value : 0;
	reader->failed |= (encoding & 0x70) != DW_EH_PE_absptr;
	return value;
}

static bool read_encodings(const struct section *section, const Dwarf_CIE *cie,
			   struct encodings *encodings)
{
	*encodings =
		(struct encodings){ DW_EH_PE_absptr, DW_EH_PE_omit, *cie->augmentation == 'z' };
	if (!encodings->has_data)
		return *cie->augmentation == '\0';

	struct reader reader = { section, cie->augmentation_data,
				 cie->augmentation_data + cie->augmentation_data_size, false };
	for (const char *letter = cie->augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			encodings->address = read_byte(&reader);
		else if (*letter == 'L')
			encodings->table = read_byte(&reader);
		else if (*letter == 'P')
			read_number(&reader, read_byte(&reader));
	}
	return !reader.failed;
}

static bool visit_pads(const struct object *object, uint64_t table, struct range function,
		       const struct frame_visitor *visitor)
{
	const struct section *section = object_section_at(object, table);

	if (!section)
		return visitor->unknown_pads(visitor->context, function);

	struct reader reader = { section, section->bytes + (table - section->range.start),
				 section->bytes + (section->range.end - section->range.start),
				 false };
	uint8_t encoding = read_byte(&reader);
	uint64_t base =
		encoding == DW_EH_PE_omit ? function.start : read_address(&reader, encoding);
	if (read_byte(&reader) != DW_EH_PE_omit)
		read_leb128(&reader, false); /* where the types are */
	encoding = read_byte(&reader);
	uint64_t size = read_leb128(&reader, false);
	if (size > (uint64_t)(reader.end - reader.at))
		reader.failed = true;
	else
		reader.end = reader.at + size;

	while (!reader.failed && reader.at < reader.end) {
		read_number(&reader, encoding); /* the start and length of the calls */
		read_number(&reader, encoding);
		uint64_t pad = read_number(&reader, encoding);
		read_leb128(&reader, false); /* the action */
		if (pad && !visitor->landing_pad(visitor->context, base + pad))
			return false;
	}
	return !reader.failed || visitor->unknown_pads(visitor->context, function);
}

static bool visit_entry(const struct object *object, struct reader *reader,
			const struct encodings *encodings, const struct frame_visitor *visitor)
{
	struct range range = { .start = read_address(reader, encodings->address) };

	range.end = range.start + read_number(reader, encodings->address);
	if (reader->failed || range.end <= range.start)
		return true;
	if (!visitor->function(visitor->context, range))
		return false;
	if (!visitor->landing_pad || !encodings->has_data || encodings->table == DW_EH_PE_omit)
		return true;

	read_leb128(reader, false);
	uint64_t table = read_address(reader, encodings->table);
	if (reader->failed)
		return visitor->unknown_pads(visitor->context, range);
	return table == 0 || visit_pads(object, table, range, visitor);
}

bool frames_visit(const struct object *object, const struct frame_visitor *visitor)
{
	const struct section *section = object_section_named(object, ".eh_frame");

	if (!section)
		return true;

	const unsigned char *ident = (const unsigned char *)elf_getident(object->elf, NULL);
	Elf_Data data = { .d_buf = (void *)section->bytes,
			  .d_size = section->range.end - section->range.start };
	Dwarf_CFI_Entry entry, common;
	Dwarf_Off next, unused;
	struct encodings encodings;

	for (Dwarf_Off at = 0; dwarf_next_cfi(ident, &data, true, at, &next, &entry) == 0;
	     at = next) {
		if (dwarf_cfi_cie_p(&entry) ||
		    dwarf_next_cfi(ident, &data, true, entry.fde.CIE_pointer, &unused, &common) ||
		    !dwarf_cfi_cie_p(&common) || !read_encodings(section, &common.cie, &encodings))
			continue;

		struct reader reader = { section, entry.fde.start, entry.fde.end, false };
		if (!visit_entry(object, &reader, &encodings, visitor))
			return false;
	}
	return true;
}

static bool keep_function(void *context, struct range range)
{
	struct object *object = context;

	return arena_push(&object->arena, &object->functions, range);
}

bool frames_range_at(struct object *object, uint64_t address, struct range *function)
{
	const struct frame_visitor visitor = { .function = keep_function, .context = object };

	if (!object->has_functions) {
		object->functions.count = 0;
		if (!frames_visit(object, &visitor))
			return false;
		vector_sort(&object->functions);
		object->has_functions = true;
	}

	const size_t after = vector_count_up_to(&object->functions, address);
	const struct range *found = after > 0 ? &object->functions.items[after - 1] : NULL;

	*function = found && range_holds(*found, address) ? *found : (struct range){ 0 };
	return true;
}

bool frames_function_at(struct object *object, uint64_t address, uint64_t *start)
{
	struct range function = { 0 };
	const bool has_memory = frames_range_at(object, address, &function);

	*start = function.start;
	return has_memory;
}

bool frames_base_at(struct object *object, uint64_t address, struct frame_base *base)
{
	Dwarf_Frame *frame;
	Dwarf_Op *operations;
	size_t count;

	if (!object->call_frames)
		object->call_frames = dwarf_getcfi_elf(object->elf);
	if (!object->call_frames || dwarf_cfi_addrframe(object->call_frames, address, &frame) != 0)
		return false;

	bool is_known = dwarf_frame_cfa(frame, &operations, &count) == 0 && count > 0;
	*base = (struct frame_base){ .reg = -1 };
	if (is_known && count == 1 && operations->atom == DW_OP_bregx)
		*base = (struct frame_base){ (int)operations->number,
					     (int64_t)operations->number2 };
	free(frame);
	return is_known;
}
