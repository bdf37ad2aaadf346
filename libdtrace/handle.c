/* Opening and closing a handle, its way to the driver, and its error state. */
#include "libdtrace/handle.h"

#include <errno.h>
#include <stdlib.h>

#include "driver/driver.h"
#include "libdtrace/compile/compile.h"

const char *const _dtrace_version = "Sun D 1.14";
int _dtrace_debug;

static int check_open_arguments(int version, int flags)
{
	if (version <= 0 || (flags & ~DTRACE_O_MASK))
		return EINVAL;
	if (version != DTRACE_VERSION)
		return version > DTRACE_VERSION ? EDT_VERSION : EDT_OVERSION;
	if (flags & DTRACE_O_ILP32)
		return flags & DTRACE_O_LP64 ? EINVAL : EDT_DATAMODEL;
	return 0;
}

static dtrace_hdl_t *handle_new(int flags, const dtrace_vector_t *vector, void *argument)
{
	dtrace_hdl_t *dtp = malloc(sizeof(*dtp));

	if (!dtp)
		return NULL;
	*dtp = (dtrace_hdl_t){ .open_flags = flags, .vector = vector, .vector_argument = argument };
	options_set_defaults(dtp);

	/* Our driver starts nothing until asked. It checks options even for DTRACE_O_NODEV. */
	if (!vector)
		dtp->driver = driver_open();
	if (vector || dtp->driver)
		dtp->compiler = compiler_new(dtp);
	if (!dtp->compiler) {
		dtrace_close(dtp);
		return NULL;
	}
	return dtp;
}

dtrace_hdl_t *dtrace_vopen(int version, int flags, int *errp, const dtrace_vector_t *vector,
			   void *arg)
{
	const int error =
		vector && !vector->dtv_ioctl ? EINVAL : check_open_arguments(version, flags);
	dtrace_hdl_t *dtp = error ? NULL : handle_new(flags, vector, arg);

	if (!dtp && errp)
		*errp = error ? error : EDT_NOMEM;
	return dtp;
}

dtrace_hdl_t *dtrace_open(int version, int flags, int *errp)
{
	return dtrace_vopen(version, flags, errp, NULL, NULL);
}

void dtrace_close(dtrace_hdl_t *dtp)
{
	if (!dtp)
		return;
	if (dtp->driver)
		driver_close(dtp->driver);
	if (dtp->compiler)
		compiler_free(dtp->compiler);
	output_free(&dtp->output);
	formats_free(&dtp->formats);
	aggregate_store_free(&dtp->aggregates);
	consumer_free(&dtp->consumer);
	programs_free(&dtp->programs);
	buffer_free(&dtp->error_message);
	arena_free(&dtp->arena);
	free(dtp);
}

int dtrace_ctlfd(dtrace_hdl_t *dtp)
{
	(void)dtp;
	return -1;
}

int handle_ioctl(dtrace_hdl_t *dtp, int request, void *argument)
{
	if (dtp->vector)
		return dtp->vector->dtv_ioctl(dtp->vector_argument, request, argument);
	if (only_compiles(dtp) && request != DRIVERIOC_SET && request != DRIVERIOC_EXPLAIN) {
		errno = EBADF;
		return -1;
	}
	return driver_ioctl(dtp->driver, request, argument);
}

void *handle_alloc(dtrace_hdl_t *dtp, size_t size)
{
	void *memory = arena_alloc(&dtp->arena, size);

	if (!memory)
		handle_fail_code(dtp, EDT_NOMEM);
	return memory;
}

int handle_fail_code(dtrace_hdl_t *dtp, int error)
{
	if (!dtp)
		return -1;
	dtp->error = error == ENOMEM ? EDT_NOMEM : error;
	buffer_free(&dtp->error_message);
	return -1;
}

int handle_fail(dtrace_hdl_t *dtp, int error, const char *format, ...)
{
	/* A buffer of its own, because an argument may be the previous message. */
	struct buffer message = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&message, format, arguments);
	va_end(arguments);
	handle_fail_code(dtp, message.failed ? EDT_NOMEM : error);
	if (message.failed)
		buffer_free(&message);
	dtp->error_message = message;
	return -1;
}

int handle_fail_error(dtrace_hdl_t *dtp, const struct error *error)
{
	return handle_fail(dtp, error->code, "%s", error->message);
}

int handle_fail_driver_as(dtrace_hdl_t *dtp, const struct error_alias *aliases)
{
	int error = errno;
	struct error explanation = { 0 };

	if (error == EBADF && only_compiles(dtp))
		return handle_fail(dtp, error,
				   "a handle opened with DTRACE_O_NODEV can only compile");
	for (; aliases && aliases->error; aliases++) {
		if (aliases->driver_error == error) {
			error = aliases->error;
			break;
		}
	}
	if (handle_ioctl(dtp, DRIVERIOC_EXPLAIN, &explanation) < 0)
		return handle_fail_code(dtp, error);
	return handle_fail(dtp, error, "%s", explanation.message);
}

int handle_fail_driver(dtrace_hdl_t *dtp)
{
	return handle_fail_driver_as(dtp, NULL);
}

int dtrace_errno(dtrace_hdl_t *dtp)
{
	return dtp ? dtp->error : EINVAL;
}
