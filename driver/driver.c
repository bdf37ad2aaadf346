/* The driver's entry: hands each request to the part of the core, or the engine, that serves it. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "dof/read.h"
#include "driver/core.h"
#include "driver/dev/dev.h"
#include "driver/registry.h"

/* Notices past this many unread events are not kept. */
enum { EVENT_BACKLOG_MAX = 4096 };
/* Room that notices leave free, so that the end of a process is heard of even without memory. */
enum { EVENTS_SPARE = 8 };

struct driver *driver_open(void)
{
	struct driver *driver = calloc(1, sizeof(*driver));

	if (!driver || !vector_reserve(&driver->events, EVENTS_SPARE)) {
		free(driver);
		return NULL;
	}
	driver->engine = access(DEV_DEFAULT_PATH, F_OK) == 0 ? ENGINE_DEV : ENGINE_USER;
	options_init(&driver->options);
	return driver;
}

void driver_close(struct driver *driver)
{
	if (!driver)
		return;
	if (driver->run.memory.segment)
		SHARED_STORE(driver->run.memory.segment->activity, ACTIVITY_STOPPED);
	if (driver_timebase(driver)->stop)
		driver_timebase(driver)->stop(driver);
	for (int kind = 0; kind < ENGINE_KIND_COUNT; kind++)
		if (driver->engine_states[kind])
			engines[kind].engine->close(driver->engine_states[kind]);
	recorder_free(&driver->recorder);
	sim_free(&driver->sim);
	run_free(&driver->run);
	enablings_free(&driver->enablings);
	probes_free(&driver->probes);
	vector_free(&driver->listing.matches);
	arena_free(&driver->types.arena);
	vector_free(&driver->events);
	vector_free(&driver->ticks);
	free(driver);
}

void *driver_engine(struct driver *driver, enum engine_kind kind)
{
	if (!driver->engine_states[kind] && engines[kind].engine)
		driver->engine_states[kind] = engines[kind].engine->open(driver);
	return driver->engine_states[kind];
}

const struct engine *open_engine(const struct driver *driver)
{
	return driver->engine_states[driver->engine] ? engines[driver->engine].engine : NULL;
}

const struct timebase *driver_timebase(const struct driver *driver)
{
	return driver->engine == ENGINE_SIM ? &virtual_timebase : &real_timebase;
}

bool driver_may_use(const struct driver *driver, enum engine_kind kind)
{
	return driver->engine == kind || (kind == ENGINE_USER && driver->engine == ENGINE_BPF);
}

bool driver_has_stopped(const struct driver *driver)
{
	return driver->phase == PHASE_STOPPED;
}

void driver_post(struct driver *driver, const struct driver_event *event)
{
	if (!driver_event_is_message(event) || (driver->events.count < EVENT_BACKLOG_MAX &&
						vector_reserve(&driver->events, 1 + EVENTS_SPARE)))
		vector_push(&driver->events, *event);
}

void driver_tell(struct driver *driver, enum driver_event_kind kind, const char *format, ...)
{
	struct driver_event event = { .kind = kind };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(event.message, sizeof(event.message), format, arguments);
	va_end(arguments);
	driver_post(driver, &event);
}

int driver_rematch(struct driver *driver, struct error *error)
{
	if (run_rematch(driver) >= 0)
		return 0;
	*error = driver->error;
	return -1;
}

static void service_engine(struct driver *driver)
{
	const struct engine *engine = open_engine(driver);

	if (engine)
		engine->service(driver->engine_states[driver->engine]);
}

static int take_event(struct driver *driver, struct driver_event *event)
{
	if (driver->events.count == 0)
		service_engine(driver);
	if (echo_holds_events(driver) || driver->events.count == 0)
		return error_set(&driver->error, EAGAIN, "there is no event");
	*event = driver->events.items[driver->events_taken++];
	if (driver->events_taken == driver->events.count)
		driver->events_taken = driver->events.count = 0;
	return 0;
}

static int report_facts(const struct driver *driver, struct driver_facts *facts)
{
	const bool is_simulated = driver->engine == ENGINE_SIM;
	uint32_t cpu_count = 0;

	if (is_simulated)
		cpu_count = virtual_timebase.cpu_count(driver);
	else if (driver->engine == ENGINE_DEV)
		cpu_count = DEV_CPU_LIMIT;
	*facts = (struct driver_facts){
		.target = driver->target,
		.cpu_count = cpu_count,
		.identity = is_simulated ? sim_identity(&driver->sim) : identity_of_self(),
		.is_simulated = is_simulated,
		.has_gaps = driver->sim.gaps != 0,
		.must_repeat = driver->recorder.path || driver->sim.header.is_recording,
	};
	return 0;
}

