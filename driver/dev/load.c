/* Renumbers a program, fills in what only a kernel needs, and refuses what no kernel could run. */
#include "driver/dev/load.h"

#include <errno.h>
#include <string.h>

#include "base/prefix.h"
#include "base/table.h"
#include "dif/opcodes.h"
#include "dof/sharing.h"
#include "dof/write.h"
#include "driver/dev/scratch.h"

/* A kernel's defaults. They can be tuned, so they only serve to explain a refusal. */
enum {
	IMAGE_SIZE_LIMIT = (8 << 20) - 1,
	CODE_SIZE_LIMIT = 256 << 10,
	STATIC_SIZE_LIMIT = 16 << 10,
	ACTION_LIMIT = 16 << 10,
};

struct loader {
	const struct device *device;
	struct dof_program *program;
	struct table done;    /* DIF objects, which enablings may share */
	struct table reduced; /* for each predicate, what reduce_predicate has made of it */
	struct error excess;  /* the first thing found over a limit, if its code is set */
	struct error *error;
};

static void note_size(struct loader *loader, const char *what, const char *name, size_t size,
		      size_t limit)
{
	if (size > limit && !loader->excess.code)
		error_set(&loader->excess, E2BIG,
			  "%s%s is %zu, and a kernel's default limit is %zu", what, name, size,
			  limit);
}

static int renumber(const struct loader *loader, enum number_space space, uint32_t *number)
{
	const struct dialect *dialect = loader->device->dialect;
	const struct renumbering *change = dialect_change(dialect, space, *number);

	if (!change)
		return 0;
	if (change->theirs == NUMBER_ABSENT)
		return error_set(loader->error, ENOTSUP, "the %s kernel has no %s", dialect->title,
				 change->name);
	*number = change->theirs;
	return 0;
}

/* ---- Code ---- */

static int adapt_instruction(const struct loader *loader, dif_instr_t *instruction)
{
	uint32_t opcode = DIF_INSTR_OP(*instruction);
	const struct dif_operand *operand = dif_opcode(opcode)->operands;

	if (renumber(loader, SPACE_OPCODE, &opcode) != 0)
		return -1;
	for (; operand->role != DIF_ROLE_END; operand++) {
		const bool is_variable = operand->role == DIF_ROLE_VARIABLE;
		uint32_t value = dif_operand_value(operand, *instruction);

		if (!is_variable && operand->role != DIF_ROLE_SUBROUTINE)
			continue;
		if (renumber(loader, is_variable ? SPACE_VARIABLE : SPACE_SUBROUTINE, &value) != 0)
			return -1;
		*instruction =
			(*instruction & ~dif_operand_mask(operand)) | value << operand->shift;
	}
	return 0;
}

static int adapt_variable(struct loader *loader, const dtrace_difo_t *code, dtrace_difv_t *variable)
{
	if (variable->dtdv_scope != DIFV_SCOPE_THREAD && variable->dtdv_id >= DIF_VAR_OTHER_UBASE)
		note_size(loader, "the size of variable ", code->dtdo_strtab + variable->dtdv_name,
			  variable->dtdv_type.dtdt_size, STATIC_SIZE_LIMIT);
	return renumber(loader, SPACE_VARIABLE, &variable->dtdv_id);
}

static int adapt_code(struct loader *loader, const dtrace_difo_t *const *field)
{
	const dtrace_difo_t *code = *field;

	if (!code || table_get(&loader->done, DOF_CODE_KEY(field)))
		return 0;
	if (!table_put(&loader->done, DOF_CODE_KEY(field), loader))
		return error_no_memory(loader->error);
	/* A kernel looks up no symbols: it would run the code with whatever the table holds. */
	if (code->dtdo_krelen || code->dtdo_urelen)
		return error_set(loader->error, EINVAL, "the address of %s is not known",
				 code->dtdo_strtab + (code->dtdo_krelen ? code->dtdo_kreltab
									: code->dtdo_ureltab)
							     ->dofr_name);
	note_size(loader, "the size of an expression's code", "",
		  code->dtdo_len * sizeof(dif_instr_t) + code->dtdo_intlen * sizeof(uint64_t) +
			  code->dtdo_varlen * sizeof(dtrace_difv_t) + code->dtdo_strlen,
		  CODE_SIZE_LIMIT);
	for (uint32_t i = 0; i < code->dtdo_len; i++)
		if (adapt_instruction(loader, &code->dtdo_buf[i]) != 0)
			return -1;
	for (uint32_t i = 0; i < code->dtdo_varlen; i++)
		if (adapt_variable(loader, code, &code->dtdo_vartab[i]) != 0)
			return -1;
	return 0;
}

