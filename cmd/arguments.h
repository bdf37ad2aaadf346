/* The command line, read but not yet acted on. */
#ifndef CMD_ARGUMENTS_H
#define CMD_ARGUMENTS_H

#include <stdbool.h>
#include <stddef.h>

enum status { STATUS_SUCCESS, STATUS_FAILURE, STATUS_USAGE };

enum mode {
	MODE_TRACE,
	MODE_LIST,
	MODE_EMIT_DOF,
	MODE_DUMP_DOF,
	MODE_HEADER,
	MODE_OBJECT,
	MODE_TEST,
	MODE_VERSION,
	MODE_RELEASE,
	MODE_OPTIONS,
	MODE_HELP
};

/* A flag whose place among the others matters. */
struct flag {
	int letter;
	char *value;
};

struct flags {
	struct flag *items;
	size_t count;
};

struct arguments {
	enum mode mode;
	struct flags options;	/* those that set an option of the library's */
	struct flags processes; /* -c and -p */
	struct flags programs;	/* -s, and the probe descriptions */
	char **macros;		/* the operands, after a place for $0; paths, for --test and -G */
	int macro_count;
	const char *output_path;
	const char *dof_path;
	const char *image_path; /* of --load-dof, which is then the one program */
	const char *events_path;
	const char *recording_path;
	const char *bits; /* "32" or "64", if either flag was given */
	unsigned int compile_flags;
	bool compile_only;
	bool is_verbose;
	bool updates_tests;
	char **words; /* argv, with the flags of a "#!" line split apart */
	char **interpreter_words;
};

static inline bool builds_probes(const struct arguments *arguments)
{
	return arguments->mode == MODE_HEADER || arguments->mode == MODE_OBJECT;
}

static inline bool starts_command(const struct arguments *arguments)
{
	for (size_t i = 0; i < arguments->processes.count; i++) {
		if (arguments->processes.items[i].letter == 'c')
			return true;
	}
	return false;
}

bool would_replace_script(const struct arguments *arguments, const char *path);

/* Says what is wrong unless it returns STATUS_SUCCESS. Free the result either way. */
enum status arguments_read(struct arguments *arguments, int argc, char **argv);
/*
 * The same for one script of a test run: the flags of its "#!" line, and then the shared ones.
 * macros ends with NULL, and must outlast the result.
 */
enum status arguments_read_script(struct arguments *arguments, const struct arguments *shared,
				  char *script, char *const *macros);
void arguments_free(struct arguments *arguments);

#endif
