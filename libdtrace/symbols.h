/* Names for addresses, in the kernel and in traced processes. */
#ifndef LIBDTRACE_SYMBOLS_H
#define LIBDTRACE_SYMBOLS_H

#include <dtrace.h>

#include "base/buffer.h"

enum symbol_detail {
	SYMBOL_MODULE,	 /* libc.so.6 */
	SYMBOL_FUNCTION, /* libc.so.6`write */
	SYMBOL_OFFSET,	 /* libc.so.6`write+0x14 */
};

struct code_address {
	pid_t pid; /* 0 for the kernel; -1 for no process at all */
	uint64_t address;
};

/* A user address is never the kernel's, whatever pid came with it. */
static inline struct code_address user_address(pid_t pid, uint64_t address)
{
	return (struct code_address){ pid > 0 ? pid : -1, address };
}

/* Says as much as is known, up to detail, and falls back to the address in hexadecimal. */
void symbol_describe(dtrace_hdl_t *dtp, struct buffer *text, struct code_address place,
		     enum symbol_detail detail);
/* One address that stands for all those that have the same description. */
uint64_t symbol_representative(dtrace_hdl_t *dtp, struct code_address place,
			       enum symbol_detail detail);

#endif
