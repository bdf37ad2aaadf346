/* The stand-ins for functions that only glibc has. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/libc.h"
#include "tests/support/suite.h"

static bool refuse_close_range(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close_range, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { COUNT_OF(code), code };

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

static const struct keeping {
	int kept, also_kept;
	bool is_old_kernel;
} keepings[] = {
	{ 7, 150, false }, { 8, 7, false }, { 0, 0, false }, { 150, 7, true }, { 0, 0, true },
};

static bool keeps_only(const struct keeping *row)
{
	enum { OPENED = 200 };
	const int null = open("/dev/null", O_RDONLY);

	for (int i = 0; i < OPENED; i++)
		dup2(null, i);
	if (row->is_old_kernel && !refuse_close_range())
		return false;
	close_all_but(row->kept, row->also_kept);
	for (int i = 0; i <= OPENED; i++)
		if ((fcntl(i, F_GETFD) >= 0) != (i == row->kept || i == row->also_kept))
			return false;
	return true;
}

START_TEST(only_the_named_descriptors_stay_open)
{
	const pid_t child = fork();
	int status = -1;

	if (child == 0)
		_exit(!keeps_only(&keepings[_i]));
	waitpid(child, &status, 0);
	ck_assert_int_eq(status, 0);
}

START_TEST(each_standard_signal_has_a_name)
{
	for (int number = SIGHUP; number <= SIGSYS; number++)
		ck_assert_ptr_nonnull(signal_name(number));
	ck_assert_str_eq(signal_name(SIGSEGV), "SEGV");
	ck_assert_ptr_null(signal_name(0));
	ck_assert_ptr_null(signal_name(-1));
	ck_assert_ptr_null(signal_name(SIGRTMIN));
}

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, only_the_named_descriptors_stay_open, keepings);
	tcase_add_test(tests, each_standard_signal_has_a_name);
}
