/* Values that are neither integers nor text. A user address or stack starts with a word of pid. */
#include "libdtrace/value.h"

static const struct {
	dtrace_actkind_t action;
	enum symbol_detail detail;
} symbol_actions[] = {
	{ DTRACEACT_SYM, SYMBOL_FUNCTION },  { DTRACEACT_MOD, SYMBOL_MODULE },
	{ DTRACEACT_USYM, SYMBOL_FUNCTION }, { DTRACEACT_UMOD, SYMBOL_MODULE },
	{ DTRACEACT_UADDR, SYMBOL_OFFSET },
};

long double value_floating(struct value value)
{
	union {
		long double extended;
		double normal;
		float single;
	} number = { 0 };

	if (value.size <= sizeof(number))
		memcpy(&number, value.bytes, value.size);
	if (value.size == sizeof(float))
		return number.single;
	if (value.size == sizeof(double))
		return number.normal;
	return value.size == sizeof(long double) ? number.extended : 0;
}

bool value_is_user(struct value value)
{
	return DTRACEACT_CLASS(value.record->dtrd_action) == DTRACEACT_PROC;
}

static struct code_address address_at(struct value value, size_t index)
{
	if (value_is_user(value))
		return recorded_address(value_word(value, 0), value_word(value, index + 1));
	return (struct code_address){ .address = value_word(value, index) };
}

bool value_as_symbol(struct value value, struct symbolic_value *symbolic)
{
	for (size_t i = 0; i < COUNT_OF(symbol_actions); i++) {
		if (symbol_actions[i].action == value.record->dtrd_action) {
			*symbolic = (struct symbolic_value){ address_at(value, 0),
							     symbol_actions[i].detail,
							     value_is_user(value) ? 1 : 0 };
			symbolic->place.follows_call =
				value_is_user(value) &&
				value.record->dtrd_arg == DTRACE_USYM_RETURN_ADDRESS;
			return true;
		}
	}
	return false;
}

bool value_is_stack(struct value value)
{
	const dtrace_actkind_t action = value.record->dtrd_action;

	return action == DTRACEACT_STACK || action == DTRACEACT_USTACK ||
	       action == DTRACEACT_JSTACK;
}

bool value_stack_frame(struct value value, size_t index, struct code_address *frame)
{
	/* A user stack's frames are followed by room for strings, which only helpers fill. */
	const uint32_t frame_count = DTRACE_USTACK_NFRAMES(value.record->dtrd_arg);

	if (value_is_user(value) && frame_count > 0 && index >= frame_count)
		return false;
	*frame = address_at(value, index);
	frame->follows_call = index > 0 && value_is_user(value);
	return frame->address != 0;
}

struct value value_slice(struct value value, uint64_t offset, uint64_t size)
{
	offset = min_u64(offset, value.size);
	value.bytes += offset;
	value.size = (uint32_t)min_u64(size, value.size - offset);
	return value;
}

uint64_t value_bits(struct value value, uint64_t first_bit, uint32_t bits)
{
	uint64_t number = 0;

	for (uint64_t i = 0; i < min_u64(bits, 64); i++) {
		const uint64_t byte = value_unsigned(value_slice(value, (first_bit + i) / 8, 1));

		number |= (byte >> (first_bit + i) % 8 & 1) << i;
	}
	return number;
}
