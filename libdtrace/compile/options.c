/* The options that affect compilation. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "libdtrace/compile/compiler.h"
#include "parser/attributes.h"

struct compile_option {
	const char *name;
	/* Returns 0 or the handle's error. */
	int (*set)(struct compiler *compiler, const struct compile_option *option,
		   const char *value);
	unsigned int flag;
	const char *form; /* of its value, if it takes one: see dtrace_option_iter() */
	const char *cpp_flag;
	bool precedes_source; /* a #pragma comes too late for it */
};

static int set_flag(struct compiler *compiler, const struct compile_option *option,
		    const char *value)
{
	(void)value;
	compiler->option_flags |= option->flag;
	return 0;
}

static int clear_flag(struct compiler *compiler, const struct compile_option *option,
		      const char *value)
{
	(void)value;
	compiler->option_flags &= ~option->flag;
	return 0;
}

static int add_cpp_argument(struct compiler *compiler, const struct compile_option *option,
			    const char *value)
{
	if (value && value[0] == '\0')
		return EDT_BADOPTVAL;

	const char *argument =
		arena_printf(&compiler->arena, "%s%s", option->cpp_flag, value ? value : "");

	return argument && arena_push(&compiler->arena, &compiler->cpp_arguments, argument)
		       ? 0
		       : EDT_NOMEM;
}

static int set_cpp_path(struct compiler *compiler, const struct compile_option *option,
			const char *value)
{
	const char *path = arena_strdup(&compiler->arena, value);

	(void)option;
	if (path)
		compiler->cpp_path = path;
	return path ? 0 : EDT_NOMEM;
}

static bool is_listed(const char *list, const char *value)
{
	const size_t length = strlen(value);

	for (; *list != '\0'; list += strspn(list, "|")) {
		const size_t item_length = strcspn(list, "|");

		if (item_length == length && strncmp(list, value, length) == 0)
			return true;
		list += item_length;
	}
	return false;
}

/* Three of the four modes are ISO C. The last is C as it was before. */
static int set_c_dialect(struct compiler *compiler, const struct compile_option *option,
			 const char *value)
{
	if (!is_listed(option->form, value))
		return EDT_BADOPTVAL;
	if (value[0] != 's')
		return 0;
	return arena_push(&compiler->arena, &compiler->cpp_arguments, "-traditional-cpp")
		       ? 0
		       : EDT_NOMEM;
}

static int add_library_directory(struct compiler *compiler, const struct compile_option *option,
				 const char *value)
{
	const char *path = arena_strdup(&compiler->arena, value);

	(void)option;
	return path && arena_push(&compiler->arena, &compiler->library_directories, path)
		       ? 0
		       : EDT_NOMEM;
}

static int set_minimum_attributes(struct compiler *compiler, const struct compile_option *option,
				  const char *value)
{
	if (!attributes_parse(value, &compiler->settings.minimum_attributes))
		return EDT_BADOPTVAL;
	return set_flag(compiler, option, value);
}

static int set_count(uint32_t *count, const char *value)
{
	char *end;
	const unsigned long number = strtoul(value, &end, 10);

	if (*end != '\0' || number == 0 || number > DIF_REGISTER_MAX + 1)
		return EDT_BADOPTVAL;
	*count = (uint32_t)number;
	return 0;
}

static int set_registers(struct compiler *compiler, const struct compile_option *option,
			 const char *value)
{
	(void)option;
	return set_count(&compiler->machine.registers, value);
}

static int set_tuple_registers(struct compiler *compiler, const struct compile_option *option,
			       const char *value)
{
	(void)option;
	return set_count(&compiler->machine.tuple_registers, value);
}

static int set_version(struct compiler *compiler, const struct compile_option *option,
		       const char *value)
{
	uint32_t version;
	char text[sizeof("255.4095.4095")];

	if (!version_parse(value, &version))
		return EDT_VERSINVAL;
	snprintf(text, sizeof(text), version & 0xfff ? "%u.%u.%u" : "%u.%u", version >> 24,
		 version >> 12 & 0xfff, version & 0xfff);
	if (!is_listed(option->form, text))
		return EDT_VERSUNDEF;
	if (version > compiler->settings.version)
		return EDT_VERSREDUCED;
	compiler->settings.version = version;
	return 0;
}

static int set_building(struct compiler *compiler, const struct compile_option *option,
			const char *value)
{
	compiler->settings.builds_probes = true;
	return set_flag(compiler, option, value);
}

static int set_link_bits(struct compiler *compiler, const struct compile_option *option,
			 const char *value)
{
	if (!is_listed(option->form, value))
		return EDT_BADOPTVAL;
	compiler->link_bits = value[0] == '3' ? 32 : 64;
	return 0;
}

