/* Turns a program's pointers into sections. A section comes after all that it links to. */
#include "dof/write.h"

#include "dof/builder.h"
#include "dof/sharing.h"

struct writer {
	struct dof_builder builder;
	const struct dof_program *program;
	uint32_t statement_base;
	struct table written; /* the section of each DIF object and each list of actions */
};

/* 0 is the string table, so it can stand for "not written". */
static dof_secidx_t recall(const struct writer *writer, const void *key, size_t key_size)
{
	return (dof_secidx_t)(uintptr_t)table_get(&writer->written, key, key_size);
}

static dof_secidx_t remember(struct writer *writer, const void *key, size_t key_size,
			     dof_secidx_t section)
{
	if (!table_put(&writer->written, key, key_size, (void *)(uintptr_t)section))
		writer->builder.image->failed = true;
	return section;
}

static void write_relocations(struct dof_builder *builder, uint32_t type, dof_relohdr_t header,
			      const dof_relodesc_t *table, uint32_t count)
{
	header.dofr_relsec = dof_builder_table(builder, DOF_SECT_RELTAB, table, count);
	if (count)
		dof_builder_table(builder, type, &header, 1);
}

static dof_secidx_t write_object(struct dof_builder *builder, const dtrace_difo_t *object)
{
	enum { CODE, INTEGERS, STRINGS, VARIABLES, PART_COUNT };
	dof_secidx_t parts[PART_COUNT];

	parts[CODE] = dof_builder_table(builder, DOF_SECT_DIF, object->dtdo_buf, object->dtdo_len);
	parts[INTEGERS] = dof_builder_table(builder, DOF_SECT_INTTAB, object->dtdo_inttab,
					    object->dtdo_intlen);
	parts[STRINGS] = dof_builder_table(builder, DOF_SECT_STRTAB, object->dtdo_strtab,
					   object->dtdo_strlen);
	parts[VARIABLES] = dof_builder_table(builder, DOF_SECT_VARTAB, object->dtdo_vartab,
					     object->dtdo_varlen);

	const dof_secidx_t header =
		dof_builder_table(builder, DOF_SECT_DIFOHDR, &object->dtdo_rtype, 1);
	const dof_relohdr_t links = { .dofr_strtab = parts[STRINGS],
				      .dofr_tgtsec = parts[INTEGERS] };

	for (int i = 0; i < PART_COUNT; i++) {
		if (parts[i] != DOF_SECIDX_NONE)
			dof_builder_append(builder, &parts[i], sizeof(parts[i]));
	}
	write_relocations(builder, DOF_SECT_KRELHDR, links, object->dtdo_kreltab,
			  object->dtdo_krelen);
	write_relocations(builder, DOF_SECT_URELHDR, links, object->dtdo_ureltab,
			  object->dtdo_urelen);
	return header;
}

/* Writes the object that a field of the program points to, unless that has been done. */
static dof_secidx_t code_section(struct writer *writer, const dtrace_difo_t *const *field)
{
	if (!*field)
		return DOF_SECIDX_NONE;

	const dof_secidx_t section = recall(writer, DOF_CODE_KEY(field));

	if (section)
		return section;
	return remember(writer, DOF_CODE_KEY(field), write_object(&writer->builder, *field));
}

static void write_action(struct writer *writer, const struct dof_action *action)
{
	const dof_actdesc_t packed = {
		.dofa_difo = code_section(writer, &action->code),
		.dofa_strtab = action->format ? DOF_BUILDER_STRINGS : DOF_SECIDX_NONE,
		.dofa_kind = action->kind,
		.dofa_ntuple = action->tuple_count,
		.dofa_arg = action->format ? dof_builder_string(&writer->builder, action->format)
					   : action->argument,
		.dofa_uarg = action->statement
				     ? (uint64_t)action->statement + writer->statement_base
				     : 0,
	};

	dof_builder_append(&writer->builder, &packed, sizeof(packed));
}

static dof_secidx_t actions_section(struct writer *writer, const struct dof_enabling *enabling)
{
	if (!enabling->action_count)
		return DOF_SECIDX_NONE;

	dof_secidx_t section = recall(writer, DOF_ACTIONS_KEY(enabling));

	if (section)
		return section;
	/* The code goes first, because sections cannot nest. */
	for (uint32_t i = 0; i < enabling->action_count; i++)
		code_section(writer, &enabling->actions[i].code);
	section = dof_builder_section(&writer->builder, DOF_SECT_ACTDESC);
	for (uint32_t i = 0; i < enabling->action_count; i++)
		write_action(writer, &enabling->actions[i]);
	return remember(writer, DOF_ACTIONS_KEY(enabling), section);
}

static void write_enabling(struct writer *writer, const struct dof_enabling *enabling)
{
	struct dof_builder *builder = &writer->builder;
	dof_probedesc_t probe = { .dofp_strtab = DOF_BUILDER_STRINGS,
				  .dofp_id = enabling->probe.id };
	dof_ecbdesc_t packed = { 0 };

	/* Not initializers, whose order C leaves open: it decides the image's bytes. */
	probe.dofp_provider = dof_builder_string(builder, enabling->probe.provider);
	probe.dofp_mod = dof_builder_string(builder, enabling->probe.module);
	probe.dofp_func = dof_builder_string(builder, enabling->probe.function);
	probe.dofp_name = dof_builder_string(builder, enabling->probe.name);
	packed.dofe_probes = dof_builder_table(builder, DOF_SECT_PROBEDESC, &probe, 1);
	packed.dofe_pred = code_section(writer, &enabling->predicate);
	packed.dofe_actions = actions_section(writer, enabling);
	dof_builder_table(builder, DOF_SECT_ECBDESC, &packed, 1);
}

