/* How each kind of DTrace kernel differs from illumos's numbers and layouts, which are ours. */
#ifndef DRIVER_DEV_DIALECT_H
#define DRIVER_DEV_DIALECT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/dtrace.h>

/* What ioctl(2) is given in place of a pointer to our struct. */
enum argument_form {
	ARGUMENT_PLAIN,
	ARGUMENT_INDIRECT,   /* a pointer to that pointer */
	ARGUMENT_WIDE_PROBE, /* struct wide_probe */
	ARGUMENT_COUNTED,    /* struct counted_image */
};

struct wide_probe {
	dtrace_id_t id;
	char provider[DTRACE_PROVNAMELEN];
	char module[DTRACE_MODNAMELEN];
	char function[192];
	char name[DTRACE_NAMELEN];
};

struct counted_image {
	void *image;
	int matches; /* out */
};

struct encoding {
	uint32_t number; /* 0 for a request that is not sent */
	enum argument_form form;
};

enum number_space { SPACE_OPCODE, SPACE_SUBROUTINE, SPACE_VARIABLE, SPACE_OPTION };

#define NUMBER_ABSENT UINT32_MAX

struct renumbering {
	enum number_space space;
	uint32_t ours;
	uint32_t theirs;  /* or NUMBER_ABSENT */
	const char *name; /* as a message gives it */
};

struct dialect {
	const char *name;  /* as the dialect option gives it */
	const char *title; /* as a message does */
	struct encoding (*encode)(int request);
	size_t function_size; /* the room for a probe's function name */
	const struct renumbering *changes;
	size_t change_count;
};

enum { DIALECT_COUNT = 2 };

extern const struct dialect dialects[DIALECT_COUNT];

/* NULL when the dialect keeps our number. */
const struct renumbering *dialect_change(const struct dialect *dialect, enum number_space space,
					 uint32_t ours);
/* Our number for one of the kernel's options, or NUMBER_ABSENT. */
uint32_t dialect_our_option(const struct dialect *dialect, uint32_t theirs);

#endif
