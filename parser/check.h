/*
 * The checker: it walks the syntax tree, applies D's rules, and builds the typed expressions of
 * checked.h in the parser's scratch arena. This header joins its parts.
 */
#ifndef PARSER_CHECK_H
#define PARSER_CHECK_H

#include "parser/context.h"

/* A parameter of the inline or translator that is being expanded. */
struct bound_parameter {
	const char *name;
	const struct expr *value;
	const struct bound_parameter *next;
};

/* What changes while the body of an inline or translator is being checked. */
struct view {
	const struct bound_parameter *parameters;
	size_t visible_translators;
	bool is_expanding; /* errors then belong to the place of use */
};

struct checker {
	struct parser *parser;
	const struct probe_name *probe; /* NULL outside a clause */
	struct position position;	/* of the node in hand */
	struct view view;
	const char *assigning; /* the name whose first value is being checked */
	uint32_t depth;
	uint32_t nodes;
	dtrace_attribute_t attributes; /* the lowest of all that was used */
};

#define reject(checker, tag, ...) fail((checker)->parser, (checker)->position, tag, __VA_ARGS__)
#define reject_at(checker, expr, tag, ...)                                                         \
	fail((checker)->parser, (expr)->position, tag, __VA_ARGS__)
#define type_of(checker, expr) spell((checker)->parser, (expr)->type)

/* check.c */
struct checker checker_new(struct parser *parser, const struct probe_name *probe,
			   struct position position);
/* The result may be an action, an aggregation or a translation. */
const struct expr *check_expr(struct checker *checker, const struct node *node);
/* As an operand: see as_operand. */
const struct expr *check_operand(struct checker *checker, const struct node *node);
struct expr_list check_operands(struct checker *checker, const struct node *first);
bool evaluate_constant(struct parser *parser, const struct node *node, int64_t *value);
void note_attributes(struct checker *checker, dtrace_attribute_t attributes, const char *what);

/* build.c: making expressions, with constants folded. */
struct expr *expr_new(struct checker *checker, struct expr expr);
const struct expr *constant(struct checker *checker, const struct type *type, uint64_t value);
/* The same register, seen as another type. It is no longer an lvalue. */
const struct expr *retyped(struct checker *checker, const struct expr *expr,
			   const struct type *type);
const struct expr *extended(struct checker *checker, const struct expr *expr, uint32_t bits,
			    bool is_signed);
const struct expr *binary(struct checker *checker, enum op op, const struct type *type,
			  const struct expr *left, const struct expr *right);
const struct expr *comparison(struct checker *checker, enum op op, bool is_signed,
			      const struct expr *left, const struct expr *right);
const struct expr *subroutine(struct checker *checker, uint32_t id, const struct type *type,
			      struct expr_list arguments);
struct expr_list list_of(struct checker *checker, const struct expr *first,
			 const struct expr *second);
bool is_integer_constant(const struct expr *expr);

/* convert.c */
/* Brings a translated struct, or the traced program's memory, to where D can use it. */
const struct expr *as_operand(struct checker *checker, const struct expr *expr);
/* Fails if the expression is something that no register can hold. */
const struct expr *require_value(struct checker *checker, const struct expr *expr);
const struct expr *as_string(struct checker *checker, const struct expr *expr);
/* As a cast does. */
const struct expr *converted(struct checker *checker, const struct expr *expr,
			     const struct type *type);
/* Whether a value of one type may be assigned or passed to the other. */
bool types_compatible(const struct type *a, const struct type *b);
bool is_compatible(const struct type *type, const struct expr *value);
/* (void *)0, which headers make of NULL. Like D's own NULL, it goes with integers too. */
bool is_c_null(const struct expr *expr);
/* The pointer type that serves for both, or NULL. A constant 0 is a null pointer. */
const struct type *common_pointer(struct checker *checker, const struct expr *a,
				  const struct expr *b);
const struct type *promoted(const struct parser *parser, const struct type *a,
			    const struct type *b);
/* An array as a pointer to its first element; anything else as it is. */
const struct expr *decayed(struct checker *checker, const struct expr *expr);
const struct expr *cast_to(struct checker *checker, const struct expr *operand,
			   const struct type *type);
