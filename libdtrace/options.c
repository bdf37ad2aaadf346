/* The table of run-time options, and how each is set, by a caller or from DOF. */
#include "libdtrace/options.h"

#include <errno.h>
#include <string.h>

#include "dof/read.h"
#include "driver/driver.h"
#include "libdtrace/compile/compile.h"
#include "libdtrace/handle.h"
#include "libdtrace/option_values.h"

enum { DEFAULT_STRSIZE = 256, NO_NUMBER = -1 };

/* ---- Setters ---- */

struct option;

typedef int option_setter(dtrace_hdl_t *dtp, const struct option *option, const char *text);

struct option {
	const char *name;
	const char *form; /* of its value, as dtrace_option_iter() gives it */
	option_setter *set;
	option_parser *parse; /* for set_number */
	size_t flag_offset;   /* for set_flag: of a bool in struct settings */
	int number;	      /* DTRACEOPT_*, or NO_NUMBER */
	bool is_dynamic;      /* it may change while tracing */
};

static int set_number(dtrace_hdl_t *dtp, const struct option *option, const char *text)
{
	const uint64_t bit = UINT64_C(1) << option->number;
	dtrace_optval_t value;

	if (!option->parse(text, &value))
		return handle_fail_code(dtp, EDT_BADOPTVAL);
	dtp->options[option->number] = value;
	dtp->settings.chosen &= ~bit;
	dtp->settings.chosen |= value == DTRACEOPT_UNSET ? 0 : bit;
	return 0;
}

static int set_flag(dtrace_hdl_t *dtp, const struct option *option, const char *text)
{
	dtrace_optval_t value;

	if (!parse_plain(text, &value))
		return handle_fail_code(dtp, EDT_BADOPTVAL);
	*(bool *)((char *)&dtp->settings + option->flag_offset) = value != DTRACEOPT_UNSET;
	return 0;
}

static int set_encoding(dtrace_hdl_t *dtp, const struct option *option, const char *text)
{
	static const char *const names[] = { "ascii", "utf8", NULL };
	const int index = find_word(text, names);

	(void)option;
	if (index < 0)
		return handle_fail_code(dtp, EDT_BADOPTVAL);
	dtp->settings.encoding = index == 0 ? ENCODING_ASCII : ENCODING_UTF8;
	return 0;
}

static int set_constants(dtrace_hdl_t *dtp, const struct option *option, const char *text)
{
	static const char *const names[] = { "linux", "illumos", "freebsd", NULL };
	const int index = find_word(text, names);
	const char *before = dtp->settings.constants;

	(void)option;
	if (index < 0)
		return handle_fail_code(dtp, EDT_BADOPTVAL);
	/* What has been compiled keeps its values. */
	if (before && before != names[index])
		return handle_fail(dtp, EDT_BADOPTCTX, "the constants are already those of %s",
				   before);
	dtp->settings.constants = names[index];
	return 0;
}

static void deepen_stacks(dtrace_hdl_t *dtp)
{
	enum { KERNEL_FRAMES = 64, USER_FRAMES = 100 };

	if (!option_is_set(dtp, DTRACEOPT_STACKFRAMES))
		dtp->options[DTRACEOPT_STACKFRAMES] = KERNEL_FRAMES;
	if (!option_is_set(dtp, DTRACEOPT_USTACKFRAMES))
		dtp->options[DTRACEOPT_USTACKFRAMES] = USER_FRAMES;
}

static int set_output_format(dtrace_hdl_t *dtp, const struct option *option, const char *text)
{
	const struct renderer *renderer = text ? renderer_find(text) : NULL;

	(void)option;
	if (!renderer)
		return handle_fail_code(dtp, EDT_BADOPTVAL);
	if (dtp->run.is_active && renderer != dtp->settings.renderer)
		return handle_fail_code(dtp, EDT_ACTIVE);
	dtp->settings.renderer = renderer;
	if (renderer->needs_whole_stacks && !dtp->run.is_active)
		deepen_stacks(dtp);
	return 0;
}

/* setenv takes NAME=value, and unsetenv takes NAME. */
static int set_environment(dtrace_hdl_t *dtp, const struct option *option, const char *text)
{
	const bool needs_value = strcmp(option->name, "setenv") == 0;

	/* The process has been started by the time that a script is compiled. */
	if (compiler_is_busy(dtp->compiler))
		return handle_fail_code(dtp, EDT_BADOPTCTX);
	if (!text || strcspn(text, "=") == 0 || (strchr(text, '=') != NULL) != needs_value)
		return handle_fail_code(dtp, EDT_BADOPTVAL);

	char *change = arena_strdup(&dtp->arena, text);

	if (!change || !arena_push(&dtp->arena, &dtp->settings.environment, change))
		return handle_fail_code(dtp, EDT_NOMEM);
	return 0;
}

