/* The bpf engine's side of the driver. Processes are started and watched by the user engine. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "driver/bpf/bpf.h"
#include "driver/bpf/spaces.h"
#include "driver/core.h"
#include "driver/user/user.h"
#include "object/proc.h"

static void *bpf_open(struct driver *driver)
{
	struct bpf *bpf = malloc(sizeof(*bpf));

	if (!bpf)
		return NULL;
	*bpf = (struct bpf){ .driver = driver, .own_program = -1 };
	bpf->module_symbols.names.arena = &bpf->arena;
	for (size_t i = 0; i < MAP_COUNT; i++)
		bpf->maps[i] = -1;
	return bpf;
}

static void bpf_close(void *self)
{
	struct bpf *bpf = self;

	detach_all(bpf);
	processes_close(bpf);
	if (bpf->own_program >= 0)
		close(bpf->own_program);
	spaces_close(bpf->spaces);
	maps_close(bpf);
	kernel_modules_free(&bpf->modules);
	kernel_types_free(&bpf->types);
	kallsyms_free(&bpf->symbols);
	kallsyms_free(&bpf->module_symbols.latest);
	arena_free(&bpf->arena);
	free(bpf);
}

static int bpf_set(void *self, const struct driver_setting *setting, struct error *error)
{
	struct bpf *bpf = self;

	if (strcmp(setting->name, "kernelid") == 0)
		return require_kernel_origin(bpf, setting->value ? setting->value : "", error);
	if (!setting->value || !*setting->value)
		return error_set(error, EINVAL, "%s must be a file", setting->name);
	bpf->log_path = arena_strdup(&bpf->arena, setting->value);
	return bpf->log_path ? 0 : error_no_memory(error);
}

/* ---- The kernel's runtime ---- */

/* How far a time namespace has put our monotonic clock ahead of the kernel's. */
static uint64_t monotonic_lead(void)
{
	struct buffer offsets = { 0 };
	char *rest;

	proc_read(getpid(), "timens_offsets", &offsets);

	const char *line = buffer_text(&offsets);
	const int64_t seconds = strtoll(line + strcspn(line, " "), &rest, 10);
	const uint64_t lead = (uint64_t)seconds * NANOSECONDS_PER_SECOND + strtoull(rest, NULL, 10);

	buffer_free(&offsets);
	return lead;
}

static void follow_wall_clock(const struct bpf *bpf)
{
	SHARED_STORE(bpf->control->wall_clock_offset, read_clock(CLOCK_REALTIME) -
							      read_clock(CLOCK_MONOTONIC) +
							      bpf->monotonic_lead);
}

static int learn_namespace(struct bpf *bpf, struct error *error)
{
	const struct program_request request = { .what = "tracing within a PID namespace",
						 .entry = "learn_namespace",
						 .type = BPF_PROG_TYPE_RAW_TRACEPOINT };
	const int program = program_load(bpf, &request, error);

	if (program < 0)
		return -1;

	const bool is_known = program_run(program, 0) && bpf->control->namespace;

	close(program);
	return is_known ? 0
			: error_set(error, ENOTSUP,
				    "cannot find our PID namespace in the kernel's structures");
}

static int load_own_probes(struct bpf *bpf, struct error *error)
{
	VECTOR(struct probe *) own = { 0 };

	VECTOR_EACH (enabling, &bpf->driver->enablings.list)
		if ((enabling->probe->provider == &dtrace_provider ||
		     probe_is_tick(enabling->probe)) &&
		    IMAGE_AT(bpf->image, struct image_probe, enabling->probe->entry)
				    ->enablings[0]
				    .epid == enabling - bpf->driver->enablings.list.items + 1 &&
		    enabling->probe->id != PROBE_ERROR &&
		    !arena_push(&bpf->arena, &own, enabling->probe))
			return error_no_memory(error);

	const struct program_request request = { .what = "BEGIN, END and ticks",
						 .entry = "fire_own",
						 .type = BPF_PROG_TYPE_RAW_TRACEPOINT,
						 .knows_errno = true,
						 .probes = own.items,
						 .probe_count = own.count };

	if (own.count > 0)
		bpf->own_program = program_load(bpf, &request, error);
	return own.count > 0 && bpf->own_program < 0 ? -1 : 0;
}

static struct segment *bpf_prepare(void *self, const struct image *image, struct error *error)
{
	struct bpf *bpf = self;

	bpf->image = image;
	if (bpf_require_permission(error) != 0 ||
	    routines_read(&bpf->routines, &bpf->arena, error) != 0 ||
	    plan_settings(bpf, error) != 0 || maps_create(bpf, error) != 0 ||
	    (!snapshots_init(bpf) && error_no_memory(error)) ||
	    (!bpf->is_on_host && learn_namespace(bpf, error) != 0) ||
	    (bpf->settings.user_walk && spaces_open(bpf, error) != 0) ||
	    load_own_probes(bpf, error) != 0)
		return NULL;
	bpf->monotonic_lead = monotonic_lead();
	follow_wall_clock(bpf);
	return &bpf->control->segment;
}

