/* Where a kernel's answers differ from those of our driver, which gives the rest. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "dof/read.h"
#include "dof/write.h"
#include "driver/driver.h"
#include "tests/shim/shim.h"

enum { OPTION_COUNT_MAX = 64, CPU_COUNT = 512 };

/* One section, and no string table. */
struct options_image {
	dof_hdr_t header;
	dof_sec_t section;
	dof_optdesc_t options[OPTION_COUNT_MAX];
};

static int fail(int code)
{
	errno = code;
	return -1;
}

static uint64_t real_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool lacks_size(const struct kernel *kernel, uint32_t option)
{
	return (option == DTRACEOPT_BUFSIZE || option == DTRACEOPT_AGGSIZE) &&
	       !(kernel->options_given >> option & 1);
}

static int fill_options(const struct kernel *kernel, struct options_image *image)
{
	union {
		dof_hdr_t header;
		char bytes[4096];
	} ours = { .header.dofh_loadsz = sizeof(ours) };
	struct error error;

	if (driver_ioctl(kernel->driver, DTRACEIOC_DOFGET, &ours) < 0)
		return -1;

	struct dof_program *program = dof_read(&ours, sizeof(ours), &error);

	if (!program)
		return fail(error.code);
	image->header = ours.header;
	for (uint32_t i = 0; i < kernel->option_count; i++)
		image->options[i] = (dof_optdesc_t){ i, DOF_SECIDX_NONE, 1 };
	VECTOR_EACH (option, &program->options)
		image->options[option->option].dofo_value =
			(uint64_t)(lacks_size(kernel, option->option) ? DTRACEOPT_UNSET
								      : option->value);
	dof_program_free(program);
	return 0;
}

static int get_options(const struct kernel *kernel, dof_hdr_t *to)
{
	struct options_image image = { .section = {
					       .dofs_type = DOF_SECT_OPTDESC,
					       .dofs_align = 8,
					       .dofs_flags = DOF_SECF_LOAD,
					       .dofs_entsize = sizeof(dof_optdesc_t),
					       .dofs_offset =
						       offsetof(struct options_image, options),
					       .dofs_size =
						       kernel->option_count * sizeof(dof_optdesc_t),
				       } };
	const uint64_t size = image.section.dofs_offset + image.section.dofs_size;

	if (kernel->option_count > OPTION_COUNT_MAX)
		return fail(EINVAL);
	if (fill_options(kernel, &image) != 0)
		return -1;
	image.header.dofh_secnum = 1;
	image.header.dofh_loadsz = image.header.dofh_filesz = size;
	memcpy(to, &image, min_u64(to->dofh_loadsz, size));
	return 0;
}

static int pass_on(struct kernel *kernel, const dof_hdr_t *image)
{
	struct error error;
	struct buffer changed = { 0 };
	struct dof_program *program = dof_read(image, image->dofh_filesz, &error);

	if (!program)
		return fail(error.code);
	emulate_kernel(kernel, program);

	const int result = dof_write(&changed, program, program->statement_base, &error) == 0
				   ? driver_ioctl(kernel->driver, DTRACEIOC_ENABLE, changed.bytes)
				   : fail(error.code);

	buffer_free(&changed);
	dof_program_free(program);
	return result;
}

/* The rules see only the loadable part. Our driver gets the rest too, to keep each dofa_uarg. */
static int enable(struct kernel *kernel, const dof_hdr_t *given)
{
	dof_hdr_t *image = malloc(given->dofh_filesz);

	if (!image)
		return -1;
	memcpy(image, given, given->dofh_filesz);

	const char *broken = loader_admit(kernel, image);

	if (broken)
		fprintf(stderr, "shim: %s\n", broken);

	const int result = broken ? fail(EINVAL) : pass_on(kernel, image);

	free(image);
	return result;
}

static int start(struct kernel *kernel, processorid_t *cpu)
{
	if (lacks_size(kernel, DTRACEOPT_BUFSIZE) || lacks_size(kernel, DTRACEOPT_AGGSIZE))
		return fail(ENOSPC);
	if (driver_ioctl(kernel->driver, DTRACEIOC_GO, cpu) < 0)
		return -1;
	kernel->started = real_time();
	return 0;
}

int kernel_request(struct kernel *kernel, int request, void *argument)
{
	/* The simulator's clock moves only when it is told to. */
	if (kernel->started && request == DTRACEIOC_STATUS)
		driver_ioctl(kernel->driver, DRIVERIOC_WAIT,
			     &(struct driver_wait){ .deadline = real_time() - kernel->started });
	if (request == DTRACEIOC_ENABLE && argument)
		return enable(kernel, argument);
	if ((request == DTRACEIOC_BUFSNAP || request == DTRACEIOC_AGGSNAP) &&
	    ((const dtrace_bufdesc_t *)argument)->dtbd_cpu >= CPU_COUNT)
		return fail(kernel->is_freebsd ? ENOENT : EINVAL);
	if (request == DTRACEIOC_DOFGET)
		return get_options(kernel, argument);
	if (request == DTRACEIOC_GO)
		return start(kernel, argument);
	return driver_ioctl(kernel->driver, request, argument);
}
