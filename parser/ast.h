/* The syntax tree, as the grammar builds it. Checking reads it and never changes it. */
#ifndef PARSER_AST_H
#define PARSER_AST_H

#include <stdint.h>

#include "parser/checked.h"
#include "parser/operators.h"
#include "parser/position.h"

enum node_kind {
	NODE_INTEGER,	  /* value, of type */
	NODE_STRING,	  /* text */
	NODE_TARGET,	  /* text: $target, $pid or their kin */
	NODE_NAME,	  /* text, in scope */
	NODE_CALL,	  /* left(right...) */
	NODE_INDEX,	  /* left[right...] */
	NODE_DOT,	  /* left.text */
	NODE_ARROW,	  /* left->text */
	NODE_UNARY,	  /* op left */
	NODE_PREFIX,	  /* ++left or --left, by op */
	NODE_POSTFIX,	  /* left++ or left--, by op */
	NODE_BINARY,	  /* left op right */
	NODE_ASSIGN,	  /* left op= right */
	NODE_CHOICE,	  /* left ? right : otherwise */
	NODE_CAST,	  /* (type)left */
	NODE_SIZEOF_TYPE, /* sizeof(type) */
	NODE_OFFSETOF, /* offsetof(type, left), where left is a name with any . and [ ] after it */
	NODE_XLATE,    /* xlate<type>(left) */
	NODE_LOCAL,    /* ({ type text = left; right }), where left is a cast to the type */
	NODE_TYPE,     /* type, as the operand of typeof and its kin */
	NODE_IF,       /* if (left) right... else otherwise... */
	NODE_PROBE,    /* the description text; NULL if it is the number value */
	NODE_CLAUSE,   /* left... /right/ { otherwise... } */
	NODE_MEMBER,   /* in a translator: text = left */
};

struct node {
	enum node_kind kind : 8;
	enum op op : 8;
	enum scope scope : 8;
	struct position position;
	struct node *next; /* in a list */
	struct node *left;
	union {
		struct node *right;
		uint64_t value;
	};
	union {
		struct node *otherwise;
		const struct type *type;
		const char *text;
	};
};

/* A list while it is being built. */
struct nodes {
	struct node *first;
	struct node *last;
};

#define NODE_EACH(item, first)                                                                     \
	for (const struct node *(item) = (first); item; (item) = (item)->next)

struct parser;

struct node *node_new(struct parser *parser, enum node_kind kind, struct position position,
		      struct node *left, struct node *right);
struct node *node_operator(struct parser *parser, enum node_kind kind, struct position position,
			   enum op op, struct node *left, struct node *right);
struct node *node_text(struct parser *parser, enum node_kind kind, struct position position,
		       struct node *left, const char *text);
struct node *node_typed(struct parser *parser, enum node_kind kind, struct position position,
			struct node *left, const struct type *type);
struct node *node_integer(struct parser *parser, struct position position, const struct type *type,
			  uint64_t value);
struct node *node_name(struct parser *parser, struct position position, enum scope scope,
		       const char *name);
struct node *node_call(struct parser *parser, struct position position, struct node *function,
		       struct node *arguments);
/* left.name or left->name. */
struct node *node_member(struct parser *parser, enum node_kind kind, struct position position,
			 struct node *left, const char *name);
/* A node with three children. */
struct node *node_branch(struct parser *parser, enum node_kind kind, struct position position,
			 struct node *left, struct node *right, struct node *otherwise);

/* Appending NULL changes nothing. */
struct nodes nodes_append(struct nodes list, struct node *node);
struct nodes nodes_of(struct node *node);
uint32_t nodes_count(const struct node *first);

#endif
