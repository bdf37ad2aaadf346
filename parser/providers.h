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

#endif