/* Each ret becomes a branch to a few instructions at the end, which return 0 or 1. */
static dtrace_difo_t *as_boolean(struct arena *arena, const dtrace_difo_t *original)
{
	dtrace_difo_t *code = arena_copy(arena, original, sizeof(*original));
	VECTOR(dif_instr_t) all = { 0 };
	bool has_memory = code != NULL;

	for (uint32_t i = 0; i < original->dtdo_len && has_memory; i++)
		has_memory = arena_push(arena, &all, original->dtdo_buf[i]);
	for (uint32_t i = 0; i < original->dtdo_len && has_memory; i++) {
		const unsigned int result = DIF_INSTR_RD(all.items[i]);
		const dif_instr_t ending[] = {
			DIF_INSTR_TST(result),
			DIF_INSTR_BRANCH(DIF_OP_BE, all.count + 4),
			DIF_INSTR_NOT(DIF_REG_R0, result),
			DIF_INSTR_FMT(DIF_OP_SUB, DIF_REG_R0, result, result),
			DIF_INSTR_RET(result),
		};

		if (DIF_INSTR_OP(all.items[i]) != DIF_OP_RET || result == DIF_REG_R0)
			continue;
		all.items[i] = DIF_INSTR_BRANCH(DIF_OP_BA, all.count);
		for (size_t j = 0; j < COUNT_OF(ending) && has_memory; j++)
			has_memory = arena_push(arena, &all, ending[j]);
	}
	if (!has_memory)
		return NULL;
	code->dtdo_buf = all.items;
	code->dtdo_len = (uint32_t)all.count;
	return code;
}

/* A kernel keeps a predicate's result in an int, so it would take 1 << 32 for false. */
static int reduce_predicate(struct loader *loader, const dtrace_difo_t **predicate)
{
	struct arena *arena = &loader->program->arena;
	dtrace_difo_t *reduced = table_get(&loader->reduced, DOF_CODE_KEY(predicate));

	if (!*predicate)
		return 0;
	if (!reduced) {
		const void *key = arena_copy(arena, DOF_CODE_KEY(predicate));

		reduced = key ? as_boolean(arena, *predicate) : NULL;
		if (!reduced || !table_put(&loader->reduced, DOF_CODE_KEY(key), reduced))
			return error_no_memory(loader->error);
	}
	*predicate = reduced;
	return 0;
}

/* ---- Actions ---- */

static bool needs_format(dtrace_actkind_t kind)
{
	return DTRACEACT_ISPRINTFLIKE(kind) && kind != DTRACEACT_PRINTA;
}

/* A kernel wants code even where there is nothing to evaluate, as in printf("\n"). */
static int give_code(struct loader *loader, struct dof_action *action)
{
	const dif_instr_t return_zero = DIF_INSTR_RET(DIF_REG_R0);
	struct arena *arena = &loader->program->arena;
	dtrace_difo_t *code = ARENA_NEW(arena, dtrace_difo_t);

	if (!code || !(code->dtdo_buf = arena_copy(arena, &return_zero, sizeof(return_zero))))
		return error_no_memory(loader->error);
	code->dtdo_len = 1;
	code->dtdo_rtype.dtdt_size = action->kind == DTRACEACT_DIFEXPR ? 0 : sizeof(uint64_t);
	action->code = code;
	return 0;
}

/* previous is NULL for a clause's first action. */
static int adapt_action(struct loader *loader, struct dof_action *action,
			const struct dof_action *previous)
{
	/* Each argument's action must name the format, where ours name it once. */
	if (needs_format(action->kind) && !action->format && previous &&
	    previous->kind == action->kind)
		action->format = previous->format;
	if (needs_format(action->kind) && (!action->format || !*action->format))
		return error_set(loader->error, ENOTSUP, "a kernel takes no empty format");
	/* The kernel would take any other value for the address of a format. */
	if (action->kind == DTRACEACT_DIFEXPR)
		action->argument = 0;
	if (!action->code &&
	    (DTRACEACT_ISPRINTFLIKE(action->kind) || DTRACEACT_CLASS(action->kind) == 0))
		return give_code(loader, action);
	return adapt_code(loader, &action->code);
}

/* ---- Probes ---- */

int load_check_provider(const char *provider, struct error *error)
{
	static const char prefix[] = "pid";

	if (!has_prefix(provider, prefix))
		return 0;

	const char *process = provider + strlen(prefix);

	if (strcmp(process, DOF_TARGET_SYMBOL) != 0 &&
	    (!*process || process[strspn(process, "0123456789")]))
		return 0;
	return error_set(error, ENOTSUP,
			 "the dev engine has no pid probes: a kernel creates those through a "
			 "second device");
}

/* A kernel's loader ignores the id, so that a pattern with no names would match every probe. */
static int name_probe(struct loader *loader, struct dof_probe_pattern *probe)
{
	struct arena *arena = &loader->program->arena;
	dtrace_probedesc_t found = { .dtpd_id = probe->id };
	const int result = device_request(loader->device, DTRACEIOC_PROBES, &found, loader->error);

	if (result != 0 && loader->error->code != ESRCH)
		return -1;
	if (result != 0 || found.dtpd_id != probe->id)
		return error_set(loader->error, EINVAL, "the kernel has no probe %u", probe->id);
	probe->provider = arena_strndup(arena, found.dtpd_provider, sizeof(found.dtpd_provider));
	probe->module = arena_strndup(arena, found.dtpd_mod, sizeof(found.dtpd_mod));
	probe->function = arena_strndup(arena, found.dtpd_func, sizeof(found.dtpd_func));
	probe->name = arena_strndup(arena, found.dtpd_name, sizeof(found.dtpd_name));
	if (!probe->provider || !probe->module || !probe->function || !probe->name)
		return error_no_memory(loader->error);
	return 0;
}

