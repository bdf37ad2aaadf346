/* Checks a DIF object's tables, then each instruction against its row in the opcode table. */
#include "dif/verify.h"

#include <errno.h>
#include <inttypes.h>

#include "dif/extensions.h"
#include "dif/opcodes.h"
#include "dif/variables.h"

struct verifier {
	const dtrace_difo_t *object;
	struct table variables;
	enum dif_numbers numbers;
	struct error *error;
	uint32_t position; /* of the instruction being checked */
};

#define REJECT(verifier, ...) error_set((verifier)->error, EINVAL, __VA_ARGS__)

static bool is_builtin(uint32_t id, uint8_t kind)
{
	if (kind == DIFV_KIND_ARRAY)
		return id <= DIF_VAR_VMREGS;
#define OR_IS(constant, number, name, type) || id == (constant)
	return (id >= DIF_VAR_OTHER_MIN && id <= DIF_VAR_THREADNAME) DIF_EXTENSION_VARIABLES(OR_IS);
#undef OR_IS
}

static int check_type(struct verifier *verifier, const dtrace_diftype_t *type, bool may_be_empty)
{
	const uint32_t size = type->dtdt_size;

	if (type->dtdt_kind > DIF_TYPE_STRING)
		return REJECT(verifier, "unknown kind of type %u", type->dtdt_kind);
	if (type->dtdt_flags > (DIF_TF_BYREF | DIF_TF_BYUREF))
		return REJECT(verifier, "unknown type flags 0x%x", type->dtdt_flags);
	if (size == 0 && (!may_be_empty || type->dtdt_kind == DIF_TYPE_STRING))
		return REJECT(verifier, "its size is zero");
	if (size > DIF_VALUE_SIZE_MAX)
		return REJECT(verifier, "its size of %u bytes is over the limit of %u", size,
			      DIF_VALUE_SIZE_MAX);
	if (type->dtdt_flags)
		return 0;
	if (type->dtdt_kind == DIF_TYPE_STRING)
		return REJECT(verifier, "a string must be passed by reference");
	if (size > sizeof(uint64_t) || (size & (size - 1)))
		return REJECT(verifier, "a value of %u bytes must be passed by reference", size);
	return 0;
}

static int check_variable_entry(struct verifier *verifier, const dtrace_difv_t *variable)
{
	const struct table *index = &verifier->variables;
	const uint32_t id = variable->dtdv_id;
	const uint8_t kind = variable->dtdv_kind;
	const uint8_t scope = variable->dtdv_scope;

	if (variable->dtdv_name >= verifier->object->dtdo_strlen)
		return REJECT(verifier, "its name is outside the string table");
	if (scope > DIFV_SCOPE_LOCAL)
		return REJECT(verifier, "unknown scope %u", scope);
	if (kind > DIFV_KIND_SCALAR)
		return REJECT(verifier, "unknown kind %u", kind);
	if (dif_find_variable(index, id, kind, scope) != variable ||
	    dif_find_variable(index, id, !kind, scope))
		return REJECT(verifier, "id 0x%x is declared twice", id);
	/* Compilers list the built-in variables too, but only to give listings their names. */
	if (scope == DIFV_SCOPE_GLOBAL &&
	    (verifier->numbers == DIF_NUMBERS_ANY ? id < DIF_VAR_OTHER_UBASE
						  : is_builtin(id, kind)))
		return 0;
	if (id < DIF_VAR_OTHER_UBASE || id > DIF_VAR_OTHER_MAX)
		return REJECT(verifier, "unknown id 0x%x", id);
	if (scope == DIFV_SCOPE_LOCAL && kind == DIFV_KIND_ARRAY)
		return REJECT(verifier, "a clause-local variable cannot be an associative array");
	return check_type(verifier, &variable->dtdv_type, false);
}

static int check_relocations(struct verifier *verifier, const dof_relodesc_t *table, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		const uint64_t offset = table[i].dofr_offset;

		if (table[i].dofr_type != DOF_RELO_SETX)
			return REJECT(verifier, "relocation %u: unknown type %u", i,
				      table[i].dofr_type);
		if (table[i].dofr_name >= verifier->object->dtdo_strlen)
			return REJECT(verifier,
				      "relocation %u: its name is outside the string table", i);
		if (offset % sizeof(uint64_t) ||
		    offset / sizeof(uint64_t) >= verifier->object->dtdo_intlen)
			return REJECT(verifier,
				      "relocation %u: offset %" PRIu64 " is not that of an integer",
				      i, offset);
	}
	return 0;
}

static int check_tables(struct verifier *verifier)
{
	const dtrace_difo_t *object = verifier->object;

	if (object->dtdo_strlen && object->dtdo_strtab[object->dtdo_strlen - 1])
		return REJECT(verifier, "the string table does not end with a NUL");
	if (check_type(verifier, &object->dtdo_rtype, true) < 0)
		return error_prefix(verifier->error, "result");
	for (uint32_t i = 0; i < object->dtdo_varlen; i++) {
		if (check_variable_entry(verifier, &object->dtdo_vartab[i]) < 0)
			return error_prefix(verifier->error, "variable %u", i);
	}
	if (check_relocations(verifier, object->dtdo_kreltab, object->dtdo_krelen) < 0)
		return -1;
	return check_relocations(verifier, object->dtdo_ureltab, object->dtdo_urelen);
}

