/* Loads the D libraries: the ones built in, and then those in the -L directories. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "dif/extensions.h"
#include "dif/structs.h"
#include "libdtrace/compile/compiler.h"

/* The text of libdtrace/dlib/NAME.d, which the build embeds. */
extern const char dlib_types[], dlib_process[], dlib_x86_64[];

struct library {
	const char *name;
	const char *path;
	bool is_loaded;
};

/* illumos's structs have these members too, but it gives them no values, and nor do we. */
static const char *const absent_members[][2] = {
	{ "psinfo", "pr_flag" },   { "psinfo", "pr_size" },	{ "psinfo", "pr_rssize" },
	{ "psinfo", "pr_pctcpu" }, { "psinfo", "pr_pctmem" },	{ "psinfo", "pr_time" },
	{ "psinfo", "pr_ctime" },  { "lwpsinfo", "pr_nice" },	{ "lwpsinfo", "pr_oldpri" },
	{ "lwpsinfo", "pr_cpu" },  { "lwpsinfo", "pr_pctcpu" }, { "lwpsinfo", "pr_time" },
};

static int declare_struct(struct compiler *compiler, const struct dif_struct *layout)
{
	struct extension_member *members =
		arena_array(&compiler->arena, layout->member_count + COUNT_OF(absent_members),
			    sizeof(*members));
	size_t count = 0;

	if (!members)
		return handle_fail_code(compiler->dtp, EDT_NOMEM);
	for (; count < layout->member_count; count++) {
		const struct dif_member *member = &layout->members[count];

		members[count] =
			(struct extension_member){ member->name, member->type, member->length };
	}
	for (size_t i = 0; i < COUNT_OF(absent_members); i++) {
		if (strcmp(absent_members[i][0], layout->tag) == 0 &&
		    !dif_member_find(layout, absent_members[i][1]))
			members[count++].name = absent_members[i][1];
	}
	if (parser_extend_struct(
		    compiler->parser,
		    &(struct extension_struct){ layout->tag, layout->name, members, count }) < 0)
		return fail_from_parser(compiler, EDT_COMPILER);
	return 0;
}

static int declare_extensions(struct compiler *compiler)
{
#define EXTENSION(constant, number, name, type) { name, number, type },
	static const struct extension extensions[] = { DIF_EXTENSION_VARIABLES(
		EXTENSION) DIF_EXTENSION_SUBROUTINES(EXTENSION) };

	for (size_t i = 0; i < dif_struct_count; i++) {
		if (declare_struct(compiler, &dif_structs[i]) < 0)
			return -1;
	}
	for (size_t i = 0; i < COUNT_OF(extensions); i++) {
		if (parser_extend(compiler->parser, &extensions[i]) < 0)
			return fail_from_parser(compiler, EDT_COMPILER);
	}
	return 0;
}

/* more, if given, declares further names as part of the same source. */
static int load_text(struct compiler *compiler, const char *name, const struct buffer *text,
		     int (*more)(struct compiler *compiler))
{
	const struct source source = { .kind = SOURCE_LIBRARY,
				       .name = name,
				       .text = buffer_text(text),
				       .size = text->size,
				       .last_field = DTRACE_PROBESPEC_NAME };
	int status = 0;

	if (text->failed)
		return handle_fail_code(compiler->dtp, EDT_NOMEM);
	if (parser_begin(compiler->parser, &source) < 0)
		status = fail_from_parser(compiler, EDT_COMPILER);
	else if (more)
		status = more(compiler);
	parser_end(compiler->parser, status == 0);
	return status;
}

/* The built-in names need these types, so no option leaves them out. */
static int load_base(struct compiler *compiler)
{
	struct buffer text = { 0 };

	buffer_puts(&text, dlib_types);

	const int status = load_text(compiler, "built-in types", &text, declare_extensions);

	buffer_free(&text);
	return status;
}

static int load_built_in(struct compiler *compiler)
{
	struct buffer text = { 0 };

	write_platform_constants(&text);
	buffer_puts(&text, dlib_process);
	buffer_puts(&text, dlib_x86_64);

	const int status = load_text(compiler, "built-in library", &text, NULL);

	buffer_free(&text);
	return status;
}

