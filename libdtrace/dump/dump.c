/* Reads each image of a file, and describes its header and its sections. */
#include "libdtrace/dump/dump.h"

#include <errno.h>
#include <string.h>

#include "dof/image.h"
#include "dof/provider.h"
#include "dof/read.h"
#include "libdtrace/dump/sites.h"
#include "libdtrace/dump/tree.h"

static void describe_sections(struct tree *tree, json_object *image, const dtrace_dof_t *dof)
{
	json_object *sections = tree_array(tree, image, "sections");
	json_object *comments = tree_array(tree, image, "comments");

	for (size_t i = 0; i < dof->section_count && !tree->failure; i++) {
		const dof_sec_t *header = &dof->sections[i].header;
		const char *bytes = dof->sections[i].bytes;
		json_object *section = tree_object(tree, sections, NULL);

		tree_unsigned(tree, section, "index", i);
		tree_unsigned(tree, section, "type", header->dofs_type);
		tree_text(tree, section, "name", dof_layout(header->dofs_type)->name);
		tree_unsigned(tree, section, "offset", header->dofs_offset);
		tree_unsigned(tree, section, "size", header->dofs_size);
		tree_unsigned(tree, section, "alignment", header->dofs_align);
		tree_unsigned(tree, section, "entry_size", header->dofs_entsize);
		tree_boolean(tree, section, "loadable", header->dofs_flags & DOF_SECF_LOAD);
		if (header->dofs_type == DOF_SECT_COMMENTS)
			tree_bytes(tree, comments, NULL, bytes, strnlen(bytes, header->dofs_size));
	}
}

static void describe_header(struct tree *tree, json_object *image, const dtrace_dof_image_t *found,
			    const dtrace_dof_t *dof)
{
	tree_printable(tree, image, "place", found->place);
	tree_text(tree, image, "section", found->section);
	tree_unsigned(tree, image, "machine", found->machine);
	tree_unsigned(tree, image, "offset", found->offset);
	tree_unsigned(tree, image, "address", found->address);
	tree_unsigned(tree, image, "version", dof->version);
	tree_text(tree, image, "model", dof->model == DOF_MODEL_LP64 ? "LP64" : "ILP32");
	tree_text(tree, image, "byte_order", dof->encoding == DOF_ENCODE_MSB ? "big" : "little");
	tree_unsigned(tree, image, "size", dof->header.dofh_filesz);
	tree_unsigned(tree, image, "loadable_size", dof->header.dofh_loadsz);
}

static int describe_image(struct tree *tree, json_object *images, const dtrace_dof_image_t *found,
			  struct sites *sites, struct error *error)
{
	struct dof_program *program = NULL;
	struct arena arena = { 0 };
	bool shared_numbers_only;
	dtrace_dof_t dof;

	if (dof_read_providers(&dof, &arena, found->bytes, found->size, error) == 0)
		program = dof_read_to_show(found->bytes, found->size, &shared_numbers_only, error);
	if (!program) {
		arena_free(&arena);
		return *found->place ? error_prefix(error, "%s", found->place) : -1;
	}

	json_object *image = tree_object(tree, images, NULL);

	describe_header(tree, image, found, &dof);
	describe_sections(tree, image, &dof);
	describe_program(tree, image, program, shared_numbers_only);
	if (!sites_place(sites, &dof))
		tree->failure = ENOMEM;
	describe_providers(tree, image, &dof);
	dof_program_free(program);
	arena_free(&arena);
	return 0;
}

static int describe_file(struct tree *tree, json_object *root, const dtrace_dof_file_t *file,
			 struct error *error)
{
	static const char *const containers[] = {
		[DTRACE_DOF_RAW] = "raw",
		[DTRACE_DOF_ELF] = "ELF",
		[DTRACE_DOF_MACHO] = "Mach-O",
		[DTRACE_DOF_FAT_MACHO] = "fat Mach-O",
	};

	tree_text(tree, root, "container", containers[file->container]);

	json_object *images = tree_array(tree, root, "images");

	struct sites sites = { .file = file };
	int status = 0;

	for (size_t i = 0; i < file->image_count && status == 0 && !tree->failure; i++)
		status = describe_image(tree, images, &file->images[i], &sites, error);
	sites_free(&sites);
	if (status < 0)
		return -1;
	if (tree->failure == E2BIG)
		return error_set(error, E2BIG, "its description is over the limit of %u bytes",
				 TREE_SIZE_MAX);
	return tree->failure ? error_no_memory(error) : 0;
}

static void print_json(struct buffer *out, json_object *root)
{
	errno = 0;

	/* Short of memory, json-c leaves pieces out and says nothing. */
	const char *text = json_object_to_json_string_ext(
		root, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);

	if (text && errno != ENOMEM)
		buffer_printf(out, "%s\n", text);
	else
		out->failed = true;
}

int dump_file(struct buffer *out, const dtrace_dof_file_t *file, dtrace_dof_format_t format,
	      struct error *error)
{
	if (format != DTRACE_DOF_TEXT && format != DTRACE_DOF_JSON)
		return error_set(error, EINVAL, "unknown format %d", format);

	struct tree tree = { .format = format };
	json_object *root = json_object_new_object();
	const int status = root ? describe_file(&tree, root, file, error) : error_no_memory(error);

	if (status == 0)
		(format == DTRACE_DOF_JSON ? print_json : print_description)(out, root);
	json_object_put(root);
	buffer_free(&tree.scratch);
	return status == 0 && out->failed ? error_no_memory(error) : status;
}
