/* Writes provider DOF in each kind of file, and a compiled program, into the working directory. */
#include <dtrace.h>
#include <stdlib.h>

#include "tests/support/objects.h"

static void save(const char *name, const void *bytes, size_t size)
{
	FILE *file = fopen(name, "we");

	if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0) {
		perror(name);
		exit(1);
	}
}

static void save_and_free(const char *name, struct buffer contents)
{
	save(name, contents.bytes, contents.size);
	buffer_free(&contents);
}

static void save_program(const char *name, const char *source)
{
	int error;
	dtrace_hdl_t *dtp = dtrace_open(DTRACE_VERSION, 0, &error);

	if (!dtp || dtrace_setopt(dtp, "engine", "sim") < 0)
		abort();

	dtrace_prog_t *program =
		dtrace_program_strcompile(dtp, source, DTRACE_PROBESPEC_NAME, 0, 0, NULL);
	dof_hdr_t *image = program ? dtrace_dof_create(dtp, program, 0) : NULL;

	if (!image)
		abort();
	save(name, image, image->dofh_filesz);
	dtrace_dof_destroy(dtp, image);
	dtrace_close(dtp);
}

int main(void)
{
	const struct object_shape wide = { .is_wide = true };
	const struct object_shape narrow = { .is_big_endian = true, .padding = 3 };
	struct buffer little = sample_provider_image(DOF_VERSION_2, DOF_ENCODE_LSB);
	struct buffer big = sample_provider_image(DOF_VERSION_3, DOF_ENCODE_MSB);
	struct buffer thin = macho_around(&big, narrow);

	save_and_free("wide.elf", elf_around(&little, ".SUNW_dof", wide));
	save_and_free("narrow.elf", elf_around(&big, ".SUNW_dof", narrow));
	save_and_free("wide.macho", macho_around(&little, wide));
	save_and_free("fat.macho", fat_around(&thin, narrow));
	save_and_free("narrow.macho", thin);
	save_and_free("little.dof", little);
	save_and_free("big.dof", big);
	save_program("clauses.dof",
		     "BEGIN, END /pid != $target/ { self->s = strjoin(\"a\", execname); "
		     "printf(\"%d\\n\", arg0); @n[cpu] = quantize(1); }");
	save_program("types.dof",
		     "struct s { int a[2]; char *b; }; struct s v; BEGIN { print(v); }");
	return 0;
}
