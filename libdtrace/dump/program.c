/* Describes an image's options, its enablings, and their actions and DIF. */
#include <errno.h>

#include "dif/disassemble.h"
#include "dif/variables.h"
#include "dof/format.h"
#include "libdtrace/dump/tree.h"
#include "libdtrace/options.h"

struct describer {
	struct tree *tree;
	const struct dof_program *program;
	bool shared_numbers_only;
};

static const char *action_name(dtrace_actkind_t kind)
{
#define ACTION(name)                                                                               \
	{                                                                                          \
		DTRACEACT_##name, #name                                                            \
	}
#define AGGREGATION(name)                                                                          \
	{                                                                                          \
		DTRACEAGG_##name, #name                                                            \
	}
	static const struct {
		dtrace_actkind_t kind;
		const char *name;
	} names[] = {
		ACTION(NONE),
		ACTION(DIFEXPR),
		ACTION(EXIT),
		ACTION(PRINTF),
		ACTION(PRINTA),
		ACTION(LIBACT),
		ACTION(TRACEMEM),
		ACTION(TRACEMEM_DYNSIZE),
		ACTION(USTACK),
		ACTION(JSTACK),
		ACTION(USYM),
		ACTION(UMOD),
		ACTION(UADDR),
		ACTION(STOP),
		ACTION(RAISE),
		ACTION(SYSTEM),
		ACTION(FREOPEN),
		ACTION(STACK),
		ACTION(SYM),
		ACTION(MOD),
		ACTION(BREAKPOINT),
		ACTION(PANIC),
		ACTION(CHILL),
		ACTION(SPECULATE),
		ACTION(COMMIT),
		ACTION(DISCARD),
		AGGREGATION(COUNT),
		AGGREGATION(MIN),
		AGGREGATION(MAX),
		AGGREGATION(AVG),
		AGGREGATION(SUM),
		AGGREGATION(STDDEV),
		AGGREGATION(QUANTIZE),
		AGGREGATION(LQUANTIZE),
		AGGREGATION(LLQUANTIZE),
	};

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (names[i].kind == kind)
			return names[i].name;
	}
	return NULL;
}

static void describe_instructions(const struct describer *describer, json_object *parent,
				  const dtrace_difo_t *code)
{
	struct tree *tree = describer->tree;
	json_object *instructions = tree_array(tree, parent, "instructions");
	struct dif_listing listing = { .out = &tree->scratch,
				       .object = code,
				       .shared_numbers_only = describer->shared_numbers_only };

	if (!dif_index_variables(&listing.variables, code))
		tree->failure = ENOMEM;
	for (uint32_t i = 0; i < code->dtdo_len && !tree->failure; i++) {
		json_object *instruction = tree_object(tree, instructions, NULL);

		tree_unsigned(tree, instruction, "word", code->dtdo_buf[i]);
		dif_put_instruction(&listing, code->dtdo_buf[i]);
		tree_scratch(tree, instruction, "text");
	}
	table_free(&listing.variables);
}

static void describe_variables(struct tree *tree, json_object *parent, const dtrace_difo_t *code)
{
	static const char *const scopes[] = { [DIFV_SCOPE_GLOBAL] = "global",
					      [DIFV_SCOPE_THREAD] = "thread",
					      [DIFV_SCOPE_LOCAL] = "clause" };
	json_object *variables = tree_array(tree, parent, "variables");

	for (uint32_t i = 0; i < code->dtdo_varlen && !tree->failure; i++) {
		const dtrace_difv_t *entry = &code->dtdo_vartab[i];
		json_object *variable = tree_object(tree, variables, NULL);

		tree_text(tree, variable, "name", code->dtdo_strtab + entry->dtdv_name);
		tree_unsigned(tree, variable, "id", entry->dtdv_id);
		tree_text(tree, variable, "scope", scopes[entry->dtdv_scope]);
		tree_text(tree, variable, "kind",
			  entry->dtdv_kind == DIFV_KIND_ARRAY ? "array" : "scalar");
		tree_boolean(tree, variable, "read", entry->dtdv_flags & DIFV_F_REF);
		tree_boolean(tree, variable, "written", entry->dtdv_flags & DIFV_F_MOD);
		dif_put_type(&tree->scratch, &entry->dtdv_type);
		tree_scratch(tree, variable, "type");
	}
}

