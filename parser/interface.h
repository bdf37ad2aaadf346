/* The declared providers, in the terms that a header or an object needs. */
#ifndef PARSER_INTERFACE_H
#define PARSER_INTERFACE_H

#include <dtrace/dof.h>

#include "parser/parser.h"

/* No reader of notes takes more. */
enum { PROBE_ARGUMENTS_MAX = 12 };

/* How a site hands over one argument, whatever the data model. */
enum operand_kind {
	OPERAND_INTEGER,
	OPERAND_LONG, /* an integer as wide as a pointer */
	OPERAND_POINTER,
	OPERAND_FLOAT,
	OPERAND_AS_GIVEN, /* only the C compiler knows the type */
};

struct operand {
	enum operand_kind kind;
	uint32_t size;
	bool is_signed;
};

struct probe_interface {
	const char *provider;
	const char *name;	       /* as declared, with its "__" */
	const char *macro;	       /* PROVIDER_PROBE */
	const char *semaphore;	       /* provider_probe_semaphore */
	const dtrace_dof_probe_t *dof; /* has the types and their count */
	const struct operand *operands;
};

struct interface {
	VECTOR(dtrace_dof_provider_t) providers; /* by name */
	VECTOR(struct probe_interface) probes;	 /* of them all */
};

/* Fills a zeroed struct, which lasts until the next parser_end. Returns -1 on failure. */
int parser_interface(struct parser *parser, struct interface *interface);

#endif
