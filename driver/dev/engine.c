/* Passes illumos's requests to the device, and answers the DRIVERIOC_* ones that no kernel has. */
#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "driver/dev/dev.h"
#include "driver/dev/load.h"
#include "driver/dev/process.h"
#include "driver/dev/unmatched.h"
#include "driver/timebase.h"

/* A device cannot be polled, so the consumer is woken to look: soon after GO, then less often. */
#define LOOK_INTERVAL_MIN (NANOSECONDS_PER_SECOND / 1000)
#define LOOK_INTERVAL_MAX (NANOSECONDS_PER_SECOND / 10)

struct dev {
	struct driver *driver;
	char *path;		       /* NULL for the default */
	const struct dialect *dialect; /* NULL to find out */
	struct device device;
	uint64_t look_interval;
	bool lacks_buffer[2][DEV_CPU_LIMIT]; /* a principal one, and one for aggregations */
	description_vector unmatched;
	VECTOR(struct watched_process) processes;
	int endings; /* an epoll descriptor over the processes, or -1 before the first */
};

/* ---- Settings ---- */

static int set_path(struct dev *dev, const char *path, struct error *error)
{
	if (!*path)
		return error_set(error, EINVAL, "the device option needs a path");

	char *copy = strdup(path);

	if (!copy)
		return error_no_memory(error);
	free(dev->path);
	dev->path = copy;
	return 0;
}

static int set_dialect(struct dev *dev, const char *name, struct error *error)
{
	for (size_t i = 0; i < DIALECT_COUNT; i++) {
		if (strcmp(name, dialects[i].name) == 0) {
			dev->dialect = &dialects[i];
			return 0;
		}
	}
	return error_set(error, EINVAL, "there is no dialect '%s': use illumos or freebsd", name);
}

static int set(void *self, const struct driver_setting *setting, struct error *error)
{
	struct dev *dev = self;
	const char *value = setting->value ? setting->value : "";
	const bool is_path = strcmp(setting->name, "device") == 0;

	if (!is_path && strcmp(setting->name, "dialect") != 0)
		return error_set(error, ENOENT, "there is no option %s", setting->name);
	if (dev->device.dialect)
		return error_set(error, EBUSY, "the %s must be chosen before any probe is named",
				 setting->name);
	return is_path ? set_path(dev, value, error) : set_dialect(dev, value, error);
}

/* ---- The kernel ---- */

static int need_device(struct dev *dev, struct error *error)
{
	if (dev->device.dialect)
		return 0;
	return device_open(&dev->device, dev->path ? dev->path : DEV_DEFAULT_PATH, dev->dialect,
			   error);
}

static int load(void *self, struct dof_program *program, struct error *error)
{
	struct dev *dev = self;

	const int count =
		need_device(dev, error) == 0 ? load_program(&dev->device, program, error) : -1;

	return count < 0 || unmatched_note(&dev->unmatched, &dev->device, program)
		       ? count
		       : error_no_memory(error);
}

/* A kernel has no default for these, and does not start without them. */
static int supply_buffer_sizes(struct dev *dev, struct error *error)
{
	static const uint32_t sizes[] = { DTRACEOPT_BUFSIZE, DTRACEOPT_AGGSIZE };
	struct dof_option missing[COUNT_OF(sizes)];
	struct dof_program program = { .options = { missing, 0, COUNT_OF(missing) } };
	struct options current;
	struct options defaults;

	if (device_options(&dev->device, &current, error) != 0)
		return -1;
	options_init(&defaults);
	for (size_t i = 0; i < COUNT_OF(sizes); i++)
		if (current.values[sizes[i]] == DTRACEOPT_UNSET)
			missing[program.options.count++] =
				(struct dof_option){ sizes[i], defaults.values[sizes[i]] };
	return program.options.count ? load_program(&dev->device, &program, error) : 0;
}

static int export_options(struct dev *dev, dof_hdr_t *header, struct error *error)
{
	struct options options;

	if (device_options(&dev->device, &options, error) != 0)
		return -1;
	return options_export(&options, header, error);
}

static int check_pattern(dtrace_probedesc_t *pattern, struct error *error)
{
	pattern->dtpd_provider[sizeof(pattern->dtpd_provider) - 1] = '\0';
	return load_check_provider(pattern->dtpd_provider, error);
}

static int wait_for(struct dev *dev, struct driver_wait *wait)
{
	const uint32_t unseen = wait->wanted & (DRIVER_WAKE_STATUS | DRIVER_WAKE_DATA);
	struct driver_wait part = *wait;

	if (unseen)
		part.deadline = min_u64(wait->deadline,
					real_timebase.now(dev->driver) + dev->look_interval);
	dev->look_interval = min_u64(2 * dev->look_interval, LOOK_INTERVAL_MAX);
	if (real_timebase.wait(dev->driver, &part) != 0)
		return -1;
	wait->reasons = part.reasons || part.deadline == wait->deadline ? part.reasons : unseen;
	return 0;
}

/* A kernel makes its buffers at GO, so a CPU that has none need not be asked about again. */
static int take_snapshot(struct dev *dev, int request, dtrace_bufdesc_t *buffer,
			 struct error *error)
{
	const uint32_t cpu = buffer->dtbd_cpu;
	bool *lacks = dev->lacks_buffer[request == DTRACEIOC_AGGSNAP];

