/* Lists a DIF object. Every index is checked, because a faulty object is the one worth reading. */
#include "dif/disassemble.h"

#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "dif/opcodes.h"
#include "dif/variables.h"

enum { NAME_WIDTH = 16 };

static const char *const type_kinds[] = { [DIF_TYPE_CTF] = "D type", [DIF_TYPE_STRING] = "string" };
static const char *const c_kinds[] = { "unknown",  "integer",  "float", "pointer", "array",
				       "function", "struct",   "union", "enum",	   "forward",
				       "typedef",  "volatile", "const", "restrict" };
static const char *const variable_kinds[] = {
	[DIFV_KIND_ARRAY] = "arr", [DIFV_KIND_SCALAR] = "scl"
};
static const char *const scopes[] = {
	[DIFV_SCOPE_GLOBAL] = "glb",
	[DIFV_SCOPE_THREAD] = "tls",
	[DIFV_SCOPE_LOCAL] = "loc",
};
static const char *const accesses[] = {
	[0] = "",
	[DIFV_F_REF] = "r",
	[DIFV_F_MOD] = "w",
	[DIFV_F_REF | DIFV_F_MOD] = "r/w",
};

/* What stands on each side of an operand's number. */
static const struct {
	const char *before;
	const char *after;
} spellings[] = {
	[DIF_ROLE_SOURCE] = { "%r", "" },
	[DIF_ROLE_DESTINATION] = { "%r", "" },
	[DIF_ROLE_LOAD_FROM] = { "[%r", "]" },
	[DIF_ROLE_STORE_TO] = { "[%r", "]" },
	[DIF_ROLE_LABEL] = { "", "" },
	[DIF_ROLE_INTEGER] = { "DT_INTEGER[", "]" },
	[DIF_ROLE_STRING] = { "DT_STRING[", "]" },
	[DIF_ROLE_VARIABLE] = { "DT_VAR(", ")" },
	[DIF_ROLE_SUBROUTINE] = { "DIF_SUBR(", ")" },
	[DIF_ROLE_TYPE] = { "DT_TYPE(", ")" },
	[DIF_ROLE_TRANSLATOR] = { "DT_XLREF[", "]" },
};

/* Appends the name of a number, or the number itself if it has none, padded to a width. */
#define PUT_NAME(out, names, number, width) put_name(out, names, COUNT_OF(names), number, width)

static void put_name(struct buffer *out, const char *const *names, size_t count,
		     unsigned int number, int width)
{
	if (number < count)
		buffer_printf(out, "%-*s", width, names[number]);
	else
		buffer_printf(out, "%-#*x", width, number);
}

static void put_string(const struct dif_listing *listing, uint32_t offset)
{
	const dtrace_difo_t *object = listing->object;

	if (offset < object->dtdo_strlen)
		escape_as_literal(
			listing->out, object->dtdo_strtab + offset,
			strnlen(object->dtdo_strtab + offset, object->dtdo_strlen - offset));
}

static void put_quoted(const struct dif_listing *listing, uint32_t offset)
{
	buffer_putc(listing->out, '"');
	put_string(listing, offset);
	buffer_putc(listing->out, '"');
}

void dif_put_type(struct buffer *out, const dtrace_diftype_t *type)
{
	PUT_NAME(out, type_kinds, type->dtdt_kind, 0);
	buffer_puts(out, " (");
	PUT_NAME(out, c_kinds, type->dtdt_ckind, 0);
	buffer_puts(out, ") ");
	if (type->dtdt_flags & DIF_TF_BYUREF)
		buffer_puts(out, "by user ref ");
	else if (type->dtdt_flags & DIF_TF_BYREF)
		buffer_puts(out, "by ref ");
	buffer_printf(out, "(size %u)", type->dtdt_size);
}

/* Appends what an operand stands for, if that is more than its number shows. */
static void put_remark(const struct dif_listing *listing, const struct dif_opcode *opcode,
		       enum dif_role role, uint32_t value)
{
	const dtrace_difo_t *object = listing->object;
	struct buffer *out = listing->out;

