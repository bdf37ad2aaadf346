/* Builds a program from an image's actions, probe descriptions, enablings and options. */
#include "dof/read.h"

#include "dof/reader.h"

/* Follows a link to a section of a type whose pass is over. */
static void *follow(struct dof_reader *reader, dof_secidx_t link, uint32_t type, uint32_t *count)
{
	struct dof_section section;

	if (dof_image_follow(&reader->image, link, type, &section, reader->error) < 0)
		return NULL;
	if (count)
		*count = section.count;
	return reader->slots[link].decoded;
}

static int follow_code(struct dof_reader *reader, dof_secidx_t link, const dtrace_difo_t **code)
{
	if (link == DOF_SECIDX_NONE)
		return 0;
	*code = follow(reader, link, DOF_SECT_DIFOHDR, NULL);
	return *code ? 0 : -1;
}

static int read_action(struct dof_reader *reader, const dof_actdesc_t *packed, uint32_t index,
		       struct dof_action *action)
{
	struct dof_strings strings;

	if (packed->dofa_kind > UINT16_MAX)
		return DOF_INVALID(reader->error, "unknown kind 0x%x", packed->dofa_kind);
	if (packed->dofa_ntuple > index)
		return DOF_INVALID(reader->error,
				   "it has more keys than there are actions before it");
	action->kind = (dtrace_actkind_t)packed->dofa_kind;
	action->tuple_count = packed->dofa_ntuple;
	if (packed->dofa_strtab == DOF_SECIDX_NONE)
		action->argument = packed->dofa_arg;
	else if (dof_reader_strings(reader, packed->dofa_strtab, &strings) < 0 ||
		 dof_reader_string(reader, &strings, packed->dofa_arg, &action->format) < 0)
		return -1;
	return follow_code(reader, packed->dofa_difo, &action->code);
}

static uint64_t uarg_of(const struct dof_reader *reader, const struct dof_section *section,
			uint32_t index)
{
	dof_actdesc_t packed;

	dof_image_entry(&reader->image, section, index, &packed);
	return packed.dofa_uarg;
}

static int read_actions(struct dof_reader *reader, const struct dof_section *section)
{
	struct dof_action *actions = dof_reader_array(reader, section->count, sizeof(*actions));
	uint32_t first = 0; /* of the current statement */

	if (!actions)
		return -1;
	for (uint32_t i = 0; i < section->count; i++) {
		dof_actdesc_t packed;

		dof_image_entry(&reader->image, section, i, &packed);
		if (read_action(reader, &packed, i, &actions[i]) < 0)
			return error_prefix(reader->error, "action %u", i);
		if (i + 1 < section->count && uarg_of(reader, section, i + 1) == packed.dofa_uarg)
			continue;
		if (dof_assign_statement(reader, actions + first, i + 1 - first, packed.dofa_uarg) <
		    0)
			return error_prefix(reader->error, "action %u", first);
		first = i + 1;
	}
	reader->slots[section->index].decoded = actions;
	return 0;
}

static int read_pattern(struct dof_reader *reader, const struct dof_section *section)
{
	struct dof_probe_pattern *pattern = dof_reader_array(reader, 1, sizeof(*pattern));
	struct dof_strings strings;
	dof_probedesc_t packed;

	dof_image_entry(&reader->image, section, 0, &packed);
	if (!pattern || dof_reader_strings(reader, packed.dofp_strtab, &strings) < 0 ||
	    dof_reader_string(reader, &strings, packed.dofp_provider, &pattern->provider) < 0 ||
	    dof_reader_string(reader, &strings, packed.dofp_mod, &pattern->module) < 0 ||
	    dof_reader_string(reader, &strings, packed.dofp_func, &pattern->function) < 0 ||
	    dof_reader_string(reader, &strings, packed.dofp_name, &pattern->name) < 0)
		return -1;
	pattern->id = packed.dofp_id;
	reader->slots[section->index].decoded = pattern;
	return 0;
}

