/*
 * What the front end hands on: clauses as lists of actions over typed expressions. Inlines and
 * translators are expanded, constants folded, and every conversion and scaling is a node of its
 * own, so the code generator needs to know none of D's rules.
 */
#ifndef PARSER_CHECKED_H
#define PARSER_CHECKED_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/dtrace.h>

#include "parser/operators.h"
#include "parser/position.h"
#include "parser/types.h"

enum scope { SCOPE_GLOBAL, SCOPE_THREAD, SCOPE_CLAUSE, SCOPE_AGGREGATION, SCOPE_COUNT };

/* The types of an associative array's or aggregation's key. */
struct signature {
	const struct type **types;
	uint32_t count;
};

struct variable {
	const char *name;
	const struct type *type;
	enum scope scope;
	uint32_t id;
	struct signature key; /* empty for a scalar */
};

/* Every value is a 64-bit register. A by-reference type's value is its address. */
enum expr_kind {
	EXPR_CONSTANT, /* value */
	EXPR_STRING,   /* text */
	EXPR_TARGET,   /* text: $target, $pid or another that the loader fills in */
	EXPR_SYMBOL,   /* the address of the symbol named text */
	EXPR_VARIABLE, /* variable, under the key in arguments if it has one */
	EXPR_ELEMENT,  /* item left of the built-in array variable */
	EXPR_CALL,     /* subroutine number value, on arguments */
	EXPR_OBJECT,   /* what lies at address left; field is set for a bit-field */
	EXPR_EXTEND,   /* the low value bits of left, widened with or without their sign */
	EXPR_UNARY,    /* op left */
	EXPR_BINARY,   /* left op right */
	EXPR_CHOICE,   /* left ? right : otherwise */
	EXPR_ASSIGN,   /* left = right, or left op= right */
	EXPR_SCRATCH,  /* the address of value zeroed bytes */
	EXPR_LET,      /* right, while a register holds left */
	EXPR_HELD,     /* the register of the enclosing EXPR_LET that has the same left */
	/* These are not values, and never reach the code generator. */
	EXPR_TRANSLATION, /* translator, applied to left */
	EXPR_ACTION,	  /* a call of the action or aggregating function symbol, on arguments */
	EXPR_AGGREGATION, /* symbol, under the key in arguments, updated by the function left */
};

struct expr_list {
	const struct expr **items;
	uint32_t count;
};

struct expr {
	enum expr_kind kind : 8;
	enum op op : 8;
	uint16_t depth;
	bool is_signed : 1;   /* how to divide, shift, compare or widen */
	bool is_string : 1;   /* compare the text, not the addresses */
	bool is_userland : 1; /* EXPR_OBJECT and EXPR_SYMBOL: in the traced program */
	bool is_lvalue : 1;
	bool uses_tuples : 1;	 /* it or an operand pushes arguments or keys */
	bool is_destructive : 1; /* it or an operand changes the traced program */
	bool is_writable : 1;
	bool is_materialized : 1;  /* EXPR_VARIABLE: create the dynamic variable if it is absent */
	bool yields_old_value : 1; /* EXPR_ASSIGN: postfix ++ and -- */
	struct position position;
	const struct type *type;
	const struct expr *left;
	const struct expr *right;
	struct expr_list arguments;
	union {
		uint64_t value;
		const char *text;
		const struct variable *variable;
		const struct member *field;
		const struct expr *otherwise;
		const struct translator *translator;
		struct symbol *symbol;
	};
};

/* What the consumer is to do for a DTRACEACT_LIBACT action. */
enum library_job {
	JOB_CLEAR,
	JOB_NORMALIZE,
	JOB_DENORMALIZE,
	JOB_TRUNC,
	JOB_FTRUNCATE,
	JOB_SETOPT
};

enum record_shape {
	RECORD_VALUE,	/* as the value's type says */
	RECORD_NOTHING, /* evaluated for its effect */
	RECORD_INTEGER, /* size bytes of the register */
	RECORD_MEMORY,	/* size bytes at the address in the register */
};

struct action {
	dtrace_actkind_t kind;
	struct position position;
	enum record_shape shape;
	uint32_t size;
	uint32_t tuple_count;
	uint64_t argument; /* an enum library_job for DTRACEACT_LIBACT */
	const char *format;
	const struct expr *value; /* may be NULL */
};

struct statement {
	VECTOR(struct action) actions;
	const struct variable *aggregation; /* the one that it updates, or NULL */
	const struct type *printed;	    /* print()'s type, or NULL */
};

/* A clause with if statements has several parts, whose predicates chain them together. */
struct clause_part {
	const struct expr *predicate; /* may be NULL */
	VECTOR(struct statement) statements;
};

struct probe_name {
	dtrace_id_t id; /* 0 unless the description was a number */
	const char *provider;
	const char *module;
	const char *function;
	const char *name;
};

/* Lasts until the next call of parser_next. */
struct checked_clause {
	struct probe_name probe;
	struct position position;
	VECTOR(struct clause_part) parts;
	dtrace_attribute_t probe_attributes;
	dtrace_attribute_t statement_attributes;
};

#endif