	if (cpu < DEV_CPU_LIMIT && !lacks[cpu]) {
		if (device_request(&dev->device, request, buffer, error) == 0)
			return 0;
		/* illumos gives EINVAL for an id above its highest. */
		if (error->code != ENOENT && error->code != EINVAL)
			return -1;
		lacks[cpu] = true;
	}
	return error_set(error, ENOENT, "CPU %u has no buffer", cpu);
}

static int forward(void *self, int request, void *argument, struct error *error)
{
	struct dev *dev = self;

	if (request == DRIVERIOC_WAIT)
		return wait_for(dev, argument);
	if (need_device(dev, error) != 0)
		return -1;
	if (request == DRIVERIOC_DIALECT) {
		*(const char **)argument = dev->device.dialect->name;
		return 0;
	}
	if (request == DTRACEIOC_BUFSNAP || request == DTRACEIOC_AGGSNAP)
		return take_snapshot(dev, request, argument, error);
	if (request == DTRACEIOC_STOP)
		unmatched_report(&dev->unmatched, &dev->device, dev->driver);
	if (request == DTRACEIOC_DOFGET)
		return export_options(dev, argument, error);
	if ((request == DTRACEIOC_PROBEMATCH && check_pattern(argument, error) != 0) ||
	    (request == DTRACEIOC_GO && supply_buffer_sizes(dev, error) != 0))
		return -1;
	return device_request(&dev->device, request, argument, error);
}

/* ---- Processes ---- */

/* Releases the process if it fails. */
static int watch(struct dev *dev, const struct watched_process *process, struct error *error)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = process->descriptor };

	if (dev->endings < 0)
		dev->endings = epoll_create1(EPOLL_CLOEXEC);
	if (!vector_reserve(&dev->processes, 1)) {
		error_no_memory(error);
	} else if (dev->endings < 0 ||
		   epoll_ctl(dev->endings, EPOLL_CTL_ADD, process->descriptor, &event) != 0) {
		error_from_errno(error, "cannot watch pid %d", (int)process->pid);
	} else {
		dev->processes.items[dev->processes.count++] = *process;
		return 0;
	}
	process_release(process);
	return -1;
}

static void forget(struct dev *dev, struct watched_process *process)
{
	/* Closing is not enough while a held command has a copy of the descriptor. */
	epoll_ctl(dev->endings, EPOLL_CTL_DEL, process->descriptor, NULL);
	process_release(process);
	*process = dev->processes.items[--dev->processes.count];
}

static struct watched_process *find_process(struct dev *dev, pid_t pid, struct error *error)
{
	VECTOR_EACH (process, &dev->processes)
		if (process->pid == pid)
			return process;
	error_set(error, ESRCH, "pid %d is not being traced", (int)pid);
	return NULL;
}

static int spawn(void *self, struct driver_spawn *command, struct error *error)
{
	struct watched_process process;

	if (process_spawn(&process, command, error) != 0)
		return -1;
	command->pid = process.pid;
	return watch(self, &process, error);
}

static int grab(void *self, pid_t pid, struct error *error)
{
	struct watched_process process;

	return process_grab(&process, pid, error) == 0 ? watch(self, &process, error) : -1;
}

static int resume(void *self, pid_t pid, struct error *error)
{
	const struct watched_process *process = find_process(self, pid, error);

	if (!process)
		return -1;
	process_resume(process);
	return 0;
}

static int release(void *self, pid_t pid, struct error *error)
{
	struct watched_process *process = find_process(self, pid, error);

	if (!process)
		return -1;
	forget(self, process);
	return 0;
}

static int symbol(void *self, struct driver_symbol *wanted, struct error *error)
{
	(void)self;
	(void)wanted;
	return error_set(error, ENOENT, "the dev engine has no symbols");
}

static int descriptor(void *self)
{
	return ((const struct dev *)self)->endings;
}

static void report_ending(struct dev *dev, int ready)
{
	VECTOR_EACH (process, &dev->processes) {
		if (process->descriptor != ready)
			continue;

		const struct driver_event event = process_ending(process);

		driver_post(dev->driver, &event);
		forget(dev, process);
		return;
	}
}

static void service(void *self)
{
	struct dev *dev = self;
	struct epoll_event event;

	while (dev->processes.count > 0 && epoll_wait(dev->endings, &event, 1, 0) > 0)
		report_ending(dev, event.data.fd);
}

/* ---- The engine ---- */

static void *open_dev(struct driver *driver)
{
	struct dev *dev = malloc(sizeof(*dev));

	if (dev)
		*dev = (struct dev){ .driver = driver,
				     .look_interval = LOOK_INTERVAL_MIN,
				     .endings = -1 };
	return dev;
}

static void close_dev(void *self)
{
	struct dev *dev = self;

	device_close(&dev->device);
	VECTOR_EACH (process, &dev->processes)
		process_release(process);
	vector_free(&dev->processes);
	vector_free(&dev->unmatched);
	if (dev->endings >= 0)
		close(dev->endings);
	free(dev->path);
	free(dev);
}

const struct engine dev_engine = {
	.open = open_dev,
	.close = close_dev,
	.set = set,
	.spawn = spawn,
	.grab = grab,
	.resume = resume,
	.release = release,
	.symbol = symbol,
	.descriptor = descriptor,
	.service = service,
	.load = load,
	.forward = forward,
};
