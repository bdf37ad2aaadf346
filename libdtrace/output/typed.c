/* Walks a type's layout over a value. What lies outside the value shows as "...". */
#include "libdtrace/output/typed.h"

#include <inttypes.h>

#include "libdtrace/handle.h"

/* Types come from DOF, where unions can make a few bytes stand for any amount of output. */
enum {
	INDENT = 4,
	DEPTH_MAX = 256,
	TEXT_MIN = 256 << 10,
	TEXT_PER_BYTE = 1024,
	TEXT_MAX = 64 << 20
};

struct printer {
	dtrace_hdl_t *dtp;
	struct buffer *text;
	const struct dof_program *program;
	struct value whole;
	size_t depth; /* of indentation */
	size_t nesting;
};

static void print_part(struct printer *printer, const struct dof_type *type, uint64_t offset);

static const struct dof_type *type_at(const struct printer *printer, uint32_t index)
{
	return &printer->program->types.items[index];
}

static bool is_record(const struct dof_type *type)
{
	return type->kind == DOF_TYPE_STRUCT || type->kind == DOF_TYPE_UNION;
}

bool typed_has_room(const struct buffer *text, struct value whole)
{
	const uint64_t most = TEXT_MIN + (uint64_t)whole.size * TEXT_PER_BYTE;

	return text->size < min_u64(most, TEXT_MAX) && !text->failed;
}

static void start_line(struct printer *printer)
{
	buffer_putc(printer->text, '\n');
	buffer_repeat(printer->text, ' ', printer->depth * INDENT);
}

/* The name of a struct with no tag ends in a space. */
static void print_type_name(struct printer *printer, const struct dof_type *type,
			    bool before_member)
{
	const size_t length = strlen(type->name);
	const int last = length ? type->name[length - 1] : ' ';

	buffer_puts(printer->text, type->name);
	if (last != ' ' && !(last == '*' && before_member))
		buffer_putc(printer->text, ' ');
}

/* ---- Scalars ---- */

static bool is_printable(char byte)
{
	return byte >= ' ' && byte <= '~';
}

static void print_character(struct buffer *text, char byte)
{
	if (is_printable(byte))
		buffer_printf(text, "'%c'", byte);
	else if (byte == '\0')
		buffer_puts(text, "'\\0'");
	else
		buffer_printf(text, "'\\%03o'", (unsigned char)byte);
}

static void print_enumerator(struct printer *printer, const struct dof_type *type,
			     struct value value)
{
	for (uint32_t i = 0; i < type->count; i++) {
		const struct dof_member *member =
			&printer->program->members.items[type->first_member + i];

		if (member->value == value_signed(value) ||
		    (uint64_t)member->value == value_unsigned(value)) {
			buffer_puts(printer->text, member->name);
			return;
		}
	}
	if (type->is_signed)
		buffer_printf(printer->text, "%" PRId64, value_signed(value));
	else
		buffer_printf(printer->text, "%" PRIu64, value_unsigned(value));
}

static void print_scalar(struct printer *printer, const struct dof_type *type, struct value value)
{
	GElf_Sym symbol;
	dtrace_syminfo_t info;

	if (type->kind == DOF_TYPE_FLOAT)
		buffer_printf(printer->text, value.size > sizeof(double) ? "%+.16LE" : "%+.7Le",
			      value_floating(value));
	else if (type->kind == DOF_TYPE_ENUM)
		print_enumerator(printer, type, value);
	else if (type->is_char)
		print_character(printer->text, (char)value_unsigned(value));
	else if (type->kind == DOF_TYPE_POINTER &&
		 dtrace_lookup_by_addr(printer->dtp, value_unsigned(value), &symbol, &info) == 0)
		buffer_printf(printer->text, "%s`%s", info.dts_object, info.dts_name);
	else
		buffer_printf(printer->text, "%#" PRIx64, value_unsigned(value));
}