static int fail_unknown(dtrace_hdl_t *dtp, const char *name)
{
	char advice[SPELLING_ADVICE_SIZE];

	advise_option(name, advice);
	return handle_fail(dtp, EDT_BADOPTNAME, "%s%s%s", dtrace_errmsg(NULL, EDT_BADOPTNAME),
			   advice[0] ? "\n" : "", advice);
}

static int set_in_driver(dtrace_hdl_t *dtp, const struct option *option, const char *text)
{
	static const struct error_alias aliases[] = { { EINVAL, EDT_BADOPTVAL }, { 0 } };
	struct driver_setting setting = { option->name, text };

	if (handle_ioctl(dtp, DRIVERIOC_SET, &setting) >= 0)
		return 0;
	if (errno == ENOENT || errno == ENOTTY)
		return fail_unknown(dtp, option->name);
	return handle_fail_driver_as(dtp, aliases);
}

/* For a limit that illumos needs and we do not have. */
static int set_unneeded(dtrace_hdl_t *dtp, const struct option *option, const char *text)
{
	dtrace_optval_t value;

	(void)option;
	return text && parse_plain(text, &value) ? 0 : handle_fail_code(dtp, EDT_BADOPTVAL);
}

static int refuse(dtrace_hdl_t *dtp, const struct option *option, const char *text)
{
	(void)text;
	return handle_fail(dtp, ENOTSUP, "the %s option has no meaning on Linux", option->name);
}

/* ---- The table ---- */

/* clang-format off */
#define FIXED(name, form, number, parse) { name, form, set_number, parse, 0, DTRACEOPT_##number, false }
#define DYNAMIC(name, form, number, parse) { name, form, set_number, parse, 0, DTRACEOPT_##number, true }
#define REFUSED(name, number) { name, NULL, refuse, NULL, 0, DTRACEOPT_##number, false }
#define FLAG(name, flag) { name, NULL, set_flag, NULL, offsetof(struct settings, flag), NO_NUMBER, false }
#define OTHER(name, form, set) { name, form, set, NULL, 0, NO_NUMBER, false }
/* The engine is the judge of when it is too late for one of these. */
#define ENGINE(name, form) { name, form, set_in_driver, NULL, 0, NO_NUMBER, true }
/* clang-format on */

