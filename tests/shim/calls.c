/* The C library's calls that reach the device, and the encoding of requests in each dialect. */
#undef _FORTIFY_SOURCE /* it would define open() */

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "driver/driver.h"
#include "tests/shim/shim.h"

enum { ILLUMOS_GROUP = 0x64747200, ENABLE_INDEX = 6 };
enum { WIDE_FUNCTION_OFFSET = 132, WIDE_NAME_OFFSET = 324, WIDE_SIZE = 388 };

enum shape { DIRECT, POINTER, PROBE, ENABLING };

static const struct request {
	const char *name;
	int index;
	uint32_t freebsd_number;
	enum shape freebsd_shape;
} requests[] = {
	{ "PROVIDER", 1, 0xc05c7801, DIRECT },	{ "PROBES", 2, 0xc1847802, PROBE },
	{ "BUFSNAP", 4, 0x80087804, POINTER },	{ "PROBEMATCH", 5, 0xc1847805, PROBE },
	{ "ENABLE", 6, 0xc0107806, ENABLING },	{ "AGGSNAP", 7, 0x80087807, POINTER },
	{ "EPROBE", 8, 0x80387808, POINTER },	{ "PROBEARG", 9, 0xc10c7809, DIRECT },
	{ "CONF", 10, 0x4030780a, DIRECT },	{ "STATUS", 11, 0x4058780b, DIRECT },
	{ "GO", 12, 0x4004780c, DIRECT },	{ "STOP", 13, 0xc004780d, DIRECT },
	{ "AGGDESC", 15, 0x8008780f, POINTER }, { "FORMAT", 16, 0xc0107810, DIRECT },
	{ "DOFGET", 17, 0x80087811, POINTER },
};

/* What FreeBSD's system call hands to a driver: a copy of the argument. */
union copy {
	char bytes[WIDE_SIZE];
	void *pointer;
	struct {
		void *image;
		int matches;
	} enabling;
};

static struct kernel the_kernel;
static int device = -1;

/* The commands that dtrace runs do without it; under a sanitizer they could not load it. */
__attribute__((constructor)) static void stay_in_this_process(void)
{
	unsetenv("LD_PRELOAD");
}

static bool is_device(const char *path)
{
	const char *wanted = getenv("SHIM_DEVICE");

	return wanted && strcmp(path, wanted) == 0;
}