const struct engine *need_engine(struct driver *driver, enum engine_kind kind)
{
	const struct engine *engine = engines[kind].engine;

	if (!engine)
		error_set(&driver->error, ENOTSUP, "this build cannot trace processes");
	else if (!driver_engine(driver, kind))
		error_no_memory(&driver->error);
	else
		return engine;
	return NULL;
}

static int adopt(struct driver *driver, pid_t pid)
{
	if (!driver->target || (driver->sim.has_file && !driver->has_process))
		driver->target = pid;
	driver->has_process = true;
	return 0;
}

/* To the simulator a pid is only the value of $target. */
static int control_simulated_process(struct driver *driver, int request, void *argument)
{
	if (request == DRIVERIOC_SPAWN)
		return error_set(&driver->error, ENOTSUP, "the sim engine runs no commands");
	if (request == DRIVERIOC_SYMBOL)
		return sim_find_symbol(driver, argument);
	return request == DRIVERIOC_GRAB ? adopt(driver, *(const pid_t *)argument) : 0;
}

static int control_process(struct driver *driver, int request, void *argument)
{
	if (driver->engine == ENGINE_SIM)
		return control_simulated_process(driver, request, argument);
	if (request == DRIVERIOC_SYMBOL && !engines[driver->engine].engine)
		return error_set(&driver->error, ENOENT, "this build has no symbols");

	const enum engine_kind kind = driver->engine == ENGINE_BPF && request != DRIVERIOC_SYMBOL
					      ? ENGINE_USER
					      : driver->engine;
	const struct engine *engine = need_engine(driver, kind);
	void *self = driver->engine_states[kind];
	struct error *error = &driver->error;
	struct driver_spawn *spawn = argument;
	const pid_t *pid = argument;

	if (!engine)
		return -1;
	switch (request) {
	case DRIVERIOC_SPAWN:
		return engine->spawn(self, spawn, error) == 0 ? adopt(driver, spawn->pid) : -1;
	case DRIVERIOC_GRAB:
		return engine->grab(self, *pid, error) == 0 ? adopt(driver, *pid) : -1;
	case DRIVERIOC_CONTINUE:
		return engine->resume(self, *pid, error);
	case DRIVERIOC_RELEASE:
		return engine->release(self, *pid, error);
	default:
		return driver->recorder.file ? recorder_find_symbol(driver, argument)
					     : engine->symbol(self, argument, error);
	}
}

static int bind_target(struct driver *driver, struct dof_program *program)
{
	if (!dof_program_uses_target(program))
		return 0;
	if (!driver->target)
		return error_set(&driver->error, EINVAL,
				 "the program uses $target: name a process with -c or -p");
	return dof_program_bind_target(program, driver->target) ? 0
								: error_no_memory(&driver->error);
}

/* Consumes the program. */
static int load_in_kernel(struct driver *driver, struct dof_program *program)
{
	const struct engine *engine = need_engine(driver, ENGINE_DEV);
	const int count =
		engine ? engine->load(driver->engine_states[ENGINE_DEV], program, &driver->error)
		       : -1;

	dof_program_free(program);
	return count;
}

static int enable(struct driver *driver, const void *image)
{
	struct options options = driver->options;

	if (!image)
		return run_rematch(driver);
	if (driver->phase != PHASE_LOADING)
		return error_set(&driver->error, EBUSY,
				 "a program cannot be added once tracing has started");

	struct dof_program *program = dof_read(image, dof_claimed_size(image), &driver->error);

	if (!program || bind_target(driver, program) != 0 ||
	    bind_kernel_symbols(driver, program) != 0 ||
	    options_take(&options, program, &driver->error) != 0) {
		dof_program_free(program);
		return -1;
	}

	const int count = driver->engine == ENGINE_DEV ? load_in_kernel(driver, program)
						       : enablings_add(driver, program);

	if (count < 0)
		return -1;
	driver->options = options;
	driver->has_program = true;
	return count;
}

static int snapshot(struct driver *driver, int request, dtrace_bufdesc_t *description)
{
	if (driver->phase < PHASE_RUNNING || description->dtbd_cpu >= driver->run.cpu_count)
		return error_set(&driver->error, ENOENT, "CPU %u has no buffer",
				 description->dtbd_cpu);
	if (request == DTRACEIOC_AGGSNAP)
		return tallies_snapshot(driver, description);
	if (!run_can_snapshot(driver))
		return error_set(
			&driver->error, EBUSY,
			"a ring or fill buffer can be read only after tracing has stopped");
	return records_snapshot(driver, description);
}

