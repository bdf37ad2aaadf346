/*
 * Reads our own sections: statements, the types that print() shows, and line numbers. For an image
 * that has none, works out what it can about each statement from its actions.
 */
#include <inttypes.h>
#include <stdio.h>

#include "dof/reader.h"

/* Marks a member that belongs to a struct but is not its first. */
#define LATER_MEMBER UINT32_MAX

struct notes_reader {
	struct dof_reader *reader;
	struct dof_strings strings;
	const uint8_t *values;
	uint32_t value_count;
	uint32_t
		*claims; /* by member: the count of the struct that starts there, or LATER_MEMBER */
};

union packed_entry {
	struct dof_packed_member member;
	struct dof_packed_type type;
	struct dof_packed_statement statement;
	struct dof_packed_setting setting;
};

#define PUSH(reader, vector, item)                                                                 \
	(arena_push(&(reader)->program->arena, &(reader)->program->vector, item)                   \
		 ? 0                                                                               \
		 : error_no_memory((reader)->error))

static bool is_range(uint32_t first, uint32_t count, size_t limit)
{
	return (uint64_t)first + count <= limit;
}

static int read_member(struct notes_reader *notes, const union packed_entry *entry)
{
	const struct dof_packed_member *packed = &entry->member;
	struct dof_member member = { .type = packed->type,
				     .bits = packed->bits,
				     .value = packed->value };

	if (dof_reader_string(notes->reader, &notes->strings, packed->name, &member.name) < 0)
		return -1;
	if (member.bits > 64)
		return DOF_INVALID(notes->reader->error, "a bit-field of %u bits is too wide",
				   member.bits);
	return PUSH(notes->reader, members, member);
}

/* A typedef may have the very members of an earlier type, which then need no second look. */
static int check_members(struct notes_reader *notes, const struct dof_type *type)
{
	const struct dof_program *program = notes->reader->program;
	uint32_t *claims = notes->claims + type->first_member;

	if (!type->count || claims[0] == type->count)
		return 0;
	for (uint32_t i = 0; i < type->count; i++) {
		const struct dof_member *member = &program->members.items[type->first_member + i];

		if (claims[i])
			return DOF_INVALID(notes->reader->error,
					   "its members overlap another type's");
		if (member->type >= program->types.count)
			return DOF_INVALID(notes->reader->error,
					   "member %u is not of an earlier type", i);
		if (member->value < 0)
			return DOF_INVALID(notes->reader->error, "member %u has a negative offset",
					   i);
		claims[i] = i ? LATER_MEMBER : type->count;
	}
	return 0;
}

static int check_type(struct notes_reader *notes, const struct dof_type *type)
{
	const struct dof_program *program = notes->reader->program;
	struct error *error = notes->reader->error;

	switch (type->kind) {
	case DOF_TYPE_INTEGER:
	case DOF_TYPE_FLOAT:
	case DOF_TYPE_POINTER:
		return 0;
	case DOF_TYPE_ARRAY:
		if (type->element >= program->types.count)
			return DOF_INVALID(error, "its elements are not of an earlier type");
		return 0;
	case DOF_TYPE_STRUCT:
	case DOF_TYPE_UNION:
	case DOF_TYPE_ENUM:
		if (!is_range(type->first_member, type->count, program->members.count))
			return DOF_INVALID(error, "its members are out of range");
		return type->kind == DOF_TYPE_ENUM ? 0 : check_members(notes, type);
	}
	return DOF_INVALID(error, "unknown kind of type %u", type->kind);
}

static int read_type(struct notes_reader *notes, const union packed_entry *entry)
{
	const struct dof_packed_type *packed = &entry->type;
	struct dof_type type = {
		.kind = packed->kind,
		.size = packed->size,
		.is_signed = packed->is_signed,
		.is_char = packed->is_char,
		.element = packed->element,
		.first_member = packed->first_member,
		.count = packed->count,
	};

	if (dof_reader_string(notes->reader, &notes->strings, packed->name, &type.name) < 0 ||
	    check_type(notes, &type) < 0)
		return -1;
	return PUSH(notes->reader, types, type);
}

static int read_statement(struct notes_reader *notes, const union packed_entry *entry)
{
	const struct dof_packed_statement *packed = &entry->statement;
	struct dof_reader *reader = notes->reader;
	struct dof_statement statement = {
		.aggregation_id = packed->aggregation_id,
		.printed_type = packed->printed_type,
		.action_count = packed->action_count,
	};

	if (packed->aggregation != DOF_STRIDX_NONE &&
	    dof_reader_string(reader, &notes->strings, packed->aggregation,
			      &statement.aggregation) < 0)
		return -1;
	if (packed->printed_type > reader->program->types.count)
		return DOF_INVALID(reader->error, "its type is out of range");
	if (!is_range(packed->first_value, packed->action_count, notes->value_count))
		return DOF_INVALID(reader->error, "its values are out of range");
	if (packed->action_count)
		statement.value_flags = notes->values + packed->first_value;
	return PUSH(reader, statements, statement);
}

static int read_setting(struct notes_reader *notes, const union packed_entry *entry)
{
	const struct dof_packed_setting *packed = &entry->setting;
	struct dof_reader *reader = notes->reader;
	struct dof_setting setting = { 0 };

	if (dof_reader_string(reader, &notes->strings, packed->name, &setting.name) < 0 ||
	    (packed->value != DOF_STRIDX_NONE &&
	     dof_reader_string(reader, &notes->strings, packed->value, &setting.value) < 0))
		return -1;
	return PUSH(reader, settings, setting);
}

