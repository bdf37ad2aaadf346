/* The program interface: its flags, what it says of a program, and each way that it fails. */
#include <dtrace/ext.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/support/simulate.h"
#include "tests/support/suite.h"

/* ---- Flags ---- */

static const struct {
	dtrace_probespec_t spec;
	const char *source;
	const char *description;
} specs[] = {
	{ DTRACE_PROBESPEC_PROVIDER, "a", "a:::" },	 { DTRACE_PROBESPEC_MOD, "a", ":a::" },
	{ DTRACE_PROBESPEC_MOD, "a:b", "a:b::" },	 { DTRACE_PROBESPEC_FUNC, "a", "::a:" },
	{ DTRACE_PROBESPEC_FUNC, "a:b:c", "a:b:c:" },	 { DTRACE_PROBESPEC_NAME, "a", ":::a" },
	{ DTRACE_PROBESPEC_NAME, "a:b:c:d", "a:b:c:d" }, { DTRACE_PROBESPEC_PROVIDER, "a:b", NULL },
	{ DTRACE_PROBESPEC_FUNC, "a:b:c:d", NULL },
};

static int describe(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, dtrace_stmtdesc_t *stmt, void *text)
{
	(void)dtp, (void)pgp;
	dtrace_desc2str(&stmt->dtsd_ecbdesc->dted_probe, text, DTRACE_DESC2STR_MAX);
	return 0;
}

START_TEST(fills_the_field_that_the_spec_names)
{
	dtrace_hdl_t *dtp = open_simulator();
	dtrace_prog_t *program = dtrace_program_strcompile(dtp, specs[_i].source, specs[_i].spec,
							   DTRACE_C_ZDEFS, 0, NULL);
	char text[DTRACE_DESC2STR_MAX] = "";

	if (specs[_i].description) {
		ck_assert_int_eq(dtrace_stmt_iter(dtp, program, describe, text), 0);
		ck_assert_str_eq(text, specs[_i].description);
	} else {
		ck_assert_ptr_null(program);
		expect_error(dtp, EDT_COMPILER, "Overspecified");
	}
	dtrace_close(dtp);
}

/* Each source compiles with the flag or without it, and fails with the tag the other way. */
static const struct {
	unsigned int flag;
	bool is_needed;
	const char *source;
	const char *tag;
	int argc;
} flags[] = {
	{ DTRACE_C_EMPTY, true, "/* nothing */", "[D_EMPTY]", 1 },
	{ DTRACE_C_ZDEFS, true, "nosuch:::probe {}", "[D_PDESC_ZERO]", 1 },
	{ DTRACE_C_CPP, true, "#define N 1\nBEGIN { trace(N); }", "[D_PRAGCTL_INVAL]", 1 },
	{ DTRACE_C_KNODEF, true, "extern int k; BEGIN { trace(`k); }", "[D_ASRELO]", 1 },
	{ DTRACE_C_UNODEF, true, "extern int u; BEGIN { x = &``u; }", "[D_ASRELO]", 1 },
	{ DTRACE_C_PSPEC, true, "uint8_t { }", "[D_SYNTAX]", 1 },
	{ DTRACE_C_ARGREF, true, "BEGIN {}", "[D_MACRO_UNUSED]", 2 },
	{ DTRACE_C_DEFARG, true, "BEGIN { trace($1); trace($$2); }", "[D_MACRO_UNDEF]", 1 },
	{ DTRACE_C_NOLIBS, false, "BEGIN { trace(ENOENT); }", "[D_IDENT_UNDEF]", 1 },
	{ DTRACE_C_CTL, true, "BEGIN { trace(nosuch); }", "[D_IDENT_UNDEF]", 1 },
};

START_TEST(a_flag_decides_whether_it_compiles)
{
	char *const argv[] = { "script", "1" };
	const unsigned int always =
		DTRACE_C_ETAGS | (flags[_i].flag == DTRACE_C_PSPEC ? DTRACE_C_ZDEFS : 0);

	for (int is_set = 0; is_set < 2; is_set++) {
		dtrace_hdl_t *dtp = open_simulator();
		const dtrace_prog_t *program = dtrace_program_strcompile(
			dtp, flags[_i].source, DTRACE_PROBESPEC_NAME,
			always | (is_set ? flags[_i].flag : 0), flags[_i].argc, argv);

		ck_assert_msg(!!program == (is_set == flags[_i].is_needed), "%s", last_error(dtp));
		if (!program)
			expect_error(dtp, EDT_COMPILER, flags[_i].tag);
		dtrace_close(dtp);
	}
}

