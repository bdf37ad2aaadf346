/*
 * Fails each allocation in turn, from opening a handle to closing it. A run must then either say
 * that memory ran out or give its usual result. The sanitizers' build finds what it leaks.
 */
#include <dtrace/ext.h>
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/scarcity.h"
#include "tests/support/simulate.h"
#include "tests/support/suite.h"

/* Check allocates in every assertion, so a job makes none. It returns -1 when the handle fails. */
typedef int job_f(dtrace_hdl_t *dtp, FILE *out);

static const char script[] =
	"#pragma D option destructive\n"
	"struct point { int x; char name[4]; }; struct point p; enum side { LEFT, RIGHT };\n"
	"inline int twice[int n] = n * 2;\n"
	"translator struct point < int n > { x = n; };\n"
	"BEGIN { self->s = speculation(); names[1, \"a\"] = strjoin(\"b\", \"c\"); p.x = twice[2]; "
	"}\n"
	"BEGIN { speculate(self->s); printf(\"%s %5d\\n\", names[1, \"a\"], ENOENT); }\n"
	"BEGIN { commit(self->s); }\n"
	"BEGIN { print(p); tracemem(alloca(8), 8); trace(xlate < struct point > (3).x); ustack(); "
	"}\n"
	"BEGIN { trace(1 / (p.x - 4)); }\n"
	"syscall::read:entry /arg0/ { trace(execname); }\n"
	"tick-1ms { @a[probename, ++i % 3] = count(); @b[probename, i % 2] = avg(i);\n"
	"  @q = quantize(i); @l[usym(i)] = lquantize(i, 0, 5); if (i == 6) { exit(0); } }\n"
	"END { normalize(@a, 2); trunc(@b, 1); printa(\"%s %d %@d %@d\\n\", @a, @b); clear(@a);\n"
	"  setopt(\"aggsortkey\"); system(\": %s\", probename); freopen(\"/dev/null\"); trace(1);\n"
	"  freopen(\"\"); }\n";

static char library_directory[] = "/tmp/dtrace-test-XXXXXX";

static int run(dtrace_hdl_t *dtp, dtrace_prog_t *program, FILE *out)
{
	return start_program(dtp, program, out) < 0 ? -1 : work_until_done(dtp, out);
}

static int run_script(dtrace_hdl_t *dtp, FILE *out)
{
	return run(dtp, compile_string(dtp, script, 0), out);
}

/* A compilation that ran out of memory leaves the handle fit to try again. */
static int compile_again(dtrace_hdl_t *dtp, FILE *out)
{
	dtrace_prog_t *program = compile_string(dtp, script, 0);

	/* Below zero the countdown stands still. */
	allocation_countdown = -allocation_countdown;
	if (run(dtp, program ? program : compile_string(dtp, script, 0), out) < 0)
		fputs(last_error(dtp), out);
	return 0;
}

static int run_image(dtrace_hdl_t *dtp, FILE *out)
{
	dtrace_prog_t *programs[] = { compile_string(dtp, script, 0),
				      compile_string(dtp, "END { trace(2); }", 0) };
	dof_hdr_t *image = programs[0] && programs[1] ? dtrace_dof_combine(dtp, programs, 2) : NULL;
	dtrace_prog_t *loaded = image ? dtrace_dof_load(dtp, image, image->dofh_filesz) : NULL;

	dtrace_dof_destroy(dtp, image);
	return run(dtp, loaded, out);
}

static int use_library_and_preprocessor(dtrace_hdl_t *dtp, FILE *out)
{
	if (dtrace_setopt(dtp, "libdir", library_directory) < 0 ||
	    dtrace_setopt(dtp, "define", "N=3") < 0)
		return -1;
	return run(dtp, compile_string(dtp, "BEGIN { trace(seven * N); exit(0); }", DTRACE_C_CPP),
		   out);
}

