/* Judges what the DOF reader leaves open: the order of actions, and what has no meaning here. */
#include "driver/check.h"

#include <errno.h>

#include "dif/opcodes.h"

enum {
	STATIC_VARIABLE_SIZE_MAX = 16 * 1024, /* illumos's */
	LLQUANTIZE_ORDER_MAX = 64,
};

static bool needs_solaris_kernel(unsigned int subroutine)
{
	return (subroutine >= DIF_SUBR_MUTEX_OWNED && subroutine <= DIF_SUBR_RW_ISWRITER) ||
	       subroutine == DIF_SUBR_MSGDSIZE || subroutine == DIF_SUBR_MSGSIZE ||
	       subroutine == DIF_SUBR_DDI_PATHNAME || subroutine == DIF_SUBR_GETF;
}

static int check_instruction(dif_instr_t instruction, struct demands *demands, struct error *error)
{
	const unsigned int opcode = DIF_INSTR_OP(instruction);
	const unsigned int subroutine = DIF_INSTR_SUBR(instruction);
	const unsigned int array = DIF_INSTR_R1(instruction);

	if (opcode == DIF_OP_STGA)
		return error_set(error, ENOTSUP, "registers cannot be written");
	if (opcode == DIF_OP_LDGA && (array == DIF_VAR_REGS || array == DIF_VAR_VMREGS))
		return error_set(error, ENOTSUP, "%s[] needs a Solaris kernel; see uregs[]",
				 array == DIF_VAR_REGS ? "regs" : "vmregs");
	if (opcode != DIF_OP_CALL)
		return 0;
	if (needs_solaris_kernel(subroutine))
		return error_set(error, ENOTSUP,
				 "%s() works on Solaris kernel objects, which Linux does not have",
				 dif_subroutine_name(subroutine));
	if (subroutine == DIF_SUBR_COPYOUT || subroutine == DIF_SUBR_COPYOUTSTR)
		demands->is_destructive = true;
	return 0;
}

static int check_variable(const dtrace_difo_t *code, const dtrace_difv_t *variable,
			  struct error *error)
{
	if (variable->dtdv_kind == DIFV_KIND_ARRAY || variable->dtdv_scope == DIFV_SCOPE_THREAD ||
	    variable->dtdv_type.dtdt_kind == DIF_TYPE_STRING ||
	    variable->dtdv_type.dtdt_size <= STATIC_VARIABLE_SIZE_MAX)
		return 0;
	return error_set(error, EINVAL, "variable %s has %u bytes, over the limit of %d",
			 variable->dtdv_name < code->dtdo_strlen
				 ? code->dtdo_strtab + variable->dtdv_name
				 : "?",
			 variable->dtdv_type.dtdt_size, STATIC_VARIABLE_SIZE_MAX);
}

static int check_code(const dtrace_difo_t *code, struct demands *demands, struct error *error)
{
	if (!code)
		return 0;
	if (code->dtdo_krelen > 0 || code->dtdo_urelen > 0) {
		const dof_relodesc_t *first =
			code->dtdo_krelen ? code->dtdo_kreltab : code->dtdo_ureltab;

		return error_set(error, EINVAL, "the address of %s is not known",
				 code->dtdo_strtab + first->dofr_name);
	}
	for (uint_t i = 0; i < code->dtdo_varlen; i++)
		if (check_variable(code, &code->dtdo_vartab[i], error) != 0)
			return -1;
	for (uint_t i = 0; i < code->dtdo_len; i++)
		if (check_instruction(code->dtdo_buf[i], demands, error) != 0)
			return -1;
	return 0;
}

static bool is_valid_llquantize(uint64_t parameters)
{
	const uint32_t factor = DTRACE_LLQUANTIZE_FACTOR(parameters);
	const uint32_t steps = DTRACE_LLQUANTIZE_NSTEP(parameters);
	uint64_t power = factor;

	if (factor < 2 || steps < factor || steps % factor != 0 ||
	    DTRACE_LLQUANTIZE_LOW(parameters) >= DTRACE_LLQUANTIZE_HIGH(parameters) ||
	    DTRACE_LLQUANTIZE_HIGH(parameters) > LLQUANTIZE_ORDER_MAX)
		return false;
	while (power < steps)
		power *= factor;
	return power % steps == 0;
}

static bool has_valid_parameters(const struct dof_action *action)
{
	if (action->kind == DTRACEAGG_LLQUANTIZE)
		return is_valid_llquantize(action->argument);
	return action->kind != DTRACEAGG_LQUANTIZE || (DTRACE_LQUANTIZE_STEP(action->argument) &&
						       DTRACE_LQUANTIZE_LEVELS(action->argument));
}

static bool yields_nothing(const struct dof_action *action)
{
	return !action->code || (action->code->dtdo_rtype.dtdt_size == 0 &&
				 action->code->dtdo_rtype.dtdt_kind != DIF_TYPE_STRING);
}

static bool is_stack_or_symbol(dtrace_actkind_t kind)
{
	return (kind >= DTRACEACT_USTACK && kind <= DTRACEACT_UADDR) ||
	       (kind >= DTRACEACT_STACK && kind <= DTRACEACT_MOD);
}

