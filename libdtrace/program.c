/* Takes programs from the compiler, and hands them to the driver or the caller as DOF. */
#include "libdtrace/program.h"

#include <errno.h>

#include "dof/read.h"
#include "dof/write.h"
#include "driver/driver.h"
#include "libdtrace/compile/compile.h"
#include "libdtrace/handle.h"
#include "libdtrace/image.h"

/* ---- Adopting ---- */

static void count_actions(const struct dof_enabling *enabling, dtrace_proginfo_t *info)
{
	/* Backwards, because an aggregating action comes after the keys that it claims. */
	for (uint32_t i = enabling->action_count; i-- > 0;) {
		const struct dof_action *action = &enabling->actions[i];

		if (DTRACEACT_ISAGG(action->kind)) {
			info->dpi_aggregates++;
			while (i > 0 && action->statement &&
			       enabling->actions[i - 1].statement == action->statement)
				i--;
		} else if (action->kind == DTRACEACT_SPECULATE) {
			info->dpi_speculations++;
		} else if (action->kind != DTRACEACT_DIFEXPR ||
			   (action->code && action->code->dtdo_rtype.dtdt_size > 0)) {
			info->dpi_recgens++;
		}
	}
	if (enabling->action_count == 0)
		info->dpi_recgens++;
}

void program_summarise(dtrace_prog_t *program, dtrace_attribute_t of_descriptions,
		       dtrace_attribute_t of_statements)
{
	program->info = (dtrace_proginfo_t){ .dpi_descattr = of_descriptions,
					     .dpi_stmtattr = of_statements };
	VECTOR_EACH (enabling, &program->code->enablings)
		count_actions(enabling, &program->info);
}

dtrace_prog_t *program_adopt(dtrace_hdl_t *dtp, struct dof_program *code,
			     const dtrace_proginfo_t *info)
{
	dtrace_prog_t *program = handle_alloc(dtp, sizeof(*program));

	if (!program || !vector_push(&dtp->programs.all, program)) {
		dof_program_free(code);
		handle_fail_code(dtp, EDT_NOMEM);
		return NULL;
	}
	program->code = code;
	program_summarise(program, info->dpi_descattr, info->dpi_stmtattr);
	return program;
}

void dtrace_program_info(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, dtrace_proginfo_t *info)
{
	(void)dtp;
	if (pgp && info)
		*info = pgp->info;
}

void programs_free(struct programs *programs)
{
	VECTOR_EACH (program, &programs->all)
		dof_program_free((*program)->code);
	vector_free(&programs->all);
	vector_free(&programs->enabled);
}

/* ---- Statements ---- */

const struct enabled_statement *statement_of(const dtrace_hdl_t *dtp,
					     const dtrace_recdesc_t *record)
{
	if (record->dtrd_uarg == 0 || record->dtrd_uarg > dtp->programs.enabled.count)
		return NULL;
	return &dtp->programs.enabled.items[record->dtrd_uarg - 1];
}

uint8_t statement_value_flags(const dtrace_hdl_t *dtp, const dtrace_recdesc_t *record,
			      size_t position)
{
	const struct enabled_statement *statement = statement_of(dtp, record);

	if (!statement || !statement->meaning->value_flags ||
	    position >= statement->meaning->action_count)
		return 0;
	return statement->meaning->value_flags[position];
}

/* ---- Images ---- */

static void *fail_to_write(dtrace_hdl_t *dtp, struct buffer *image, const struct error *error)
{
	buffer_free(image);
	handle_fail(dtp, error->code == E2BIG ? EDT_DIFSIZE : error->code, "%s", error->message);
	return NULL;
}

/* A malloc'ed image, or NULL. */
static void *write_image(dtrace_hdl_t *dtp, const struct dof_program *code, uint32_t statement_base)
{
	struct buffer image = { 0 };
	struct error error;

	return dof_write(&image, code, statement_base, &error) == 0
		       ? image.bytes
		       : fail_to_write(dtp, &image, &error);
}

