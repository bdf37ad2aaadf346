/* The ioctl(2) calls: each argument in its dialect's form, and each failure in words. */
#include "driver/dev/device.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "dof/image.h"

#define COPY_FIELD(to, from) snprintf(to, sizeof(to), "%.*s", (int)sizeof(to) - 1, from)

/* Room for about 250 options. */
enum { OPTIONS_IMAGE_SIZE = 4096 };

static int send_indirect(int descriptor, uint32_t number, void *argument)
{
	/* The kernel copies in as many bytes as the number says, and EPROBE's says the most. */
	void *padded[sizeof(dtrace_eprobedesc_t) / sizeof(void *)] = { argument };

	return ioctl(descriptor, number, padded);
}

static int send_wide_probe(int descriptor, uint32_t number, dtrace_probedesc_t *probe)
{
	struct wide_probe wide = { .id = probe->dtpd_id };

	COPY_FIELD(wide.provider, probe->dtpd_provider);
	COPY_FIELD(wide.module, probe->dtpd_mod);
	memcpy(wide.function, probe->dtpd_func, sizeof(probe->dtpd_func));
	COPY_FIELD(wide.name, probe->dtpd_name);
	if (ioctl(descriptor, number, &wide) < 0)
		return -1;
	probe->dtpd_id = wide.id;
	COPY_FIELD(probe->dtpd_provider, wide.provider);
	COPY_FIELD(probe->dtpd_mod, wide.module);
	COPY_FIELD(probe->dtpd_func, wide.function);
	COPY_FIELD(probe->dtpd_name, wide.name);
	return 0;
}

static int send_counted(int descriptor, uint32_t number, void *image)
{
	struct counted_image counted = { .image = image };

	return ioctl(descriptor, number, &counted) < 0 ? -1 : counted.matches;
}

static int send_encoded(int descriptor, struct encoding encoding, void *argument)
{
	if (!encoding.number) {
		errno = ENOTTY;
		return -1;
	}
	switch (encoding.form) {
	case ARGUMENT_INDIRECT:
		return send_indirect(descriptor, encoding.number, argument);
	case ARGUMENT_WIDE_PROBE:
		return send_wide_probe(descriptor, encoding.number, argument);
	case ARGUMENT_COUNTED:
		return send_counted(descriptor, encoding.number, argument);
	default:
		return ioctl(descriptor, encoding.number, argument);
	}
}

/* A kernel gives only a number. */
static int explain(int request, struct error *error)
{
	static const struct {
		int request;
		int code;
		const char *meaning;
	} meanings[] = {
		{ DTRACEIOC_PROBEMATCH, EINVAL, "the kernel found a bad glob in the description" },
		{ DTRACEIOC_ENABLE, EINVAL, "the kernel rejected the program or an option" },
		{ DTRACEIOC_ENABLE, E2BIG, "the program is too large for the kernel" },
		{ DTRACEIOC_ENABLE, EACCES, "the kernel allows no destructive actions" },
		{ DTRACEIOC_ENABLE, EBUSY, "the kernel could not enable a probe, or is tracing" },
		{ DTRACEIOC_GO, EACCES, "destructive actions not allowed without -w" },
		{ DTRACEIOC_GO, E2BIG, "END records more than the fill buffer holds" },
		{ DTRACEIOC_GO, ENOSPC, "a buffer is too small to hold a record" },
		{ DTRACEIOC_GO, ENOMEM, "the kernel has no room for buffers of that size" },
	};

	for (size_t i = 0; i < COUNT_OF(meanings); i++)
		if (meanings[i].request == request && meanings[i].code == errno)
			return error_set(error, errno, "%s", meanings[i].meaning);
	return error_from_errno(error, "the kernel refused DTrace request %d", request - DTRACEIOC);
}

int device_request(const struct device *device, int request, void *argument, struct error *error)
{
	const int result =
		send_encoded(device->descriptor, device->dialect->encode(request), argument);

	if (result < 0)
		return explain(request, error);
	return request == DTRACEIOC_ENABLE ? result : 0;
}

static void take_options(struct device *device, const struct dof_image *image,
			 const struct dof_section *section, struct options *options)
{
	for (uint32_t i = 0; i < section->count; i++) {
		dof_optdesc_t entry;

		dof_image_entry(image, section, i, &entry);

		const uint32_t ours = dialect_our_option(device->dialect, entry.dofo_option);

		if (ours == NUMBER_ABSENT)
			continue;
		device->has_option[ours] = true;
		options->values[ours] = (dtrace_optval_t)entry.dofo_value;
	}
}

int device_options(struct device *device, struct options *options, struct error *error)
{
	union {
		char bytes[OPTIONS_IMAGE_SIZE];
		dof_hdr_t header;
	} reply = { 0 };
	struct dof_image image;

	reply.header.dofh_loadsz = sizeof(reply);
	if (device_request(device, DTRACEIOC_DOFGET, &reply, error) != 0)
		return -1;
	if (dof_image_open(&image, &reply, sizeof(reply), error) != 0)
		return error_prefix(error, "the kernel's options");
	for (int i = 0; i < DTRACEOPT_MAX; i++)
		options->values[i] = DTRACEOPT_UNSET;
	for (dof_secidx_t i = 0; i < image.header.dofh_secnum; i++) {
		const struct dof_section section = dof_image_section(&image, i);

		if (section.header.dofs_type == DOF_SECT_OPTDESC)
			take_options(device, &image, &section, options);
	}
	return 0;
}

/* CONF changes nothing, and a kernel of another dialect does not know its number. */
static int find_dialect(struct device *device, const struct dialect *wanted, dtrace_conf_t *limits,
			struct error *error)
{
	for (size_t i = 0; i < DIALECT_COUNT; i++) {
		device->dialect = &dialects[i];
		if ((!wanted || wanted == device->dialect) &&
		    device_request(device, DTRACEIOC_CONF, limits, error) == 0)
			return 0;
	}
	return error_set(error, ENODEV, "it does not answer as the DTrace device of %s does",
			 wanted ? wanted->title : "illumos or FreeBSD");
}

static int greet(struct device *device, const struct dialect *wanted, struct error *error)
{
	dtrace_conf_t limits = { 0 };
	struct options options;

	if (find_dialect(device, wanted, &limits, error) != 0)
		return -1;
	if (limits.dtc_difversion != DIF_VERSION || limits.dtc_difintregs < DIF_DIR_NREGS ||
	    limits.dtc_diftupregs < DIF_DTR_NREGS || limits.dtc_ctfmodel != DOF_MODEL_LP64)
		return error_set(error, ENODEV,
				 "its kernel is not a 64-bit one with DIF version %d, %d registers "
				 "and %d tuple registers",
				 DIF_VERSION, DIF_DIR_NREGS, DIF_DTR_NREGS);
	return device_options(device, &options, error);
}

int device_open(struct device *device, const char *path, const struct dialect *dialect,
		struct error *error)
{
	*device = (struct device){ .descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY) };
	if (device->descriptor < 0) {
		error_from_errno(error, "cannot open the DTrace device %s", path);
	} else if (greet(device, dialect, error) != 0) {
		device_close(device);
		error_prefix(error, "cannot use %s", path);
	} else {
		return 0;
	}
	/* ENOENT or EINVAL would pass for an answer to the request that needed the device. */
	if (error->code != ENOMEM)
		error->code = ENODEV;
	return -1;
}

void device_close(struct device *device)
{
	if (device->dialect)
		close(device->descriptor);
	device->dialect = NULL;
}
