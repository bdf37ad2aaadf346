/*
 * Stands in dtrace's way. "trace PID" holds a process. The rest run a command: "forbid" without
 * ptrace, "forbid-bpf" without bpf(2), "forbid-code" without anonymous code, and "old" as if on
 * Linux 2.6.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "tests/programs/target.h"

/* The call fails if its third and fourth arguments have all of these bits. */
static void forbid(unsigned int call, unsigned int third, unsigned int fourth)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 7),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, third),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, third, 0, 4),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[3])),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, fourth),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, fourth, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

int main(int argc, char **argv)
{
	REQUIRE(argc > 2);
	if (strcmp(argv[1], "trace") == 0) {
		dprintf(STDOUT_FILENO, "%ld\n",
			ptrace(PTRACE_SEIZE, strtol(argv[2], NULL, 10), NULL, NULL));
		return pause();
	}
	if (strcmp(argv[1], "old") == 0)
		REQUIRE(personality(UNAME26) != -1);
	else if (strcmp(argv[1], "forbid-code") == 0)
		forbid(SYS_mmap, PROT_EXEC, MAP_ANONYMOUS);
	else
		forbid(strcmp(argv[1], "forbid-bpf") == 0 ? SYS_bpf : SYS_ptrace, 0, 0);
	return execv(argv[2], argv + 2);
}
