/*
 * A compiled program in memory: all that a DOF image holds, with pointers in place of section
 * numbers. The compiler builds one, the writer packs it, the reader unpacks it, and the driver and
 * the consumer work from it. Nothing here refers to an AST.
 */
#ifndef DOF_PROGRAM_H
#define DOF_PROGRAM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/dtrace.h>

#include "base/arena.h"
#include "base/vector.h"

/*
 * Stands for the traced pid until the program is loaded. It appears as text in the fields of a
 * probe description, and as the symbol name of a DIF object's user relocations (dtdo_ureltab),
 * whose dofr_offset is the byte offset of an entry in dtdo_inttab.
 */
#define DOF_TARGET_SYMBOL "$target"

/* The argument of a DTRACEACT_LIBACT action: which job the consumer is to do. */
enum dof_library_action {
	DOF_LIBACT_CLEAR = DIF_SUBR_MAX + 1 + 15,
	DOF_LIBACT_NORMALIZE,
	DOF_LIBACT_DENORMALIZE,
	DOF_LIBACT_TRUNC,
	DOF_LIBACT_FTRUNCATE = DIF_SUBR_MAX + 1 + 21,
	DOF_LIBACT_SETOPT = DIF_SUBR_MAX + 1 + 28,
};

struct dof_action {
	dtrace_actkind_t kind;
	uint32_t tuple_count; /* aggregating actions: how many actions before it are its key */
	uint32_t statement;   /* dofa_uarg: 1 + an index into statements, or 0 for none */
	uint64_t argument;
	const char *format; /* printf-like actions: takes the place of argument; may be NULL */
	const dtrace_difo_t *code; /* NULL when the action evaluates nothing */
};

/* Fields are globs, never NULL, and not limited to the lengths of dtrace_probedesc_t. */
struct dof_probe_pattern {
	dtrace_id_t id;
	const char *provider;
	const char *module;
	const char *function;
	const char *name;
};

/* One probe description of one clause. */
struct dof_enabling {
	struct dof_probe_pattern probe;
	const dtrace_difo_t *predicate; /* NULL when there is none */
	const struct dof_action *actions;
	uint32_t action_count;
	uint32_t line; /* where the clause starts in its source; 0 when unknown */
};

/* What the consumer needs to know about the value that one action records. */
enum dof_value_flag {
	DOF_VALUE_SIGNED = 1,
	DOF_VALUE_STRING = 2,
	DOF_VALUE_LITERAL = 4, /* a constant or macro argument, so not the traced program's text */
};

/* What one D statement means to the consumer, beyond what its actions say. */
struct dof_statement {
	const char *aggregation;    /* its name without the '@', or NULL if it aggregates nothing */
	uint32_t aggregation_id;    /* the value of the aggregation's first key */
	uint32_t printed_type;	    /* print(): 1 + an index into types; else 0 */
	const uint8_t *value_flags; /* enum dof_value_flag, one for each action of the statement */
	uint32_t action_count;
};

enum dof_type_kind {
	DOF_TYPE_INTEGER,
	DOF_TYPE_FLOAT,
	DOF_TYPE_POINTER,
	DOF_TYPE_ARRAY,
	DOF_TYPE_STRUCT,
	DOF_TYPE_UNION,
	DOF_TYPE_ENUM,
};

/* The layout of a type that print() shows. A type refers only to types before it. */
struct dof_type {
	enum dof_type_kind kind;
	const char *name; /* as the script spelt it: a typedef keeps its own name */
	uint32_t size;
	bool is_signed;
	bool is_char;
	uint32_t element;      /* arrays: an index into types */
	uint32_t first_member; /* structs, unions and enums: an index into members */
	uint32_t count;	       /* of elements, members or enumerators */
};

struct dof_member {
	const char *name; /* empty for an unnamed member */
	uint32_t type;	  /* an index into types; unused in an enumerator */
	uint32_t bits;	  /* the width of a bit-field; else 0 */
	int64_t value;	  /* a member's offset in bits, or an enumerator's value */
};

/* An option that the driver knows by number, as in a DOF_SECT_OPTDESC section. */
struct dof_option {
	uint32_t option;
	dtrace_optval_t value;
};

/* An option that has no number, as the text that dtrace_setopt() takes. */
struct dof_setting {
	const char *name;
	const char *value; /* may be NULL */
};

struct dof_program {
	struct arena arena; /* owns everything below, vectors included */
	VECTOR(struct dof_enabling) enablings;
	VECTOR(struct dof_statement) statements;
	VECTOR(struct dof_type) types;
	VECTOR(struct dof_member) members;
	VECTOR(struct dof_option) options;
	VECTOR(struct dof_setting) settings;
	uint32_t statement_base; /* from dof_read: dofa_uarg is this plus an action's statement */
};

/* An empty program, or NULL when memory runs out. A zeroed struct is one too. */
struct dof_program *dof_program_new(void);
/* Accepts NULL. */
void dof_program_free(struct dof_program *program);

/*
 * Adds a copy of source to the end of program, renumbering its statements, types and members.
 * The copy shares no memory with source. False when memory runs out; program is then as it was.
 */
bool dof_program_append(struct dof_program *program, const struct dof_program *source);

/* Whether $target is in a probe description; and whether it is there or in an expression. */
bool dof_program_describes_target(const struct dof_program *program);
bool dof_program_uses_target(const struct dof_program *program);
/*
 * Puts pid in place of every DOF_TARGET_SYMBOL, for good: bind a copy to keep the original
 * unbound. False when memory runs out.
 */
bool dof_program_bind_target(struct dof_program *program, pid_t pid);
/* The same for a macro such as "$pid", which only code can hold. */
bool dof_program_uses_macro(const struct dof_program *program, const char *macro);
void dof_program_bind_macro(struct dof_program *program, const char *macro, int32_t value);

#endif