START_TEST(etags_lasts_for_one_call)
{
	dtrace_hdl_t *dtp = open_simulator();

	ck_assert_ptr_null(compile_string(dtp, "BEGIN { trace(nosuch); }", DTRACE_C_ETAGS));
	expect_error(dtp, EDT_COMPILER, "[D_IDENT_UNDEF]");
	ck_assert_ptr_null(compile_string(dtp, "BEGIN { trace(nosuch); }", 0));
	ck_assert_ptr_null(strstr(last_error(dtp), "D_IDENT_UNDEF"));
	dtrace_close(dtp);
}

/* Setting amin turns enforcement on too, and the least minimum is one that everything meets. */
START_TEST(eattr_enforces_the_minimum)
{
	dtrace_hdl_t *dtp = open_simulator();
	const char *source = "syscall::read:entry {}";

	ck_assert_ptr_nonnull(compile_string(dtp, source, DTRACE_C_EATTR));
	ck_assert_int_eq(dtrace_setopt(dtp, "amin", "Stable/Stable/Common"), 0);
	ck_assert_ptr_nonnull(compile_string(dtp, "dtrace:::BEGIN {}", DTRACE_C_EATTR));
	ck_assert_ptr_null(compile_string(dtp, source, DTRACE_C_EATTR | DTRACE_C_ETAGS));
	expect_error(dtp, EDT_COMPILER, "[D_ATTR_MIN]");
	dtrace_close(dtp);
}

START_TEST(ctl_still_sets_options)
{
	dtrace_hdl_t *dtp = open_simulator();
	dtrace_proginfo_t info;
	dtrace_optval_t size;
	dtrace_prog_t *program =
		compile_text(dtp, "#pragma D option strsize=77\nBEGIN { trace(1); }", DTRACE_C_CTL);

	ck_assert_int_eq(dtrace_program_exec(dtp, program, &info), 0);
	ck_assert_uint_eq(info.dpi_matches, 0);
	ck_assert_int_eq(dtrace_getopt(dtp, "strsize", &size), 0);
	ck_assert_int_eq(size, 77);
	dtrace_close(dtp);
}

START_TEST(only_difv_prints)
{
	dtrace_hdl_t *dtp = open_simulator();
	FILE *log = tmpfile();
	const int kept = dup(STDERR_FILENO);
	char text[1024] = "";

	dup2(fileno(log), STDERR_FILENO);
	compile_string(dtp, "BEGIN { trace(pid); }", 0);
	compile_string(dtp, "BEGIN { trace(nosuch); }", 0);

	const off_t quiet_size = lseek(STDERR_FILENO, 0, SEEK_CUR);

	compile_string(dtp, "BEGIN { trace(pid); }", DTRACE_C_DIFV);
	dup2(kept, STDERR_FILENO);
	ck_assert_int_eq(quiet_size, 0);
	ck_assert_int_gt(pread(fileno(log), text, sizeof(text) - 1, 0), 0);
	ck_assert_ptr_nonnull(strstr(text, "ldgs"));
	close(kept);
	fclose(log);
	dtrace_close(dtp);
}

/* ---- Information ---- */

static const struct {
	const char *source;
	unsigned int aggregates, recgens, speculations, matches;
} counts[] = {
	{ "BEGIN {}", 0, 1, 0, 1 },
	{ "BEGIN { x = 1; }", 0, 0, 0, 1 },
	{ "BEGIN, END { trace(1); trace(2); }", 0, 4, 0, 2 },
	{ "syscall::read: { @a[pid, tid] = count(); @b = sum(1); }", 2, 0, 0, 2 },
	{ "BEGIN { speculate(1); trace(1); }", 0, 1, 1, 1 },
};

