/* The sites of static (USDT) probes, as a program's .note.stapsdt section describes them. */
#ifndef OBJECT_NOTES_H
#define OBJECT_NOTES_H

#include "object/object.h"
#include "object/operand.h"

/* Addresses are those of the file. */
struct note {
	const char *provider;
	const char *name;     /* with a hyphen for each pair of underscores */
	const char *function; /* empty if no symbol holds the site */
	uint64_t address;
	uint64_t semaphore; /* of 16 bits; 0 if it has none */
	uint64_t companion; /* another probe's semaphore, without which this one is not reached */
	VECTOR(struct note_operand) operands;
};

struct notes {
	VECTOR(struct note) list;
	size_t malformed;  /* how many were left out */
	const char *fault; /* what is wrong with the first of those */
};

/* Reads them once. They last as long as the object. NULL when memory runs out. */
const struct notes *object_notes(struct object *object);

/*
 * operands.c. Reads a note's list of operands, in AT&T's or Intel's syntax for x86-64. Returns 0,
 * EINVAL or ENOMEM.
 */
int note_parse_operands(struct object *object, const char *text, struct note *note);

#endif
