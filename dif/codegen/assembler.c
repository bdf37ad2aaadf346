/* The assembler behind the code generator. */
#include "dif/codegen/assembler.h"

#include <string.h>

#include "dif/opcodes.h"

enum entry_kind { ENTRY_INTEGER = 'i', ENTRY_STRING = 's', ENTRY_VARIABLE = 'v' };

#define PUSH(assembler, vector, ...)                                                               \
	require_memory(assembler,                                                                  \
		       arena_push(&(assembler)->arena, &(assembler)->vector, __VA_ARGS__))

void assembler_fail(struct assembler *assembler, enum assembly_failure failure)
{
	if (!assembler->failure)
		assembler->failure = failure;
}

static bool require_memory(struct assembler *assembler, bool succeeded)
{
	if (!succeeded)
		assembler_fail(assembler, ASSEMBLY_NO_MEMORY);
	return succeeded;
}

void assembler_start(struct assembler *assembler, uint32_t register_count)
{
	*assembler = (struct assembler){
		.register_count = (uint32_t)min_u64(register_count, COUNT_OF(assembler->in_use)),
		.known.arena = &assembler->arena,
	};
}

uint8_t take_register(struct assembler *assembler)
{
	for (uint32_t number = DIF_REG_R0 + 1; number < assembler->register_count; number++) {
		if (!assembler->in_use[number]) {
			assembler->in_use[number] = true;
			return (uint8_t)number;
		}
	}
	assembler_fail(assembler, ASSEMBLY_NO_REGISTER);
	return DIF_REG_R0;
}

void release_register(struct assembler *assembler, uint8_t number)
{
	assembler->in_use[number] = false;
}

void emit(struct assembler *assembler, dif_instr_t instruction)
{
	if (assembler->text.count == DIF_INSTRUCTIONS_MAX)
		assembler_fail(assembler, ASSEMBLY_TOO_LARGE);
	if (!assembler->failure)
		PUSH(assembler, text, instruction);
}

void emit_registers(struct assembler *assembler, uint8_t opcode, uint8_t first, uint8_t second,
		    uint8_t destination)
{
	emit(assembler, DIF_INSTR_FMT((dif_instr_t)opcode, first, second, destination));
}

/* Where an entry stands in its table. One that is new is promised the place next. */
static size_t place_of(struct assembler *assembler, enum entry_kind kind, const void *bytes,
		       size_t size, size_t next)
{
	struct entry {
		size_t place;
		char key[];
	} *entry = assembler->failure ? NULL
				      : arena_alloc(&assembler->arena, sizeof(*entry) + 1 + size);

	if (!require_memory(assembler, entry))
		return next;
	entry->place = next;
	entry->key[0] = (char)kind;
	memcpy(entry->key + 1, bytes, size);

	const struct entry *earlier = table_get(&assembler->known, entry->key, 1 + size);

	if (earlier)
		return earlier->place;
	require_memory(assembler, table_put(&assembler->known, entry->key, 1 + size, entry));
	return next;
}

static void emit_table_load(struct assembler *assembler, uint8_t opcode, size_t place,
			    uint8_t destination)
{
	if (place > DIF_INTOFF_MAX)
		assembler_fail(assembler, ASSEMBLY_TOO_LARGE);
	emit(assembler, DIF_INSTR_LDV((dif_instr_t)opcode, (uint16_t)place, destination));
}

void emit_integer(struct assembler *assembler, uint64_t value, uint8_t destination)
{
	const size_t place = place_of(assembler, ENTRY_INTEGER, &value, sizeof(value),
				      assembler->integers.count);

	if (place == assembler->integers.count)
		PUSH(assembler, integers, value);
	emit_table_load(assembler, DIF_OP_SETX, place, destination);
}

static uint32_t string_offset(struct assembler *assembler, const char *text)
{
	const size_t size = strlen(text) + 1;

	/* Offset 0 is the empty string. */
	if (assembler->strings.count == 0)
		PUSH(assembler, strings, '\0');
	if (size == 1)
		return 0;

	const size_t place =
		place_of(assembler, ENTRY_STRING, text, size, assembler->strings.count);

	if (place == assembler->strings.count &&
	    require_memory(assembler,
			   arena_reserve(&assembler->arena, &assembler->strings, size))) {
		memcpy(assembler->strings.items + place, text, size);
		assembler->strings.count += size;
	}
	return (uint32_t)place;
}

