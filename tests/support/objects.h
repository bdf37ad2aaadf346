/* Providers as DOF, and object files around any bytes. */
#ifndef TESTS_SUPPORT_OBJECTS_H
#define TESTS_SUPPORT_OBJECTS_H

#include <dtrace/dof.h>

#include "base/buffer.h"

/* Two providers: "demo" has one of everything, and "bare" has one probe with one site. */
extern const dtrace_dof_provider_t sample_providers[2];

/* Written by dtrace_dof_encode. */
struct buffer sample_provider_image(uint8_t version, uint8_t encoding);

struct object_shape {
	bool is_wide;
	bool is_big_endian;
	size_t padding; /* bytes before the contents, which decide their alignment */
};

#define OBJECT_ADDRESS 0x4000

/* Each ends with the contents, in a section at OBJECT_ADDRESS that follows one of another kind. */
struct buffer elf_around(const struct buffer *contents, const char *name,
			 struct object_shape shape);
struct buffer macho_around(const struct buffer *contents, struct object_shape shape);
/* A fat file with two slices, each a copy of thin. */
struct buffer fat_around(const struct buffer *thin, struct object_shape shape);

#endif
