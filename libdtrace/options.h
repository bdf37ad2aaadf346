/* Run-time options. The compiler keeps the compile-time ones, and the driver a few of its own. */
#ifndef LIBDTRACE_OPTIONS_H
#define LIBDTRACE_OPTIONS_H

#include <dtrace.h>
#include <stdbool.h>

#include "base/vector.h"
#include "dof/program.h"

enum encoding { ENCODING_FROM_LOCALE, ENCODING_ASCII, ENCODING_UTF8 };

/* The options that have no DTRACEOPT_* number, and matter to the consumer alone. */
struct settings {
	uint64_t chosen; /* a bit for each DTRACEOPT_* that dtrace_setopt() has given a value */
	bool drop_tags;
	bool raw_system;
	bool per_cpu_aggregations;
	enum encoding encoding;
	const char
		*constants; /* whose values the library's constants have; NULL until one is used */
	const struct renderer *renderer;
	VECTOR(struct dof_setting) portable; /* those that an image carries, in the order given */
	VECTOR(char *) environment; /* for new processes: "NAME=value" sets, and "NAME" removes */
};

void options_set_defaults(dtrace_hdl_t *dtp);

/* The name of each option in turn, compile-time ones aside; NULL past the last. */
const char *option_name(size_t index);
/* The name of a DTRACEOPT_* number, or NULL. */
const char *option_name_of(uint32_t number);
/* Whether the option's value is the user's, and not a default. */
bool option_is_chosen(const dtrace_hdl_t *dtp, int option);

/* Adds every option that is set to program. */
int options_add_to_program(dtrace_hdl_t *dtp, struct dof_program *program);
/* Sets the options that a program from an image holds. */
int options_take_from_program(dtrace_hdl_t *dtp, const struct dof_program *program);
/* Takes on the values that the driver settled on when tracing began. */
int options_take_from_driver(dtrace_hdl_t *dtp);

#endif
