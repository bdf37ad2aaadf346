/* Tells whether this process may load tracing programs, and whether the kernel can run ours. */
#include <bpf/bpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "driver/bpf/bpf.h"

/* The kernel gives this inode to the first user namespace. */
#define HOST_USER_NAMESPACE 0xeffffffdU

static bool has_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);

	const uint64_t held = (uint64_t)sets[1].effective << 32 | sets[0].effective;

	return (held >> CAP_SYS_ADMIN & 1) || ((held >> CAP_BPF & 1) && (held >> CAP_PERFMON & 1));
}

static bool is_in_host_user_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/user", &status) != 0 || status.st_ino == HOST_USER_NAMESPACE;
}

bool bpf_is_permitted(void)
{
	return has_capabilities() && is_in_host_user_namespace();
}

bool kernel_is_before(const char *release)
{
	struct utsname system;

	return uname(&system) != 0 || strverscmp(system.release, release) < 0;
}

/* Lockdown shows in no other way unless securityfs is mounted. */
int try_helper(int32_t helper, uint8_t buffer)
{
	const struct bpf_insn code[] = {
		{ BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, -8, 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3, 0, 0, 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_X, buffer & 0xf, BPF_REG_10, 0, 0 },
		{ BPF_ALU64 | BPF_ADD, buffer & 0xf, 0, 0, -8 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, (buffer + 1) & 0xf, 0, 0, 8 },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, helper },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	const int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, PROGRAM_LICENCE, code,
					  COUNT_OF(code), NULL);

	if (program < 0)
		return errno;
	close(program);
	return 0;
}

const char *bpf_find_obstacle(void)
{
	if (kernel_is_before("6.1"))
		return "tracing every process needs Linux 6.1 or later";

	const int refusal = try_helper(BPF_FUNC_probe_read_kernel, BPF_REG_1);

	if (refusal)
		return refusal == EINVAL ? "the kernel is locked down" : "bpf(2) is forbidden here";
	return access(KERNEL_BTF_PATH, R_OK) == 0 ? NULL : KERNEL_BTF_PATH " cannot be read";
}

int explain_forbidden_perf(const char *what, struct error *error)
{
	return error_set(error, EPERM,
			 "cannot enable %s: the kernel forbids perf_event_open(2): run dtrace as "
			 "root if kernel.perf_event_paranoid is above 2, or else allow the call in "
			 "its seccomp filter",
			 what);
}

int bpf_require_permission(struct error *error)
{
	if (!has_capabilities())
		return error_set(error, EPERM,
				 "the bpf engine needs privilege: run dtrace as root, or give it "
				 "CAP_BPF and CAP_PERFMON");
	if (!is_in_host_user_namespace())
		return error_set(error, EPERM,
				 "the bpf engine needs privilege over the whole machine, which a "
				 "user namespace "
				 "does not give: run dtrace as root outside it");
	return 0;
}