static const struct option options[] = {
	DYNAMIC("agghist", NULL, AGGHIST, parse_plain),
	DYNAMIC("aggpack", NULL, AGGPACK, parse_plain),
	FLAG("aggpercpu", per_cpu_aggregations),
	DYNAMIC("aggrate", "RATE", AGGRATE, parse_rate),
	FIXED("aggsize", "SIZE", AGGSIZE, parse_size),
	DYNAMIC("aggsortkey", NULL, AGGSORTKEY, parse_plain),
	DYNAMIC("aggsortkeypos", "COUNT", AGGSORTKEYPOS, parse_plain),
	DYNAMIC("aggsortpos", "COUNT", AGGSORTPOS, parse_plain),
	DYNAMIC("aggsortrev", NULL, AGGSORTREV, parse_plain),
	DYNAMIC("aggzoom", NULL, AGGZOOM, parse_plain),
	ENGINE("bpflog", "FILE"),
	FIXED("bufpolicy", "switch|fill|ring", BUFPOLICY, parse_policy),
	FIXED("bufresize", "auto|manual", BUFRESIZE, parse_resize),
	FIXED("bufsize", "SIZE", BUFSIZE, parse_size),
	OTHER("buildid", "MODULE:ID", set_in_driver),
	FIXED("cleanrate", "RATE", CLEANRATE, parse_rate),
	OTHER("constants", "linux|illumos|freebsd", set_constants),
	OTHER("core", NULL, refuse),
	FIXED("cpu", "COUNT", CPU, parse_plain),
	OTHER("debug", NULL, refuse),
	ENGINE("debugdir", "DIR"),
	FIXED("destructive", NULL, DESTRUCTIVE, parse_plain),
	OTHER("device", "FILE", set_in_driver),
	OTHER("dialect", "illumos|freebsd", set_in_driver),
	FLAG("droptags", drop_tags),
	FIXED("dynvarsize", "SIZE", DYNVARSIZE, parse_size),
	OTHER("encoding", "ascii|utf8", set_encoding),
	OTHER("engine", "sim|user|bpf|dev", set_in_driver),
	OTHER("evaltime", "exec|preinit|postinit|main", set_in_driver),
	DYNAMIC("flowindent", NULL, FLOWINDENT, parse_plain),
	REFUSED("grabanon", GRABANON),
	FIXED("jstackframes", "COUNT", JSTACKFRAMES, parse_plain),
	FIXED("jstackstrsize", "SIZE", JSTACKSTRSIZE, parse_size),
	OTHER("kernelid", "MODULE:ID", set_in_driver),
	OTHER("moduledir", "DIR", set_in_driver),
	ENGINE("nobreakpoints", NULL),
	ENGINE("nojit", NULL),
	FIXED("nspec", "COUNT", NSPEC, parse_plain),
	OTHER("oformat", "FORMAT", set_output_format),
	ENGINE("patchafter", "COUNT"),
	OTHER("pgmax", "COUNT", set_unneeded),
	DYNAMIC("quiet", NULL, QUIET, parse_plain),
	DYNAMIC("rawbytes", NULL, RAWBYTES, parse_plain),
	FLAG("rawsystem", raw_system),
	OTHER("setenv", "NAME=VALUE", set_environment),
	FIXED("specsize", "SIZE", SPECSIZE, parse_size),
	FIXED("stackframes", "COUNT", STACKFRAMES, parse_plain),
	DYNAMIC("stackindent", "COUNT", STACKINDENT, parse_plain),
	FIXED("statusrate", "RATE", STATUSRATE, parse_rate),
	FIXED("strsize", "SIZE", STRSIZE, parse_string_size),
	DYNAMIC("switchrate", "RATE", SWITCHRATE, parse_rate),
	FIXED("temporal", NULL, TEMPORAL, parse_plain),
	OTHER("unsetenv", "NAME", set_environment),
	FIXED("ustackframes", "COUNT", USTACKFRAMES, parse_plain),
	REFUSED("zone", ZONE),
};

static const struct option *find_option(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(options); i++) {
		if (strcmp(options[i].name, name) == 0)
			return &options[i];
	}
	return NULL;
}

const char *option_name(size_t index)
{
	return index < COUNT_OF(options) ? options[index].name : NULL;
}

int dtrace_option_iter(dtrace_option_f *func, void *arg)
{
	char formats[RENDERER_NAMES_SIZE];
	int result = 0;

	renderer_names(formats);
	for (size_t i = 0; i < COUNT_OF(options) && result == 0; i++) {
		const struct option *option = &options[i];

		if (option->set != refuse && option->set != set_unneeded)
			result = func(option->name,
				      option->set == set_output_format ? formats : option->form,
				      arg);
	}
	return result != 0 ? result : each_compile_option(func, arg);
}

const char *option_name_of(uint32_t number)
{
	for (size_t i = 0; i < COUNT_OF(options) && number < DTRACEOPT_MAX; i++) {
		if (options[i].number == (int)number)
			return options[i].name;
	}
	return NULL;
}

bool option_is_chosen(const dtrace_hdl_t *dtp, int option)
{
	return dtp->settings.chosen >> option & 1;
}

void options_set_defaults(dtrace_hdl_t *dtp)
{
	for (size_t i = 0; i < DTRACEOPT_MAX; i++)
		dtp->options[i] = DTRACEOPT_UNSET;
	dtp->options[DTRACEOPT_STRSIZE] = DEFAULT_STRSIZE;
	dtp->options[DTRACEOPT_TEMPORAL] = 0;
	dtp->settings.renderer = &text_renderer;
}

/*
 * The options that are part of what a program means, but that a list of numbers and values cannot
 * express. Those that say where it runs stay out of an image, and no image may set them.
 */
static bool is_portable(const char *name)
{
	static const char *const names[] = { "aggpercpu",   "buildid",	"constants",
					     "defaultargs", "droptags", "encoding",
					     "evaltime",    "kernelid", "nobreakpoints",
					     "nojit",	    "oformat",	"rawsystem",
					     "temporal",    "zdefs",	NULL };

	return find_word(name, names) >= 0;
}