/* illumos's linker and debugging options. Scripts may set them, and they change nothing here. */
static int tolerate(struct compiler *compiler, const struct compile_option *option,
		    const char *value)
{
	const bool is_choice = option->form && strchr(option->form, '|');

	(void)compiler;
	return !is_choice || is_listed(option->form, value) ? 0 : EDT_BADOPTVAL;
}

#define FLAG(word, bit)                                                                            \
	{                                                                                          \
		.name = (word), .set = set_flag, .flag = DTRACE_C_##bit                            \
	}
#define VALUE(word, shape, setter, ...)                                                            \
	{                                                                                          \
		.name = (word), .set = (setter), .form = (shape), __VA_ARGS__                      \
	}

static const struct compile_option options[] = {
	FLAG("argref", ARGREF),
	FLAG("cpp", CPP),
	FLAG("defaultargs", DEFARG),
	FLAG("empty", EMPTY),
	FLAG("errtags", ETAGS),
	FLAG("knodefs", KNODEF),
	FLAG("nolibs", NOLIBS),
	FLAG("pspec", PSPEC),
	FLAG("unodefs", UNODEF),
	FLAG("verbose", DIFV),
	FLAG("zdefs", ZDEFS),
	{ .name = "kdefs", .set = clear_flag, .flag = DTRACE_C_KNODEF },
	{ .name = "udefs", .set = clear_flag, .flag = DTRACE_C_UNODEF },
	VALUE("amin", "ATTRIBUTES", set_minimum_attributes, .flag = DTRACE_C_EATTR),
	VALUE("cpppath", "FILE", set_cpp_path, .precedes_source = true),
	VALUE("define", "NAME=VALUE", add_cpp_argument, .cpp_flag = "-D", .precedes_source = true),
	VALUE("incdir", "DIR", add_cpp_argument, .cpp_flag = "-I", .precedes_source = true),
	VALUE("undef", "NAME", add_cpp_argument, .cpp_flag = "-U", .precedes_source = true),
	VALUE("stdc", "a|c|s|t", set_c_dialect, .precedes_source = true),
	{ .name = "cpphdrs", .set = add_cpp_argument, .cpp_flag = "-H", .precedes_source = true },
	{ .name = "buildprobes",
	  .set = set_building,
	  .flag = DTRACE_C_EMPTY | DTRACE_C_ZDEFS,
	  .precedes_source = true },
	VALUE("linkbits", "32|64", set_link_bits, ),
	VALUE("libdir", "DIR", add_library_directory, ),
	VALUE("syslibdir", "DIR", add_library_directory, ),
	VALUE("iregs", "COUNT", set_registers, ),
	VALUE("tregs", "COUNT", set_tuple_registers, ),
	VALUE("version",
	      "1.0|1.1|1.2|1.2.1|1.2.2|1.3|1.4|1.4.1|1.5|1.6|1.6.1|1.6.2|1.6.3|1.7|1.7.1|"
	      "1.8|1.8.1|1.9|1.9.1|1.10|1.11|1.12|1.12.1|1.13|1.14",
	      set_version, ),
	VALUE("ctypes", "FILE", tolerate, ),
	VALUE("dtypes", "FILE", tolerate, ),
	VALUE("late", "dynamic|static", tolerate, ),
	VALUE("ldpath", "FILE", tolerate, ),
	VALUE("linkmode", "kernel|primary|dynamic|static", tolerate, ),
	VALUE("linktype", "elf|dof", tolerate, ),
	VALUE("tree", "COUNT", tolerate, ),
	{ .name = "lazyload", .set = tolerate },
	{ .name = "strip", .set = tolerate },
};

static int set(struct compiler *compiler, const struct compile_option *option, const char *value)
{
	if ((option->form != NULL) != (value != NULL))
		return EDT_BADOPTVAL;
	if (option->precedes_source && compiler->is_busy)
		return EDT_BADOPTCTX;
	return option->set(compiler, option, value);
}

int compiler_set_option(struct compiler *compiler, const char *name, const char *value)
{
	for (size_t i = 0; i < COUNT_OF(options); i++) {
		if (strcmp(name, options[i].name) == 0) {
			const int code = set(compiler, &options[i], value);

			apply_flags(compiler);
			return code == 0 ? 0 : handle_fail_code(compiler->dtp, code);
		}
	}
	return 1;
}

int each_compile_option(dtrace_option_f *func, void *arg)
{
	int result = 0;

	for (size_t i = 0; i < COUNT_OF(options) && result == 0; i++) {
		if (options[i].set != tolerate)
			result = func(options[i].name, options[i].form, arg);
	}
	return result;
}

void advise_option(const char *name, char advice[SPELLING_ADVICE_SIZE])
{
	struct spelling spelling = { .wanted = name };

	for (size_t i = 0; i < COUNT_OF(options); i++)
		spelling_offer(&spelling, options[i].name);
	for (size_t i = 0; option_name(i); i++)
		spelling_offer(&spelling, option_name(i));
	spelling_advise(&spelling, "", advice);
}