void *dtrace_dof_create(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, unsigned int dflags)
{
	struct buffer image = { 0 };
	struct error error;

	if (!pgp || (dflags & ~(unsigned int)DTRACE_D_MASK)) {
		handle_fail_code(dtp, EINVAL);
		return NULL;
	}
	if (!(dflags & DTRACE_D_STRIP))
		return write_image(dtp, pgp->code, 0);
	return dof_write_stripped(&image, pgp->code, &error) == 0
		       ? image.bytes
		       : fail_to_write(dtp, &image, &error);
}

/* Shares a large program's memory. Its vectors count as full, so adding to one copies it first. */
static struct dof_program borrowed(const struct dof_program *code)
{
	struct dof_program view = *code;

	view.arena = (struct arena){ 0 };
	view.enablings.capacity = view.enablings.count;
	view.statements.capacity = view.statements.count;
	view.types.capacity = view.types.count;
	view.members.capacity = view.members.count;
	view.options.capacity = view.options.count;
	view.settings.capacity = view.settings.count;
	return view;
}

void *dtrace_dof_combine(dtrace_hdl_t *dtp, dtrace_prog_t *const *programs, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!programs || !programs[i]) {
			handle_fail_code(dtp, EINVAL);
			return NULL;
		}
	}

	struct dof_program whole =
		count > 0 ? borrowed(programs[0]->code) : (struct dof_program){ 0 };
	int result = 0;

	for (size_t i = 1; i < count && result == 0; i++) {
		if (!dof_program_append(&whole, programs[i]->code))
			result = handle_fail_code(dtp, EDT_NOMEM);
	}
	if (result == 0)
		result = options_add_to_program(dtp, &whole);

	void *image = result == 0 ? write_image(dtp, &whole, 0) : NULL;

	arena_free(&whole.arena);
	return image;
}

dtrace_prog_t *dtrace_dof_load(dtrace_hdl_t *dtp, const void *image, size_t size)
{
	struct error error = { .code = EINVAL, .message = "no image was given" };
	struct dof_program *code = image ? read_whole_image(image, size, &error) : NULL;

	if (!code) {
		handle_fail(dtp, error.code == ENOMEM ? EDT_NOMEM : error.code, "%s",
			    error.message);
		return NULL;
	}

	dtrace_prog_t *program = program_adopt(dtp, code, &(dtrace_proginfo_t){ 0 });

	if (!program || options_take_from_program(dtp, code) < 0)
		return NULL;
	/* They are the handle's now, where the caller may still change them. */
	code->options.count = code->settings.count = 0;
	program->is_loaded = true;
	return program;
}

void *dtrace_getopt_dof(dtrace_hdl_t *dtp)
{
	return dtrace_dof_combine(dtp, NULL, 0);
}

void dtrace_dof_destroy(dtrace_hdl_t *dtp, void *dof)
{
	(void)dtp;
	free(dof);
}

/* ---- Enabling ---- */

/* Consumes image, which is NULL if writing it failed. Returns the number of probes matched. */
static int enable_image(dtrace_hdl_t *dtp, void *image)
{
	static const struct error_alias aliases[] = { { EINVAL, EDT_DIFINVAL },
						      { EFAULT, EDT_DIFFAULT },
						      { E2BIG, EDT_DIFSIZE },
						      { EBUSY, EDT_ENABLING_ERR },
						      { 0 } };

	if (!image)
		return -1;

	const int matches = handle_ioctl(dtp, DTRACEIOC_ENABLE, image);

	if (matches < 0)
		handle_fail_driver_as(dtp, aliases);
	free(image);
	return matches;
}

int program_fail_without_target(dtrace_hdl_t *dtp)
{
	return handle_fail(dtp, ESRCH, "$target needs a process: give one with -c or -p");
}

