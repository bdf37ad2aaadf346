/*
 * The functions of <dtrace/dof.h>: they give each result its memory, and each error to the caller.
 */
#include <errno.h>
#include <stdlib.h>

#include "dof/extract.h"
#include "dof/provider.h"
#include "libdtrace/dump/dump.h"

#define FILE_SIZE_MAX (UINT32_C(2) << 30)

/* The caller sees the first member of each. */
struct owned_file {
	dtrace_dof_file_t file;
	struct arena arena;
	struct buffer contents;
};

struct owned_dof {
	dtrace_dof_t dof;
	struct arena arena;
};

static void *fail(dtrace_dof_error_t *out, const struct error *error)
{
	if (out) {
		out->code = error->code;
		snprintf(out->message, sizeof(out->message), "%s", error->message);
	}
	return NULL;
}

static int require(bool is_given, struct error *error)
{
	return is_given ? 0 : error_set(error, EINVAL, "an argument is NULL");
}

static void *allocate(size_t size, struct error *error)
{
	void *memory = calloc(1, size);

	if (!memory)
		error_no_memory(error);
	return memory;
}

dtrace_dof_file_t *dtrace_dof_extract(const void *bytes, size_t size, dtrace_dof_error_t *error)
{
	struct error cause;
	struct owned_file *owned = allocate(sizeof(*owned), &cause);

	if (owned && require(bytes, &cause) == 0 &&
	    dof_extract(&owned->file, &owned->arena, bytes, size, &cause) == 0)
		return &owned->file;
	dtrace_dof_file_free((dtrace_dof_file_t *)owned);
	return fail(error, &cause);
}

/* Looks at the magic number first, so as not to read a long stream of something else. */
static int read_contents(struct buffer *contents, FILE *stream, struct error *error)
{
	char magic[DOF_FILE_MAGIC_SIZE];
	const size_t length = fread(magic, 1, sizeof(magic), stream);
	dtrace_dof_container_t container;

	if (ferror(stream))
		return error_from_errno(error, "failed to read it");
	if (dof_identify(magic, length, &container, error) < 0)
		return -1;
	buffer_append(contents, magic, length);
	if (buffer_read(contents, stream, FILE_SIZE_MAX) == 0)
		return 0;
	if (errno == EFBIG)
		return error_set(error, EFBIG, "it is over the limit of %u bytes", FILE_SIZE_MAX);
	return error_from_errno(error, "failed to read it");
}

dtrace_dof_file_t *dtrace_dof_fextract(FILE *stream, dtrace_dof_error_t *error)
{
	struct error cause;
	struct owned_file *owned = allocate(sizeof(*owned), &cause);

	if (owned && require(stream, &cause) == 0 &&
	    read_contents(&owned->contents, stream, &cause) == 0 &&
	    dof_extract(&owned->file, &owned->arena, owned->contents.bytes, owned->contents.size,
			&cause) == 0)
		return &owned->file;
	dtrace_dof_file_free((dtrace_dof_file_t *)owned);
	return fail(error, &cause);
}

void dtrace_dof_file_free(dtrace_dof_file_t *file)
{
	struct owned_file *owned = (struct owned_file *)file;

	if (!owned)
		return;
	arena_free(&owned->arena);
	buffer_free(&owned->contents);
	free(owned);
}

dtrace_dof_t *dtrace_dof_decode(const void *bytes, size_t size, dtrace_dof_error_t *error)
{
	struct error cause;
	struct owned_dof *owned = allocate(sizeof(*owned), &cause);

	if (owned && require(bytes, &cause) == 0 &&
	    dof_read_providers(&owned->dof, &owned->arena, bytes, size, &cause) == 0)
		return &owned->dof;
	dtrace_dof_free((dtrace_dof_t *)owned);
	return fail(error, &cause);
}

void dtrace_dof_free(dtrace_dof_t *dof)
{
	struct owned_dof *owned = (struct owned_dof *)dof;

	if (owned)
		arena_free(&owned->arena);
	free(owned);
}

void *dtrace_dof_encode(const dtrace_dof_t *dof, size_t *size, dtrace_dof_error_t *error)
{
	struct buffer image = { 0 };
	struct error cause;

	if (require(dof, &cause) == 0 && dof_write_providers(&image, dof, &cause) == 0) {
		if (size)
			*size = image.size;
		return image.bytes;
	}
	buffer_free(&image);
	return fail(error, &cause);
}

char *dtrace_dof_describe(const dtrace_dof_file_t *file, dtrace_dof_format_t format,
			  dtrace_dof_error_t *error)
{
	struct buffer text = { 0 };
	struct error cause;

	if (require(file, &cause) == 0 && dump_file(&text, file, format, &cause) == 0)
		return text.bytes;
	buffer_free(&text);
	return fail(error, &cause);
}