/* ---- Arrays and records ---- */

static bool holds_string(const struct dof_type *element, struct value value)
{
	const size_t length = value_text_length(value);

	for (size_t i = 0; element->is_char && i < length; i++) {
		if (!is_printable(value.bytes[i]))
			return false;
	}
	return element->is_char && length < value.size;
}

static void print_elements(struct printer *printer, const struct dof_type *type, uint64_t offset)
{
	const struct dof_type *element = type_at(printer, type->element);

	printer->depth += is_record(element);
	for (uint64_t i = 0; i < type->count && typed_has_room(printer->text, printer->whole);
	     i++) {
		buffer_puts(printer->text, i > 0 ? ", " : "");
		if (i > 0 && offset + i * element->size >= printer->whole.size) {
			buffer_puts(printer->text, "...");
			break;
		}
		if (is_record(element)) {
			start_line(printer);
			print_type_name(printer, element, false);
		}
		print_part(printer, element, offset + i * element->size);
	}
	printer->depth -= is_record(element);
}

/* A string has brackets only where it is part of something else. */
static void print_array(struct printer *printer, const struct dof_type *type, uint64_t offset)
{
	const struct dof_type *element = type_at(printer, type->element);
	const struct value value = value_slice(printer->whole, offset, type->size);

	if (holds_string(element, value)) {
		buffer_printf(printer->text, printer->nesting > 1 ? "[ \"%s\" ]" : "\"%s\"",
			      value.bytes);
		return;
	}
	buffer_puts(printer->text, "[ ");
	print_elements(printer, type, offset);
	if (is_record(element))
		start_line(printer);
	buffer_puts(printer->text, is_record(element) ? "]" : " ]");
}

static void print_member(struct printer *printer, const struct dof_member *member, uint64_t offset)
{
	const struct dof_type *type = type_at(printer, member->type);

	start_line(printer);
	print_type_name(printer, type, member->name[0] != '\0');
	buffer_puts(printer->text, member->name);
	if (member->bits)
		buffer_printf(printer->text, " :%" PRIu32, member->bits);
	if (member->name[0] || member->bits)
		buffer_puts(printer->text, " = ");
	if (member->bits)
		buffer_printf(printer->text, "%#" PRIx64,
			      value_bits(printer->whole, offset * 8 + (uint64_t)member->value,
					 member->bits));
	else
		print_part(printer, type, offset + (uint64_t)member->value / 8);
}

static void print_record(struct printer *printer, const struct dof_type *type, uint64_t offset)
{
	buffer_putc(printer->text, '{');
	printer->depth++;
	for (uint32_t i = 0; i < type->count && typed_has_room(printer->text, printer->whole); i++)
		print_member(printer, &printer->program->members.items[type->first_member + i],
			     offset);
	printer->depth--;
	start_line(printer);
	buffer_putc(printer->text, '}');
}

static void print_part(struct printer *printer, const struct dof_type *type, uint64_t offset)
{
	const struct value value = value_slice(printer->whole, offset, type->size);
	const bool is_scalar = type->kind != DOF_TYPE_ARRAY && !is_record(type);

	if (++printer->nesting > DEPTH_MAX || (is_scalar && value.size < type->size))
		buffer_puts(printer->text, "...");
	else if (is_scalar)
		print_scalar(printer, type, value);
	else if (is_record(type))
		print_record(printer, type, offset);
	else
		print_array(printer, type, offset);
	printer->nesting--;
}

void print_typed(dtrace_hdl_t *dtp, struct buffer *text, const struct dof_program *program,
		 uint32_t type, struct value value)
{
	struct printer printer = { dtp, text, program, value, 0, 0 };

	print_type_name(&printer, type_at(&printer, type), false);
	print_part(&printer, type_at(&printer, type), 0);

	/* illumos leaves the line of a closing brace open. */
	if (!is_record(type_at(&printer, type)))
		buffer_putc(text, '\n');
}
