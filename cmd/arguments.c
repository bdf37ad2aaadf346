/* Reads the command line. */
#include "cmd/arguments.h"

#include <dtrace.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/files.h"
#include "cmd/messages.h"
#include "cmd/usage.h"
#include "cmd/words.h"

enum {
	OPERAND = 1,
	LONG_EMIT_DOF = 256,
	LONG_DUMP_DOF,
	LONG_HELP,
	LONG_LIST_OPTIONS,
	LONG_LOAD_DOF,
	LONG_RECORD,
	LONG_SIM,
	LONG_TEST,
	LONG_UPDATE,
	LONG_VERSION
};

enum { INTERPRETER_LINE_MAX = 512 };

/* The leading '-' returns operands in order, and the ':' leaves the messages to us. */
static const char short_flags[] = "-:3:6:aAb:Bc:CD:ef:FGhHi:I:lL:m:n:o:p:P:qs:SU:vVwx:X:Z";

static const struct option long_flags[] = {
	{ "dump-dof", required_argument, NULL, LONG_DUMP_DOF },
	{ "emit-dof", required_argument, NULL, LONG_EMIT_DOF },
	{ "help", no_argument, NULL, LONG_HELP },
	{ "list-options", no_argument, NULL, LONG_LIST_OPTIONS },
	{ "load-dof", required_argument, NULL, LONG_LOAD_DOF },
	{ "record", required_argument, NULL, LONG_RECORD },
	{ "sim", required_argument, NULL, LONG_SIM },
	{ "test", no_argument, NULL, LONG_TEST },
	{ "update", no_argument, NULL, LONG_UPDATE },
	{ "version", no_argument, NULL, LONG_VERSION },
	{ 0 },
};

static const struct {
	int letter;
	const char *message;
} refusals[] = {
	{ 'a', "-a is not supported: Linux keeps no anonymous tracing state" },
	{ 'A', "-A is not supported: Linux keeps no anonymous tracing state" },
	{ 'B', "-B is not supported: it only tests illumos's buffered output" },
};

static bool is_among(int letter, const char *letters)
{
	return letter > OPERAND && letter < LONG_EMIT_DOF && strchr(letters, letter);
}

static enum status choose_mode(struct arguments *arguments, enum mode mode)
{
	if (arguments->mode != MODE_TRACE && arguments->mode != mode)
		return usage_error(
			"only one of the [-AGhlV] options, --emit-dof, --dump-dof and --test "
			"can be specified at a time");
	arguments->mode = mode;
	return STATUS_SUCCESS;
}

static enum status take_setting(struct arguments *arguments, int letter, char *value)
{
	switch (letter) {
	case OPERAND:
		arguments->macros[arguments->macro_count++] = value;
		break;
	case 'C':
		arguments->compile_flags |= DTRACE_C_CPP;
		break;
	case 'S':
		arguments->compile_flags |= DTRACE_C_DIFV;
		break;
	case 'Z':
		arguments->compile_flags |= DTRACE_C_ZDEFS;
		break;
	case 'e':
		arguments->compile_only = true;
		break;
	case 'o':
		arguments->output_path = value;
		break;
	case 'v':
		arguments->is_verbose = true;
		break;
	case '3':
	case '6':
		arguments->bits = letter == '3' ? "32" : "64";
		break;
	case 'h':
		return choose_mode(arguments, MODE_HEADER);
	case 'G':
		return choose_mode(arguments, MODE_OBJECT);
	case 'l':
		return choose_mode(arguments, MODE_LIST);
	case LONG_EMIT_DOF:
		arguments->dof_path = value;
		return choose_mode(arguments, MODE_EMIT_DOF);
	case LONG_DUMP_DOF:
		arguments->dof_path = value;
		return choose_mode(arguments, MODE_DUMP_DOF);
	case LONG_SIM:
		arguments->events_path = value;
		break;
	case LONG_RECORD:
		arguments->recording_path = value;
		break;
	case LONG_UPDATE:
		arguments->updates_tests = true;
		break;
	case LONG_TEST:
		return choose_mode(arguments, MODE_TEST);
	case 'V':
		return choose_mode(arguments, MODE_VERSION);
	case LONG_VERSION:
		return choose_mode(arguments, MODE_RELEASE);
	case LONG_LIST_OPTIONS:
		return choose_mode(arguments, MODE_OPTIONS);
	case LONG_HELP:
		arguments->mode = MODE_HELP;
		break;
	default:
		break;
	}
	return STATUS_SUCCESS;
}

static enum status reject_flag(const struct arguments *arguments, bool lacks_value)
{
	const char *problem = lacks_value ? "option requires an argument" : "illegal option";

	if (optopt > 0 && optopt < LONG_EMIT_DOF)
		return usage_error("%s -- %c", problem, optopt);
	return usage_error("%s -- %s", problem, arguments->words[optind - 1]);
}

static enum status take_flag(struct arguments *arguments, int letter, char *value)
{
	struct flags *list = NULL;

