/*
 * Where a kernel runs a program differently from our runtime. The program is rewritten, so that
 * our runtime gives the kernel's result.
 */
#include <stdlib.h>

#include "dif/opcodes.h"
#include "tests/shim/shim.h"

enum { KERNEL_STRING_SIZE = 256, SPARE_REGISTER = DIF_DIR_NREGS - 1 };
enum { LINUX_INET6 = 10, ILLUMOS_INET6 = 26, FREEBSD_INET6 = 28, NO_FAMILY = 255 };

/* The stand-in gives up if memory runs out. */
static void *needed(void *memory)
{
	if (!memory)
		abort();
	return memory;
}

static dif_instr_t load_number(struct arena *arena, dtrace_difo_t *code, uint64_t number,
			       unsigned int to)
{
	uint64_t *table = needed(arena_array(arena, code->dtdo_intlen + 1, sizeof(*table)));

	for (uint32_t i = 0; i < code->dtdo_intlen; i++)
		table[i] = code->dtdo_inttab[i];
	table[code->dtdo_intlen] = number;
	code->dtdo_inttab = table;
	return DIF_INSTR_SETX(code->dtdo_intlen++, to);
}

/* A branch to index then leads to the new instruction. */
static void insert(struct arena *arena, dtrace_difo_t *code, uint32_t index, dif_instr_t fresh)
{
	dif_instr_t *all = needed(arena_array(arena, code->dtdo_len + 1, sizeof(*all)));

	for (uint32_t i = 0; i < code->dtdo_len; i++) {
		const dif_instr_t old = code->dtdo_buf[i];
		const bool is_branch =
			DIF_INSTR_OP(old) >= DIF_OP_BA && DIF_INSTR_OP(old) <= DIF_OP_BLEU;

		all[i + (i >= index)] = old + (is_branch && DIF_INSTR_LABEL(old) > index);
	}
	all[index] = fresh;
	code->dtdo_buf = all;
	code->dtdo_len++;
}

/* A kernel keeps a predicate's result in an int. */
static void narrow_predicate(struct arena *arena, dtrace_difo_t *code)
{
	for (uint32_t i = code->dtdo_len; i-- > 0;) {
		const unsigned int result = DIF_INSTR_RD(code->dtdo_buf[i]);
		const unsigned int mask = result == 1 ? 2 : 1;

		if (DIF_INSTR_OP(code->dtdo_buf[i]) != DIF_OP_RET || result == DIF_REG_R0)
			continue;
		insert(arena, code, i, DIF_INSTR_FMT(DIF_OP_AND, result, mask, result));
		insert(arena, code, i, load_number(arena, code, UINT32_MAX, mask));
	}
}

/* The first call or access to an array from index on: what takes the tuple that is being pushed. */
static dif_instr_t consumer_of(const dtrace_difo_t *code, uint32_t index)
{
	for (; index + 1 < code->dtdo_len; index++) {
		const unsigned int opcode = DIF_INSTR_OP(code->dtdo_buf[index]);

		if (opcode == DIF_OP_CALL || (opcode >= DIF_OP_LDGAA && opcode <= DIF_OP_STTAA))
			break;
	}
	return code->dtdo_buf[index];
}

/* A string key that is pushed with no size gets the kernel's default, whatever strsize is. */
static void limit_key(struct arena *arena, dtrace_difo_t *code, uint32_t index)
{
	const dif_instr_t push = code->dtdo_buf[index];

	if (DIF_INSTR_OP(push) != DIF_OP_PUSHTR || DIF_INSTR_R2(push) != DIF_REG_R0 ||
	    DIF_INSTR_OP(consumer_of(code, index)) == DIF_OP_CALL)
		return;
	code->dtdo_buf[index] = DIF_INSTR_PUSHTS(DIF_OP_PUSHTR, DIF_TYPE_STRING, SPARE_REGISTER,
						 DIF_INSTR_RS(push));
	insert(arena, code, index, load_number(arena, code, KERNEL_STRING_SIZE, SPARE_REGISTER));
}

