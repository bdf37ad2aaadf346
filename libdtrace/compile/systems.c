/*
 * The built-in library's constants on the systems that the dev engine traces. Error numbers,
 * signals, flags and address families are compared with that kernel's values, or given to it.
 */
#include <errno.h>
#include <string.h>

#include "driver/driver.h"
#include "libdtrace/compile/compiler.h"

#define NONE INT32_MIN

/* Those that are not listed have Linux's value on both. */
/* clang-format off */
static const struct system_constant {
	const char *name;
	int32_t illumos;
	int32_t freebsd;
} constants[] = {
	{ "EAGAIN", 11, 35 }, { "EDEADLK", 45, 11 }, { "ENAMETOOLONG", 78, 63 },
	{ "ENOLCK", 46, 77 }, { "ENOSYS", 89, 78 }, { "ENOTEMPTY", 93, 66 }, { "ELOOP", 90, 62 },
	{ "ENOMSG", 35, 83 }, { "EIDRM", 36, 82 }, { "ECHRNG", 37, NONE }, { "EL2NSYNC", 38, NONE },
	{ "EL3HLT", 39, NONE }, { "EL3RST", 40, NONE }, { "ELNRNG", 41, NONE },
	{ "EUNATCH", 42, NONE }, { "ENOCSI", 43, NONE }, { "EL2HLT", 44, NONE },
	{ "EBADE", 50, NONE }, { "EBADR", 51, NONE }, { "EXFULL", 52, NONE },
	{ "ENOANO", 53, NONE }, { "EBADRQC", 54, NONE }, { "EBADSLT", 55, NONE },
	{ "EBFONT", 57, NONE }, { "ENOSTR", 60, NONE }, { "ENODATA", 61, NONE },
	{ "ETIME", 62, NONE }, { "ENOSR", 63, NONE }, { "ENONET", 64, NONE },
	{ "ENOPKG", 65, NONE }, { "EREMOTE", 66, 71 }, { "ENOLINK", 67, 91 }, { "EADV", 68, NONE },
	{ "ESRMNT", 69, NONE }, { "ECOMM", 70, NONE }, { "EPROTO", 71, 92 },
	{ "EMULTIHOP", 74, 90 }, { "EDOTDOT", NONE, NONE }, { "EBADMSG", 77, 89 },
	{ "EOVERFLOW", 79, 84 }, { "ENOTUNIQ", 80, NONE }, { "EBADFD", 81, NONE },
	{ "EREMCHG", 82, NONE }, { "ELIBACC", 83, NONE }, { "ELIBBAD", 84, NONE },
	{ "ELIBSCN", 85, NONE }, { "ELIBMAX", 86, NONE }, { "ELIBEXEC", 87, NONE },
	{ "EILSEQ", 88, 86 }, { "ERESTART", 91, NONE }, { "ESTRPIPE", 92, NONE },
	{ "EUSERS", 94, 68 }, { "ENOTSOCK", 95, 38 }, { "EDESTADDRREQ", 96, 39 },
	{ "EMSGSIZE", 97, 40 }, { "EPROTOTYPE", 98, 41 }, { "ENOPROTOOPT", 99, 42 },
	{ "EPROTONOSUPPORT", 120, 43 }, { "ESOCKTNOSUPPORT", 121, 44 }, { "EOPNOTSUPP", 122, 45 },
	{ "EPFNOSUPPORT", 123, 46 }, { "EAFNOSUPPORT", 124, 47 }, { "EADDRINUSE", 125, 48 },
	{ "EADDRNOTAVAIL", 126, 49 }, { "ENETDOWN", 127, 50 }, { "ENETUNREACH", 128, 51 },
	{ "ENETRESET", 129, 52 }, { "ECONNABORTED", 130, 53 }, { "ECONNRESET", 131, 54 },
	{ "ENOBUFS", 132, 55 }, { "EISCONN", 133, 56 }, { "ENOTCONN", 134, 57 },
	{ "ESHUTDOWN", 143, 58 }, { "ETOOMANYREFS", 144, 59 }, { "ETIMEDOUT", 145, 60 },
	{ "ECONNREFUSED", 146, 61 }, { "EHOSTDOWN", 147, 64 }, { "EHOSTUNREACH", 148, 65 },
	{ "EALREADY", 149, 37 }, { "EINPROGRESS", 150, 36 }, { "ESTALE", 151, 70 },
	{ "EUCLEAN", NONE, NONE }, { "ENOTNAM", NONE, NONE }, { "ENAVAIL", NONE, NONE },
	{ "EISNAM", NONE, NONE }, { "EREMOTEIO", NONE, NONE }, { "EDQUOT", 49, 69 },
	{ "ENOMEDIUM", NONE, NONE }, { "EMEDIUMTYPE", NONE, NONE }, { "ECANCELED", 47, 85 },
	{ "ENOKEY", NONE, NONE }, { "EKEYEXPIRED", NONE, NONE }, { "EKEYREVOKED", NONE, NONE },
	{ "EKEYREJECTED", NONE, NONE }, { "EOWNERDEAD", 58, 96 }, { "ENOTRECOVERABLE", 59, 95 },
	{ "ERFKILL", NONE, NONE }, { "EHWPOISON", NONE, NONE },
	{ "SIGBUS", 10, 10 }, { "SIGUSR1", 16, 30 }, { "SIGUSR2", 17, 31 },
	{ "SIGSTKFLT", NONE, NONE }, { "SIGCHLD", 18, 20 }, { "SIGCONT", 25, 19 },
	{ "SIGSTOP", 23, 17 }, { "SIGTSTP", 24, 18 }, { "SIGTTIN", 26, 21 }, { "SIGTTOU", 27, 22 },
	{ "SIGURG", 21, 16 }, { "SIGXCPU", 30, 24 }, { "SIGXFSZ", 31, 25 }, { "SIGVTALRM", 28, 26 },
	{ "SIGPROF", 29, 27 }, { "SIGWINCH", 20, 28 }, { "SIGPOLL", 22, NONE },
	{ "SIGPWR", 19, NONE }, { "SIGSYS", 12, 12 }, { "SIGRTMIN", 42, 65 },
	{ "SIGRTMAX", 73, 126 },
	{ "EWOULDBLOCK", 11, 35 }, { "EDEADLOCK", 56, NONE }, { "ENOTSUP", 48, 45 },
	{ "SIGCLD", 18, NONE }, { "SIGIO", 22, 23 },
	{ "O_ACCMODE", 0x600003, 3 }, { "O_APPEND", 8, 8 }, { "O_ASYNC", NONE, 0x40 },
	{ "O_CLOEXEC", 0x800000, 0x100000 }, { "O_CREAT", 0x100, 0x200 },
	{ "O_DIRECT", 0x2000000, 0x10000 }, { "O_DIRECTORY", 0x1000000, 0x20000 },
	{ "O_DSYNC", 0x40, 0x1000000 }, { "O_EXCL", 0x400, 0x800 }, { "O_LARGEFILE", 0x2000, NONE },
	{ "O_NDELAY", 4, 4 }, { "O_NOATIME", NONE, NONE }, { "O_NOCTTY", 0x800, 0x8000 },
	{ "O_NOFOLLOW", 0x20000, 0x100 }, { "O_NONBLOCK", 0x80, 4 }, { "O_PATH", NONE, 0x400000 },
	{ "O_RSYNC", 0x8000, NONE }, { "O_SYNC", 0x10, 0x80 }, { "O_TMPFILE", NONE, NONE },
	{ "O_TRUNC", 0x200, 0x400 },
	{ "AT_FDCWD", -3041965, -100 },
	{ "AF_INET6", 26, 28 }, { "AF_NETLINK", NONE, NONE }, { "AF_PACKET", 32, NONE },
	{ "AF_ROUTE", 24, 17 }, { "AF_KEY", 27, NONE }, { "AF_VSOCK", NONE, NONE },
	{ "SOCK_STREAM", 2, 1 }, { "SOCK_DGRAM", 1, 2 }, { "SOCK_RAW", 4, 3 }, { "SOCK_RDM", 5, 4 },
	{ "SOCK_SEQPACKET", 6, 5 }, { "SOCK_NONBLOCK", 0x100000, 0x20000000 },
	{ "SOCK_CLOEXEC", 0x80000, 0x10000000 },
	{ "SOL_SOCKET", 0xffff, 0xffff },
	{ "SI_USER", 0, 0x10001 }, { "SI_KERNEL", NONE, 0x10006 }, { "SI_QUEUE", -2, 0x10002 },
	{ "SI_TIMER", -3, 0x10003 }, { "SI_ASYNCIO", -4, 0x10004 }, { "SI_MESGQ", -5, 0x10005 },
	{ "SI_TKILL", NONE, NONE },
	{ "FPE_INTDIV", 1, 2 }, { "FPE_INTOVF", 2, 1 },
};
/* clang-format on */

