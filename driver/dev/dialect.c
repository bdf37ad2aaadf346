/* The request numbers of illumos and FreeBSD, and the DIF numbers in which they differ. */
#include "driver/dev/dialect.h"

#include "base/macros.h"
#include "dif/extensions.h"

static struct encoding encode_for_illumos(int request)
{
	return (struct encoding){ (uint32_t)request, ARGUMENT_PLAIN };
}

/* FreeBSD's direction bits are the reverse of Linux's, so <sys/ioctl.h> cannot make these. */
#define TO_KERNEL UINT32_C(0x80000000)
#define FROM_KERNEL UINT32_C(0x40000000)
#define BOTH_WAYS (TO_KERNEL | FROM_KERNEL)
#define INDEX(request) ((request)&0xff)
#define ROW(name, direction, type, form)                                                           \
	[INDEX(DTRACEIOC_##name)] = { (direction) | sizeof(type) << 16 | 'x' << 8 |                \
					      INDEX(DTRACEIOC_##name),                             \
				      ARGUMENT_##form }

static struct encoding encode_for_freebsd(int request)
{
	static const struct encoding encodings[] = {
		ROW(PROVIDER, BOTH_WAYS, dtrace_providerdesc_t, PLAIN),
		ROW(PROBES, BOTH_WAYS, struct wide_probe, WIDE_PROBE),
		ROW(BUFSNAP, TO_KERNEL, void *, INDIRECT),
		ROW(PROBEMATCH, BOTH_WAYS, struct wide_probe, WIDE_PROBE),
		ROW(ENABLE, BOTH_WAYS, struct counted_image, COUNTED),
		ROW(AGGSNAP, TO_KERNEL, void *, INDIRECT),
		/* The number has the struct's size, although the argument is a pointer. */
		ROW(EPROBE, TO_KERNEL, dtrace_eprobedesc_t, INDIRECT),
		ROW(PROBEARG, BOTH_WAYS, dtrace_argdesc_t, PLAIN),
		ROW(CONF, FROM_KERNEL, dtrace_conf_t, PLAIN),
		ROW(STATUS, FROM_KERNEL, dtrace_status_t, PLAIN),
		ROW(GO, FROM_KERNEL, processorid_t, PLAIN),
		ROW(STOP, BOTH_WAYS, processorid_t, PLAIN),
		ROW(AGGDESC, TO_KERNEL, void *, INDIRECT),
		ROW(FORMAT, BOTH_WAYS, dtrace_fmtdesc_t, PLAIN),
		ROW(DOFGET, TO_KERNEL, void *, INDIRECT),
	};
	const size_t index = INDEX(request);

	return index < COUNT_OF(encodings) ? encodings[index] : (struct encoding){ 0 };
}

static const struct renumbering freebsd_changes[] = {
	{ SPACE_OPCODE, DIF_OP_STGA, NUMBER_ABSENT, "assignment to uregs[]" },
	/* The loader accepts these five, but a call does nothing. */
	{ SPACE_SUBROUTINE, DIF_SUBR_MSGDSIZE, NUMBER_ABSENT, "msgdsize()" },
	{ SPACE_SUBROUTINE, DIF_SUBR_MSGSIZE, NUMBER_ABSENT, "msgsize()" },
	{ SPACE_SUBROUTINE, DIF_SUBR_GETMAJOR, NUMBER_ABSENT, "getmajor()" },
	{ SPACE_SUBROUTINE, DIF_SUBR_GETMINOR, NUMBER_ABSENT, "getminor()" },
	{ SPACE_SUBROUTINE, DIF_SUBR_DDI_PATHNAME, NUMBER_ABSENT, "ddi_pathname()" },
	{ SPACE_SUBROUTINE, DIF_SUBR_GETF, 51, "getf()" },
	{ SPACE_SUBROUTINE, DIF_SUBR_JSON, 52, "json()" },
	{ SPACE_SUBROUTINE, DIF_SUBR_STRTOLL, 53, "strtoll()" },
	{ SPACE_VARIABLE, DIF_VAR_VMREGS, NUMBER_ABSENT, "vmregs[]" },
	/* Its number is that of execargs there. */
	{ SPACE_VARIABLE, DIF_VAR_THREADNAME, NUMBER_ABSENT, "variable threadname" },
	{ SPACE_VARIABLE, DIF_VAR_CPU, 0x200, "variable cpu" },
	/* The number is reserved, but there are no zones for it to choose among. */
	{ SPACE_OPTION, DTRACEOPT_ZONE, NUMBER_ABSENT, "option zone" },
};

const struct dialect dialects[DIALECT_COUNT] = {
	{ "illumos", "illumos", encode_for_illumos, DTRACE_FUNCNAMELEN, NULL, 0 },
	{ "freebsd", "FreeBSD", encode_for_freebsd, sizeof((struct wide_probe){ 0 }.function),
	  freebsd_changes, COUNT_OF(freebsd_changes) },
};

#define VARIABLE(constant, number, name, type)                                                     \
	{ SPACE_VARIABLE, constant, NUMBER_ABSENT, "variable " name },
#define SUBROUTINE(constant, number, name, type)                                                   \
	{ SPACE_SUBROUTINE, constant, NUMBER_ABSENT, name "()" },

/* No kernel has these, unless its dialect says so. A script knows fdinfo() as fds[]. */
static const struct renumbering extensions[] = {
	{ SPACE_SUBROUTINE, DIF_SUBR_FDINFO, NUMBER_ABSENT, "fds[] or fdinfo()" },
	DIF_EXTENSION_VARIABLES(VARIABLE) DIF_EXTENSION_SUBROUTINES(SUBROUTINE)
};

static const struct renumbering *find(const struct renumbering *rows, size_t count,
				      enum number_space space, uint32_t ours)
{
	for (size_t i = 0; i < count; i++)
		if (rows[i].space == space && rows[i].ours == ours)
			return &rows[i];
	return NULL;
}

const struct renumbering *dialect_change(const struct dialect *dialect, enum number_space space,
					 uint32_t ours)
{
	const struct renumbering *own = find(dialect->changes, dialect->change_count, space, ours);

	return own ? own : find(extensions, COUNT_OF(extensions), space, ours);
}

uint32_t dialect_our_option(const struct dialect *dialect, uint32_t theirs)
{
	for (uint32_t ours = 0; ours < DTRACEOPT_MAX; ours++) {
		const struct renumbering *change = dialect_change(dialect, SPACE_OPTION, ours);

		if ((change ? change->theirs : ours) == theirs)
			return ours;
	}
	return NUMBER_ABSENT;
}
