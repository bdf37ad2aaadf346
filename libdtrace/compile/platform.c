/* The constants that scripts expect, with the values that this system's own headers give them. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/libc.h"
#include "libdtrace/compile/compiler.h"

#define C(name)                                                                                    \
	{                                                                                          \
#name, name                                                                        \
	}

struct constant {
	const char *name;
	int value;
};

/* clang-format off */
static const struct constant errors[] = {
	C(EPERM), C(ENOENT), C(ESRCH), C(EINTR), C(EIO), C(ENXIO), C(E2BIG), C(ENOEXEC), C(EBADF),
	C(ECHILD), C(EAGAIN), C(ENOMEM), C(EACCES), C(EFAULT), C(ENOTBLK), C(EBUSY), C(EEXIST),
	C(EXDEV), C(ENODEV), C(ENOTDIR), C(EISDIR), C(EINVAL), C(ENFILE), C(EMFILE), C(ENOTTY),
	C(ETXTBSY), C(EFBIG), C(ENOSPC), C(ESPIPE), C(EROFS), C(EMLINK), C(EPIPE), C(EDOM),
	C(ERANGE), C(EDEADLK), C(ENAMETOOLONG), C(ENOLCK), C(ENOSYS), C(ENOTEMPTY), C(ELOOP),
	C(EWOULDBLOCK), C(ENOMSG), C(EIDRM), C(ECHRNG), C(EL2NSYNC), C(EL3HLT), C(EL3RST),
	C(ELNRNG), C(EUNATCH), C(ENOCSI), C(EL2HLT), C(EBADE), C(EBADR), C(EXFULL), C(ENOANO),
	C(EBADRQC), C(EBADSLT), C(EDEADLOCK), C(EBFONT), C(ENOSTR), C(ENODATA), C(ETIME), C(ENOSR),
	C(ENONET), C(ENOPKG), C(EREMOTE), C(ENOLINK), C(EADV), C(ESRMNT), C(ECOMM), C(EPROTO),
	C(EMULTIHOP), C(EDOTDOT), C(EBADMSG), C(EOVERFLOW), C(ENOTUNIQ), C(EBADFD), C(EREMCHG),
	C(ELIBACC), C(ELIBBAD), C(ELIBSCN), C(ELIBMAX), C(ELIBEXEC), C(EILSEQ), C(ERESTART),
	C(ESTRPIPE), C(EUSERS), C(ENOTSOCK), C(EDESTADDRREQ), C(EMSGSIZE), C(EPROTOTYPE),
	C(ENOPROTOOPT), C(EPROTONOSUPPORT), C(ESOCKTNOSUPPORT), C(EOPNOTSUPP), C(EPFNOSUPPORT),
	C(EAFNOSUPPORT), C(EADDRINUSE), C(EADDRNOTAVAIL), C(ENETDOWN), C(ENETUNREACH), C(ENETRESET),
	C(ECONNABORTED), C(ECONNRESET), C(ENOBUFS), C(EISCONN), C(ENOTCONN), C(ESHUTDOWN),
	C(ETOOMANYREFS), C(ETIMEDOUT), C(ECONNREFUSED), C(EHOSTDOWN), C(EHOSTUNREACH), C(EALREADY),
	C(EINPROGRESS), C(ESTALE), C(EUCLEAN), C(ENOTNAM), C(ENAVAIL), C(EISNAM), C(EREMOTEIO),
	C(EDQUOT), C(ENOMEDIUM), C(EMEDIUMTYPE), C(ECANCELED), C(ENOKEY), C(EKEYEXPIRED),
	C(EKEYREVOKED), C(EKEYREJECTED), C(EOWNERDEAD), C(ENOTRECOVERABLE), C(ERFKILL),
	C(EHWPOISON), C(ENOTSUP),
};
/* clang-format on */