START_TEST(counts_what_a_program_does)
{
	dtrace_hdl_t *dtp = open_simulator();
	dtrace_prog_t *program = compile_string(dtp, counts[_i].source, 0);
	dtrace_proginfo_t before, after;

	dtrace_program_info(dtp, program, &before);
	ck_assert_int_eq(dtrace_program_exec(dtp, program, &after), 0);
	ck_assert_uint_eq(before.dpi_matches, 0);
	ck_assert_uint_eq(after.dpi_matches, counts[_i].matches);
	ck_assert(before.dpi_aggregates == after.dpi_aggregates &&
		  before.dpi_recgens == after.dpi_recgens &&
		  before.dpi_speculations == after.dpi_speculations);
	ck_assert_uint_eq(after.dpi_aggregates, counts[_i].aggregates);
	ck_assert_uint_eq(after.dpi_recgens, counts[_i].recgens);
	ck_assert_uint_eq(after.dpi_speculations, counts[_i].speculations);
	dtrace_close(dtp);
}

START_TEST(gives_the_weakest_attributes)
{
	dtrace_hdl_t *dtp = open_simulator();
	dtrace_proginfo_t info;
	char text[DTRACE_ATTR2STR_MAX];

	dtrace_program_info(
		dtp,
		compile_text(dtp,
			     "inline int weak = 1;\n"
			     "#pragma D attributes Evolving/Unstable/ISA weak\n"
			     "dtrace:::BEGIN { trace(weak); } dtrace:::END { trace(1); }",
			     0),
		&info);
	ck_assert_str_eq(dtrace_attr2str(info.dpi_descattr, text, sizeof(text)),
			 "Stable/Stable/Common");
	ck_assert_str_eq(dtrace_attr2str(info.dpi_stmtattr, text, sizeof(text)),
			 "Evolving/Unstable/ISA");
	dtrace_close(dtp);
}

START_TEST(a_stripped_image_is_all_loadable_and_runs)
{
	dtrace_hdl_t *dtp = open_simulator();
	dtrace_prog_t *program =
		compile_string(dtp, "BEGIN { printf(\"%d %s\", 1, \"a\"); exit(0); }", 0);
	dof_hdr_t *whole = dtrace_dof_create(dtp, program, 0);
	dof_hdr_t *stripped = dtrace_dof_create(dtp, program, DTRACE_D_STRIP);

	ck_assert_uint_lt(whole->dofh_loadsz, whole->dofh_filesz);
	ck_assert_uint_eq(stripped->dofh_loadsz, stripped->dofh_filesz);
	ck_assert_uint_lt(stripped->dofh_secnum, whole->dofh_secnum);
	program = dtrace_dof_load(dtp, stripped, stripped->dofh_filesz);
	dtrace_dof_destroy(dtp, whole);
	dtrace_dof_destroy(dtp, stripped);
	expect_output(dtp, program, "1 a");
}

START_TEST(nodev_compiles_for_another_handle)
{
	dtrace_hdl_t *dtp = dtrace_open(DTRACE_VERSION, DTRACE_O_NODEV, NULL);
	dtrace_hdl_t *runner = open_simulator();
	dtrace_prog_t *program =
		compile_string(dtp, "BEGIN { printf(\"a\"); exit(0); } nosuch::: {}", 0);
	dof_hdr_t *image = dtrace_dof_create(dtp, program, 0);

	ck_assert_ptr_nonnull(image);
	ck_assert_int_eq(dtrace_program_exec(dtp, program, NULL), -1);
	expect_error(dtp, EBADF, "DTRACE_O_NODEV");
	ck_assert_int_eq(dtrace_go(dtp), -1);
	ck_assert_ptr_null(dtrace_proc_create(dtp, "true", (char *[]){ "true", NULL }));
	expect_error(dtp, EBADF, "DTRACE_O_NODEV");
	expect_output(runner, dtrace_dof_load(runner, image, image->dofh_filesz), "a");
	dtrace_dof_destroy(dtp, image);
	dtrace_close(dtp);
}

/* ---- Failures ---- */

#define EXPECT_INVALID(dtp, failed)                                                                \
	do {                                                                                       \
		dtrace_setopt(dtp, "nosuch", NULL);                                                \
		ck_assert(failed);                                                                 \
		expect_error(dtp, EINVAL, "Invalid argument");                                     \
	} while (0)

