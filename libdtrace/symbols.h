/* Names for addresses, in the kernel and in traced processes. */
#ifndef LIBDTRACE_SYMBOLS_H
#define LIBDTRACE_SYMBOLS_H

#include <dtrace.h>

#include "base/buffer.h"
#include "driver/driver.h"

struct value;

enum symbol_detail {
	SYMBOL_MODULE,	 /* libc.so.6 */
	SYMBOL_FUNCTION, /* libc.so.6`write */
	SYMBOL_OFFSET,	 /* libc.so.6`write+0x14 */
};

struct code_address {
	pid_t pid; /* 0 for the kernel; -1 for no process at all */
	uint64_t address;
	uint32_t layout; /* as in struct driver_symbol */
	bool follows_call;
	bool is_undated;
};

/* A user address is never the kernel's, whatever pid came with it. */
static inline struct code_address user_address(pid_t pid, uint64_t address)
{
	return (struct code_address){ .pid = pid > 0 ? pid : -1,
				      .address = address,
				      .layout = DRIVER_LATEST_LAYOUT };
}

/* A record's user addresses follow a word that has the pid and, above it, the layout. */
static inline struct code_address recorded_address(uint64_t space, uint64_t address)
{
	struct code_address place = user_address((pid_t)space, address);

	place.layout = (uint32_t)(space >> 32);
	return place;
}

/* Says as much as is known, up to detail, and falls back to the address in hexadecimal. */
void symbol_describe(dtrace_hdl_t *dtp, struct buffer *text, struct code_address place,
		     enum symbol_detail detail);
/* As SYMBOL_FUNCTION, but never the address itself, which differs by instruction and by process. */
void symbol_describe_frame(dtrace_hdl_t *dtp, struct buffer *text, struct code_address place);
/* One address that stands for all those that have the same description. */
uint64_t symbol_representative(dtrace_hdl_t *dtp, struct code_address place,
			       enum symbol_detail detail);

/* One layout that stands for all those in which these addresses, of one process, read alike. */
uint32_t layout_representative(dtrace_hdl_t *dtp, struct value value);

#endif
