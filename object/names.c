/* Keeps copies of the layouts that are asked about, and opens a file when an address is in it. */
#include "object/names.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "object/frames.h"
#include "object/perf_map.h"

#define JIT_MODULE "[jit]"

struct named_file {
	struct packed_mapping origin; /* the first that was seen of it */
	const char *name;
	const char *directory;
	struct object *object;
	bool was_opened;
};

struct copied_mapping {
	struct range range;
	uint64_t offset;
	struct named_file *file;
	uint64_t bias;
	bool has_bias; /* once an address has been found to need it */
};

struct copied_layout {
	uint64_t key;
	uint64_t generation;
	VECTOR(struct copied_mapping) mappings;
	struct perf_map generated;
	uint64_t generated_batch; /* for which that was last read */
};

static struct named_file *file_for(struct names *names, const struct packed_mapping *head,
				   const char *path)
{
	struct named_file *file = table_get(&names->files, &head->version, sizeof(head->version));

	if (file || !(file = ARENA_NEW(&names->arena, struct named_file)))
		return file;

	const struct mapping mapping = { .path = path, .path_length = head->path_length };
	const char *slash = memrchr(path, '/', head->path_length);

	file->origin = *head;
	file->name = mapping_file_name(&names->arena, &mapping);
	file->directory = arena_strndup(&names->arena, path, slash ? (size_t)(slash - path) : 0);
	return file->name && file->directory &&
			       table_put(&names->files, &file->origin.version,
					 sizeof(head->version), file)
		       ? file
		       : NULL;
}

static bool unpack(struct names *names, struct copied_layout *layout, const struct buffer *packed)
{
	struct packed_mapping head;

	layout->mappings.count = 0;
	for (size_t at = 0; at + sizeof(head) <= packed->size; at += head.path_length) {
		memcpy(&head, packed->bytes + at, sizeof(head));
		at += sizeof(head);

		struct copied_mapping mapping = { .range = head.range,
						  .offset = head.offset,
						  .file = file_for(names, &head,
								   packed->bytes + at) };

		if (!mapping.file || !arena_push(&names->arena, &layout->mappings, mapping))
			return false;
	}
	return true;
}

static bool refresh(struct names *names, struct copied_layout *layout,
		    struct name_question question)
{
	struct buffer packed = { 0 };
	const bool is_known = names->source(names->context, question.pid, question.layout, &packed);
	const bool has_memory = !packed.failed && (!is_known || unpack(names, layout, &packed));

	layout->generation = has_memory ? names->generation : 0;
	buffer_free(&packed);
	return has_memory;
}

static struct copied_layout *layout_for(struct names *names, struct name_question question)
{
	const uint64_t key = (uint64_t)question.layout << 32 | (uint32_t)question.pid;
	struct copied_layout *layout = table_get(&names->layouts, &key, sizeof(key));

	if (layout || !(layout = ARENA_NEW(&names->arena, struct copied_layout)))
		return layout;
	layout->key = key;
	return table_put(&names->layouts, &layout->key, sizeof(key), layout) ? layout : NULL;
}

static const char *kept_path(struct names *names, pid_t keeper, int descriptor)
{
	char path[sizeof("/proc/-2147483648/fd/-2147483648")];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", keeper, descriptor);
	return arena_strdup(&names->arena, path);
}

/* A file that has been rewritten since it was mapped would give wrong names, so it gives none. */
static bool open_file(struct names *names, struct named_file *file)
{
	const struct packed_mapping *origin = &file->origin;
	struct error error = { .code = 0 };
	struct file_version version;

	if (file->was_opened)
		return true;

	const char *path = kept_path(names, origin->keeper, origin->descriptor);
	const char *root = kept_path(names, origin->keeper, origin->root);

	if (!path || !root)
		return false;
	if (origin->descriptor < 0)
		file->object = object_open_vdso(origin->range.end - origin->range.start, &error);
	else if (file_version_at(path, &version) &&
		 memcmp(&version, &origin->version, sizeof(version)) == 0)
		file->object = object_open(path, &error);
	if (file->object)
		file->object->origin = (struct origin){ root, file->directory, names->debug_tree };
	file->was_opened = file->object || error.code != ENOMEM;
	return file->was_opened;
}

/*
 * A frame that a signal has interrupted has no return address, and may stand at a function's start.
 * These are x86-64's calls: E8 and a distance, or FF with 2 in the next byte's middle field.
 */
