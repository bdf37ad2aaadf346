/* Makes the code of a recorded run write down each answer that the interpreter will ask for. */
#include "base/task_name.h"
#include "dif/extensions.h"
#include "dif/structs.h"
#include "driver/bpf/translate.h"

struct question {
	uint16_t number; /* of the variable or subroutine */
	uint16_t which;	 /* enum host_object if it has a size; else enum host_value */
	uint32_t size;
};

static const struct question variables[] = {
	{ DIF_VAR_ARGS, HOST_ARGUMENT, 0 },
	{ DIF_VAR_UREGS, HOST_USER_REGISTER, 0 },
	{ DIF_VAR_VTIMESTAMP, HOST_VTIMESTAMP, 0 },
	{ DIF_VAR_WALLTIMESTAMP, HOST_WALLTIMESTAMP, 0 },
	{ DIF_VAR_PPID, HOST_PPID, 0 },
	{ DIF_VAR_UID, HOST_UID, 0 },
	{ DIF_VAR_GID, HOST_GID, 0 },
	{ DIF_VAR_ERRNO, HOST_ERRNO, 0 },
	{ DIF_VAR_CURTHREAD, HOST_OVERRIDE, 0 },
	{ DIF_VAR_CALLER, HOST_OVERRIDE, 0 },
	{ DIF_VAR_UCALLER, HOST_OVERRIDE, 0 },
	{ DIF_VAR_STACKDEPTH, HOST_OVERRIDE, 0 },
	{ DIF_VAR_USTACKDEPTH, HOST_OVERRIDE, 0 },
	{ DIF_VAR_EXECNAME, HOST_EXECNAME, TASK_NAME_LENGTH },
	{ DIF_VAR_THREADNAME, HOST_THREADNAME, TASK_NAME_LENGTH },
	{ DIF_VAR_CWD, HOST_CWD, DIF_PATH_SIZE },
	{ DIF_VAR_ROOT, HOST_ROOT, DIF_PATH_SIZE },
	{ DIF_VAR_CURPSINFO, HOST_PSINFO, sizeof(struct dif_psinfo) },
	{ DIF_VAR_CURLWPSINFO, HOST_LWPSINFO, sizeof(struct dif_lwpsinfo) },
	{ DIF_VAR_CURCPU, HOST_CPUINFO, sizeof(struct dif_cpuinfo) },
};

static const struct question subroutines[] = {
	{ DIF_SUBR_RAND, HOST_RANDOM, 0 },
	{ DIF_SUBR_PROGENYOF, HOST_PROGENY_OF, 0 },
	{ DIF_SUBR_FDINFO, HOST_FILEINFO, sizeof(struct dif_fileinfo) },
};

static const struct question *find(const struct question *questions, size_t count, uint64_t number)
{
	for (size_t i = 0; i < count; i++)
		if (questions[i].number == number)
			return &questions[i];
	return NULL;
}

/* Its index is in R3. */
static void write_down(struct translator *translator, const struct question *question)
{
	put_constant(&translator->writer, BPF_REG_2, question->which);
	put_operation(&translator->writer, BPF_MOV, BPF_REG_4, BPF_REG_0);
	put_constant(&translator->writer, BPF_REG_5, question->size);
	call_routine(translator, question->size ? "trail_object" : "trail_value");
}

static void witness_variable(struct translator *translator,
			     const struct image_instruction *instruction)
{
	const uint64_t variable = instruction->operand;
	const bool is_argument = variable >= DIF_VAR_ARG0 && variable <= DIF_VAR_ARG9;
	const struct question *question =
		find(variables, COUNT_OF(variables), is_argument ? DIF_VAR_ARGS : variable);

	if (!question)
		return;
	if (is_argument)
		put_constant(&translator->writer, BPF_REG_3, variable - DIF_VAR_ARG0);
	else if (variable == DIF_VAR_ARGS || variable == DIF_VAR_UREGS)
		get_register(&translator->writer, BPF_REG_3, instruction->left);
	else
		put_constant(&translator->writer, BPF_REG_3,
			     !question->size && question->which == HOST_OVERRIDE ? variable : 0);
	write_down(translator, question);
}

void witness_answer(struct translator *translator, const struct image_instruction *instruction)
{
	const struct question *question =
		instruction->opcode == DIF_OP_CALL
			? find(subroutines, COUNT_OF(subroutines), instruction->operand)
			: NULL;

	if (question) {
		put_load(&translator->writer, BPF_REG_3, WORK, IN_WORK(tuple[0].value));
		write_down(translator, question);
	} else if (instruction->opcode == IMAGE_OP_BUILTIN) {
		witness_variable(translator, instruction);
	}
}

void witness_addresses(struct translator *translator, const struct image_action *action)
{
	const bool is_kernels = action->kind == DTRACEACT_STACK;
	uint64_t frames = 0;

	if (is_kernels)
		frames = action->size / sizeof(uint64_t);
	else if (action->kind == DTRACEACT_USTACK || action->kind == DTRACEACT_JSTACK)
		frames = DTRACE_USTACK_NFRAMES(action->argument);
	else if (action->kind < DTRACEACT_USYM || action->kind > DTRACEACT_UADDR)
		return;
	put_constant(&translator->writer, BPF_REG_2,
		     is_kernels ? HOST_KERNEL_STACK : HOST_USER_STACK);
	put_load(&translator->writer, BPF_REG_3, BPF_REG_10, PLACE_SLOT);
	put_constant(&translator->writer, BPF_REG_4, frames);
	call_routine(translator, "trail_stack");
}
