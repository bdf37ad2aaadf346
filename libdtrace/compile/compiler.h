/* The state that the parts of the compile pipeline share. */
#ifndef LIBDTRACE_COMPILE_COMPILER_H
#define LIBDTRACE_COMPILE_COMPILER_H

#include "base/signature.h"
#include "dif/codegen/codegen.h"
#include "libdtrace/compile/compile.h"
#include "libdtrace/handle.h"
#include "parser/parser.h"

#define D_VERSION_LATEST D_VERSION(1, 14, 0)

struct library;

/* Which names the kernel is asked about. The marked ones are tags, and those with a backquote. */
enum kernel_reach { REACH_NONE, REACH_MARKED_NAMES, REACH_ALL_NAMES };

/* For one source. foreign.c explains. */
struct kernel_lookup {
	enum kernel_reach reach;
	enum kernel_reach reach_at_start; /* of this try */
	enum kernel_reach wanted;	  /* the least that would let another question through */
	const char *last_origin;
	struct error type_refusal;
	struct error variable_refusal;
	size_t objects_made;   /* in this try, for -S */
	size_t objects_listed; /* in any */
};

struct compiler {
	dtrace_hdl_t *dtp;
	struct arena arena;
	struct parser *parser; /* made when it is first needed */
	struct parser_settings settings;
	struct dif_machine machine;
	unsigned int option_flags; /* DTRACE_C_*, from options */
	unsigned int call_flags;   /* and from the call under way */
	bool is_busy;
	unsigned int link_bits; /* of the object that -G writes; 0 to follow its inputs */

	const char *cpp_path;
	VECTOR(const char *) cpp_arguments;

	VECTOR(const char *) library_directories;
	VECTOR(struct library) libraries;
	bool has_base_library;
	bool has_libraries;

	struct kernel_lookup kernel;
	struct table descriptions; /* what the driver said of each, during this compilation */
	struct arena description_arena;
	VECTOR(dtrace_typeinfo_t) probe_info_types;
};

/* compile.c */
unsigned int compiler_flags(const struct compiler *compiler);
/* Brings the parser's settings into line with the flags. */
void apply_flags(struct compiler *compiler);
/* Fails the handle with the parser's message. */
int fail_from_parser(struct compiler *compiler, int code);
int start_parser(struct compiler *compiler);
/* Reads a source into an empty buffer, which stays empty on failure. */
int read_stream(dtrace_hdl_t *dtp, FILE *fp, struct buffer *text);
/* Passes the handle's error on to the parser. Returns -1. */
int refuse_from_handle(struct compiler *compiler, struct refusal *refusal);

/* emit.c: adds a clause to a program. */
int emit_clause(struct compiler *compiler, struct dof_program *program,
		const struct checked_clause *clause);

/* printed.c: describes a type for print(). Returns 1 + its index, or 0 when memory runs out. */
uint32_t add_printed_type(struct dof_program *program, const struct type *type);

/* preprocess.c: replaces source with the C preprocessor's output. */
int preprocess(struct compiler *compiler, struct buffer *source);

/* libraries.c */
int load_libraries(struct compiler *compiler);
bool has_library(const struct compiler *compiler, const char *name);

/* platform.c: D source that defines Linux's constants. */
void write_platform_constants(struct buffer *out);

/* systems.c */
int adapt_constant(void *context, const char *name, uint64_t *value, struct refusal *refusal);

/* matching.c: the parser's questions about probes. */
int find_probes(void *context, struct probe_name *probe, dtrace_attribute_t *attributes,
		struct refusal *refusal);
int probe_arguments(void *context, const struct probe_name *probe,
		    const struct probe_argument **arguments, struct refusal *refusal);
bool has_dependency(void *context, enum dependency_kind kind, const char *name);
void forget_descriptions(struct compiler *compiler);

/* foreign.c */
int find_foreign_type(void *context, const struct type_query *query,
		      const struct probe_signature **answer, struct refusal *refusal);
/* name may have a module and a backquote before it. Returns -1 when memory runs out. */
int has_kernel_symbol(struct compiler *compiler, const char *name);
/* Sets the option by which an image refuses another build of what gave it the signature. */
int rest_on(struct compiler *compiler, const struct probe_signature *signature);
/* After a source has failed: whether to try again, with more of the kernel's names. */
bool reach_further(struct compiler *compiler);

/* descriptions.c */
/* The pattern that the driver takes for a description, with $target bound. */
dtrace_probedesc_t driver_pattern(const dtrace_hdl_t *dtp, const struct probe_name *probe);
/* Those of the provider, for the fields that the pattern pins down. */
dtrace_attribute_t pattern_attributes(dtrace_hdl_t *dtp, const dtrace_probedesc_t *pattern,
				      dtrace_attribute_t *of_arguments);
/* The first probe that a pattern or an id names. Fails the handle if there is none. */
int first_probe(dtrace_hdl_t *dtp, const dtrace_probedesc_t *pattern, dtrace_probedesc_t *first);
/* Asks the driver about args[index]. False past the last. */
bool describe_argument(dtrace_hdl_t *dtp, dtrace_id_t id, int index, dtrace_argdesc_t *argument);

/* suggest.c: names the probes nearest to a pattern that matches none. */
void advise_probe(dtrace_hdl_t *dtp, const dtrace_probedesc_t *pattern,
		  char advice[SPELLING_ADVICE_SIZE]);

#endif
