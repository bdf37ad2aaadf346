/* C's declaration syntax: from specifiers and declarators to types, typedefs and variables. */
#ifndef PARSER_DECLARE_H
#define PARSER_DECLARE_H

#include "parser/ast.h"
#include "parser/symbols.h"

enum specifier {
	SPECIFIER_NONE,
	SPECIFIER_VOID,
	SPECIFIER_CHAR,
	SPECIFIER_INT,
	SPECIFIER_FLOAT,
	SPECIFIER_DOUBLE,
	SPECIFIER_INT128,
	/* These modify the ones above. */
	SPECIFIER_SHORT,
	SPECIFIER_LONG,
	SPECIFIER_SIGNED,
	SPECIFIER_UNSIGNED,
	SPECIFIER_USERLAND,
	/* These may be repeated. */
	SPECIFIER_CONST,
	SPECIFIER_ATOMIC,
	SPECIFIER_COMPLEX,
	SPECIFIER_COUNT,
};

enum storage {
	STORAGE_NONE,
	STORAGE_AUTO,
	STORAGE_REGISTER,
	STORAGE_STATIC,
	STORAGE_EXTERN,
	STORAGE_TYPEDEF,
	STORAGE_SELF,
	STORAGE_THIS,
};

/* Those of GNU C's attributes that change a type or its layout. Each is 0 if it is absent. */
struct c_attributes {
	const char *mode;
	uint32_t alignment;
	uint32_t vector_size;
	bool is_packed;
};

/* A part of the source. */
struct span {
	const char *text;
	size_t size;
};

/* One word of a declaration's specifiers. At most one member is set. */
struct specifier_item {
	enum specifier word;
	enum storage storage;
	const struct type *type;
	struct c_attributes attributes;
};

struct specifiers {
	struct position position;
	enum storage storage;
	enum specifier basic;
	const struct type *type;
	uint8_t counts[SPECIFIER_COUNT];
	struct c_attributes attributes;
};

struct declarator;

/* What specifiers and a declarator say together. */
struct declared {
	struct position position;
	const char *name; /* NULL if abstract */
	const struct type *type;
	const struct parameter *key; /* of an associative array, whose values have that type */
	struct c_attributes attributes;
};

/* Lists while they are being built. */
struct parameters {
	struct parameter *first;
	struct parameter *last;
};

struct probes {
	struct probe_declaration *first;
	struct probe_declaration *last;
};

/* In declarators.c. specifiers_add starts a new list when given NULL. */
struct specifiers *specifiers_add(struct parser *parser, struct specifiers *specifiers,
				  struct position position, struct specifier_item item);
struct declarator *declarator_name(struct parser *parser, struct position position,
				   const char *name);
struct declarator *declarator_pointer(struct parser *parser, struct position position,
				      struct c_attributes attributes, struct declarator *inner);
/* inner may be NULL, as for a bit-field without a name. */
struct declarator *declarator_attributed(struct parser *parser, struct declarator *inner,
					 struct c_attributes attributes);
struct declarator *declarator_array(struct parser *parser, struct position position,
				    const struct node *length);
struct declarator *declarator_keyed(struct parser *parser, struct position position,
				    const struct parameter *key);
struct declarator *declarator_function(struct parser *parser, struct position position,
				       const struct parameter *parameters);
struct declarator *declarator_wrap(struct declarator *suffix, struct declarator *inner);
struct declared derive(struct parser *parser, const struct specifiers *specifiers,
		       const struct declarator *declarator);
const struct type *named_type(struct parser *parser, const struct specifiers *specifiers,
			      const struct declarator *declarator);
/* No specifiers stand for "...". */
struct parameter *parameter_new(struct parser *parser, struct position position,
				const struct specifiers *specifiers,
				const struct declarator *declarator);
/* Returns NULL for "(void)". what names the construct in messages. */
const struct parameter *check_prototype(struct parser *parser, const struct parameter *parameters,
					const char *what, bool allow_varargs);
struct signature signature_of(struct parser *parser, const struct parameter *parameters);

/* In declare.c. Only a header's variable has an initializer; for others its text is NULL. */
void declare(struct parser *parser, const struct specifiers *specifiers,
	     const struct declarator *declarator, struct span initializer);
/* An enumerator, or a header's constant. One in a header gives way to a name that is taken. */
void declare_constant(struct parser *parser, struct position position, const char *name,
		      const struct type *type, int64_t value);
/* A declaration without a declarator. */
void declare_nothing(struct parser *parser, const struct specifiers *specifiers);
void define_typedef(struct parser *parser, const char *name, const struct type *type);
/* Fails unless an object called name can have this type. what is "object" or "member". */
void require_object_type(struct parser *parser, struct position position, const struct type *type,
			 const char *what, const char *name);
/* A module before a backquote is ignored. NULL if there is no such type. */
const struct type *find_type_name(const struct parser *parser, const char *name);

/* In tokens.c. Parses a type's name, such as "char *". Errors are placed at position. */
const struct type *type_spelt(struct parser *parser, struct position position, const char *text);
/* The same for an expression or a type's name. The latter gives a NODE_TYPE. */
const struct node *operand_spelt(struct parser *parser, struct position position, struct span text);

#endif
