/* What a kernel demands of an image, beyond the links and indices that our own reader checks. */
#include <stddef.h>
#include <string.h>

#include "base/macros.h"
#include "dif/extensions.h"
#include "tests/shim/shim.h"

#define DEMAND(condition, rule)                                                                    \
	do {                                                                                       \
		if (!(condition))                                                                  \
			return rule;                                                               \
	} while (0)

#define NO_NUMBER UINT32_MAX

struct view {
	struct kernel *kernel;
	char *bytes;
	const dof_sec_t *sections;
	uint32_t section_count;
};

static void *contents(const struct view *view, const dof_sec_t *section)
{
	return view->bytes + section->dofs_offset;
}

/* NULL unless the link names a loadable section of that type. */
static const dof_sec_t *linked(const struct view *view, dof_secidx_t link, uint32_t type)
{
	const dof_sec_t *section = link < view->section_count ? &view->sections[link] : NULL;

	return section && section->dofs_type == type && (section->dofs_flags & DOF_SECF_LOAD)
		       ? section
		       : NULL;
}

/* FreeBSD's 46 to 50 are its own, and our driver has nothing to answer them with. */
static uint32_t our_subroutine(const struct view *view, uint32_t number)
{
	if (!view->kernel->is_freebsd)
		return number <= 48 ? number : NO_NUMBER;
	if (number >= 51 && number <= 53)
		return number - 5;
	return number <= 45 ? number : NO_NUMBER;
}

static uint32_t our_variable(const struct view *view, uint32_t number)
{
	if (number <= 2 || (number >= 0x100 && number <= 0x120) || number >= 0x500)
		return number;
	if (view->kernel->is_freebsd)
		return number == 0x200 ? DIF_VAR_CPU : NO_NUMBER;
	return number == 3 || number == 0x121 ? number : NO_NUMBER;
}

static const char *admit_code(const struct view *view, const dof_sec_t *section)
{
	dif_instr_t *code = contents(view, section);

	for (size_t i = 0; i < section->dofs_size / sizeof(*code); i++) {
		const uint32_t opcode = DIF_INSTR_OP(code[i]);
		uint32_t operand = DIF_INSTR_VAR(code[i]);

		DEMAND(opcode <= 77 || (opcode == 80 && !view->kernel->is_freebsd),
		       "unknown opcode");
		DEMAND(opcode != DIF_OP_LDGA || our_variable(view, operand >> 8) != NO_NUMBER,
		       "unknown array");
		/* A kernel sizes its dynamic variables by the constant that comes before a key. */
		DEMAND(opcode != DIF_OP_PUSHTR || DIF_INSTR_R2(code[i]) == DIF_REG_R0 ||
			       (i > 0 && DIF_INSTR_OP(code[i - 1]) == DIF_OP_SETX),
		       "a key's size is not a constant");
		if (opcode == DIF_OP_CALL)
			operand = our_subroutine(view, operand);
		else if (opcode == DIF_OP_LDGS)
			operand = our_variable(view, operand);
		DEMAND(operand != NO_NUMBER, "unknown subroutine or variable");
		code[i] = (code[i] & 0xff0000ff) | operand << 8;
	}
	return NULL;
}

static const char *admit_variables(const struct view *view, const dof_sec_t *section)
{
	dtrace_difv_t *variables = contents(view, section);

	for (size_t i = 0; i < section->dofs_size / sizeof(*variables); i++) {
		dtrace_difv_t *variable = &variables[i];
		const dtrace_diftype_t *type = &variable->dtdv_type;

		variable->dtdv_id = our_variable(view, variable->dtdv_id);
		DEMAND(variable->dtdv_id != NO_NUMBER, "unknown variable in a table");
		if (variable->dtdv_id < 0x500 || !(type->dtdt_flags & DIF_TF_BYREF))
			continue;
		DEMAND(type->dtdt_size > 0 || type->dtdt_kind == DIF_TYPE_STRING, "empty variable");
		DEMAND(variable->dtdv_scope == DIFV_SCOPE_THREAD || type->dtdt_size <= 16384,
		       "variable over 16k");
	}
	return NULL;
}

static const char *admit_object(const struct view *view, const dof_sec_t *section)
{
	const dof_secidx_t *words = contents(view, section);
	uint64_t total = 0;

	DEMAND(section->dofs_size >= 12 && section->dofs_size % 4 == 0, "size of a DIF header");
	for (size_t i = 2; i < section->dofs_size / 4; i++) {
		DEMAND(words[i] < view->section_count, "link in a DIF header");
		total += view->sections[words[i]].dofs_size;
	}
	return total <= 256 << 10 ? NULL : "DIF object over 256k";
}

