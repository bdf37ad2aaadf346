/* The providers and engines that this build has. */
#include "driver/registry.h"

#include "driver/dev/dev.h"
#include "driver/sim/sim.h"

#if LIVE_TRACING
#include "driver/bpf/bpf.h"
#include "driver/user/user.h"
#define IF_LIVE(pointer) (pointer)
#else
#define IF_LIVE(pointer) NULL
#endif

const struct provider *const providers[] = {
	&dtrace_provider, &profile_provider, &syscall_provider,	 &proc_provider,  &sched_provider,
	&io_provider,	  &sysinfo_provider, &lockstat_provider, &named_provider,
#if LIVE_TRACING
	&pid_provider,	  &usdt_provider,
#endif
};

const size_t provider_count = COUNT_OF(providers);

const struct provider *const kernel_providers[] = { IF_LIVE(&fbt_provider), IF_LIVE(&sdt_provider),
						    NULL };

const struct engine_entry engines[ENGINE_KIND_COUNT] = {
	[ENGINE_SIM] = { .name = "sim" },
	[ENGINE_USER] = { "user", .engine = IF_LIVE(&user_engine) },
	[ENGINE_DEV] = { "dev", .engine = &dev_engine },
	[ENGINE_BPF] = { "bpf", IF_LIVE(&bpf_engine), IF_LIVE(bpf_is_permitted),
			 IF_LIVE(bpf_find_obstacle) },
};