static int remember_setting(dtrace_hdl_t *dtp, const char *name, const char *value)
{
	const struct dof_setting setting = { arena_strdup(&dtp->arena, name),
					     value ? arena_strdup(&dtp->arena, value) : NULL };

	if (setting.name && (setting.value || !value) &&
	    arena_push(&dtp->arena, &dtp->settings.portable, setting))
		return 0;
	return handle_fail_code(dtp, EDT_NOMEM);
}

int dtrace_setopt(dtrace_hdl_t *dtp, const char *name, const char *value)
{
	if (!name)
		return handle_fail_code(dtp, EINVAL);

	const int result = compiler_set_option(dtp->compiler, name, value);

	if (result <= 0)
		return result;

	/* The driver has settings that are for programs, not people, and that no table lists. */
	const struct option unlisted = ENGINE(name, NULL);
	const struct option *option = find_option(name);

	if (option && dtp->run.is_active && !option->is_dynamic)
		return handle_fail_code(dtp, EDT_ACTIVE);
	if (!option)
		option = &unlisted;
	if (option->set(dtp, option, value) < 0)
		return -1;
	return is_portable(name) ? remember_setting(dtp, name, value) : 0;
}

int dtrace_getopt(dtrace_hdl_t *dtp, const char *name, dtrace_optval_t *value)
{
	if (!name || !value)
		return handle_fail_code(dtp, EINVAL);

	const struct option *option = find_option(name);

	if (!option || option->number == NO_NUMBER)
		return handle_fail_code(dtp, EDT_BADOPTNAME);
	*value = dtp->options[option->number];
	return 0;
}

/* ---- Options as DOF ---- */

int options_add_to_program(dtrace_hdl_t *dtp, struct dof_program *program)
{
	for (int i = 0; i < DTRACEOPT_MAX; i++) {
		const struct dof_option option = { (uint32_t)i, dtp->options[i] };

		if (option_is_set(dtp, i) &&
		    !arena_push(&program->arena, &program->options, option))
			return handle_fail_code(dtp, EDT_NOMEM);
	}
	VECTOR_EACH (setting, &dtp->settings.portable) {
		if (!arena_push(&program->arena, &program->settings, *setting))
			return handle_fail_code(dtp, EDT_NOMEM);
	}
	return 0;
}

static int take_named(dtrace_hdl_t *dtp, const char *name, const char *value)
{
	struct error cause;

	if (dtrace_setopt(dtp, name, value) == 0)
		return 0;
	error_set(&cause, dtp->error, "the image's option %s: %s", name,
		  dtrace_errmsg(dtp, dtp->error));
	return handle_fail_error(dtp, &cause);
}

/* As text, so that an image's values meet the same checks as anyone's. */
static int take_numbered(dtrace_hdl_t *dtp, const struct dof_option *given)
{
	const struct option *option = options;
	char text[OPTION_TEXT_SIZE];

	while (option < options + COUNT_OF(options) - 1 && option->number != (int)given->option)
		option++;
	if (option->number != (int)given->option || given->value == DTRACEOPT_UNSET)
		return 0;
	spell_option_value(option->parse, given->value, text);
	return take_named(dtp, option->name, text);
}

int options_take_from_program(dtrace_hdl_t *dtp, const struct dof_program *program)
{
	VECTOR_EACH (option, &program->options) {
		if (take_numbered(dtp, option) < 0)
			return -1;
	}
	VECTOR_EACH (setting, &program->settings) {
		if (!is_portable(setting->name))
			return handle_fail(
				dtp, EDT_BADOPTNAME,
				"DOF section SETTINGS: it names an option that no image may set");
		if (take_named(dtp, setting->name, setting->value) < 0)
			return -1;
	}
	return 0;
}

int options_take_from_driver(dtrace_hdl_t *dtp)
{
	union {
		char bytes[4096];
		dof_hdr_t header;
	} image = { 0 };
	struct error error;

	image.header.dofh_loadsz = sizeof(image);
	if (handle_ioctl(dtp, DTRACEIOC_DOFGET, &image) < 0)
		return handle_fail_driver(dtp);

	const size_t size = min_u64(dof_claimed_size(&image), sizeof(image));
	struct dof_program *program = dof_read(&image, size, &error);

	if (!program)
		return handle_fail_error(dtp, &error);
	VECTOR_EACH (option, &program->options) {
		if (option->option < DTRACEOPT_MAX && option->value != DTRACEOPT_UNSET)
			dtp->options[option->option] = option->value;
	}
	dof_program_free(program);
	return 0;
}