static int report_mistakes(dtrace_hdl_t *dtp, FILE *out)
{
	static const char *const sources[] = { "struct s { int a; }; BEGIN { trace(execnam); }",
					       "syscall::raed:entry {}", "BEGIN { trace(1) ) }",
					       "#pragma D option quite\n" };

	for (size_t i = 0; i < COUNT_OF(sources); i++) {
		if (!compile_string(dtp, sources[i], 0) && dtrace_errno(dtp) != EDT_COMPILER)
			return -1;
		/* Advice, on the lines after the first, is given as far as memory allows. */
		fprintf(out, "%.*s\n", (int)strcspn(last_error(dtp), "\n"), last_error(dtp));
	}
	return 0;
}

static int add_empty_statement(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, dtrace_stmtdesc_t *stmt,
			       void *out)
{
	dtrace_stmtdesc_t *added = dtrace_stmt_create(dtp, stmt->dtsd_ecbdesc);
	dtrace_probeinfo_t info;

	if (!added || dtrace_stmt_add(dtp, pgp, added) < 0 ||
	    dtrace_probe_info(dtp, &stmt->dtsd_ecbdesc->dted_probe, &info) < 0)
		return -1;
	fprintf(out, "%d ", info.dtp_argc);
	return 0;
}

static int ask_questions(dtrace_hdl_t *dtp, FILE *out)
{
	dtrace_typeinfo_t type;
	dtrace_probedesc_t probe;
	char text[64];

	if (dtrace_type_strcompile(dtp, "struct a { int b; }", &type) < 0 ||
	    dtrace_lookup_by_type(dtp, DTRACE_OBJ_EVERY, "struct a *", &type) < 0 ||
	    dtrace_str2desc(dtp, DTRACE_PROBESPEC_FUNC, "read", &probe) < 0 ||
	    !dtrace_printf_create(dtp, "%d") || dtrace_addr2str(dtp, 1, text, sizeof(text)) < 0)
		return -1;
	fprintf(out, "%s %s ", dtrace_type_name(dtp, &type, text, sizeof(text)), probe.dtpd_func);

	dtrace_prog_t *program = compile_string(dtp, "BEGIN, syscall::read:entry {}", 0);

	return program ? dtrace_stmt_iter(dtp, program, add_empty_statement, out) : -1;
}

static int pass_on(const dtrace_bufdata_t *data, void *out)
{
	fputs(data->dtbda_buffered, out);
	return DTRACE_HANDLE_OK;
}

static int run_buffered(dtrace_hdl_t *dtp, FILE *out)
{
	const char *source = "#pragma D option aggpercpu\n"
			     "BEGIN { printf(\"a%d\", 1); @[\"k\"] = stddev(1); exit(0); }";

	if (dtrace_handle_buffered(dtp, pass_on, out) < 0 ||
	    start_program(dtp, compile_string(dtp, source, 0), out) < 0)
		return -1;
	return work_until_done(dtp, NULL);
}

#if LIVE_TRACING
static int trace_a_command(dtrace_hdl_t *dtp, FILE *out)
{
	const char *source = "pid$target:libc.so.6:exit:entry { trace(probefunc); exit(0); }";
	struct ps_prochandle *process = dtrace_proc_create(dtp, "true", (char *[]){ "true", NULL });

	if (!process || start_program(dtp, compile_string(dtp, source, 0), out) < 0)
		return -1;
	dtrace_proc_continue(dtp, process);
	return work_until_done(dtp, out);
}
#endif

static const struct scenario {
	job_f *job;
	const char *engine;
	const char *phrase; /* in the usual output */
} scenarios[] = {
	{ run_script, "sim", "bc     2" },
	{ compile_again, "sim", "bc     2" },
	{ run_image, "sim", "bc     2" },
	{ use_library_and_preprocessor, "sim", "21" },
	{ report_mistakes, "sim", "does not match any probes" },
	{ ask_questions, "sim", "struct a * read" },
	{ run_buffered, "sim", "a1" },
#if LIVE_TRACING
	{ trace_a_command, "user", "exit" },
#endif
};

struct outcome {
	int error;
	bool reached_failure;
	char message[256];
	char output[8192];
};