	if (letter == '?' || letter == ':')
		return reject_flag(arguments, letter == ':');
	if (is_among(letter, "36") && strcmp(value, letter == '3' ? "2" : "4") != 0)
		return usage_error("illegal option -- %c%s", letter, value);
	for (size_t i = 0; i < sizeof(refusals) / sizeof(refusals[0]); i++) {
		if (refusals[i].letter == letter) {
			complain("%s", refusals[i].message);
			return STATUS_USAGE;
		}
	}
	if (is_among(letter, "bDFHILqUwxX"))
		list = &arguments->options;
	else if (is_among(letter, "cp"))
		list = &arguments->processes;
	else if (is_among(letter, "fimnPs") || letter == LONG_LOAD_DOF)
		list = &arguments->programs;
	else
		return take_setting(arguments, letter, value);
	if (letter == LONG_LOAD_DOF)
		arguments->image_path = value;
	list->items[list->count++] = (struct flag){ letter, value };
	return STATUS_SUCCESS;
}

/* Linux passes all that follows the interpreter on a "#!" line as one word, even a final CR. */
static bool came_from_interpreter_line(const char *word, const char *script)
{
	char line[INTERPRETER_LINE_MAX];

	return word[0] == '-' && strpbrk(word, " \t\r") &&
	       read_first_line(script, line, sizeof(line)) && strncmp(line, "#!", 2) == 0 &&
	       strstr(line, word);
}

static int count_words(char *const *words)
{
	int count = 0;

	while (words && words[count])
		count++;
	return count;
}

/* Returns the count of words, or -1 when memory runs out. */
static int gather_words(struct arguments *arguments, int argc, char **argv)
{
	const char *problem;
	int count = 0;

	if (argc > 2 && came_from_interpreter_line(argv[1], argv[2]))
		arguments->interpreter_words = split_words(argv[1], &problem);

	const int extra = count_words(arguments->interpreter_words);

	arguments->words = calloc((size_t)argc + (size_t)extra + 1, sizeof(char *));
	if (!arguments->words)
		return -1;
	for (int i = 0; i < argc; i++) {
		if (i == 1 && extra > 0) {
			memcpy(arguments->words + count, arguments->interpreter_words,
			       (size_t)extra * sizeof(char *));
			count += extra;
		} else {
			arguments->words[count++] = argv[i];
		}
	}
	return count;
}

/* For count words, and for the flags that others has. */
static bool make_room(struct arguments *arguments, int count, const struct arguments *others)
{
	size_t most = 1 + others->options.count;

	/* One word can hold many flags, as in -qwF. */
	for (int i = 0; i < count; i++)
		most += strlen(arguments->words[i]) + 1;
	arguments->options.items = calloc(most, sizeof(struct flag));
	arguments->processes.items =
		calloc((size_t)count + 1 + others->processes.count, sizeof(struct flag));
	arguments->programs.items = calloc((size_t)count + 1, sizeof(struct flag));
	arguments->macros = calloc((size_t)count + 2, sizeof(char *));
	return arguments->options.items && arguments->processes.items &&
	       arguments->programs.items && arguments->macros;
}

static enum status take_flags(struct arguments *arguments, int count)
{
	enum status status = STATUS_SUCCESS;

	/* 0 makes getopt start afresh. */
	optind = 0;
	arguments->macro_count = 1;
	for (int letter;
	     status == STATUS_SUCCESS && arguments->mode != MODE_HELP &&
	     (letter = getopt_long(count, arguments->words, short_flags, long_flags, NULL)) != -1;)
		status = take_flag(arguments, letter, optarg);
	while (optind < count)
		arguments->macros[arguments->macro_count++] = arguments->words[optind++];
	return status;
}

bool would_replace_script(const struct arguments *arguments, const char *path)
{
	for (size_t i = 0; path && i < arguments->programs.count; i++) {
		if (arguments->programs.items[i].letter == 's' &&
		    are_same_file(path, arguments->programs.items[i].value))
			return true;
	}
	return false;
}

static bool names_live_engine(const struct flags *options)
{
	for (size_t i = 0; i < options->count; i++) {
		const char *setting = options->items[i].value;

		if (options->items[i].letter == 'x' &&
		    strncmp(setting, "engine=", strlen("engine=")) == 0 &&
		    strcmp(setting, "engine=sim") != 0)
			return true;
	}
	return false;
}

/* SystemTap's dtrace takes -fPIC, which reads here as a probe description. */
static void drop_compiler_flags(struct flags *programs)
{
	size_t kept = 0;

	for (size_t i = 0; i < programs->count; i++) {
		if (programs->items[i].letter != 'f' ||
		    strcasecmp(programs->items[i].value, "PIC") != 0)
			programs->items[kept++] = programs->items[i];
	}
	programs->count = kept;
}

static enum status check_building(struct arguments *arguments)
{
	const char *flag = arguments->mode == MODE_HEADER ? "-h" : "-G";
	struct flags *programs = &arguments->programs;

