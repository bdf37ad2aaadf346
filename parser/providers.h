/* Provider declarations: the probes that an application promises, with their argument types. */
#ifndef PARSER_PROVIDERS_H
#define PARSER_PROVIDERS_H

#include "parser/declare.h"

struct probe_declaration *probe_new(struct parser *parser, struct position position,
				    const char *name, const struct parameter *native,
				    const struct parameter *translated);
struct probes probes_append(struct probes list, struct probe_declaration *probe);
void define_provider(struct parser *parser, struct position position, const char *name,
		     struct probe_declaration *probes);
/* Makes an empty provider if there is none, since its pragmas may come first. */
struct provider *provider_named(struct parser *parser, const char *name);

/* What a provider file means by a name that it has not declared. */
const struct type *assumed_type(struct parser *parser, const char *name);
/* The native parameter that the translated one at a place comes from, or NULL. */
const struct parameter *input_for(const struct probe_declaration *probe,
				  const struct parameter *output, uint32_t place);
/* Fails if a note cannot hold them all. */
void check_argument_count(struct parser *parser, const struct probe_declaration *probe);
/* PROVIDER_PROBE, in the scratch arena. */
const char *probe_macro(struct parser *parser, const char *provider, const char *name);

#endif
