/*
 * The front end: D source in, checked clauses out. One parser holds the types, variables and
 * aggregations that all the programs of a session share. To compile a source, call parser_begin,
 * then parser_next until it returns 0, then parser_end.
 */
#ifndef PARSER_PARSER_H
#define PARSER_PARSER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/dtrace.h>

#include "base/error.h"
#include "base/spelling.h"
#include "parser/checked.h"
#include "parser/tags.h"

/* docs/limits.md states these. */
enum {
	SOURCE_SIZE_MAX = 64 << 20,
	DESCRIPTION_SIZE_MAX = 16 << 10,
	NESTING_MAX = 2000, /* of expressions, inlines and translators together */
	TYPE_NESTING_MAX = 200,
	TYPE_SIZE_MAX = 1 << 30,
	CLAUSE_NODES_MAX = 1 << 20, /* in one clause, once its inlines are expanded */
};

#define D_VERSION(major, minor, micro) ((uint32_t)(major) << 24 | (minor) << 12 | (micro))

struct probe_signature;
struct type_query;

/* One entry of a probe's args[]. Types are written as in D. */
struct probe_argument {
	const char *native;
	const char *translated; /* NULL when the native type is what the script sees */
	uint32_t index;		/* which of arg0, arg1 ... holds it */
	const struct probe_signature *signature; /* if native is the traced program's type; else
						    NULL. It outlasts the parser */
};

enum dependency_kind { DEPENDS_ON_PROVIDER, DEPENDS_ON_MODULE, DEPENDS_ON_LIBRARY };

/* Why the host refused something. */
struct refusal {
	enum tag tag;
	struct error error;
	char advice[SPELLING_ADVICE_SIZE];
};

/* What the front end must ask of the world. Functions that return int give -1 and a refusal. */
struct parser_host {
	void *context;
	int (*set_option)(void *context, const char *name, const char *value,
			  struct refusal *refusal);
	uint32_t (*string_size)(void *context);
	/* Checks that the description matches, and fills in its fields if it gave only an id. */
	int (*find_probes)(void *context, struct probe_name *probe, dtrace_attribute_t *attributes,
			   struct refusal *refusal);
	/* Returns how many typed arguments the matching probes share. */
	int (*probe_arguments)(void *context, const struct probe_name *probe,
			       const struct probe_argument **arguments, struct refusal *refusal);
	bool (*has_dependency)(void *context, enum dependency_kind kind, const char *name);
	/*
	 * Looks up a type that D does not know. An answer outlasts the parser; NULL if there is
	 * none.
	 */
	int (*find_type)(void *context, const struct type_query *query,
			 const struct probe_signature **answer, struct refusal *refusal);
	/* Changes the value of a library's constant, if the traced system has another for it. */
	int (*adapt_constant)(void *context, const char *name, uint64_t *value,
			      struct refusal *refusal);
};

/* A pragma may change these in mid-parse, so the parser reads them through a pointer. */
struct parser_settings {
	uint32_t version; /* names from later versions of D are hidden */
	dtrace_attribute_t minimum_attributes;
	bool enforce_attributes;
	bool allow_empty;
	bool allow_unused_arguments;
	bool default_arguments;
	bool prefer_probes; /* at top level a word is a probe's name even if a type has it */
	bool show_tags;
	bool builds_probes;   /* the source is for -h or -G: docs/usdt.md says what that changes */
	bool directives_only; /* carry out the lines that start with '#', and skip the rest */
};

enum source_kind {
	SOURCE_TEXT,   /* from the command line: a last clause needs no body */
	SOURCE_FILE,   /* messages carry a line number */
	SOURCE_LIBRARY /* declares only; a script may declare the same names afresh */
};

struct source {
	enum source_kind kind;
	const char *name; /* for messages; NULL for the script itself */
	const char *text; /* must last until parser_end */
	size_t size;
	bool is_preprocessed;	       /* so it may hold the C and GNU C of headers */
	dtrace_probespec_t last_field; /* which field a description's last part fills */
	int argument_count;
	char *const *arguments; /* $0, $1 ... */
};

struct parser;

struct parser *parser_new(const struct parser_host *host, const struct parser_settings *settings);
void parser_free(struct parser *parser);

/* These return -1 on failure; parser_message then says why. */

/* Reads the whole source, and carries out its declarations and pragmas. */
int parser_begin(struct parser *parser, const struct source *source);
/* Checks the next clause for one of its probes. Returns 1, or 0 at the end. */
int parser_next(struct parser *parser, const struct checked_clause **clause);
/* Reports a later stage's complaint about the current clause as the parser reports its own. */
int parser_reject(struct parser *parser, struct position position, enum tag tag,
		  const char *message);
/* Unless keep is set, forgets all that the source declared. */
void parser_end(struct parser *parser, bool keep);

/* Splits one probe description and expands its macros. The fields last until parser_end. */
int parser_describe(struct parser *parser, const struct source *source, struct probe_name *probe);

/* Reads a source that is one type's name. The type and its usual spelling last with the parser. */
int parser_read_type(struct parser *parser, const struct source *source, const struct type **type,
		     const char **spelling);

/* illumos's message, then the source line with a caret. NULL if memory ran out. */
const char *parser_message(const struct parser *parser);
enum tag parser_tag(const struct parser *parser);

/* A variable or subroutine that the engines supply beyond illumos's. The strings are borrowed. */
struct extension {
	const char *name;
	uint16_t id;
	const char *type; /* "T" for a variable, "T(P)" for a subroutine of one parameter */
};

struct extension_member {
	const char *name;
	const char *type; /* NULL if illumos has the member but supplies no value */
	uint32_t length;  /* of an array of that type, or of a string; else 0 */
};

struct extension_struct {
	const char *tag;
	const char *name;
	const struct extension_member *members;
	size_t member_count;
};

/* These declare as the current source would, so they go between parser_begin and parser_end. */
int parser_extend(struct parser *parser, const struct extension *extension);
int parser_extend_struct(struct parser *parser, const struct extension_struct *extension);

#endif
