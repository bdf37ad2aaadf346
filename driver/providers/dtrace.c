/* The dtrace provider: BEGIN, END and ERROR, which the core and the runtime fire themselves. */
#include "driver/provider.h"

static int populate(struct probe_table *table, struct error *error)
{
	static const char *const names[] = { "BEGIN", "END", "ERROR" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const struct probe model = {
			.provider = &dtrace_provider,
			.fields = { dtrace_provider.name, "", "", names[i] },
			.engines = EVERY_ENGINE,
		};

		if (!probe_ensure(table, &model))
			return error_no_memory(error);
	}
	return 0;
}

const struct provider dtrace_provider = {
	.name = "dtrace",
	.attributes = {
		PROVIDER_ATTRIBUTE(STABLE, COMMON),
		PROVIDER_ATTRIBUTE(PRIVATE, UNKNOWN),
		PROVIDER_ATTRIBUTE(PRIVATE, UNKNOWN),
		PROVIDER_ATTRIBUTE(STABLE, COMMON),
		PROVIDER_ATTRIBUTE(STABLE, COMMON),
	},
	.privileges = DTRACE_PRIV_NONE,
	.populate = populate,
};