/* A kernel would cut a long field short without a word, and match something else. */
static int check_lengths(const struct loader *loader, const struct dof_probe_pattern *probe)
{
	const struct {
		const char *text;
		size_t size;
	} fields[] = { { probe->provider, DTRACE_PROVNAMELEN },
		       { probe->module, DTRACE_MODNAMELEN },
		       { probe->function, loader->device->dialect->function_size },
		       { probe->name, DTRACE_NAMELEN } };

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (strlen(fields[i].text) >= fields[i].size)
			return error_set(loader->error, ENOTSUP,
					 "the kernel takes at most %zu bytes for '%s'",
					 fields[i].size - 1, fields[i].text);
	return 0;
}

static int adapt_enabling(struct loader *loader, struct dof_enabling *enabling)
{
	/* The actions are const to the program's readers, but this program is ours to change. */
	struct dof_action *actions = (struct dof_action *)enabling->actions;
	struct dof_probe_pattern *probe = &enabling->probe;

	if ((probe->id != DTRACE_IDNONE && name_probe(loader, probe) != 0) ||
	    load_check_provider(probe->provider, loader->error) != 0 ||
	    check_lengths(loader, probe) != 0 ||
	    reduce_predicate(loader, &enabling->predicate) != 0 ||
	    adapt_code(loader, &enabling->predicate) != 0)
		return -1;
	note_size(loader, "the number of a clause's actions", "", enabling->action_count,
		  ACTION_LIMIT);
	for (uint32_t i = 0; i < enabling->action_count; i++)
		if (adapt_action(loader, &actions[i], i ? &actions[i - 1] : NULL) != 0)
			return -1;
	return 0;
}

/* ---- Options ---- */

/* Every kernel has those before temporal. */
static int refuse_option(const struct loader *loader, uint32_t option)
{
	static const char *const names[DTRACEOPT_MAX] = {
		[DTRACEOPT_TEMPORAL] = "temporal", [DTRACEOPT_AGGHIST] = "agghist",
		[DTRACEOPT_AGGPACK] = "aggpack",   [DTRACEOPT_AGGZOOM] = "aggzoom",
		[DTRACEOPT_ZONE] = "zone",
	};
	const char *title = loader->device->dialect->title;

	if (names[option])
		return error_set(loader->error, ENOTSUP, "this %s kernel has no option %s", title,
				 names[option]);
	return error_set(loader->error, ENOTSUP, "this %s kernel has no option %u", title, option);
}

/* A kernel rejects an option that is listed but not set. */
static int adapt_options(const struct loader *loader)
{
	struct dof_program *program = loader->program;
	size_t kept = 0;

	VECTOR_EACH (option, &program->options) {
		const uint32_t ours = option->option;

		if (option->value == DTRACEOPT_UNSET)
			continue;
		if (renumber(loader, SPACE_OPTION, &option->option) != 0)
			return -1;
		if (!loader->device->has_option[ours])
			return refuse_option(loader, ours);
		program->options.items[kept++] = *option;
	}
	program->options.count = kept;
	return 0;
}

/* ---- The whole ---- */

static int adapt_program(struct loader *loader)
{
	if (scratch_check_program(loader->program, loader->error) != 0)
		return -1;
	VECTOR_EACH (enabling, &loader->program->enablings)
		if (adapt_enabling(loader, enabling) != 0)
			return enabling->line
				       ? error_prefix(loader->error, "line %u", enabling->line)
				       : -1;
	return adapt_options(loader);
}

static int send_image(struct loader *loader, dof_hdr_t *image)
{
	struct error *error = loader->error;
	const int matches = device_request(loader->device, DTRACEIOC_ENABLE, image, error);

	note_size(loader, "the size of the program", "", image->dofh_loadsz, IMAGE_SIZE_LIMIT);
	if (matches >= 0 || !loader->excess.code || (error->code != EINVAL && error->code != E2BIG))
		return matches;
	return error_set(error, error->code, "the kernel rejected the program: %s",
			 loader->excess.message);
}

int load_program(const struct device *device, struct dof_program *program, struct error *error)
{
	struct loader loader = { .device = device, .program = program, .error = error };
	struct buffer image = { 0 };
	int result = adapt_program(&loader);

	table_free(&loader.done);
	table_free(&loader.reduced);
	if (result == 0)
		result = dof_write(&image, program, program->statement_base, error);
	if (result == 0)
		result = send_image(&loader, (dof_hdr_t *)(void *)image.bytes);
	buffer_free(&image);
	return result;
}