static void describe_relocations(struct tree *tree, json_object *list, const dtrace_difo_t *code,
				 const char *space, const dof_relodesc_t *table, uint32_t count)
{
	for (uint32_t i = 0; i < count && !tree->failure; i++) {
		json_object *relocation = tree_object(tree, list, NULL);

		tree_text(tree, relocation, "space", space);
		tree_text(tree, relocation, "symbol", code->dtdo_strtab + table[i].dofr_name);
		tree_unsigned(tree, relocation, "integer", table[i].dofr_offset / sizeof(uint64_t));
		tree_unsigned(tree, relocation, "addend", table[i].dofr_data);
	}
}

static void describe_code(const struct describer *describer, json_object *parent, const char *key,
			  const dtrace_difo_t *code)
{
	struct tree *tree = describer->tree;

	if (!code) {
		tree_null(tree, parent, key);
		return;
	}

	json_object *object = tree_object(tree, parent, key);

	dif_put_type(&tree->scratch, &code->dtdo_rtype);
	tree_scratch(tree, object, "returns");
	describe_instructions(describer, object, code);

	json_object *integers = tree_array(tree, object, "integers");

	for (uint32_t i = 0; i < code->dtdo_intlen && !tree->failure; i++)
		tree_unsigned(tree, integers, NULL, code->dtdo_inttab[i]);
	describe_variables(tree, object, code);

	json_object *list = tree_array(tree, object, "relocations");

	describe_relocations(tree, list, code, "kernel", code->dtdo_kreltab, code->dtdo_krelen);
	describe_relocations(tree, list, code, "user", code->dtdo_ureltab, code->dtdo_urelen);
}

static void describe_action(const struct describer *describer, json_object *actions,
			    const struct dof_action *action)
{
	struct tree *tree = describer->tree;
	json_object *object = tree_object(tree, actions, NULL);
	const char *aggregation = NULL;

	if (action->statement && DTRACEACT_ISAGG(action->kind))
		aggregation =
			describer->program->statements.items[action->statement - 1].aggregation;
	tree_unsigned(tree, object, "kind", action->kind);
	tree_text(tree, object, "name", action_name(action->kind));
	tree_unsigned(tree, object, "statement", action->statement);
	tree_unsigned(tree, object, "argument", action->argument);
	tree_text(tree, object, "format", action->format);
	tree_text(tree, object, "aggregation", aggregation);
	tree_unsigned(tree, object, "keys", action->tuple_count);
	describe_code(describer, object, "code", action->code);
}

static void describe_enabling(const struct describer *describer, json_object *enablings,
			      const struct dof_enabling *enabling)
{
	struct tree *tree = describer->tree;
	json_object *object = tree_object(tree, enablings, NULL);

	tree_text(tree, object, "provider", enabling->probe.provider);
	tree_text(tree, object, "module", enabling->probe.module);
	tree_text(tree, object, "function", enabling->probe.function);
	tree_text(tree, object, "name", enabling->probe.name);
	tree_unsigned(tree, object, "id", enabling->probe.id);
	tree_unsigned(tree, object, "line", enabling->line);
	describe_code(describer, object, "predicate", enabling->predicate);

	json_object *actions = tree_array(tree, object, "actions");

	for (uint32_t i = 0; i < enabling->action_count && !tree->failure; i++)
		describe_action(describer, actions, &enabling->actions[i]);
}

void describe_program(struct tree *tree, json_object *image, const struct dof_program *program,
		      bool shared_numbers_only)
{
	const struct describer describer = { tree, program, shared_numbers_only };
	json_object *options = tree_array(tree, image, "options");
	json_object *enablings = tree_array(tree, image, "enablings");

	for (size_t i = 0; i < program->options.count && !tree->failure; i++) {
		const struct dof_option *option = &program->options.items[i];
		const bool is_ambiguous =
			shared_numbers_only && option->option >= DOF_SHARED_OPTIONS;
		json_object *object = tree_object(tree, options, NULL);

		tree_unsigned(tree, object, "number", option->option);
		tree_text(tree, object, "name",
			  is_ambiguous ? NULL : option_name_of(option->option));
		tree_signed(tree, object, "value", option->value);
	}
	for (size_t i = 0; i < program->settings.count && !tree->failure; i++) {
		json_object *object = tree_object(tree, options, NULL);

		tree_null(tree, object, "number");
		tree_text(tree, object, "name", program->settings.items[i].name);
		tree_text(tree, object, "value", program->settings.items[i].value);
	}
	for (size_t i = 0; i < program->enablings.count && !tree->failure; i++)
		describe_enabling(&describer, enablings, &program->enablings.items[i]);
}