	drop_compiler_flags(programs);
	if (programs->count == 0)
		return usage_error("%s requires a provider file: -s FILE", flag);
	for (size_t i = 0; i < programs->count; i++) {
		if (programs->items[i].letter != 's')
			return usage_error("%s reads only files, given with -s", flag);
	}
	if (arguments->processes.count || arguments->events_path)
		return usage_error("%s traces nothing, so it takes no -c, -p or --sim", flag);
	if (!arguments->output_path &&
	    (programs->count > 1 || strcmp(programs->items[0].value, "-") == 0))
		return usage_error("%s requires -o with standard input or with several files",
				   flag);
	return STATUS_SUCCESS;
}

static enum status check_combination(struct arguments *arguments)
{
	const bool is_test = arguments->mode == MODE_TEST;

	if (builds_probes(arguments) && check_building(arguments) != STATUS_SUCCESS)
		return STATUS_USAGE;
	if (!builds_probes(arguments) && arguments->bits && strcmp(arguments->bits, "32") == 0)
		return usage_error("-32 is not supported: D programs are always 64-bit here, and "
				   "only -h and -G take it");
	if (arguments->image_path && (arguments->programs.count > 1 || arguments->macro_count > 1))
		return usage_error("--load-dof takes the place of every script, description and "
				   "macro argument");
	if (arguments->recording_path && (arguments->events_path || arguments->mode != MODE_TRACE))
		return usage_error("--record goes only with tracing live");
	if (would_replace_script(arguments, arguments->dof_path) ||
	    would_replace_script(arguments, arguments->recording_path))
		return usage_error("the file to be written is one of the scripts");
	if (arguments->events_path && names_live_engine(&arguments->options))
		return usage_error("only the sim engine runs a file of events");
	if (arguments->updates_tests && !is_test)
		return usage_error("--update goes only with --test");
	if (is_test && arguments->macro_count == 1)
		return usage_error("--test requires one or more scripts or folders");
	if (is_test && (arguments->programs.count || arguments->events_path ||
			arguments->output_path || arguments->compile_only))
		return usage_error(
			"--test finds its own scripts, events and output, and runs them");
	return STATUS_SUCCESS;
}

enum status arguments_read(struct arguments *arguments, int argc, char **argv)
{
	const int count = gather_words(arguments, argc, argv);

	if (count < 0 || !make_room(arguments, count, &(struct arguments){ 0 }))
		return fail_with_errno("failed to read the command line");
	if (count <= 1) {
		print_usage(stderr);
		return STATUS_USAGE;
	}

	const enum status status = take_flags(arguments, count);

	return status == STATUS_SUCCESS && arguments->mode != MODE_HELP
		       ? check_combination(arguments)
		       : status;
}

/* The words of a "#!" line, from the one that names dtrace. NULL if the script has no such line. */
static char **interpreter_words(struct arguments *arguments, const char *script)
{
	char line[INTERPRETER_LINE_MAX];
	const char *problem;
	const char *command =
		read_first_line(script, line, sizeof(line)) ? strstr(line, "#!") : NULL;
	/* A byte-order mark may come first. */
	char **word = command && command - line <= 3 ? split_words(command, &problem) : NULL;

	arguments->interpreter_words = word;
	while (word && *word && !strstr(basename(*word), "dtrace"))
		word++;
	return word && *word ? word : NULL;
}

static bool replace_macros(struct arguments *arguments, char *const *macros)
{
	const int count = count_words(macros);

	free(arguments->macros);
	arguments->macros = calloc((size_t)count + 2, sizeof(char *));
	if (!arguments->macros)
		return false;
	memcpy(arguments->macros + 1, macros, (size_t)count * sizeof(char *));
	arguments->macro_count = count + 1;
	return true;
}

enum status arguments_read_script(struct arguments *arguments, const struct arguments *shared,
				  char *script, char *const *macros)
{
	char **own = interpreter_words(arguments, script);
	int count = count_words(own);

	arguments->words = calloc((size_t)count + 2, sizeof(char *));
	if (!arguments->words)
		return fail_with_errno("failed to read %s", script);
	for (int i = 0; i < count; i++)
		arguments->words[i] = own[i];
	arguments->words[count++] = script;
	if (!make_room(arguments, count, shared))
		return fail_with_errno("failed to read %s", script);

	const enum status status = take_flags(arguments, count);

	for (size_t i = 0; i < shared->options.count; i++)
		arguments->options.items[arguments->options.count++] = shared->options.items[i];
	for (size_t i = 0; i < shared->processes.count; i++)
		arguments->processes.items[arguments->processes.count++] =
			shared->processes.items[i];
	arguments->programs.items[0] = (struct flag){ 's', script };
	arguments->programs.count = 1;
	arguments->mode = shared->mode;
	arguments->compile_only = false;
	arguments->compile_flags |= shared->compile_flags;
	arguments->output_path = arguments->recording_path = arguments->image_path = NULL;
	if (status == STATUS_SUCCESS && !replace_macros(arguments, macros))
		return fail_with_errno("failed to read %s", script);
	return status;
}

void arguments_free(struct arguments *arguments)
{
	free(arguments->options.items);
	free(arguments->processes.items);
	free(arguments->programs.items);
	free(arguments->macros);
	free(arguments->words);
	free(arguments->interpreter_words);
}