static const struct constant constants[] = {
	/* Second names of signals */
	C(SIGIOT),
	{ "SIGCLD", SIGCHLD },
	C(SIGIO),
	/* Files */
	C(O_ACCMODE),
	C(O_RDONLY),
	C(O_WRONLY),
	C(O_RDWR),
	C(O_APPEND),
	C(O_ASYNC),
	C(O_CLOEXEC),
	C(O_CREAT),
	C(O_DIRECT),
	C(O_DIRECTORY),
	C(O_DSYNC),
	C(O_EXCL),
	C(O_LARGEFILE),
	C(O_NDELAY),
	C(O_NOATIME),
	C(O_NOCTTY),
	C(O_NOFOLLOW),
	C(O_NONBLOCK),
	C(O_PATH),
	C(O_RSYNC),
	C(O_SYNC),
	C(O_TMPFILE),
	C(O_TRUNC),
	C(AT_FDCWD),
	C(SEEK_SET),
	C(SEEK_CUR),
	C(SEEK_END),
	/* Sockets */
	C(AF_UNSPEC),
	C(AF_UNIX),
	C(AF_LOCAL),
	C(AF_INET),
	C(AF_INET6),
	C(AF_NETLINK),
	C(AF_PACKET),
	C(AF_ROUTE),
	C(AF_KEY),
	C(AF_VSOCK),
	C(SOCK_STREAM),
	C(SOCK_DGRAM),
	C(SOCK_RAW),
	C(SOCK_RDM),
	C(SOCK_SEQPACKET),
	C(SOCK_NONBLOCK),
	C(SOCK_CLOEXEC),
	C(SOL_SOCKET),
	C(IPPROTO_IP),
	C(IPPROTO_HOPOPTS),
	C(IPPROTO_ICMP),
	C(IPPROTO_IGMP),
	C(IPPROTO_EGP),
	C(IPPROTO_PUP),
	C(IPPROTO_TCP),
	C(IPPROTO_UDP),
	C(IPPROTO_IDP),
	C(IPPROTO_IPV6),
	C(IPPROTO_ROUTING),
	C(IPPROTO_FRAGMENT),
	C(IPPROTO_RSVP),
	C(IPPROTO_ESP),
	C(IPPROTO_AH),
	C(IPPROTO_ICMPV6),
	C(IPPROTO_NONE),
	C(IPPROTO_DSTOPTS),
	C(IPPROTO_PIM),
	C(IPPROTO_SCTP),
	C(IPPROTO_RAW),
	C(TH_FIN),
	C(TH_SYN),
	C(TH_RST),
	C(TH_PUSH),
	C(TH_ACK),
	C(TH_URG),
	/* Why a signal was sent */
	C(SI_USER),
	C(SI_KERNEL),
	C(SI_QUEUE),
	C(SI_TIMER),
	C(SI_ASYNCIO),
	C(SI_MESGQ),
	C(SI_TKILL),
	C(ILL_ILLOPC),
	C(ILL_ILLOPN),
	C(ILL_ILLADR),
	C(ILL_ILLTRP),
	C(ILL_PRVOPC),
	C(ILL_PRVREG),
	C(ILL_COPROC),
	C(ILL_BADSTK),
	C(FPE_INTDIV),
	C(FPE_INTOVF),
	C(FPE_FLTDIV),
	C(FPE_FLTOVF),
	C(FPE_FLTUND),
	C(FPE_FLTRES),
	C(FPE_FLTINV),
	C(FPE_FLTSUB),
	C(SEGV_MAPERR),
	C(SEGV_ACCERR),
	C(BUS_ADRALN),
	C(BUS_ADRERR),
	C(BUS_OBJERR),
	C(TRAP_BRKPT),
	C(TRAP_TRACE),
	C(CLD_EXITED),
	C(CLD_KILLED),
	C(CLD_DUMPED),
	C(CLD_TRAPPED),
	C(CLD_STOPPED),
	C(CLD_CONTINUED),
	C(POLL_IN),
	C(POLL_OUT),
	C(POLL_MSG),
	C(POLL_ERR),
	C(POLL_PRI),
	C(POLL_HUP),
	/* The ERROR probe's arg4 */
	C(DTRACEFLT_UNKNOWN),
	C(DTRACEFLT_BADADDR),
	C(DTRACEFLT_BADALIGN),
	C(DTRACEFLT_ILLOP),
	C(DTRACEFLT_DIVZERO),
	C(DTRACEFLT_NOSCRATCH),
	C(DTRACEFLT_KPRIV),
	C(DTRACEFLT_UPRIV),
	C(DTRACEFLT_TUPOFLOW),
	C(DTRACEFLT_BADSTACK),
};

static void write_constant(struct buffer *out, const char *prefix, const char *name, int value)
{
	if (name)
		buffer_printf(out, "inline int %s%s = %d;\n", prefix, name, value);
}

void write_platform_constants(struct buffer *out)
{
	for (size_t i = 0; i < COUNT_OF(errors); i++)
		write_constant(out, "", errors[i].name, errors[i].value);
	for (int number = 1; number < NSIG; number++)
		write_constant(out, "SIG", signal_name(number), number);
	write_constant(out, "SIG", "RTMIN", SIGRTMIN);
	write_constant(out, "SIG", "RTMAX", SIGRTMAX);
	for (size_t i = 0; i < COUNT_OF(constants); i++)
		write_constant(out, "", constants[i].name, constants[i].value);
}