static int read_table(struct notes_reader *notes, dof_secidx_t link, uint32_t type,
		      int (*read_entry)(struct notes_reader *, const union packed_entry *))
{
	struct dof_reader *reader = notes->reader;
	struct dof_section section;
	union packed_entry entry;

	if (link == DOF_SECIDX_NONE)
		return 0;
	if (dof_image_follow(&reader->image, link, type, &section, reader->error) < 0)
		return -1;
	for (uint32_t i = 0; i < section.count; i++) {
		dof_image_entry(&reader->image, &section, i, &entry);
		if (read_entry(notes, &entry) < 0)
			return error_prefix(reader->error, "section %u (%s): entry %u", link,
					    section.layout->name, i);
	}
	return 0;
}

/* Copies a table of plain numbers. One that is absent is empty. */
static const void *copy_table(struct dof_reader *reader, dof_secidx_t link, uint32_t type,
			      uint32_t *count)
{
	struct dof_section section = { .layout = dof_layout(type) };

	if (link != DOF_SECIDX_NONE &&
	    dof_image_follow(&reader->image, link, type, &section, reader->error) < 0)
		return NULL;
	*count = section.count;
	return dof_reader_copy(reader, &section);
}

int dof_read_notes(struct dof_reader *reader, const struct dof_section *section)
{
	struct notes_reader notes = { .reader = reader };
	struct dof_notes links;

	if (reader->has_notes)
		return DOF_INVALID(reader->error, "the image has two of them");
	dof_image_entry(&reader->image, section, 0, &links);
	if (links.version != DOF_NOTES_VERSION)
		return DOF_INVALID(reader->error,
				   "its format version is %u, and only %d can be read",
				   links.version, DOF_NOTES_VERSION);
	reader->has_notes = true;
	reader->program->statement_base = links.statement_base;
	reader->lines = copy_table(reader, links.lines, DOF_SECT_LINES, &reader->line_count);
	if (!reader->lines)
		return -1;
	notes.values = copy_table(reader, links.values, DOF_SECT_VALUES, &notes.value_count);
	if (!notes.values || dof_reader_strings(reader, links.strings, &notes.strings) < 0 ||
	    read_table(&notes, links.members, DOF_SECT_MEMBERS, read_member) < 0)
		return -1;
	notes.claims = dof_reader_array(reader, reader->program->members.count, sizeof(uint32_t));
	if (!notes.claims || read_table(&notes, links.types, DOF_SECT_TYPES, read_type) < 0 ||
	    read_table(&notes, links.settings, DOF_SECT_SETTINGS, read_setting) < 0)
		return -1;
	return read_table(&notes, links.statements, DOF_SECT_STATEMENTS, read_statement);
}

/* An aggregation's first key is code that returns its id as a constant. */
static uint32_t aggregation_id(const dtrace_difo_t *key)
{
	if (!key || DIF_INSTR_OP(key->dtdo_buf[0]) != DIF_OP_SETX)
		return DTRACE_AGGVARIDNONE;
	return (uint32_t)key->dtdo_inttab[DIF_INSTR_INTEGER(key->dtdo_buf[0])];
}

/* Sun's compilers number the consumer's jobs from their last subroutine, which has moved. */
int dof_read_compiler(struct dof_reader *reader, const struct dof_section *section)
{
	static const uint8_t last_subroutines[] = {
		[5] = 43, 43, 43, 45, 45, 46
	}; /* by minor version */
	char text[sizeof("Sun D 1.10.1")] = "";
	unsigned int minor;

	for (uint32_t i = 0; i < min_u64(section->count, sizeof(text) - 1); i++)
		dof_image_entry(&reader->image, section, i, &text[i]);
	if (sscanf(text, "Sun D 1.%u", &minor) == 1 && minor < COUNT_OF(last_subroutines) &&
	    last_subroutines[minor])
		reader->job_shift = DIF_SUBR_MAX - last_subroutines[minor];
	return 0;
}

static int infer_statement(struct dof_reader *reader, struct dof_action *actions, uint32_t count)
{
	uint8_t *flags = dof_reader_array(reader, count, sizeof(*flags));
	struct dof_statement statement = { .value_flags = flags, .action_count = count };

	if (!flags)
		return -1;
	for (uint32_t i = 0; i < count; i++) {
		const dtrace_difo_t *code = actions[i].code;

		if (actions[i].kind == DTRACEACT_LIBACT && !reader->is_for_show)
			actions[i].argument += reader->job_shift;
		/* DIF types do not say whether an integer is signed. Most in D are. */
		if (code && code->dtdo_rtype.dtdt_kind == DIF_TYPE_STRING)
			flags[i] = DOF_VALUE_STRING;
		else if (code && !code->dtdo_rtype.dtdt_flags)
			flags[i] = DOF_VALUE_SIGNED;
	}
	if (DTRACEACT_ISAGG(actions[count - 1].kind)) {
		/* The image has no names. To run, it needs one, so it gets that of a bare @. */
		statement.aggregation = reader->is_for_show ? NULL : "_";
		statement.aggregation_id = aggregation_id(actions[0].code);
	}
	return PUSH(reader, statements, statement);
}

int dof_assign_statement(struct dof_reader *reader, struct dof_action *actions, uint32_t count,
			 uint64_t uarg)
{
	const struct dof_program *program = reader->program;
	uint64_t number = uarg - program->statement_base;

	if (!uarg)
		return 0;
	if (!reader->has_notes) {
		if (infer_statement(reader, actions, count) < 0)
			return -1;
		number = program->statements.count;
	}
	if (!number || number > program->statements.count)
		return DOF_INVALID(reader->error, "statement %" PRIu64 " does not exist", uarg);
	if (count > program->statements.items[number - 1].action_count)
		return DOF_INVALID(reader->error,
				   "statement %" PRIu64 " has more actions than it describes",
				   uarg);
	for (uint32_t i = 0; i < count; i++)
		actions[i].statement = (uint32_t)number;
	return 0;
}
