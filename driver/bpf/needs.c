/* Works out what a clause can ask of a firing, so that the kernel need provide no more. */
#include "dif/extensions.h"
#include "dif/structs.h"
#include "driver/bpf/translate.h"
#include "driver/builder.h"

/* More than any number or network address takes as text, and than the smaller structs. */
enum { SMALL_RESULT = 512 };

static uint64_t saturating_sum(uint64_t a, uint64_t b)
{
	return a + min_u64(b, UINT64_MAX - a);
}

static void add_variable(struct clause_needs *needs, uint64_t variable)
{
	needs->reads_arguments |=
		variable == DIF_VAR_ARGS || (variable >= DIF_VAR_ARG0 && variable <= DIF_VAR_ARG9);
	needs->reads_vtimestamp |= variable == DIF_VAR_VTIMESTAMP;
	needs->takes_stack |= variable == DIF_VAR_CALLER || variable == DIF_VAR_STACKDEPTH;
	needs->walks_user_stack |= variable == DIF_VAR_UCALLER || variable == DIF_VAR_USTACKDEPTH;
	if (variable == DIF_VAR_CWD || variable == DIF_VAR_ROOT)
		needs->scratch = saturating_sum(needs->scratch, DIF_PATH_SIZE);
	else if (variable == DIF_VAR_EXECNAME || variable == DIF_VAR_THREADNAME ||
		 variable >= DIF_VAR_CPU)
		needs->scratch = saturating_sum(needs->scratch, SMALL_RESULT);
}

/*
 * What the instruction before has put in a register, if nothing can jump past that; or UINT64_MAX.
 */
static uint64_t constant_before(const struct image_instruction *code, uint32_t index,
				uint8_t source)
{
	if (index == 0 || code[index - 1].opcode != DIF_OP_SETX || code[index - 1].result != source)
		return UINT64_MAX;
	for (uint32_t i = 0; i < index; i++)
		if (is_branch(&code[i]) && code[i].operand == index)
			return UINT64_MAX;
	return code[index - 1].operand;
}

static void add_result(struct clause_needs *needs, uint64_t size)
{
	if (size == UINT64_MAX)
		needs->takes_unknown_scratch = true;
	else
		needs->scratch = saturating_sum(needs->scratch, size);
}

/* last_pushed is the size that alloca() or copyin() would be given. */
static uint64_t result_size(const struct image *image, uint64_t subroutine, uint64_t last_pushed)
{
	if (subroutine == DIF_SUBR_ALLOCA || subroutine == DIF_SUBR_COPYIN)
		return saturating_sum(last_pushed, sizeof(uint64_t));
	if (subroutine == DIF_SUBR_STRLEN || subroutine == DIF_SUBR_INDEX ||
	    subroutine == DIF_SUBR_RINDEX || subroutine == DIF_SUBR_STRTOLL)
		return 0;
	if (subroutine == DIF_SUBR_FDINFO)
		return sizeof(struct dif_fileinfo);
	return (uint64_t)image->string_size + SMALL_RESULT;
}

struct clause_needs expression_needs(const struct image *image,
				     const struct image_expression *expression)
{
	struct clause_needs needs = { 0 };

	if (expression->form != FORM_CODE)
		return needs;

	const struct image_instruction *code =
		IMAGE_AT(image, struct image_instruction, expression->value);
	const uint32_t count = code_length(code);
	uint32_t last_push = 0;

	for (uint32_t i = 0; i < count; i++) {
		const struct image_instruction *now = &code[i];

		needs.borrows_cells |= borrows_cell(now);
		if (now->opcode == DIF_OP_PUSHTV || now->opcode == DIF_OP_PUSHTR)
			last_push = i;
		else if (now->opcode == DIF_OP_ALLOCS)
			add_result(&needs, result_size(image, DIF_SUBR_ALLOCA,
						       constant_before(code, i, now->left)));
		else if (now->opcode == DIF_OP_CALL)
			add_result(&needs, result_size(image, now->operand,
						       constant_before(code, last_push,
								       code[last_push].result)));
		else if (now->opcode == IMAGE_OP_BUILTIN)
			add_variable(&needs, now->operand);
	}
	return needs;
}

struct clause_needs clause_needs(const struct image *image, const struct image_clause *clause)
{
	struct clause_needs needs = expression_needs(image, &clause->predicate);

	for (uint32_t i = 0; i < clause->action_count; i++) {
		const struct clause_needs more =
			expression_needs(image, &clause->actions[i].expression);

		needs.scratch = saturating_sum(needs.scratch, more.scratch);
		needs.takes_unknown_scratch |= more.takes_unknown_scratch;
		needs.takes_stack |= more.takes_stack || clause->actions[i].kind == DTRACEACT_STACK;
		needs.walks_user_stack |= more.walks_user_stack;
		needs.reads_arguments |= more.reads_arguments;
		needs.reads_vtimestamp |= more.reads_vtimestamp;
	}
	return needs;
}
