/*
 * A libFuzzer target: any file is refused or gives images, each of which is refused or read. What
 * is read dumps as printable text and as strict JSON, and its providers survive being written.
 */
#include <dtrace/dof.h>
#include <json-c/json_tokener.h>
#include <stdlib.h>
#include <string.h>

#include "base/escape.h"
#include "dof/read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
	if (!holds)
		abort();
}

static void check_printable(const char *text)
{
	for (; *text; text++)
		require(*text == '\n' || *text == '\t' || (*text >= ' ' && *text <= '~'));
}

static void check_json(const char *text)
{
	json_tokener *parser = json_tokener_new();

	json_tokener_set_flags(parser, JSON_TOKENER_STRICT);

	json_object *root = json_tokener_parse_ex(parser, text, (int)strlen(text));

	require(root && is_utf8(text));
	json_object_put(root);
	json_tokener_free(parser);
}

/* Writing what was read from our own image gives that image again. */
static void check_round_trip(const dtrace_dof_t *dof)
{
	size_t size;
	size_t second_size;
	void *first = dtrace_dof_encode(dof, &size, NULL);

	if (!first)
		return;

	dtrace_dof_t *again = dtrace_dof_decode(first, size, NULL);
	void *second = dtrace_dof_encode(again, &second_size, NULL);

	require(second && second_size == size && memcmp(first, second, size) == 0);
	free(second);
	dtrace_dof_free(again);
	free(first);
}

static void check_image(const dtrace_dof_image_t *image)
{
	dtrace_dof_t *dof = dtrace_dof_decode(image->bytes, image->size, NULL);
	struct error error;

	if (dof)
		check_round_trip(dof);
	dtrace_dof_free(dof);
	dof_program_free(dof_read(image->bytes, image->size, &error));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	dtrace_dof_error_t error;
	dtrace_dof_file_t *file = dtrace_dof_extract(data, size, &error);
	char *text = file ? dtrace_dof_describe(file, DTRACE_DOF_TEXT, &error) : NULL;
	char *json = text ? dtrace_dof_describe(file, DTRACE_DOF_JSON, &error) : NULL;

	check_printable(text ? text : error.message);
	if (json)
		check_json(json);
	for (size_t i = 0; file && i < file->image_count; i++)
		check_image(&file->images[i]);
	free(json);
	free(text);
	dtrace_dof_file_free(file);
	return 0;
}