static int report_status(struct driver *driver, dtrace_status_t *status)
{
	if (driver->phase < PHASE_RUNNING)
		return error_set(&driver->error, ENOENT, "tracing has not started");
	service_engine(driver);
	run_status(&driver->run, status);
	return 0;
}

static int wait_for_work(struct driver *driver, struct driver_wait *wait)
{
	driver->run.records.next_cpu = 0;
	recorder_before_wait(driver);

	const int result = driver_timebase(driver)->wait(driver, wait);

	recorder_after_wait(driver);
	return result;
}

/* An image is read and bound here, whoever runs it. */
static bool is_for_kernel(int request, const void *argument)
{
	if (request == DTRACEIOC_ENABLE)
		return !argument;
	return (request & ~0xff) == DTRACEIOC || request == DRIVERIOC_WAIT ||
	       request == DRIVERIOC_DIALECT;
}

static int forward(struct driver *driver, int request, void *argument)
{
	const struct engine *engine = need_engine(driver, ENGINE_DEV);

	return engine ? engine->forward(driver->engine_states[ENGINE_DEV], request, argument,
					&driver->error)
		      : -1;
}

static int dispatch(struct driver *driver, int request, void *argument)
{
	if (driver->engine == ENGINE_DEV && is_for_kernel(request, argument))
		return forward(driver, request, argument);
	switch (request) {
	case DTRACEIOC_PROVIDER:
		return list_provider(driver, argument);
	case DTRACEIOC_PROBES:
		return list_probe(driver, argument);
	case DTRACEIOC_PROBEMATCH:
		return list_match(driver, argument);
	case DTRACEIOC_PROBEARG:
		return list_argument(driver, argument);
	case DTRACEIOC_CONF:
		*(dtrace_conf_t *)argument = (dtrace_conf_t){ .dtc_difversion = DIF_VERSION,
							      .dtc_difintregs = DIF_DIR_NREGS,
							      .dtc_diftupregs = DIF_DTR_NREGS,
							      .dtc_ctfmodel = DOF_MODEL_LP64 };
		return 0;
	case DTRACEIOC_ENABLE:
		return enable(driver, argument);
	case DTRACEIOC_DOFGET:
		return options_export(&driver->options, argument, &driver->error);
	case DTRACEIOC_GO:
		return run_start(driver, argument);
	case DTRACEIOC_STOP:
		return run_stop(driver, argument);
	case DTRACEIOC_STATUS:
		return report_status(driver, argument);
	case DTRACEIOC_BUFSNAP:
	case DTRACEIOC_AGGSNAP:
		return snapshot(driver, request, argument);
	case DTRACEIOC_EPROBE:
		return describe_eprobe(&driver->enablings, argument, &driver->error);
	case DTRACEIOC_AGGDESC:
		return describe_aggregation(&driver->enablings, argument, &driver->error);
	case DTRACEIOC_FORMAT:
		return describe_format(&driver->enablings, argument, &driver->error);
	case DRIVERIOC_EXPLAIN:
		*(struct error *)argument = driver->error;
		return 0;
	case DRIVERIOC_SET:
		return apply_setting(driver, argument);
	case DRIVERIOC_SPAWN:
	case DRIVERIOC_GRAB:
	case DRIVERIOC_CONTINUE:
	case DRIVERIOC_RELEASE:
	case DRIVERIOC_SYMBOL:
		return control_process(driver, request, argument);
	case DRIVERIOC_WAIT:
		return wait_for_work(driver, argument);
	case DRIVERIOC_CLOCK:
		*(uint64_t *)argument = driver_timebase(driver)->now(driver);
		return 0;
	case DRIVERIOC_EVENT:
		return take_event(driver, argument);
	case DRIVERIOC_SIMULATE:
		return ask_for_simulation(driver, argument);
	case DRIVERIOC_RECORD:
		return ask_for_recording(driver, argument);
	case DRIVERIOC_FACTS:
		return report_facts(driver, argument);
	case DRIVERIOC_SIGNATURE:
		return list_signature(driver, argument);
	case DRIVERIOC_TYPE:
		return list_type(driver, engines[driver->engine].engine, argument);
	case DRIVERIOC_ACCOUNT:
		return account_post(driver);
	case DRIVERIOC_IDLE:
		return sim_find_idle(driver, argument);
	default:
		return error_set(&driver->error, ENOTTY, "there is no request %#x", request);
	}
}

int driver_ioctl(void *driver, int request, void *argument)
{
	struct error *error = &((struct driver *)driver)->error;
	const int result =
		argument || request == DTRACEIOC_ENABLE
			? dispatch(driver, request, argument)
			: error_set(error, EFAULT, "request %#x needs an argument", request);

	if (result < 0)
		errno = error->code;
	return result;
}