/* index is that of the aggregating action. The last of its tuple may be an increment. */
static int check_aggregation(const struct dof_action *actions, uint32_t index, struct error *error)
{
	const struct dof_action *action = &actions[index];

	if (!has_valid_parameters(action))
		return error_set(error, EINVAL,
				 "ACTDESC section: a histogram's parameters are not valid");
	if (action->tuple_count == 0 || action->tuple_count > index)
		return error_set(error, EINVAL, "an aggregation claims a key of %u actions",
				 action->tuple_count);
	for (uint32_t i = index - action->tuple_count; i < index; i++) {
		const bool is_value = actions[i].kind == DTRACEACT_DIFEXPR &&
				      (i == index - 1 || !yields_nothing(&actions[i]));

		if (!is_value && !is_stack_or_symbol(actions[i].kind))
			return error_set(error, EINVAL, "action %u cannot be part of a key", i + 1);
	}
	return 0;
}

static int check_kind(const struct dof_action *action, struct error *error)
{
	switch (action->kind) {
	case DTRACEACT_BREAKPOINT:
		return error_set(
			error, ENOTSUP,
			"breakpoint() is not supported, as no probe on Linux can enter the "
			"kernel's debugger: use stop(), and attach a debugger to the process");
	case DTRACEACT_PANIC:
		return error_set(
			error, ENOTSUP,
			"panic() is not supported, as dtrace never halts Linux: use exit() to end "
			"tracing, or raise(SIGABRT) for a core dump of the process");
	case DTRACEACT_CHILL:
		return error_set(
			error, ENOTSUP,
			"chill() is not supported, as dtrace never stalls a CPU on Linux: remove "
			"it, or hold the process with stop() and resume it with SIGCONT");
	case DTRACEACT_EXIT:
		if (!action->code || action->code->dtdo_rtype.dtdt_size != sizeof(int32_t) ||
		    action->code->dtdo_rtype.dtdt_flags)
			return error_set(error, EINVAL, "exit() must be given an int");
		return 0;
	case DTRACEACT_DIFEXPR:
	case DTRACEACT_PRINTF ... DTRACEACT_TRACEMEM_DYNSIZE:
	case DTRACEACT_USTACK ... DTRACEACT_UADDR:
	case DTRACEACT_STOP ... DTRACEACT_FREOPEN:
	case DTRACEACT_STACK ... DTRACEACT_MOD:
	case DTRACEACT_SPECULATE ... DTRACEACT_DISCARD:
	case DTRACEAGG_COUNT ... DTRACEAGG_LLQUANTIZE:
		return 0;
	default:
		return error_set(error, EINVAL, "ACTDESC section: there is no action of kind %#x",
				 action->kind);
	}
}

static bool records_data(const struct dof_action *action)
{
	if (DTRACEACT_ISSPECULATIVE(action->kind) || action->kind == DTRACEACT_STOP ||
	    action->kind == DTRACEACT_RAISE)
		return false;
	return action->kind != DTRACEACT_DIFEXPR || !yields_nothing(action);
}

/* A commit writes records of its own, and a speculated record may never be seen. */
static int check_speculation(const struct dof_enabling *enabling, struct error *error)
{
	bool commits = false;
	bool speculates = false;
	bool records = false;

	for (uint32_t i = 0; i < enabling->action_count; i++) {
		const dtrace_actkind_t kind = enabling->actions[i].kind;

		if (kind == DTRACEACT_SPECULATE && (speculates || records))
			return error_set(error, EINVAL,
					 "speculate() may not follow data or another speculate()");
		if (speculates && (DTRACEACT_ISAGG(kind) || DTRACEACT_ISDESTRUCTIVE(kind) ||
				   kind == DTRACEACT_EXIT))
			return error_set(error, EINVAL, "action %u may not be speculative", i + 1);
		commits |= kind == DTRACEACT_COMMIT;
		speculates |= kind == DTRACEACT_SPECULATE;
		records |= records_data(&enabling->actions[i]);
	}
	if (commits && (speculates || records))
		return error_set(error, EINVAL, "a clause that commits may not record data");
	return 0;
}

int check_enabling(const struct dof_enabling *enabling, struct demands *demands,
		   struct error *error)
{
	if (check_code(enabling->predicate, demands, error) != 0)
		return -1;
	for (uint32_t i = 0; i < enabling->action_count; i++) {
		const struct dof_action *action = &enabling->actions[i];

		if (check_kind(action, error) != 0 || check_code(action->code, demands, error) != 0)
			return -1;
		if (DTRACEACT_ISAGG(action->kind) &&
		    check_aggregation(enabling->actions, i, error) != 0)
			return -1;
		demands->aggregates |= DTRACEACT_ISAGG(action->kind);
		demands->speculates |= action->kind == DTRACEACT_SPECULATE;
		demands->is_destructive |= DTRACEACT_ISDESTRUCTIVE(action->kind);
	}
	return check_speculation(enabling, error);
}