static bool ends_in_call(const struct object *object, uint64_t end)
{
	enum { DIRECT = 0xe8, DIRECT_SIZE = 5, INDIRECT = 0xff, LONGEST = 7 };
	const uint8_t *bytes = object_bytes(object, end - LONGEST, LONGEST);

	for (size_t at = 0; bytes && at + 1 < LONGEST; at++)
		if ((bytes[at] == INDIRECT && (bytes[at + 1] >> 3 & 7) == 2) ||
		    (bytes[at] == DIRECT && at + DIRECT_SIZE == LONGEST))
			return true;
	return false;
}

/* The code is read only for an address at the edge of a function, where it makes a difference. */
static const struct symbol *symbol_for(const struct object *object, uint64_t address,
				       bool follows_call)
{
	const struct symbol *found = object_symbol_at(object, address);

	if (!follows_call || (found && found->address < address) || !ends_in_call(object, address))
		return found;
	return object_symbol_at(object, address - 1);
}

static bool name_from(struct names *names, struct copied_mapping *mapping,
		      struct name_question question, struct name *name)
{
	if (!open_file(names, mapping->file))
		return false;

	struct object *object = mapping->file->object;

	if (object && !mapping->has_bias)
		mapping->has_bias =
			object_bias(object, mapping->range.start, mapping->offset, &mapping->bias);

	const uint64_t bias = mapping->bias;

	if (!object || !mapping->has_bias || !range_holds(object->extent, question.address - bias))
		return true;
	if (!object_load_symbols(object))
		return false;

	const uint64_t address = question.address - bias;
	const struct symbol *found = symbol_for(object, address, question.follows_call);
	const struct range range =
		found ? (struct range){ found->address, found->address + found->size }
		      : object->extent;

	*name = (struct name){ .module = mapping->file->name,
			       .symbol = found ? found->title : NULL,
			       .range = { bias + range.start, bias + range.end } };
	if (found)
		return true;

	const bool is_after_call = question.follows_call && ends_in_call(object, address);

	return frames_function_at(object, address - is_after_call, &name->unnamed);
}

static struct copied_mapping *code_at(const struct copied_layout *layout, uint64_t address)
{
	VECTOR_EACH (mapping, &layout->mappings)
		if (range_holds(mapping->range, address))
			return mapping;
	return NULL;
}

/* Data belongs to the code next below it or next above it. */
static bool name_data(struct names *names, const struct copied_layout *layout,
		      struct name_question question, struct name *name)
{
	struct copied_mapping *below = NULL, *above = NULL;

	VECTOR_EACH (mapping, &layout->mappings) {
		const uint64_t start = mapping->range.start;

		if (start <= question.address && (!below || start > below->range.start))
			below = mapping;
		if (start > question.address && (!above || start < above->range.start))
			above = mapping;
	}
	return (!below || name_from(names, below, question, name)) &&
	       (name->module || !above || name_from(names, above, question, name));
}

static bool name_generated(struct names *names, struct name_question question, struct name *name)
{
	struct copied_layout *owner =
		layout_for(names, (struct name_question){ .pid = question.pid });

	if (!owner)
		return false;
	if ((question.batch == 0 || question.batch != owner->generated_batch) &&
	    !perf_map_find(&owner->generated, question.address)) {
		if (!perf_map_update(&owner->generated, &names->arena, question.pid))
			return false;
		owner->generated_batch = question.batch;
	}

	const struct generated_code *code = perf_map_find(&owner->generated, question.address);

	if (code)
		*name = (struct name){ JIT_MODULE, code->name, code->range, 0 };
	return true;
}

bool names_find(struct names *names, struct name_question question, struct name *name)
{
	struct copied_layout *layout = layout_for(names, question);

	*name = (struct name){ .module = NULL };
	if (!layout)
		return false;
	/* What a layout says of an address is final. Which layout is the latest is not. */
	if (layout->generation != names->generation &&
	    (question.layout == LAYOUT_LATEST || !code_at(layout, question.address)) &&
	    !refresh(names, layout, question))
		return false;

	struct copied_mapping *code = code_at(layout, question.address);

	if (!(code ? name_from(names, code, question, name)
		   : name_data(names, layout, question, name)))
		return false;
	/* A process with no code is none that we trace. */
	return name->module || layout->mappings.count == 0 || name_generated(names, question, name);
}

bool names_open_files(struct names *names, pid_t pid)
{
	const struct name_question question = { .pid = pid };
	struct copied_layout *layout = layout_for(names, question);

	if (!layout || !refresh(names, layout, question))
		return false;
	VECTOR_EACH (mapping, &layout->mappings)
		if (!open_file(names, mapping->file))
			return false;
	return true;
}

void names_free(struct names *names)
{
	size_t cursor = 0;

	for (const struct table_entry *entry; (entry = table_next(&names->files, &cursor));)
		object_close(((struct named_file *)entry->value)->object);
	table_free(&names->files);
	table_free(&names->layouts);
	arena_free(&names->arena);
}
