/* Reads DWARF's little-endian numbers from the target's memory. */
#include <dwarf.h>

#include "driver/user/unwind/tables.h"

enum { LEB128_BITS = 7, LEB128_MORE = 0x80, LEB128_SIGN = 0x40, BASE_MASK = 0x70 };

void cursor_start(struct cursor *cursor, struct firing *firing)
{
	cursor->firing = firing;
	cursor->at = cursor->chunk_address = 0;
	cursor->has_chunk = cursor->has_failed = false;
}

/* An aligned chunk lies in one page, so it is readable whole or not at all. */
static uint8_t next_byte(struct cursor *cursor)
{
	const uint64_t offset = cursor->at % CURSOR_CHUNK;
	const uint64_t address = cursor->at++ - offset;

	if (!cursor->has_chunk || address != cursor->chunk_address) {
		cursor->chunk_address = address;
		cursor->has_chunk =
			!cursor->has_failed &&
			cursor->firing->host->read(cursor->firing, address, cursor->chunk,
						   CURSOR_CHUNK) == CURSOR_CHUNK;
		cursor->has_failed = !cursor->has_chunk;
	}
	return cursor->has_chunk ? cursor->chunk[offset] : 0;
}

uint64_t cursor_unsigned(struct cursor *cursor, unsigned int size)
{
	const uint64_t offset = cursor->at - cursor->chunk_address;
	uint64_t value = 0;

	if (cursor->has_chunk && offset <= CURSOR_CHUNK - sizeof(value) && size == sizeof(value)) {
		__builtin_memcpy(&value, cursor->chunk + offset, sizeof(value));
		cursor->at += sizeof(value);
		return value;
	}
	for (unsigned int i = 0; i < size; i++)
		value |= (uint64_t)next_byte(cursor) << 8 * i;
	return value;
}

uint64_t cursor_unsigned_at(struct cursor *cursor, uint64_t address, unsigned int size)
{
	cursor->at = address;
	return cursor_unsigned(cursor, size);
}

uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	unsigned int shift = 0;
	uint8_t byte = LEB128_MORE;

	for (; (byte & LEB128_MORE) && shift < 64; shift += LEB128_BITS) {
		byte = next_byte(cursor);
		value |= (uint64_t)(byte & ~LEB128_MORE) << shift;
	}
	return is_signed && shift < 64 && (byte & LEB128_SIGN) ? value | UINT64_MAX << shift
							       : value;
}

static uint64_t read_format(struct cursor *cursor, unsigned int format)
{
	switch (format) {
	case DW_EH_PE_uleb128:
	case DW_EH_PE_sleb128:
		return cursor_leb128(cursor, format == DW_EH_PE_sleb128);
	case DW_EH_PE_udata2:
		return cursor_unsigned(cursor, 2);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)cursor_unsigned(cursor, 2);
	case DW_EH_PE_udata4:
		return cursor_unsigned(cursor, 4);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_unsigned(cursor, 4);
	default:
		return cursor_unsigned(cursor, 8);
	}
}

uint64_t cursor_pointer(struct cursor *cursor, uint8_t encoding)
{
	const uint64_t base = (encoding & BASE_MASK) == DW_EH_PE_pcrel ? cursor->at : 0;

	return base + read_format(cursor, encoding & FORMAT_MASK);
}
