/* The entries that build a program's own probes into it. This library refuses them. */
#include <errno.h>

#include "libdtrace/handle.h"

int dtrace_program_link(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, unsigned int dflags,
			const char *file, int objc, char *const objv[])
{
	(void)pgp, (void)dflags, (void)file, (void)objc, (void)objv;
	return handle_fail(dtp, ENOTSUP, "this library cannot link USDT providers into objects");
}

int dtrace_program_header(dtrace_hdl_t *dtp, FILE *out, const char *file)
{
	(void)out, (void)file;
	return handle_fail(dtp, ENOTSUP, "this library cannot write headers for USDT providers");
}
