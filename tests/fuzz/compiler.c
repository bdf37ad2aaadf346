/* A libFuzzer target: any text either fails to compile, or gives DOF that the reader accepts. */
#include <dtrace.h>
#include <stdlib.h>
#include <string.h>

#include "dof/read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Reading verifies each DIF object. */
static void check_image(dtrace_hdl_t *dtp, dtrace_prog_t *program)
{
	dof_hdr_t *image = dtrace_dof_create(dtp, program, 0);
	struct error error;

	if (!image)
		return;

	struct dof_program *read = dof_read(image, image->dofh_filesz, &error);

	if (!read) {
		fprintf(stderr, "the compiler made a bad image: %s\n", error.message);
		abort();
	}
	dof_program_free(read);
	dtrace_dof_destroy(dtp, image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *const arguments[] = { "fuzz.d", "7", "word", "some text" };
	int error;
	dtrace_hdl_t *dtp = dtrace_open(DTRACE_VERSION, 0, &error);
	FILE *source = fmemopen((void *)data, size, "r");

	/* On the simulator, a pid probe's name reaches no real process. */
	if (!dtp || !source || dtrace_setopt(dtp, "engine", "sim") < 0)
		abort();

	dtrace_prog_t *program = dtrace_program_fcompile(
		dtp, source, DTRACE_C_ARGREF | DTRACE_C_NOLIBS, 4, arguments);

	/* A script may ask for more registers than the driver has. */
	if (program && !memmem(data, size, "iregs", strlen("iregs")))
		check_image(dtp, program);
	fclose(source);
	dtrace_close(dtp);
	return 0;
}
