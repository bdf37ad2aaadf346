/* Numbers, strings, stacks and C types as JSON. */
#include "libdtrace/formats/json_values.h"

#include <math.h>

#include "libdtrace/formats/quote.h"
#include "libdtrace/handle.h"
#include "libdtrace/output/fields.h"
#include "libdtrace/output/typed.h"

void json_string(struct buffer *text, const char *string)
{
	quote_as_json(text, string, strlen(string));
}

void json_scratch(dtrace_hdl_t *dtp)
{
	struct buffer *scratch = &dtp->formats.scratch;

	quote_as_json(&dtp->output.text, buffer_text(scratch), scratch->size);
	dtp->output.text.failed |= scratch->failed;
	buffer_truncate(scratch, 0);
}

void json_bytes(struct buffer *text, struct value value)
{
	buffer_puts(text, "{\"bytes\":\"");
	for (size_t i = 0; i < value.size; i++) {
		print_hexadecimal(text, (uint8_t)value.bytes[i] / 16, 0);
		print_hexadecimal(text, (uint8_t)value.bytes[i] % 16, 0);
	}
	buffer_puts(text, "\"}");
}

static void put_integer(struct buffer *text, struct value value, bool is_signed)
{
	if (is_signed)
		print_decimal(text, value_signed(value), 0);
	else
		print_unsigned(text, value_unsigned(value), 0);
}

static void put_stack(dtrace_hdl_t *dtp, struct value stack)
{
	struct buffer *text = &dtp->output.text;
	struct code_address frame;

	buffer_putc(text, '[');
	for (size_t i = 0; value_stack_frame(stack, i, &frame); i++) {
		buffer_repeat(text, ',', i > 0);
		symbol_describe(dtp, &dtp->formats.scratch, frame, SYMBOL_OFFSET);
		json_scratch(dtp);
	}
	buffer_putc(text, ']');
}

void json_value(dtrace_hdl_t *dtp, struct value value)
{
	struct buffer *text = &dtp->output.text;
	struct symbolic_value symbolic;

	if (value_is_stack(value)) {
		put_stack(dtp, value);
	} else if (value_as_symbol(value, &symbolic)) {
		symbol_describe(dtp, &dtp->formats.scratch, symbolic.place, symbolic.detail);
		json_scratch(dtp);
	} else if (value.flags & DOF_VALUE_STRING) {
		quote_as_json(text, value.bytes, value_text_length(value));
	} else if (value_is_integer(value)) {
		put_integer(text, value, value.flags & DOF_VALUE_SIGNED);
	} else {
		json_bytes(text, value);
	}
}

/* ---- print() ---- */

struct walk {
	struct buffer *text;
	const struct dof_program *program;
	struct value whole;
	size_t nesting;
};

static void put_part(struct walk *walk, uint32_t index, uint64_t offset);

/* JSON has no infinity or NaN, and its decimal point is not the locale's. */
static void put_floating(struct buffer *text, struct value value)
{
	const long double number = value_floating(value);
	char digits[64] = "null";

	if (isfinite(number))
		snprintf(digits, sizeof(digits), "%.17Lg", number);
	for (const char *next = digits; *next;) {
		const size_t length = strcspn(next, "0123456789+-enul");

		buffer_putc(text, (char)(length ? '.' : *next));
		next += max_u64(length, 1);
	}
}

static void put_array(struct walk *walk, const struct dof_type *type, uint64_t offset)
{
	const struct dof_type *element = &walk->program->types.items[type->element];
	const struct value value = value_slice(walk->whole, offset, type->size);

	if (element->is_char) {
		quote_as_json(walk->text, value.bytes, value_text_length(value));
		return;
	}
	buffer_putc(walk->text, '[');
	for (uint64_t i = 0; i < type->count && i * element->size < value.size &&
			     typed_has_room(walk->text, walk->whole);
	     i++) {
		buffer_repeat(walk->text, ',', i > 0);
		put_part(walk, type->element, offset + i * element->size);
	}
	buffer_putc(walk->text, ']');
}

/* As in C, a bit-field of an enum has a sign only if an enumerator is negative. */
static bool is_signed_field(const struct dof_program *program, const struct dof_type *type)
{
	if (type->kind != DOF_TYPE_ENUM)
		return type->is_signed;
	for (uint32_t i = 0; i < type->count; i++) {
		if (program->members.items[type->first_member + i].value < 0)
			return true;
	}
	return false;
}

static void put_field(struct walk *walk, const struct dof_member *field, uint64_t first_bit)
{
	const uint64_t bits = value_bits(walk->whole, first_bit, field->bits);
	const uint64_t sign = UINT64_C(1) << (min_u64(field->bits, 64) - 1);

	if (first_bit + field->bits > (uint64_t)walk->whole.size * 8)
		buffer_puts(walk->text, "null");
	else if (is_signed_field(walk->program, &walk->program->types.items[field->type]))
		print_decimal(walk->text, (int64_t)((bits ^ sign) - sign), 0);
	else
		print_unsigned(walk->text, bits, 0);
}

static void put_record(struct walk *walk, const struct dof_type *type, uint64_t offset)
{
	buffer_putc(walk->text, '{');
	for (uint32_t i = 0; i < type->count && typed_has_room(walk->text, walk->whole); i++) {
		const struct dof_member *member =
			&walk->program->members.items[type->first_member + i];
		const uint64_t first_bit = offset * 8 + (uint64_t)member->value;

		buffer_repeat(walk->text, ',', i > 0);
		if (member->name[0])
			json_string(walk->text, member->name);
		else
			buffer_printf(walk->text, "\"#%u\"", i);
		buffer_putc(walk->text, ':');
		if (member->bits)
			put_field(walk, member, first_bit);
		else
			put_part(walk, member->type, first_bit / 8);
	}
	buffer_putc(walk->text, '}');
}

static void put_part(struct walk *walk, uint32_t index, uint64_t offset)
{
	enum { NESTING_MAX = 100 }; /* which common parsers accept */
	const struct dof_type *type = &walk->program->types.items[index];
	const struct value value = value_slice(walk->whole, offset, type->size);
	const bool is_record = type->kind == DOF_TYPE_STRUCT || type->kind == DOF_TYPE_UNION;
	const bool is_scalar = !is_record && type->kind != DOF_TYPE_ARRAY;

	if (++walk->nesting > NESTING_MAX || (is_scalar && value.size < type->size))
		buffer_puts(walk->text, "null");
	else if (is_record)
		put_record(walk, type, offset);
	else if (!is_scalar)
		put_array(walk, type, offset);
	else if (type->kind == DOF_TYPE_FLOAT)
		put_floating(walk->text, value);
	else if (value_is_integer(value))
		put_integer(walk->text, value, type->is_signed);
	else
		json_bytes(walk->text, value);
	walk->nesting--;
}

void json_typed(struct buffer *text, const struct dof_program *program, uint32_t type,
		struct value value)
{
	put_part(&(struct walk){ text, program, value, 0 }, type, 0);
}