	if (role == DIF_ROLE_INTEGER && value < object->dtdo_intlen) {
		buffer_printf(out, "\t\t! 0x%" PRIx64, object->dtdo_inttab[value]);
	} else if (role == DIF_ROLE_STRING && value < object->dtdo_strlen) {
		buffer_puts(out, "\t\t! ");
		put_quoted(listing, value);
	} else if (role == DIF_ROLE_SUBROUTINE && dif_subroutine_name(value)) {
		buffer_printf(out, "\t\t! %s", dif_subroutine_name(value));
	} else if (role == DIF_ROLE_TYPE && value < COUNT_OF(type_kinds)) {
		buffer_printf(out, "%s! DT_TYPE(%u) = %s",
			      opcode == dif_opcode(DIF_OP_PUSHTV) ? "\t\t" : "\t", value,
			      type_kinds[value]);
	} else if (role == DIF_ROLE_VARIABLE) {
		const dtrace_difv_t *variable =
			dif_find_variable(&listing->variables, value, opcode->kind, opcode->scope);

		if (variable) {
			buffer_printf(out, "\t\t! DT_VAR(%u) = ", value);
			put_quoted(listing, variable->dtdv_name);
		}
	}
}

void dif_put_instruction(const struct dif_listing *listing, dif_instr_t instruction)
{
	const struct dif_opcode *opcode = dif_opcode(DIF_INSTR_OP(instruction));
	const bool is_ambiguous = listing->shared_numbers_only && !dif_is_shared(instruction);
	const struct dif_operand *operand;

	if (!opcode) {
		buffer_puts(listing->out, "(illegal opcode)");
		return;
	}
	if (is_ambiguous && DIF_INSTR_OP(instruction) == DIF_OP_STGA) {
		buffer_printf(listing->out, "(opcode %u)", DIF_OP_STGA);
		return;
	}
	buffer_printf(listing->out, "%-*s", opcode->operands[0].role ? 4 : 0, opcode->name);
	for (operand = opcode->operands; operand->role; operand++) {
		if (operand->role != DIF_ROLE_IGNORED)
			buffer_printf(listing->out, "%s %s%u%s",
				      operand == opcode->operands ? "" : ",",
				      spellings[operand->role].before,
				      dif_operand_value(operand, instruction),
				      spellings[operand->role].after);
	}
	if (is_ambiguous && DIF_INSTR_OP(instruction) == DIF_OP_CALL)
		return;
	for (operand = opcode->operands; operand->role; operand++)
		put_remark(listing, opcode, operand->role, dif_operand_value(operand, instruction));
}

static void put_variable(const struct dif_listing *listing, const dtrace_difv_t *variable)
{
	struct buffer *out = listing->out;
	const size_t start = out->size;

	put_string(listing, variable->dtdv_name);
	buffer_repeat(out, ' ', NAME_WIDTH - min_u64(out->size - start, NAME_WIDTH));
	buffer_printf(out, " %-4x ", variable->dtdv_id);
	PUT_NAME(out, variable_kinds, variable->dtdv_kind, 3);
	buffer_putc(out, ' ');
	PUT_NAME(out, scopes, variable->dtdv_scope, 3);
	buffer_putc(out, ' ');
	PUT_NAME(out, accesses, variable->dtdv_flags, 4);
	buffer_putc(out, ' ');
	dif_put_type(out, &variable->dtdv_type);
	buffer_putc(out, '\n');
}

static void put_relocations(const struct dif_listing *listing, const char *title,
			    const dof_relodesc_t *table, uint32_t count)
{
	if (count)
		buffer_printf(listing->out, "\n%s OFFSET   DATA     NAME\n", title);
	for (uint32_t i = 0; i < count; i++) {
		buffer_printf(listing->out, "%-4u %-8" PRIu64 " %-8" PRIu64 " ", table[i].dofr_type,
			      table[i].dofr_offset, table[i].dofr_data);
		put_string(listing, table[i].dofr_name);
		buffer_putc(listing->out, '\n');
	}
}

void dif_disassemble(struct buffer *out, const dtrace_difo_t *object)
{
	struct dif_listing listing = { .out = out, .object = object };

	if (!dif_index_variables(&listing.variables, object))
		out->failed = true;
	buffer_printf(out, "\nDIFO %p returns ", (const void *)object);
	dif_put_type(out, &object->dtdo_rtype);
	buffer_puts(out, "\nOFF OPCODE      INSTRUCTION\n");
	for (uint32_t i = 0; i < object->dtdo_len; i++) {
		buffer_printf(out, "%02u: %08x    ", i, object->dtdo_buf[i]);
		dif_put_instruction(&listing, object->dtdo_buf[i]);
		buffer_putc(out, '\n');
	}
	if (object->dtdo_varlen)
		buffer_puts(out, "\nNAME             ID   KND SCP FLAG TYPE\n");
	for (uint32_t i = 0; i < object->dtdo_varlen; i++)
		put_variable(&listing, &object->dtdo_vartab[i]);
	put_relocations(&listing, "KREL", object->dtdo_kreltab, object->dtdo_krelen);
	put_relocations(&listing, "UREL", object->dtdo_ureltab, object->dtdo_urelen);
	table_free(&listing.variables);
}
