/* The two things that a program's build needs for its static probes: a header and an object. */
#ifndef LIBDTRACE_USDT_USDT_H
#define LIBDTRACE_USDT_USDT_H

#include <gelf.h>

#include "base/buffer.h"
#include "parser/interface.h"

/* The symbol at the start of an object's DOF. The header names it too. It takes a fingerprint. */
#define USDT_ANCHOR_FORMAT "__dtrace_dof_%08x"

/* The kind of ELF object to write. */
struct usdt_target {
	uint8_t class;
	uint8_t encoding;
	uint16_t machine;
	uint32_t flags;
};

/* Tells one set of probes from another. */
uint32_t usdt_fingerprint(const struct interface *interface);

/* path only gives the include guard its name. */
void usdt_write_header(struct buffer *out, const struct interface *interface, const char *path,
		       bool exports_semaphores);

/* That of the objects, or else our own. bits is 32 or 64 if the caller insists, and else 0. */
int usdt_choose_target(struct usdt_target *target, unsigned int bits, char *const *paths, int count,
		       struct error *error);
int usdt_write_object(struct buffer *out, const struct interface *interface,
		      const struct usdt_target *target, struct error *error);

#endif