void emit_string(struct assembler *assembler, const char *text, uint8_t destination)
{
	emit_table_load(assembler, DIF_OP_SETS, string_offset(assembler, text), destination);
}

void emit_relocated(struct assembler *assembler, const char *symbol, bool is_user,
		    uint8_t destination)
{
	const size_t place = assembler->integers.count;
	const dof_relodesc_t relocation = { .dofr_name = string_offset(assembler, symbol),
					    .dofr_type = DOF_RELO_SETX,
					    .dofr_offset = place * sizeof(uint64_t) };

	PUSH(assembler, integers, 0);
	if (is_user)
		PUSH(assembler, user_relocations, relocation);
	else
		PUSH(assembler, kernel_relocations, relocation);
	emit_table_load(assembler, DIF_OP_SETX, place, destination);
}

void emit_branch(struct assembler *assembler, uint8_t opcode, struct label *label)
{
	emit(assembler, DIF_INSTR_BRANCH((dif_instr_t)opcode, label->newest_branch));
	label->newest_branch = (uint32_t)assembler->text.count;
}

void place_label(struct assembler *assembler, const struct label *label)
{
	for (uint32_t link = label->newest_branch; link != 0 && !assembler->failure;) {
		dif_instr_t *branch = &assembler->text.items[link - 1];

		link = DIF_INSTR_LABEL(*branch);
		*branch = DIF_INSTR_BRANCH(DIF_INSTR_OP(*branch), (uint32_t)assembler->text.count);
	}
}

void note_variable(struct assembler *assembler, const char *name, dtrace_difv_t variable)
{
	const uint32_t key[] = { variable.dtdv_scope, variable.dtdv_id };
	const size_t place =
		place_of(assembler, ENTRY_VARIABLE, key, sizeof(key), assembler->variables.count);

	if (place < assembler->variables.count) {
		assembler->variables.items[place].dtdv_flags |= variable.dtdv_flags;
		return;
	}
	variable.dtdv_name = string_offset(assembler, name);
	PUSH(assembler, variables, variable);
}

static void *copy_table(struct assembler *assembler, struct arena *arena, const void *items,
			size_t size)
{
	void *copy = size > 0 ? arena_copy(arena, items, size) : NULL;

	require_memory(assembler, copy || size == 0);
	return copy;
}

#define COPY_TABLE(vector)                                                                         \
	copy_table(assembler, arena, assembler->vector.items,                                      \
		   assembler->vector.count * sizeof(*assembler->vector.items))

static dtrace_difo_t *copy_object(struct assembler *assembler, struct arena *arena)
{
	dtrace_difo_t object = {
		.dtdo_buf = COPY_TABLE(text),
		.dtdo_len = (uint_t)assembler->text.count,
		.dtdo_inttab = COPY_TABLE(integers),
		.dtdo_intlen = (uint_t)assembler->integers.count,
		.dtdo_strtab = COPY_TABLE(strings),
		.dtdo_strlen = (uint_t)assembler->strings.count,
		.dtdo_vartab = COPY_TABLE(variables),
		.dtdo_varlen = (uint_t)assembler->variables.count,
		.dtdo_kreltab = COPY_TABLE(kernel_relocations),
		.dtdo_krelen = (uint_t)assembler->kernel_relocations.count,
		.dtdo_ureltab = COPY_TABLE(user_relocations),
		.dtdo_urelen = (uint_t)assembler->user_relocations.count,
	};

	VECTOR_EACH (instruction, &assembler->text)
		object.dtdo_destructive |= dif_is_destructive(*instruction);
	return copy_table(assembler, arena, &object, sizeof(object));
}

dtrace_difo_t *assembler_finish(struct assembler *assembler, struct arena *arena)
{
	dtrace_difo_t *object = assembler->failure ? NULL : copy_object(assembler, arena);

	arena_free(&assembler->arena);
	return assembler->failure ? NULL : object;
}