static int check_variable_use(struct verifier *verifier, const struct dif_opcode *opcode,
			      uint32_t id)
{
	const bool takes_index = opcode->operands[1].role == DIF_ROLE_SOURCE;

	if (id >= DIF_VAR_OTHER_UBASE) {
		if (!dif_find_variable(&verifier->variables, id, opcode->kind, opcode->scope))
			return REJECT(verifier,
				      "variable 0x%x is not declared with that scope and kind", id);
		return 0;
	}
	if (verifier->numbers == DIF_NUMBERS_ANY && opcode->scope == DIFV_SCOPE_GLOBAL)
		return 0;
	/* Built-in arrays are indexed by a register, never by a tuple. */
	if (opcode->scope != DIFV_SCOPE_GLOBAL || !is_builtin(id, opcode->kind) ||
	    takes_index != (opcode->kind == DIFV_KIND_ARRAY))
		return REJECT(verifier, "unknown variable 0x%x", id);
	if (opcode->access == DIFV_F_MOD && id != DIF_VAR_UREGS)
		return REJECT(verifier, "variable 0x%x is read-only", id);
	return 0;
}

static int check_register(struct verifier *verifier, enum dif_role role, uint32_t number)
{
	if (number >= DIF_DIR_NREGS)
		return REJECT(verifier, "there is no register %%r%u", number);
	if (number == DIF_REG_R0 && role == DIF_ROLE_DESTINATION)
		return REJECT(verifier, "%%r0 is read-only");
	if (number == DIF_REG_R0 && role == DIF_ROLE_STORE_TO)
		return REJECT(verifier, "it stores to address 0");
	return 0;
}

static int check_index(struct verifier *verifier, const char *what, uint32_t index, uint32_t count)
{
	return index < count ? 0 : REJECT(verifier, "%s %u is out of range", what, index);
}

static int check_operand(struct verifier *verifier, const struct dif_opcode *opcode,
			 enum dif_role role, uint32_t value)
{
	const dtrace_difo_t *object = verifier->object;

	switch (role) {
	case DIF_ROLE_LABEL:
		if (value <= verifier->position)
			return REJECT(verifier, "the branch to %u does not go forward", value);
		return check_index(verifier, "branch target", value, object->dtdo_len);
	case DIF_ROLE_INTEGER:
		return check_index(verifier, "integer", value, object->dtdo_intlen);
	case DIF_ROLE_STRING:
		return check_index(verifier, "string offset", value, object->dtdo_strlen);
	case DIF_ROLE_TYPE:
		return check_index(verifier, "type", value, DIF_TYPE_STRING + 1);
	case DIF_ROLE_VARIABLE:
		return check_variable_use(verifier, opcode, value);
	case DIF_ROLE_SUBROUTINE:
		return dif_subroutine_name(value) || verifier->numbers == DIF_NUMBERS_ANY
			       ? 0
			       : REJECT(verifier, "unknown subroutine %u", value);
	case DIF_ROLE_TRANSLATOR:
		return verifier->numbers == DIF_NUMBERS_ANY
			       ? 0
			       : REJECT(verifier, "dynamic translators cannot be run");
	default:
		return check_register(verifier, role, value);
	}
}

static int check_operands(struct verifier *verifier, const struct dif_opcode *opcode,
			  dif_instr_t instruction)
{
	uint32_t reserved = DIF_INSTR_LABEL(instruction);

	for (const struct dif_operand *operand = opcode->operands; operand->role; operand++) {
		if (check_operand(verifier, opcode, operand->role,
				  dif_operand_value(operand, instruction)) < 0)
			return -1;
		reserved &= ~dif_operand_mask(operand);
	}
	return reserved ? REJECT(verifier, "reserved bits 0x%x are set", reserved) : 0;
}

static int check_code(struct verifier *verifier)
{
	const dtrace_difo_t *object = verifier->object;

	for (uint32_t i = 0; i < object->dtdo_len; i++) {
		const dif_instr_t instruction = object->dtdo_buf[i];
		const struct dif_opcode *opcode = dif_opcode(DIF_INSTR_OP(instruction));

		verifier->position = i;
		if (!opcode)
			return REJECT(verifier, "instruction %u: unknown opcode %u", i,
				      DIF_INSTR_OP(instruction));
		if (verifier->numbers == DIF_NUMBERS_SHARED && !dif_is_shared(instruction))
			return REJECT(
				verifier,
				"instruction %u: the meaning of 0x%08x depends on which DTrace "
				"wrote it",
				i, instruction);
		if (check_operands(verifier, opcode, instruction) < 0)
			return error_prefix(verifier->error, "instruction %u (%s)", i,
					    opcode->name);
	}
	if (!object->dtdo_len || DIF_INSTR_OP(object->dtdo_buf[object->dtdo_len - 1]) != DIF_OP_RET)
		return REJECT(verifier, "the code does not end with ret");
	return 0;
}

int dif_verify(const dtrace_difo_t *object, struct error *error)
{
	return dif_verify_with(object, DIF_NUMBERS_OURS, error);
}

int dif_verify_with(const dtrace_difo_t *object, enum dif_numbers numbers, struct error *error)
{
	struct verifier verifier = { .object = object, .numbers = numbers, .error = error };
	int status = -1;

	if (!dif_index_variables(&verifier.variables, object))
		error_no_memory(error);
	else if (check_tables(&verifier) == 0)
		status = check_code(&verifier);
	table_free(&verifier.variables);
	return status;
}