START_TEST(refuses_bad_arguments)
{
	dtrace_hdl_t *dtp = open_simulator();
	const dtrace_probespec_t name = DTRACE_PROBESPEC_NAME;

	EXPECT_INVALID(dtp, !compile_string(dtp, NULL, 0));
	EXPECT_INVALID(dtp, !compile_string(dtp, "BEGIN {}", 0x400));
	EXPECT_INVALID(dtp, !compile_text(dtp, "BEGIN {}", 0x4000));
	EXPECT_INVALID(dtp, !dtrace_program_fcompile(dtp, NULL, 0, 0, NULL));
	EXPECT_INVALID(dtp,
		       !dtrace_program_strcompile(dtp, "a", DTRACE_PROBESPEC_NONE, 0, 0, NULL));
	EXPECT_INVALID(dtp, !dtrace_program_strcompile(dtp, "BEGIN", name, 0, 1, NULL));
	EXPECT_INVALID(dtp, !dtrace_program_strcompile(dtp, "BEGIN", name, 0, -1, NULL));
	EXPECT_INVALID(dtp, dtrace_program_exec(dtp, NULL, NULL) < 0);
	EXPECT_INVALID(dtp, !dtrace_dof_create(dtp, NULL, 0));
	EXPECT_INVALID(dtp, !dtrace_dof_create(dtp, compile_string(dtp, "BEGIN", 0), 4));
	EXPECT_INVALID(dtp, !dtrace_dof_combine(dtp, NULL, 1));
	EXPECT_INVALID(dtp, !dtrace_dof_combine(dtp, (dtrace_prog_t *[]){ NULL }, 1));
	dtrace_close(dtp);
}

START_TEST(refuses_a_null_handle)
{
	ck_assert_ptr_null(compile_string(NULL, "BEGIN {}", 0));
	ck_assert_ptr_null(compile_text(NULL, "BEGIN {}", 0));
	ck_assert_int_eq(dtrace_program_exec(NULL, NULL, NULL), -1);
	ck_assert_int_eq(dtrace_errno(NULL), EINVAL);
}

static const struct {
	const char *path;
	int error;
	const char *message;
} preprocessors[] = {
	{ "/nonexistent/cpp", EDT_CPPENT, "Preprocessor not found: /nonexistent/cpp" },
	{ "/dev/null", EDT_CPPEXEC, "Failed to exec preprocessor: /dev/null" },
	{ "false", EDT_CPPERR, "Preprocessor failed to process input program" },
};

START_TEST(says_why_the_preprocessor_failed)
{
	dtrace_hdl_t *dtp = open_simulator();

	ck_assert_int_eq(dtrace_setopt(dtp, "cpppath", preprocessors[_i].path), 0);
	ck_assert_ptr_null(compile_string(dtp, "BEGIN {}", DTRACE_C_CPP));
	expect_error(dtp, preprocessors[_i].error, preprocessors[_i].message);
	dtrace_close(dtp);
}

/* Root is exempt from the limit on processes, but not from this one. */
START_TEST(says_when_the_preprocessor_cannot_start)
{
	dtrace_hdl_t *dtp = open_simulator();
	struct rlimit usual;

	getrlimit(RLIMIT_NOFILE, &usual);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, usual.rlim_max });

	const dtrace_prog_t *program = compile_string(dtp, "BEGIN {}", DTRACE_C_CPP);

	setrlimit(RLIMIT_NOFILE, &usual);
	ck_assert_ptr_null(program);
	expect_error(dtp, EDT_CPPFORK, "Failed to fork preprocessor");
	dtrace_close(dtp);
}

START_TEST(says_when_the_source_cannot_be_read)
{
	dtrace_hdl_t *dtp = open_simulator();
	FILE *directory = fopen("/", "re");

	ck_assert_ptr_null(dtrace_program_fcompile(dtp, directory, 0, 0, NULL));
	expect_error(dtp, EDT_FIO, "Is a directory");
	fclose(directory);
	dtrace_close(dtp);
}

static int spoil(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, dtrace_stmtdesc_t *stmt, void *arg)
{
	(void)dtp, (void)pgp, (void)arg;
	stmt->dtsd_action->dtad_difo->dtdo_buf[0] = DIF_INSTR_FMT(0xff, 0, 0, 0);
	return 0;
}

START_TEST(the_driver_refuses_invalid_dif)
{
	dtrace_hdl_t *dtp = open_simulator();
	dtrace_prog_t *program = compile_string(dtp, "BEGIN { trace(1); }", 0);

	ck_assert_int_eq(dtrace_stmt_iter(dtp, program, spoil, NULL), 0);
	ck_assert_int_eq(dtrace_program_exec(dtp, program, NULL), -1);
	expect_error(dtp, EDT_DIFINVAL, "opcode");
	dtrace_close(dtp);
}