static const struct system_constant *find_constant(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(constants); i++) {
		if (strcmp(constants[i].name, name) == 0)
			return &constants[i];
	}
	return NULL;
}

/* As the constants option names it. NULL fails the handle. */
static const char *traced_system(dtrace_hdl_t *dtp)
{
	const char *dialect;

	if (only_compiles(dtp))
		return "linux";
	if (handle_ioctl(dtp, DRIVERIOC_DIALECT, &dialect) >= 0)
		return dialect;
	/* Only the dev engine knows the request, and a caller's own vector may answer anything. */
	if (errno == ENOTTY || dtp->vector)
		return "linux";
	handle_fail_driver(dtp);
	return NULL;
}

int adapt_constant(void *context, const char *name, uint64_t *value, struct refusal *refusal)
{
	struct compiler *compiler = context;
	dtrace_hdl_t *dtp = compiler->dtp;
	const struct system_constant *constant = find_constant(name);

	if (!constant)
		return 0;

	const char *system = dtp->settings.constants;

	/* As an option, the choice goes into the program's image. */
	if (!system &&
	    (!(system = traced_system(dtp)) || dtrace_setopt(dtp, "constants", system) < 0))
		return refuse_from_handle(compiler, refusal);
	if (strcmp(system, "linux") == 0)
		return 0;

	const int32_t theirs =
		strcmp(system, "illumos") == 0 ? constant->illumos : constant->freebsd;

	if (theirs == NONE)
		return error_set(&refusal->error, EINVAL, "%s has no value on %s", name, system);
	*value = (uint64_t)(int64_t)theirs;
	return 0;
}

int require_own_constants(dtrace_hdl_t *dtp)
{
	const char *used = dtp->settings.constants;
	const char *traced = used ? traced_system(dtp) : NULL;

	if (!used || !traced)
		return used ? -1 : 0;
	if (strcmp(used, traced) == 0)
		return 0;
	return handle_fail(dtp, EINVAL,
			   "the program has the error numbers, signals and flags of %s, but it is "
			   "to trace %s: compile it with -x constants=%s",
			   used, traced, traced);
}
