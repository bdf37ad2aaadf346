/* Tells whether this process may load tracing programs. */
#include <errno.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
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
