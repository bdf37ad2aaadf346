/* The providers and engines that this build has. */
#include "driver/registry.h"

const struct provider *const providers[] = {
	&dtrace_provider,
	&profile_provider,
	&syscall_provider,
};

const size_t provider_count = COUNT_OF(providers);

const struct engine_entry engines[ENGINE_KIND_COUNT] = {
	[ENGINE_SIM] = { "sim", NULL },
	[ENGINE_USER] = { "user", NULL },
};