static int open_file(const char *path, int flags, mode_t mode)
{
	return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

static int open_device(int flags)
{
	const char *dialect = getenv("SHIM_DIALECT");
	const char *options = getenv("SHIM_OPTIONS");
	char *events = getenv("SHIM_EVENTS");
	const bool is_freebsd = dialect && strcmp(dialect, "freebsd") == 0;
	/* FreeBSD's last is oformat, which we have no number for. */
	const uint32_t usual_count = is_freebsd ? 33 : 32;

	if (device >= 0 || (flags & O_ACCMODE) != O_RDWR) {
		errno = device >= 0 ? EBUSY : EACCES;
		return -1;
	}
	the_kernel = (struct kernel){
		.is_freebsd = is_freebsd,
		.option_count = options ? (uint32_t)strtoul(options, NULL, 10) : usual_count,
		.options = { [DTRACEOPT_STACKFRAMES] = 20,
			     [DTRACEOPT_USTACKFRAMES] = 20,
			     [DTRACEOPT_JSTACKFRAMES] = 50,
			     [DTRACEOPT_JSTACKSTRSIZE] = 512 },
		.driver = driver_open(),
	};
	if (!the_kernel.driver) {
		errno = ENOMEM;
		return -1;
	}
	driver_ioctl(the_kernel.driver, DRIVERIOC_SET, &(struct driver_setting){ "engine", "sim" });
	if (events)
		driver_ioctl(the_kernel.driver, DRIVERIOC_SIMULATE, events);
	device = open_file("/dev/null", flags, 0);
	return device;
}

static int ask_about_probe(int request, char *wide)
{
	dtrace_probedesc_t probe;

	memcpy(&probe, wide, WIDE_FUNCTION_OFFSET + sizeof(probe.dtpd_func));
	memcpy(probe.dtpd_name, wide + WIDE_NAME_OFFSET, sizeof(probe.dtpd_name));
	if (kernel_request(&the_kernel, request, &probe) < 0)
		return -1;
	memset(wide, 0, WIDE_SIZE);
	memcpy(wide, &probe, WIDE_FUNCTION_OFFSET + sizeof(probe.dtpd_func));
	memcpy(wide + WIDE_NAME_OFFSET, probe.dtpd_name, sizeof(probe.dtpd_name));
	return 0;
}

static int serve_copy(const struct request *request, union copy *copy)
{
	const int ours = ILLUMOS_GROUP + request->index;

	switch (request->freebsd_shape) {
	case POINTER:
		return kernel_request(&the_kernel, ours, copy->pointer);
	case PROBE:
		return ask_about_probe(ours, copy->bytes);
	case ENABLING:
		copy->enabling.matches = kernel_request(&the_kernel, ours, copy->enabling.image);
		return copy->enabling.matches;
	default:
		return kernel_request(&the_kernel, ours, copy);
	}
}

static int serve_as_freebsd(const struct request *request, void *argument)
{
	const size_t size = request->freebsd_number >> 16 & 0x1fff;
	union copy copy = { 0 };

	if (request->freebsd_number & 0x80000000)
		memcpy(&copy, argument, size);
	if (serve_copy(request, &copy) < 0)
		return -1;
	if (request->freebsd_number & 0x40000000)
		memcpy(argument, &copy, size);
	return 0;
}

static int serve_as_illumos(const struct request *request, void *argument)
{
	const int result = kernel_request(&the_kernel, ILLUMOS_GROUP + request->index, argument);

	return result < 0 || request->index == ENABLE_INDEX ? result : 0;
}

static void log_line(const char *name, unsigned long number)
{
	const char *path = getenv("SHIM_LOG");
	FILE *log = path ? fopen(path, "ae") : NULL;

	if (!log)
		return;
	fprintf(log, "%s %#lx\n", name, number);
	fclose(log);
}

/* The simulator tells of a signal in words. */
static void log_signals(void)
{
	static const char words[] = "would send signal ";
	struct driver_event event;

	while (driver_ioctl(the_kernel.driver, DRIVERIOC_EVENT, &event) == 0) {
		const char *found = strstr(event.message, words);

		if (found)
			log_line("signal", strtoul(found + strlen(words), NULL, 10));
	}
}

static int serve(unsigned long number, void *argument)
{
	for (size_t i = 0; i < COUNT_OF(requests); i++) {
		const struct request *request = &requests[i];

		if (number != (the_kernel.is_freebsd ? request->freebsd_number
						     : (uint32_t)(ILLUMOS_GROUP + request->index)))
			continue;
		log_line(request->name, number);
		return the_kernel.is_freebsd ? serve_as_freebsd(request, argument)
					     : serve_as_illumos(request, argument);
	}
	log_line("rejected", number);
	errno = ENOTTY;
	return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */

int access(const char *path, int mode)
{
	return is_device(path) ? 0 : faccessat(AT_FDCWD, path, mode, 0);
}

int open(const char *path, int flags, ...)
{
	const bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
	va_list arguments;

	va_start(arguments, flags);

	const mode_t mode = creates ? va_arg(arguments, mode_t) : 0;

	va_end(arguments);
	return is_device(path) ? open_device(flags) : open_file(path, flags, mode);
}

int ioctl(int descriptor, unsigned long number, ...)
{
	va_list arguments;

	va_start(arguments, number);

	void *argument = va_arg(arguments, void *);

	va_end(arguments);
	if (descriptor >= 0 && descriptor == device)
		return serve(number, argument);
	return (int)syscall(SYS_ioctl, descriptor, number, argument);
}

int close(int descriptor)
{
	if (descriptor >= 0 && descriptor == device) {
		device = -1;
		log_signals();
		driver_close(the_kernel.driver);
	}
	return (int)syscall(SYS_close, descriptor);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