START_TEST(a_running_driver_enables_no_more)
{
	dtrace_hdl_t *dtp = open_simulator();

	ck_assert_int_eq(start_program(dtp, compile_string(dtp, "BEGIN {}", 0), stdout), 0);
	ck_assert_int_eq(dtrace_program_exec(dtp, compile_string(dtp, "END {}", 0), NULL), -1);
	expect_error(dtp, EDT_ENABLING_ERR, "once tracing has started");
	dtrace_close(dtp);
}

static const struct {
	int driver_error;
	int error;
	const char *message;
} refusals[] = {
	{ EINVAL, EDT_DIFINVAL, "DIF program content is invalid" },
	{ EFAULT, EDT_DIFFAULT, "DIF program contains invalid pointer" },
	{ E2BIG, EDT_DIFSIZE, "DIF program exceeds maximum program size" },
	{ EBUSY, EDT_ENABLING_ERR, "Failed to enable probe" },
	{ ENOMEM, EDT_NOMEM, "Memory allocation failure" },
	{ EIO, EIO, "Input/output error" },
};

/* Like a kernel with no probes, which knows none of our own requests. */
static int refuse(void *error, int request, void *argument)
{
	(void)argument;
	errno = request == DTRACEIOC_PROBEMATCH ? ESRCH : ENOTTY;
	if (request == DTRACEIOC_ENABLE)
		errno = *(int *)error;
	return -1;
}

START_TEST(names_each_refusal_of_a_download)
{
	const dtrace_vector_t vector = { .dtv_ioctl = refuse };
	int error = refusals[_i].driver_error;
	dtrace_hdl_t *dtp = dtrace_vopen(DTRACE_VERSION, 0, NULL, &vector, &error);

	ck_assert_int_eq(
		dtrace_program_exec(dtp, compile_string(dtp, "BEGIN", DTRACE_C_ZDEFS), NULL), -1);
	expect_error(dtp, refusals[_i].error, refusals[_i].message);
	dtrace_close(dtp);
}

START_TEST(builds_providers)
{
	dtrace_hdl_t *dtp = open_simulator();

	dtrace_prog_t *program = compile_string(dtp, "provider shop { probe sale(int); };", 0);
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	ck_assert_int_eq(dtrace_program_header(dtp, out, "a.h"), 0);
	ck_assert_ptr_nonnull(strstr(text, "#define SHOP_SALE(arg0)"));
	ck_assert_int_eq(dtrace_program_link(dtp, program, 0, "/dev/null", 0, NULL), 0);
	ck_assert_int_eq(
		dtrace_program_link(dtp, program, 0, "/dev/null", 1, (char *[]){ "/no/such.o" }),
		-1);
	expect_error(dtp, ENOENT, "/no/such.o");
	compile_string(dtp,
		       "provider big { probe a(int, int, int, int, int, int, int, int, int, int, "
		       "int, int, int); };",
		       0);
	ck_assert_int_eq(dtrace_program_header(dtp, out, "a.h"), -1);
	expect_error(dtp, EDT_COMPILER, "at most 12");
	fclose(out);
	free(text);
	dtrace_close(dtp);
}

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, fills_the_field_that_the_spec_names, specs);
	ADD_ROWS(tests, a_flag_decides_whether_it_compiles, flags);
	tcase_add_test(tests, etags_lasts_for_one_call);
	tcase_add_test(tests, eattr_enforces_the_minimum);
	tcase_add_test(tests, ctl_still_sets_options);
	tcase_add_test(tests, only_difv_prints);
	ADD_ROWS(tests, counts_what_a_program_does, counts);
	tcase_add_test(tests, gives_the_weakest_attributes);
	tcase_add_test(tests, a_stripped_image_is_all_loadable_and_runs);
	tcase_add_test(tests, nodev_compiles_for_another_handle);
	tcase_add_test(tests, refuses_bad_arguments);
	tcase_add_test(tests, refuses_a_null_handle);
	ADD_ROWS(tests, says_why_the_preprocessor_failed, preprocessors);
	tcase_add_test(tests, says_when_the_preprocessor_cannot_start);
	tcase_add_test(tests, says_when_the_source_cannot_be_read);
	tcase_add_test(tests, the_driver_refuses_invalid_dif);
	tcase_add_test(tests, a_running_driver_enables_no_more);
	ADD_ROWS(tests, names_each_refusal_of_a_download, refusals);
	tcase_add_test(tests, builds_providers);
}
