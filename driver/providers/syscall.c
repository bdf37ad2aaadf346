/* The syscall provider: entry and return for each system call that the build's headers name. */
#include <asm/unistd.h>

#include "driver/provider.h"

static const struct {
	const char *name;
	uint32_t number;
} calls[] = {
#define SYSCALL(name) { #name, __NR_##name },
#include "syscall_list.h"
#undef SYSCALL
};

static int populate(struct probe_table *table, struct error *error)
{
	for (size_t i = 0; i < 2 * COUNT_OF(calls); i++) {
		const bool is_return = i % 2;
		const struct probe model = {
			.provider = &syscall_provider,
			.fields = { syscall_provider.name, "", calls[i / 2].name,
				    is_return ? "return" : "entry" },
			.data = SYSCALL_PROBE_DATA(calls[i / 2].number, is_return),
			.engines = EVERY_ENGINE,
			.needs_process = true,
		};

		if (!probe_ensure(table, &model))
			return error_no_memory(error);
	}
	return 0;
}

const struct provider syscall_provider = {
	.name = "syscall",
	.attributes = {
		PROVIDER_ATTRIBUTE(EVOLVING, COMMON),
		PROVIDER_ATTRIBUTE(PRIVATE, UNKNOWN),
		PROVIDER_ATTRIBUTE(PRIVATE, ISA),
		PROVIDER_ATTRIBUTE(EVOLVING, COMMON),
		PROVIDER_ATTRIBUTE(PRIVATE, ISA),
	},
	.privileges = DTRACE_PRIV_USER,
	.populate = populate,
};
