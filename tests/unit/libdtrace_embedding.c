/* The library as a guest: behind a caller's vector, in its threads, and beside its children. */
#include <dtrace/ext.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/driver.h"
#include "tests/support/simulate.h"
#include "tests/support/suite.h"

static const struct {
	int version;
	int flags;
	int error;
} openings[] = {
	{ DTRACE_VERSION + 1, 0, EDT_VERSION },
	{ DTRACE_VERSION - 1, 0, EDT_OVERSION },
	{ 0, 0, EINVAL },
	{ DTRACE_VERSION, 0x10, EINVAL },
	{ DTRACE_VERSION, DTRACE_O_ILP32 | DTRACE_O_LP64, EINVAL },
	{ DTRACE_VERSION, DTRACE_O_ILP32, EDT_DATAMODEL },
};

START_TEST(refuses_to_open)
{
	int error = 0;

	ck_assert_ptr_null(dtrace_open(openings[_i].version, openings[_i].flags, &error));
	ck_assert_int_eq(error, openings[_i].error);
}

/* ---- A vector ---- */

/* A kernel knows illumos's requests alone, so the library has to manage without ours. */
static int like_a_kernel(void *driver, int request, void *argument)
{
	if ((request & ~0xff) != DRIVERIOC)
		return driver_ioctl(driver, request, argument);
	errno = ENOTTY;
	return -1;
}

static int name_address(void *driver, GElf_Addr address, GElf_Sym *sym, dtrace_syminfo_t *info)
{
	(void)driver;
	*sym = (GElf_Sym){ .st_value = address & ~0xffU, .st_size = 0x100 };
	*info = (dtrace_syminfo_t){ .dts_object = "unix", .dts_name = "start" };
	return 0;
}

static const dtrace_vector_t vectors[] = {
	{ .dtv_ioctl = driver_ioctl, .dtv_lookup_by_addr = name_address },
	{ .dtv_ioctl = like_a_kernel, .dtv_lookup_by_addr = name_address },
};

START_TEST(runs_on_a_callers_vector)
{
	struct driver *driver = driver_open();
	dtrace_hdl_t *dtp = dtrace_vopen(DTRACE_VERSION, 0, NULL, &vectors[_i], driver);
	const char *source = "#pragma D option quiet\n#pragma D option bufsize=64k\n"
			     "#pragma D option aggsize=64k\n#pragma D option switchrate=1ms\n"
			     "BEGIN { printf(\"%a\", 0x1204); @ = sum(3); exit(0); }"
			     "END { printa(\" %@d\", @); }";

	ck_assert_int_eq(
		driver_ioctl(driver, DRIVERIOC_SET, &(struct driver_setting){ "engine", "sim" }),
		0);
	expect_output(dtp, compile_text(dtp, source, 0), "unix`start+0x4 3");
	driver_close(driver);
}

/* ---- Threads ---- */

/* The threads give the same names different types and values, so any shared state would show. */
static const char *const thread_programs[][2] = {
	{ "typedef char t; tick-1ms { @a = sum(sizeof (t)); } tick-1ms /++n == 500/ { exit(0); }"
	  "END { printa(\"%@d\", @a); }",
	  "500" },
	{ "typedef long t; BEGIN { n = \"x\"; } tick-1ms { @a[n] = max(sizeof (t)); }"
	  "tick-1s { printa(\"%s%@d\", @a); exit(0); }",
	  "x8" },
};

static void *run_repeatedly(void *index)
{
	const char *const *row = thread_programs[*(const size_t *)index];

	for (int i = 0; i < 20; i++) {
		dtrace_hdl_t *dtp = open_simulator();

		expect_output(dtp, compile_text(dtp, row[0], i % 5 ? 0 : DTRACE_C_CPP), row[1]);
	}
	return NULL;
}

START_TEST(two_handles_work_in_two_threads)
{
	size_t indexes[] = { 0, 1 };
	pthread_t other;

	ck_assert_int_eq(pthread_create(&other, NULL, run_repeatedly, &indexes[0]), 0);
	run_repeatedly(&indexes[1]);
	pthread_join(other, NULL);
}