static const char *admit_actions(const struct view *view, const dof_sec_t *section)
{
	const dof_actdesc_t *actions = contents(view, section);
	const size_t count = section->dofs_size / sizeof(*actions);

	DEMAND(count > 0 && count <= 16384, "number of actions");
	for (const dof_actdesc_t *action = actions; action < actions + count; action++) {
		const uint32_t kind = action->dofa_kind;
		const dof_sec_t *strings = linked(view, action->dofa_strtab, DOF_SECT_STRTAB);
		const bool is_formatted = DTRACEACT_ISPRINTFLIKE(kind);

		DEMAND(strings || !is_formatted || kind == DTRACEACT_PRINTA, "missing format");
		DEMAND(!strings || (action->dofa_arg < strings->dofs_size &&
				    ((char *)contents(view, strings))[action->dofa_arg]),
		       "empty format");
		DEMAND(strings || kind != DTRACEACT_DIFEXPR || !action->dofa_arg,
		       "an expression has an argument");
		DEMAND(linked(view, action->dofa_difo, DOF_SECT_DIFOHDR) ||
			       (!is_formatted && kind > DTRACEACT_TRACEMEM_DYNSIZE),
		       "an action has no code");
	}
	return NULL;
}

static const char *admit_options(const struct view *view, const dof_sec_t *section)
{
	const dof_optdesc_t *options = contents(view, section);

	for (size_t i = 0; i < section->dofs_size / sizeof(*options); i++) {
		DEMAND(options[i].dofo_option < view->kernel->option_count, "unknown option");
		DEMAND((dtrace_optval_t)options[i].dofo_value != DTRACEOPT_UNSET, "unset option");
		view->kernel->options_given |= UINT64_C(1) << options[i].dofo_option;
	}
	return NULL;
}

/* A kernel goes by the names alone. */
static const char *admit_probe(const struct view *view, const dof_sec_t *section)
{
	dof_probedesc_t *probe = contents(view, section);
	const dof_sec_t *strings = linked(view, probe->dofp_strtab, DOF_SECT_STRTAB);

	DEMAND(strings && probe->dofp_provider < strings->dofs_size, "a probe's strings");
	DEMAND(!strchr((char *)contents(view, strings) + probe->dofp_provider, '$'),
	       "unbound provider");
	probe->dofp_id = DTRACE_IDNONE;
	return NULL;
}

static const char *admit_strings(const struct view *view, const dof_sec_t *section)
{
	const char *text = contents(view, section);

	return section->dofs_size && !text[section->dofs_size - 1] ? NULL : "unterminated strings";
}

/* Relocations are not among these: a kernel would leave them unresolved. */
static const struct rule {
	uint32_t type;
	uint32_t alignment;
	int entry_size; /* -1 for any */
	const char *(*admit)(const struct view *view, const dof_sec_t *section);
} rules[] = {
	{ DOF_SECT_ECBDESC, 8, -1, NULL },	     { DOF_SECT_PROBEDESC, 4, -1, admit_probe },
	{ DOF_SECT_ACTDESC, 8, 32, admit_actions },  { DOF_SECT_DIFOHDR, 4, -1, admit_object },
	{ DOF_SECT_DIF, 4, 4, admit_code },	     { DOF_SECT_STRTAB, 1, 0, admit_strings },
	{ DOF_SECT_VARTAB, 4, 20, admit_variables }, { DOF_SECT_INTTAB, 8, 8, NULL },
	{ DOF_SECT_OPTDESC, 8, 16, admit_options },
};

static const char *admit_section(const struct view *view, const dof_sec_t *section,
				 uint64_t load_size)
{
	if (!(section->dofs_flags & DOF_SECF_LOAD))
		return DOF_SEC_ISLOADABLE(section->dofs_type) ? "missing load flag" : NULL;
	DEMAND(section->dofs_offset + section->dofs_size <= load_size, "section past load size");
	for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
		if (rule->type != section->dofs_type)
			continue;
		DEMAND(section->dofs_align == rule->alignment &&
			       section->dofs_offset % rule->alignment == 0,
		       "alignment");
		DEMAND(rule->entry_size < 0 || section->dofs_entsize == (uint32_t)rule->entry_size,
		       "entry size");
		return rule->admit ? rule->admit(view, section) : NULL;
	}
	return "a section has no place in an enabling";
}

const char *loader_admit(struct kernel *kernel, dof_hdr_t *image)
{
	static const uint8_t ident[16] = { 0x7f, 'D', 'O', 'F', 2, DOF_ENCODE_NATIVE, 1, 2, 8, 8 };
	char *bytes = (char *)image;
	const uint64_t size = image->dofh_loadsz;

	DEMAND(memcmp(image->dofh_ident, ident, sizeof(ident)) == 0 && !image->dofh_flags,
	       "header");
	DEMAND(size >= 64 && size < 8 << 20 && size <= image->dofh_filesz, "load size");
	DEMAND(image->dofh_secsize == 32 && image->dofh_secoff % 8 == 0 &&
		       image->dofh_secoff + image->dofh_secnum * UINT64_C(32) <= size,
	       "section table");

	const struct view view = { kernel, bytes, (void *)(bytes + image->dofh_secoff),
				   image->dofh_secnum };
	const char *broken = NULL;

	for (uint32_t i = 0; i < view.section_count && !broken; i++)
		broken = admit_section(&view, &view.sections[i], size);
	return broken;
}