static void bpf_fire(void *self, const struct probe *probe)
{
	const struct bpf *bpf = self;
	uint32_t *activity = &bpf->control->segment.activity, warming = ACTIVITY_WARMUP;

	/* The core of a recorded run has a segment of its own, so it does not set these. */
	if (!probe_is_tick(probe))
		SHARED_STORE(*activity,
			     probe->id == PROBE_BEGIN ? ACTIVITY_WARMUP : ACTIVITY_COOLDOWN);
	if (probe->entry && !program_run(bpf->own_program, probe->entry))
		SHARED_ADD(bpf->control->cpus[bpf->settings.home_cpu].counters[COUNT_DROPS], 1);
	SHARED_SWAP(*activity, &warming, ACTIVITY_ACTIVE);
}

/* The buffers of all CPUs, twice over, may take an eighth of the machine's memory. */
static uint64_t bpf_buffer_size_limit(uint32_t cpu_count)
{
	const uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();

	return min_u64(memory / 8 / 2 / cpu_count, 128 << 20);
}

static const struct kernel_runtime runtime = {
	.buffer_size_limit = bpf_buffer_size_limit,
	.prepare = bpf_prepare,
	.fire = bpf_fire,
	.has_records = bpf_has_records,
	.gather_records = bpf_gather_records,
	.gather_tallies = bpf_gather_tallies,
	.complete_stack = bpf_complete_stack,
	.add_counters = bpf_add_counters,
};

static int bpf_enable(void *self, const struct engine_memory *memory, struct probe *const *probes,
		      size_t count, struct error *error)
{
	if (maps_copy_image(self, error) == 0 && attach_probes(self, probes, count, error) == 0 &&
	    processes_enable(self, memory, probes, count, error) == 0 &&
	    watch_tasks(self, error) == 0)
		return 0;
	if (error->code == EMFILE)
		error_set(error, EMFILE,
			  "the probes need more descriptors than dtrace may have: name fewer, or "
			  "raise the limit (ulimit -n)");
	return -1;
}

static void bpf_disable(void *self)
{
	struct bpf *bpf = self;

	processes_disable(bpf);
	report_missed_syscall(bpf);
	profile_serve(bpf, true);
	report_shortfalls(bpf);
	detach_quickly(bpf);
	await_firings(bpf);
	bpf->is_disabled = true;
}

/* ---- Processes ---- */

/* NULL if nothing has needed it. */
static struct user *user_of(const struct bpf *bpf)
{
	return bpf->driver->engine_states[ENGINE_USER];
}

static int name_kernel_address(struct bpf *bpf, struct driver_symbol *symbol, struct error *error)
{
	struct kernel_symbols *symbols = &bpf->symbols;

	if ((int64_t)symbol->address < 0 && kallsyms_read(symbols, error) != 0)
		return -1;
	if (symbols->is_read && !symbols->has_addresses && !symbols->has_told) {
		symbols->has_told = true;
		driver_tell(bpf->driver, DRIVER_SHORTFALL, HIDDEN_ADDRESSES_MESSAGE);
	}
	return kallsyms_describe(symbols, &bpf->module_symbols, symbol)
		       ? 0
		       : error_set(error, ENOENT, "the address has no name");
}

static int bpf_symbol(void *self, struct driver_symbol *symbol, struct error *error)
{
	struct bpf *bpf = self;
	struct user *user = user_of(bpf);

	if (symbol->pid == 0)
		return name_kernel_address(bpf, symbol, error);
	if (bpf->spaces &&
	    spaces_find_symbol(bpf->spaces, user ? user->debug_tree : NULL, symbol, error) == 0)
		return 0;
	/* An address that no firing took may yet be in a process that -c or -p names. */
	return user && symbol->layout == DRIVER_LATEST_LAYOUT
		       ? user_engine.symbol(user, symbol, error)
		       : error_set(error, ENOENT, "the address has no name");
}

static int bpf_type(void *self, pid_t target, struct driver_type *type, struct error *error)
{
	struct user *user = user_of(self);

	if (scope_is_kernel(type->query->scope))
		return find_kernel_type(self, type, error);
	return user ? user_engine.type(user, target, type, error) : 0;
}

static int bpf_descriptor(void *self)
{
	return user_of(self) ? user_engine.descriptor(user_of(self)) : -1;
}

static void bpf_service(void *self)
{
	struct bpf *bpf = self;

	if (bpf->control)
		follow_wall_clock(bpf);
	spaces_read_reports(bpf->spaces);
	profile_serve(bpf, false);
	bpf->module_symbols.is_checked = false;
	if (user_of(bpf))
		user_engine.service(user_of(bpf));
	processes_serve(bpf);
}

/* No process can write to the kernel's buffers. */
static bool bpf_is_trusted(void *self)
{
	(void)self;
	return true;
}

const struct engine bpf_engine = {
	.open = bpf_open,
	.close = bpf_close,
	.set = bpf_set,
	.symbol = bpf_symbol,
	.type = bpf_type,
	.enable = bpf_enable,
	.disable = bpf_disable,
	.descriptor = bpf_descriptor,
	.service = bpf_service,
	.is_trusted = bpf_is_trusted,
	.runtime = &runtime,
};