static int set_options(dtrace_hdl_t *dtp, const char *engine)
{
	const char *const options[][2] = { { "engine", engine },    { "bufsize", "16k" },
					   { "aggsize", "16k" },    { "specsize", "4k" },
					   { "dynvarsize", "16k" }, { "quiet", NULL } };

	for (size_t i = 0; i < COUNT_OF(options); i++) {
		if (dtrace_setopt(dtp, options[i][0], options[i][1]) < 0)
			return -1;
	}
	return 0;
}

static struct outcome attempt(const struct scenario *scenario, int countdown)
{
	struct outcome outcome = { 0 };
	FILE *out = fmemopen(outcome.output, sizeof(outcome.output) - 1, "w");

	/* Most allocations are for the built-in libraries, and one job is enough to fail those. */
	const bool starts_early = scenario->job == compile_again;

	allocation_countdown = starts_early ? countdown : 0;

	dtrace_hdl_t *dtp = dtrace_open(DTRACE_VERSION, 0, &outcome.error);

	if (!starts_early) {
		ck_assert_ptr_nonnull(compile_string(dtp, "", DTRACE_C_EMPTY));
		allocation_countdown = countdown;
	}
	if (dtp && (set_options(dtp, scenario->engine) < 0 || scenario->job(dtp, out) < 0))
		outcome.error = dtrace_errno(dtp);
	snprintf(outcome.message, sizeof(outcome.message), "%s", dtrace_errmsg(dtp, outcome.error));
	dtrace_close(dtp);
	outcome.reached_failure = allocation_countdown == 0;
	allocation_countdown = 0;
	fclose(out);
	return outcome;
}

/* The supervisor is a copy of this process, but its allocations are not the library's. */
static void disarm(void)
{
	allocation_countdown = 0;
}

static int lowest_free_descriptor(void)
{
	const int descriptor = dup(STDERR_FILENO);

	close(descriptor);
	return descriptor;
}

/* A record that the driver has no memory for is a drop, and no job has a handler for those. */
static bool is_shortage(int error)
{
	return error == EDT_NOMEM || error == EDT_DROPABORT;
}

START_TEST(survives_each_failed_allocation)
{
	pthread_atfork(NULL, NULL, disarm);

	const struct outcome usual = attempt(&scenarios[_i], 0);
	const int descriptor = lowest_free_descriptor();
	struct outcome outcome;
	int countdown = 0;

	ck_assert_msg(usual.error == 0, "%s", usual.message);
	ck_assert_msg(strstr(usual.output, scenarios[_i].phrase), "%s", usual.output);
	do {
		outcome = attempt(&scenarios[_i], ++countdown);
		if (outcome.error)
			ck_assert_msg(is_shortage(outcome.error) && outcome.reached_failure,
				      "allocation %d: error %d: %s", countdown, outcome.error,
				      outcome.message);
		else
			ck_assert_msg(strcmp(outcome.output, usual.output) == 0,
				      "allocation %d changed the output to: %.1000s", countdown,
				      outcome.output);
		ck_assert_int_eq(lowest_free_descriptor(), descriptor);
	} while (outcome.reached_failure);
	ck_assert_int_gt(countdown, 10);
}

static const char *const libraries[][2] = {
	{ "a.d", "#pragma D depends_on library b.d\ninline int seven = six + 1;\n" },
	{ "b.d", "inline int six = 6;\n" },
};

static const char *library_path(size_t index, char path[64])
{
	snprintf(path, 64, "%s/%s", library_directory, libraries[index][0]);
	return path;
}

static void write_libraries(void)
{
	char path[64];

	ck_assert_ptr_nonnull(mkdtemp(library_directory));
	for (size_t i = 0; i < COUNT_OF(libraries); i++) {
		FILE *file = fopen(library_path(i, path), "we");

		fputs(libraries[i][1], file);
		fclose(file);
	}
}

static void remove_libraries(void)
{
	char path[64];

	for (size_t i = 0; i < COUNT_OF(libraries); i++)
		unlink(library_path(i, path));
	rmdir(library_directory);
}

void add_tests(TCase *tests)
{
	tcase_add_unchecked_fixture(tests, write_libraries, remove_libraries);
	ADD_ROWS(tests, survives_each_failed_allocation, scenarios);
}