/* A simulated tracer has ids of its own. A DTrace kernel does not know the request. */
static void bind_identity(dtrace_hdl_t *dtp, struct dof_program *code)
{
	struct driver_facts facts = { .identity = identity_of_self() };

	handle_ioctl(dtp, DRIVERIOC_FACTS, &facts);
	for (int part = 0; part < IDENTITY_PART_COUNT; part++)
		dof_program_bind_macro(code, identity_macros[part],
				       (int32_t)facts.identity.ids[part]);
}

static bool needs_binding(const struct dof_program *code)
{
	for (int part = 0; part < IDENTITY_PART_COUNT; part++) {
		if (dof_program_uses_macro(code, identity_macros[part]))
			return true;
	}
	return dof_program_uses_target(code);
}

static bool needs_target(const dtrace_hdl_t *dtp, const struct dof_program *code)
{
	return compiler_has_default_arguments(dtp->compiler) ? dof_program_describes_target(code)
							     : dof_program_uses_target(code);
}

struct dof_program *program_bind(dtrace_hdl_t *dtp, const struct dof_program *code)
{
	if (dtp->target == 0 && needs_target(dtp, code)) {
		program_fail_without_target(dtp);
		return NULL;
	}

	struct dof_program *copy = dof_program_new();

	if (copy && dof_program_append(copy, code) && dof_program_bind_target(copy, dtp->target)) {
		bind_identity(dtp, copy);
		return copy;
	}
	dof_program_free(copy);
	handle_fail_code(dtp, EDT_NOMEM);
	return NULL;
}

static void *write_bound_image(dtrace_hdl_t *dtp, const struct dof_program *code, uint32_t base)
{
	if (!needs_binding(code))
		return write_image(dtp, code, base);

	struct dof_program *bound = program_bind(dtp, code);
	void *image = bound ? write_image(dtp, bound, base) : NULL;

	dof_program_free(bound);
	return image;
}

/* A DTrace kernel sizes a stack when it enables the clause, so it must have these by then. */
static int enable_stack_options(dtrace_hdl_t *dtp)
{
	static const int numbers[] = { DTRACEOPT_STACKFRAMES, DTRACEOPT_USTACKFRAMES,
				       DTRACEOPT_JSTACKFRAMES, DTRACEOPT_JSTACKSTRSIZE };
	struct dof_option set[COUNT_OF(numbers)];
	struct dof_program code = { .options = { set, 0, COUNT_OF(set) } };

	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		if (option_is_set(dtp, numbers[i]))
			set[code.options.count++] = (struct dof_option){ (uint32_t)numbers[i],
									 dtp->options[numbers[i]] };
	}
	return code.options.count > 0 ? enable_image(dtp, write_image(dtp, &code, 0)) : 0;
}

int dtrace_program_exec(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, dtrace_proginfo_t *info)
{
	if (!dtp || !pgp)
		return handle_fail_code(dtp, EINVAL);

	struct programs *programs = &dtp->programs;
	const uint32_t base = (uint32_t)programs->enabled.count;

	if (pgp->is_loaded && require_matches(dtp->compiler, pgp->code) < 0)
		return -1;
	if (require_own_constants(dtp) < 0 || enable_stack_options(dtp) < 0)
		return -1;
	dtrace_program_info(dtp, pgp, info);
	VECTOR_EACH (meaning, &pgp->code->statements) {
		if (!vector_push(&programs->enabled,
				 (struct enabled_statement){ meaning, pgp->code }))
			return handle_fail_code(dtp, EDT_NOMEM);
	}

	const int matches = enable_image(dtp, write_bound_image(dtp, pgp->code, base));

	if (matches < 0)
		return -1;
	if (info)
		info->dpi_matches = (unsigned int)matches;
	return 0;
}

int program_enable_options(dtrace_hdl_t *dtp)
{
	return enable_image(dtp, dtrace_getopt_dof(dtp)) < 0 ? -1 : 0;
}