const struct expr *check_cast(struct checker *checker, const struct node *node);

/* arithmetic.c */
const struct expr *check_unary(struct checker *checker, const struct node *node);
const struct expr *check_binary(struct checker *checker, const struct node *node);
const struct expr *check_choice(struct checker *checker, const struct node *node);
const struct expr *check_sizeof_type(struct checker *checker, const struct node *node);
const struct expr *additive(struct checker *checker, enum op op, const struct expr *left,
			    const struct expr *right);
/* An index as a count of bytes. */
const struct expr *scaled(struct checker *checker, const struct expr *index,
			  const struct type *pointer);
void check_divisor(struct checker *checker, enum op op, const struct expr *divisor);

/* task_names.c: both operands are strings. */
const struct expr *string_comparison(struct checker *checker, enum op op, const struct expr *left,
				     const struct expr *right);

/* memory.c */
const struct expr *dereference(struct checker *checker, const struct expr *pointer);
const struct expr *address_of(struct checker *checker, const struct expr *object);
const struct expr *member_of(struct checker *checker, const struct expr *record,
			     const struct member *member);
/* The same object, with any dynamic variable that holds it created if need be. */
const struct expr *materialized(struct checker *checker, const struct expr *object);
const struct expr *check_member(struct checker *checker, const struct node *node);
const struct expr *check_offsetof(struct checker *checker, const struct node *node);
noreturn void reject_member(struct checker *checker, enum tag tag, const struct type *record,
			    const char *name, const char *prefix);

/* names.c */
const struct expr *check_name(struct checker *checker, const struct node *node);
const struct expr *check_index(struct checker *checker, const struct node *node);
/* Whether the name stands for nothing yet, so that assigning to it makes a variable. */
bool is_new_name(const struct checker *checker, const struct node *name);
const struct expr *variable_reference(struct checker *checker, const struct symbol *symbol,
				      struct expr_list key);
/*
 * Defines an array or aggregation whose key has the types of this one, or a scalar if it is empty.
 */
struct symbol *define_keyed(struct checker *checker, const struct node *name,
			    const struct type *type, struct expr_list key);
const struct expr *aggregation_reference(struct checker *checker, const struct node *name,
					 struct expr_list key);

/* assign.c */
const struct expr *check_assignment(struct checker *checker, const struct node *node);
const struct expr *check_increment(struct checker *checker, const struct node *node);
const struct expr *assignment(struct checker *checker, const struct expr *target,
			      const struct expr *value);

/* calls.c */
const struct expr *check_call(struct checker *checker, const struct node *node);
/* Fails unless the arguments suit the parameters, of which the last few may be optional. */
void match_arguments(struct checker *checker, const struct symbol *symbol,
		     struct signature parameters, uint32_t optional, struct expr_list arguments);

/* arguments.c */
const struct expr *builtin_element(struct checker *checker, const struct symbol *array,
				   struct expr_list key);

/* expand.c */
void bind_parameter(struct checker *checker, const struct parameter *parameter,
		    const struct expr *value);
const struct expr *expand_inline(struct checker *checker, const struct symbol *symbol,
				 struct expr_list arguments);
/* The value of a body, as the type that its inline or member declares. */
const struct expr *inline_result(struct checker *checker, const char *name, const struct type *type,
				 const struct expr *body);
const struct expr *member_result(struct checker *checker, const struct member *member,
				 const struct expr *body);
/* Looks among the first count translators. output may be a pointer to the struct. */
const struct translator *find_translator(struct parser *parser, size_t count,
					 const struct type *output, const struct type *input);
/* NULL if no translator fits. */
const struct expr *translation(struct checker *checker, const struct type *output,
			       const struct expr *input);
const struct expr *check_local(struct checker *checker, const struct node *node);
const struct expr *check_xlate(struct checker *checker, const struct node *node);
const struct expr *translated_member(struct checker *checker, const struct expr *translation,
				     const struct member *member);
/* A struct in scratch space, with these 64-bit values for its bytes. */
const struct expr *record_of_words(struct checker *checker, const struct type *type,
				   struct expr_list words);
const struct expr *translated_struct(struct checker *checker, const struct expr *translation);

#endif