/* inet_ntop() takes the kernel's number for a family. Only a constant one is translated. */
static void translate_family(const struct kernel *kernel, struct arena *arena, dtrace_difo_t *code,
			     uint32_t index)
{
	const dif_instr_t load = code->dtdo_buf[index];

	if (index == 0 || code->dtdo_buf[index - 1] != DIF_INSTR_FLUSHTS ||
	    DIF_INSTR_OP(load) != DIF_OP_SETX ||
	    consumer_of(code, index) >> 8 != DIF_INSTR_CALL(DIF_SUBR_INET_NTOP, 0) >> 8)
		return;

	const uint64_t family = code->dtdo_inttab[DIF_INSTR_INTEGER(load)];

	if (family == (kernel->is_freebsd ? FREEBSD_INET6 : ILLUMOS_INET6))
		code->dtdo_buf[index] = load_number(arena, code, LINUX_INET6, DIF_INSTR_RD(load));
	else if (family == LINUX_INET6)
		code->dtdo_buf[index] = load_number(arena, code, NO_FAMILY, DIF_INSTR_RD(load));
}

/* Enablings may share code, so each changes a copy. */
static dtrace_difo_t *rewritten(const struct kernel *kernel, struct arena *arena,
				const dtrace_difo_t *original)
{
	if (!original)
		return NULL;

	dtrace_difo_t *code = needed(arena_copy(arena, original, sizeof(*original)));

	code->dtdo_buf =
		needed(arena_copy(arena, code->dtdo_buf, code->dtdo_len * sizeof(dif_instr_t)));
	for (uint32_t i = code->dtdo_len; i-- > 0;) {
		limit_key(arena, code, i);
		translate_family(kernel, arena, code, i);
	}
	return code;
}

static uint64_t or_option(uint64_t given, const dtrace_optval_t *options, int option)
{
	return given ? given : (uint64_t)options[option];
}

/* A kernel sizes a stack when it enables the clause, by the options that it has by then. */
static void size_stack(struct dof_action *action, const dtrace_optval_t *options)
{
	const uint64_t frames = DTRACE_USTACK_NFRAMES(action->argument);
	const uint64_t names = DTRACE_USTACK_STRSIZE(action->argument);

	if (action->kind == DTRACEACT_STACK)
		action->argument = or_option(action->argument, options, DTRACEOPT_STACKFRAMES);
	else if (action->kind == DTRACEACT_USTACK)
		action->argument = DTRACE_USTACK_ARG(
			or_option(frames, options, DTRACEOPT_USTACKFRAMES), names);
	else if (action->kind == DTRACEACT_JSTACK)
		action->argument =
			DTRACE_USTACK_ARG(or_option(frames, options, DTRACEOPT_JSTACKFRAMES),
					  or_option(names, options, DTRACEOPT_JSTACKSTRSIZE));
}

void emulate_kernel(struct kernel *kernel, struct dof_program *program)
{
	struct arena *arena = &program->arena;

	VECTOR_EACH (option, &program->options) {
		if (option->option < DTRACEOPT_MAX)
			kernel->options[option->option] = option->value;
	}
	VECTOR_EACH (enabling, &program->enablings) {
		dtrace_difo_t *predicate = rewritten(kernel, arena, enabling->predicate);
		struct dof_action *actions =
			needed(arena_array(arena, enabling->action_count, sizeof(*actions)));

		if (predicate)
			narrow_predicate(arena, predicate);
		for (uint32_t i = 0; i < enabling->action_count; i++) {
			actions[i] = enabling->actions[i];
			actions[i].code = rewritten(kernel, arena, actions[i].code);
			size_stack(&actions[i], kernel->options);
		}
		enabling->predicate = predicate;
		enabling->actions = actions;
	}
}