static int read_enabling(struct dof_reader *reader, const struct dof_section *section)
{
	struct dof_program *program = reader->program;
	struct dof_enabling enabling = { 0 };
	const struct dof_probe_pattern *pattern;
	dof_ecbdesc_t packed;

	dof_image_entry(&reader->image, section, 0, &packed);
	pattern = follow(reader, packed.dofe_probes, DOF_SECT_PROBEDESC, NULL);
	if (!pattern || follow_code(reader, packed.dofe_pred, &enabling.predicate) < 0)
		return -1;
	enabling.probe = *pattern;
	if (packed.dofe_actions != DOF_SECIDX_NONE) {
		enabling.actions = follow(reader, packed.dofe_actions, DOF_SECT_ACTDESC,
					  &enabling.action_count);
		if (!enabling.actions)
			return -1;
	}
	if (program->enablings.count < reader->line_count)
		enabling.line = reader->lines[program->enablings.count];
	if (!arena_push(&program->arena, &program->enablings, enabling))
		return error_no_memory(reader->error);
	return 0;
}

static int read_options(struct dof_reader *reader, const struct dof_section *section)
{
	struct dof_program *program = reader->program;

	for (uint32_t i = 0; i < section->count; i++) {
		dof_optdesc_t packed;

		dof_image_entry(&reader->image, section, i, &packed);
		/* In either dialect these only tune the output or its own engine. */
		if (packed.dofo_option >= DOF_SHARED_OPTIONS && !reader->is_for_show &&
		    dof_reader_shared_numbers_only(reader))
			continue;
		if (packed.dofo_option >= DTRACEOPT_MAX && !reader->is_for_show)
			return DOF_INVALID(reader->error, "unknown option %u", packed.dofo_option);
		if (packed.dofo_strtab != DOF_SECIDX_NONE)
			return DOF_INVALID(reader->error, "option %u has a string for its value",
					   packed.dofo_option);

		const struct dof_option option = { packed.dofo_option,
						   (dtrace_optval_t)packed.dofo_value };

		if (!arena_push(&program->arena, &program->options, option))
			return error_no_memory(reader->error);
	}
	return 0;
}

static const struct pass {
	uint32_t type;
	int (*read)(struct dof_reader *reader, const struct dof_section *section);
} passes[] = {
	{ DOF_SECT_COMMENTS, dof_read_compiler },   { DOF_SECT_NOTES, dof_read_notes },
	{ DOF_SECT_DIFOHDR, dof_read_object },	    { DOF_SECT_KRELHDR, dof_read_relocations },
	{ DOF_SECT_URELHDR, dof_read_relocations }, { DOF_SECT_DIFOHDR, dof_verify_object },
	{ DOF_SECT_ACTDESC, read_actions },	    { DOF_SECT_PROBEDESC, read_pattern },
	{ DOF_SECT_ECBDESC, read_enabling },	    { DOF_SECT_OPTDESC, read_options },
};

static int run_passes(struct dof_reader *reader)
{
	for (const struct pass *pass = passes; pass < passes + COUNT_OF(passes); pass++) {
		for (dof_secidx_t i = 0; i < reader->image.header.dofh_secnum; i++) {
			const struct dof_section section = dof_image_section(&reader->image, i);

			if (section.header.dofs_type == pass->type &&
			    pass->read(reader, &section) < 0)
				return dof_blame(&section, reader->error);
		}
	}
	return 0;
}

static struct dof_program *read_program(struct dof_reader *reader, const void *bytes, size_t size)
{
	if (dof_image_open(&reader->image, bytes, size, reader->error) < 0)
		return NULL;

	struct dof_program *program = dof_program_new();
	int status;

	reader->slots =
		calloc((size_t)reader->image.header.dofh_secnum + 1, sizeof(*reader->slots));
	if (program && reader->slots) {
		reader->program = program;
		reader->arena = &program->arena;
		status = run_passes(reader);
	} else {
		status = error_no_memory(reader->error);
	}
	free(reader->slots);
	if (status == 0)
		return program;
	dof_program_free(program);
	return NULL;
}

struct dof_program *dof_read(const void *bytes, size_t size, struct error *error)
{
	return read_program(&(struct dof_reader){ .error = error }, bytes, size);
}

struct dof_program *dof_read_to_show(const void *bytes, size_t size, bool *shared_numbers_only,
				     struct error *error)
{
	struct dof_reader reader = { .error = error, .is_for_show = true };
	struct dof_program *program = read_program(&reader, bytes, size);

	*shared_numbers_only = dof_reader_shared_numbers_only(&reader);
	return program;
}

size_t dof_claimed_size(const void *header)
{
	return min_u64(max_u64(dof_image_claimed_size(header), sizeof(dof_hdr_t)),
		       DOF_IMAGE_SIZE_MAX);
}