static const struct library *find_library(const struct compiler *compiler, const char *name)
{
	VECTOR_EACH (library, &compiler->libraries) {
		if (strcmp(library->name, name) == 0)
			return library;
	}
	return NULL;
}

bool has_library(const struct compiler *compiler, const char *name)
{
	/* What the built-in library stands in for. */
	static const char *const built_in[] = { "errno.d", "io.d",     "ip.d",
						"net.d",   "procfs.d", "regs.d",
						"sched.d", "signal.d", "unistd.d" };
	const struct library *library = find_library(compiler, name);

	for (size_t i = 0; i < COUNT_OF(built_in) && !library; i++) {
		if (strcmp(name, built_in[i]) == 0)
			return true;
	}
	return library && library->is_loaded;
}

static int is_library_file(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && suffix && strcmp(suffix, ".d") == 0;
}

static bool add_library(struct compiler *compiler, const char *directory, const char *name)
{
	const char *path = arena_printf(&compiler->arena, "%s/%s", directory, name);

	return path && arena_push(&compiler->arena, &compiler->libraries,
				  (struct library){ .name = strrchr(path, '/') + 1, .path = path });
}

/* As with a compiler's search path, a missing directory is no error, and the first name wins. */
static int list_directory(struct compiler *compiler, const char *directory)
{
	struct dirent **entries;
	const int count = scandir(directory, &entries, is_library_file, alphasort);
	bool has_memory = count >= 0 || errno != ENOMEM;

	for (int i = 0; i < count; i++) {
		if (has_memory && !find_library(compiler, entries[i]->d_name))
			has_memory = add_library(compiler, directory, entries[i]->d_name);
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
	return has_memory ? 0 : handle_fail_code(compiler->dtp, EDT_NOMEM);
}

/* A library whose depends_on is not met stays unloaded, which is no error even on the last try. */
static int try_library(struct compiler *compiler, struct library *library, bool is_last_try)
{
	struct buffer text = { 0 };
	struct error error;
	FILE *file = fopen(library->path, "re");
	int status;

	if (!file || (buffer_read(&text, file, SOURCE_SIZE_MAX) < 0 && errno != EFBIG)) {
		error_from_errno(&error, "failed to read library %s", library->path);
		status = handle_fail(compiler->dtp, error.code == ENOMEM ? EDT_NOMEM : EDT_FIO,
				     "%s", error.message);
	} else {
		status = load_text(compiler, library->path, &text, NULL);
		library->is_loaded = status == 0;
		if (dtrace_errno(compiler->dtp) == EDT_COMPILER &&
		    (!is_last_try || parser_tag(compiler->parser) == D_PRAGMA_DEPEND))
			status = 0;
	}
	if (file)
		fclose(file);
	buffer_free(&text);
	return status;
}

/* Tries each library that is not yet loaded. Returns how many now are. */
static int try_libraries(struct compiler *compiler, bool is_last_try)
{
	int loaded = 0;

	VECTOR_EACH (library, &compiler->libraries) {
		if (library->is_loaded)
			continue;
		if (try_library(compiler, library, is_last_try) < 0)
			return -1;
		loaded += library->is_loaded;
	}
	return loaded;
}

/* Each pass loads those whose dependencies the passes before it have met. */
static int load_directories(struct compiler *compiler)
{
	int loaded;

	VECTOR_EACH (directory, &compiler->library_directories) {
		if (list_directory(compiler, *directory) < 0)
			return -1;
	}
	compiler->library_directories.count = 0;
	while ((loaded = try_libraries(compiler, false)) > 0)
		;
	return loaded < 0 ? -1 : try_libraries(compiler, true);
}

int load_libraries(struct compiler *compiler)
{
	if (!compiler->has_base_library && load_base(compiler) < 0)
		return -1;
	compiler->has_base_library = true;
	if (compiler_flags(compiler) & DTRACE_C_NOLIBS)
		return 0;
	if (!compiler->has_libraries && load_built_in(compiler) < 0)
		return -1;
	compiler->has_libraries = true;
	return load_directories(compiler);
}