/* Starts a section that is to have count entries, if that is any. */
static dof_secidx_t start_table(struct dof_builder *builder, uint32_t type, size_t count)
{
	return count ? dof_builder_section(builder, type) : DOF_SECIDX_NONE;
}

static void write_options(struct dof_builder *builder, const struct dof_program *program)
{
	start_table(builder, DOF_SECT_OPTDESC, program->options.count);
	VECTOR_EACH (option, &program->options) {
		const dof_optdesc_t packed = { option->option, DOF_SECIDX_NONE,
					       (uint64_t)option->value };

		dof_builder_append(builder, &packed, sizeof(packed));
	}
}

static dof_stridx_t name_offset(struct dof_builder *builder, const char *name)
{
	return dof_builder_string(builder, name ? name : "");
}

/* The string table is loadable, so it must be complete before the first of our own sections. */
static void add_names(struct dof_builder *builder, const struct dof_program *program)
{
	VECTOR_EACH (statement, &program->statements)
		name_offset(builder, statement->aggregation);
	VECTOR_EACH (type, &program->types)
		name_offset(builder, type->name);
	VECTOR_EACH (member, &program->members)
		name_offset(builder, member->name);
	VECTOR_EACH (setting, &program->settings) {
		name_offset(builder, setting->name);
		name_offset(builder, setting->value);
	}
}

static void write_statements(struct dof_builder *builder, const struct dof_program *program,
			     struct dof_notes *notes)
{
	uint32_t value_count = 0;

	notes->statements = start_table(builder, DOF_SECT_STATEMENTS, program->statements.count);
	VECTOR_EACH (statement, &program->statements) {
		const struct dof_packed_statement packed = {
			.aggregation = statement->aggregation
					       ? name_offset(builder, statement->aggregation)
					       : DOF_STRIDX_NONE,
			.aggregation_id = statement->aggregation_id,
			.printed_type = statement->printed_type,
			.first_value = value_count,
			.action_count = statement->action_count,
		};

		dof_builder_append(builder, &packed, sizeof(packed));
		value_count += statement->action_count;
	}
	notes->values = start_table(builder, DOF_SECT_VALUES, value_count);
	VECTOR_EACH (statement, &program->statements) {
		if (statement->action_count)
			dof_builder_append(builder, statement->value_flags,
					   statement->action_count);
	}
}

static void write_types(struct dof_builder *builder, const struct dof_program *program,
			struct dof_notes *notes)
{
	notes->types = start_table(builder, DOF_SECT_TYPES, program->types.count);
	VECTOR_EACH (type, &program->types) {
		const struct dof_packed_type packed = {
			.name = name_offset(builder, type->name),
			.kind = (uint8_t)type->kind,
			.is_signed = type->is_signed,
			.is_char = type->is_char,
			.size = type->size,
			.element = type->element,
			.first_member = type->first_member,
			.count = type->count,
		};

		dof_builder_append(builder, &packed, sizeof(packed));
	}
	notes->members = start_table(builder, DOF_SECT_MEMBERS, program->members.count);
	VECTOR_EACH (member, &program->members) {
		const struct dof_packed_member packed = {
			.name = name_offset(builder, member->name),
			.type = member->type,
			.bits = member->bits,
			.value = member->value,
		};

		dof_builder_append(builder, &packed, sizeof(packed));
	}
}

static dof_secidx_t write_settings(struct dof_builder *builder, const struct dof_program *program)
{
	const dof_secidx_t section =
		start_table(builder, DOF_SECT_SETTINGS, program->settings.count);

	VECTOR_EACH (setting, &program->settings) {
		const struct dof_packed_setting packed = {
			.name = name_offset(builder, setting->name),
			.value = setting->value ? name_offset(builder, setting->value)
						: DOF_STRIDX_NONE,
		};

		dof_builder_append(builder, &packed, sizeof(packed));
	}
	return section;
}

static void write_notes(struct writer *writer)
{
	struct dof_builder *builder = &writer->builder;
	const struct dof_program *program = writer->program;
	struct dof_notes notes = {
		.version = DOF_NOTES_VERSION,
		.statement_base = writer->statement_base,
		.strings = DOF_BUILDER_STRINGS,
	};

	add_names(builder, program);
	write_statements(builder, program, &notes);
	write_types(builder, program, &notes);
	notes.lines = start_table(builder, DOF_SECT_LINES, program->enablings.count);
	VECTOR_EACH (enabling, &program->enablings)
		dof_builder_append(builder, &enabling->line, sizeof(enabling->line));
	notes.settings = write_settings(builder, program);
	dof_builder_table(builder, DOF_SECT_NOTES, &notes, 1);
}

static int write_image(struct buffer *image, const struct dof_program *program,
		       uint32_t statement_base, bool with_notes, struct error *error)
{
	struct writer writer = { .program = program, .statement_base = statement_base };

	dof_builder_start(&writer.builder, image);
	VECTOR_EACH (enabling, &program->enablings)
		write_enabling(&writer, enabling);
	table_free(&writer.written);
	write_options(&writer.builder, program);
	if (with_notes)
		write_notes(&writer);
	return dof_builder_finish(&writer.builder, error);
}

int dof_write(struct buffer *image, const struct dof_program *program, uint32_t statement_base,
	      struct error *error)
{
	/* Options alone make an image that is all loadable, as DTRACEIOC_DOFGET needs. */
	return write_image(image, program, statement_base, program->enablings.count > 0, error);
}

int dof_write_stripped(struct buffer *image, const struct dof_program *program, struct error *error)
{
	return write_image(image, program, 0, false, error);
}