/* ---- Signals and children ---- */

static void preprocess(void)
{
	dtrace_hdl_t *dtp = open_simulator();

	expect_output(dtp,
		      compile_text(dtp, "#define N 4\nBEGIN { trace(N); exit(0); }", DTRACE_C_CPP),
		      "4");
}

static void run_a_shell(void)
{
	char path[] = "/tmp/dtrace-test-XXXXXX", source[128];
	dtrace_hdl_t *dtp = open_simulator();

	close(mkstemp(path));
	snprintf(source, sizeof(source), "BEGIN { system(\"rm %s\"); exit(0); }", path);
	ck_assert_int_eq(dtrace_setopt(dtp, "engine", "user"), 0);
	ck_assert_int_eq(dtrace_setopt(dtp, "destructive", NULL), 0);
	expect_output(dtp, compile_text(dtp, source, 0), "");
	ck_assert_int_eq(unlink(path), -1);
}

#if LIVE_TRACING
static void trace_a_command(void)
{
	dtrace_hdl_t *dtp = dtrace_open(DTRACE_VERSION, 0, NULL);
	char text[16] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	ck_assert_int_eq(dtrace_setopt(dtp, "engine", "user"), 0);

	struct ps_prochandle *process =
		dtrace_proc_create(dtp, "false", (char *[]){ "false", NULL });
	const char *source = "#pragma D option quiet\n#pragma D option bufsize=64k\n"
			     "pid$target:libc.so.6:exit:entry { trace((int)arg0); exit(0); }";

	ck_assert_msg(process && start_program(dtp, compile_text(dtp, source, 0), out) == 0, "%s",
		      last_error(dtp));
	dtrace_proc_continue(dtp, process);
	ck_assert_int_eq(work_until_done(dtp, out), 0);
	dtrace_close(dtp);
	fclose(out);
	ck_assert_str_eq(text, "1");
}
#endif

static void (*const jobs[])(void) = {
	preprocess,
	run_a_shell,
#if LIVE_TRACING
	trace_a_command,
#endif
};

struct signal_state {
	void (*handler)(int);
	int flags;
	int is_blocked;
};

static void read_signals(struct signal_state states[NSIG])
{
	sigset_t mask;

	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action = { 0 };

		sigaction(number, NULL, &action);
		states[number] = (struct signal_state){ action.sa_handler, action.sa_flags,
							sigismember(&mask, number) };
	}
}

static void do_nothing(int number)
{
	(void)number;
}

START_TEST(leaves_signals_and_children_alone)
{
	struct signal_state before[NSIG] = { 0 }, after[NSIG] = { 0 };
	const pid_t child = fork();
	siginfo_t ending;
	sigset_t mask;
	int status;

	if (child == 0)
		_exit(7);
	/* It is left a zombie, which a wait for any child would take. */
	ck_assert_int_eq(waitid(P_PID, (id_t)child, &ending, WEXITED | WNOWAIT), 0);
	sigemptyset(&mask);
	sigaddset(&mask, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &mask, NULL);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	read_signals(before);
	jobs[_i]();
	read_signals(after);
	ck_assert_mem_eq(before, after, sizeof(before));
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_eq(WEXITSTATUS(status), 7);
	ck_assert(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
}

START_TEST(works_when_children_are_ignored)
{
	signal(SIGCHLD, SIG_IGN);
	jobs[_i]();
	ck_assert(signal(SIGCHLD, SIG_DFL) == SIG_IGN);
}

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, refuses_to_open, openings);
	ADD_ROWS(tests, runs_on_a_callers_vector, vectors);
	tcase_add_test(tests, two_handles_work_in_two_threads);
	ADD_ROWS(tests, leaves_signals_and_children_alone, jobs);
	ADD_ROWS(tests, works_when_children_are_ignored, jobs);
}
