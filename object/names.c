/* Keeps copies of the layouts that are asked about, and opens a file when an address is in it. */
#include "object/names.h"

#include <errno.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "object/frames.h"
#include "object/perf_map.h"

#define JIT_MODULE "[jit]"

struct named_file {
	struct packed_mapping origin; /* the first that was seen of it */
	const char *name;
	const char *directory;
	struct object *object;
	uint64_t checked_at; /* the moment at which it was last seen to be as it was mapped */
	uint32_t fingerprint;
	bool was_opened;
	bool is_overwritten;
	bool was_reported;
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
	bool has_missed_map;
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

static struct copied_layout *layout_for(struct names *names, struct name_question question)
{
	const uint64_t key = (uint64_t)question.layout << 32 | (uint32_t)question.pid;
	struct copied_layout *layout = table_get(&names->layouts, &key, sizeof(key));

	if (layout || !(layout = ARENA_NEW(&names->arena, struct copied_layout)))
		return layout;
	layout->key = key;
	return table_put(&names->layouts, &layout->key, sizeof(key), layout) ? layout : NULL;
}

/* The one that has the perf map for all the layouts of a process. */
static struct copied_layout *first_layout(struct names *names, pid_t pid)
{
	return layout_for(names, (struct name_question){ .pid = pid });
}

static bool unpack(struct names *names, struct copied_layout *layout, const struct buffer *packed)
{
	struct copied_layout *first = first_layout(names, (pid_t)(uint32_t)layout->key);
	struct packed_mapping head;

	if (!first)
		return false;
	layout->mappings.count = 0;
	for (size_t at = 0; at + sizeof(head) <= packed->size; at += head.path_length) {
		memcpy(&head, packed->bytes + at, sizeof(head));
		at += sizeof(head);
		if (head.kind == PACKED_PERF_MAP) {
			first->generated.kept = head;
			continue;
		}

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

static bool is_as_mapped(const struct packed_mapping *origin)
{
	char path[PROC_FD_PATH_SIZE];
	struct file_version version;

	/* If the keeper has gone, what we have open is all that there is. */
	return !file_version_at(descriptor_path(origin->keeper, origin->descriptor, path),
				&version) ||
	       memcmp(&version, &origin->version, sizeof(version)) == 0;
}

/*
 * A hash of both ends of our mapping of the file, which have its build id and its section headers.
 * The kernel reads them, because a file that has been cut short would raise SIGBUS.
 */
static uint32_t fingerprint_of(const struct object *object)
{
	enum { END_SIZE = 2048 };
	uint8_t ends[2 * END_SIZE];
	size_t file_size = 0;
	const uint64_t start = (uintptr_t)elf_rawfile(object->elf, &file_size);
	const size_t wanted = min_u64(file_size, END_SIZE);
	const size_t size = proc_peek(getpid(), start, ends, wanted);

	return hash_bytes(
		ends, size + proc_peek(getpid(), start + file_size - wanted, ends + size, wanted));
}

/* A file that has been rewritten since it was mapped would give wrong names, so it gives none. */
static bool open_file(struct names *names, struct named_file *file)
{
	const struct packed_mapping *origin = &file->origin;
	struct error error = { .code = 0 };
	char path[PROC_FD_PATH_SIZE];

	if (file->was_opened)
		return true;

	const char *root =
		arena_strdup(&names->arena, descriptor_path(origin->keeper, origin->root, path));

	if (!root)
		return false;
	file->is_overwritten = !is_as_mapped(origin);
	if (origin->descriptor < 0)
		file->object = object_open_vdso(origin->range.end - origin->range.start, &error);
	else if (!file->is_overwritten)
		file->object = object_open(
			descriptor_path(origin->keeper, origin->descriptor, path), &error);
	if (file->object) {
		file->object->origin = (struct origin){ root, file->directory, names->debug_tree };
		file->fingerprint = fingerprint_of(file->object);
	}
	file->was_opened = file->object || error.code != ENOMEM;
	return file->was_opened;
}

/* Our mapping follows a file that is rewritten, except where overlayfs has made a new copy. */
static struct object *intact_object(const struct names *names, struct named_file *file)
{
	if (file->object && !file->is_overwritten && file->checked_at != names->moment) {
		file->checked_at = names->moment;
		file->is_overwritten = !is_as_mapped(&file->origin) &&
				       fingerprint_of(file->object) != file->fingerprint;
	}
	return file->is_overwritten ? NULL : file->object;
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

/*
 * Steps back into the call if the address follows one that ends a function. The code is read only
 * at the edge of a function, where it makes a difference. False when memory runs out.
 */
static bool settle_address(struct object *object, bool follows_call, uint64_t *address)
{
	const struct symbol *symbol = object_symbol_at(object, *address);
	uint64_t function = 0;

	if ((symbol && (symbol->address < *address || !follows_call)) ||
	    !ends_in_call(object, *address))
		return true;
	/* Padding is nothing but a return address, whatever the question says. */
	if (!follows_call && !frames_function_at(object, *address, &function))
		return false;
	*address -= function == 0;
	return true;
}

/* Sets *object to NULL unless the mapping's file can be read, and gives it a bias. */
static bool find_object(struct names *names, struct copied_mapping *mapping, struct object **object)
{
	if (!open_file(names, mapping->file))
		return false;
	*object = intact_object(names, mapping->file);
	if (*object && !mapping->has_bias)
		mapping->has_bias =
			object_bias(*object, mapping->range.start, mapping->offset, &mapping->bias);
	if (!mapping->has_bias)
		*object = NULL;
	return true;
}

static bool name_from(struct names *names, struct copied_mapping *mapping,
		      struct name_question question, struct name *name)
{
	struct named_file *file = mapping->file;
	struct object *object;

	if (!find_object(names, mapping, &object))
		return false;
	if (file->is_overwritten && !file->was_reported &&
	    range_holds(mapping->range, question.address)) {
		file->was_reported = true;
		name->overwritten = file->name;
	}

	const uint64_t bias = mapping->bias;

	if (!object || !range_holds(object->extent, question.address - bias))
		return true;

	uint64_t address = question.address - bias;

	if (!object_load_symbols(object) ||
	    !settle_address(object, question.follows_call, &address))
		return false;

	const struct symbol *found = object_symbol_at(object, address);
	const struct range range =
		found ? (struct range){ found->address, found->address + found->size }
		      : object->extent;

	*name = (struct name){ .module = mapping->file->name,
			       .symbol = found ? found->title : NULL,
			       .range = { bias + range.start, bias + range.end } };
	return found || frames_function_at(object, address, &name->unnamed);
}

static struct copied_mapping *code_at(const struct copied_layout *layout, uint64_t address)
{
	VECTOR_EACH (mapping, &layout->mappings)
		if (range_holds(mapping->range, address))
			return mapping;
	return NULL;
}

/* A second mapping of some of a file's code, as V8 makes, has none of its data around it. */
static bool has_all_code(const struct copied_layout *layout, const struct copied_mapping *mapping,
			 const struct object *object)
{
	struct range code = { UINT64_MAX, 0 };

	VECTOR_EACH (section, &object->sections)
		if (section->is_code)
			code = (struct range){ min_u64(code.start, section->range.start),
					       max_u64(code.end, section->range.end) };

	const struct copied_mapping *first = code_at(layout, mapping->bias + code.start);
	const struct copied_mapping *last = code_at(layout, mapping->bias + code.end - 1);

	return first && last && first->file == mapping->file && last->file == mapping->file;
}

static bool name_beside(struct names *names, const struct copied_layout *layout,
			struct copied_mapping *mapping, struct name_question question,
			struct name *name)
{
	struct object *object = NULL;

	if (mapping && !name->module && !find_object(names, mapping, &object))
		return false;
	if (!object || !has_all_code(layout, mapping, object))
		return true;

	/* A program may have put anonymous memory in the place of its code, for huge pages. */
	const struct section *section = object_section_at(object, question.address - mapping->bias);

	return (question.follows_call && !(section && section->is_code)) ||
	       name_from(names, mapping, question, name);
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
	return name_beside(names, layout, below, question, name) &&
	       name_beside(names, layout, above, question, name);
}

static bool name_generated(struct names *names, struct name_question question, struct name *name)
{
	struct copied_layout *owner = first_layout(names, question.pid);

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
		*name = (struct name){ JIT_MODULE, code->name, .range = code->range };
	return true;
}

/* For an address in no file and no perf map, which is probably in generated code. */
static bool blame_missing_map(struct names *names, const struct copied_layout *layout, pid_t pid,
			      struct name *name)
{
	struct copied_layout *owner = first_layout(names, pid);

	if (!owner || owner->has_missed_map || owner->generated.codes.count > 0)
		return owner != NULL;
	VECTOR_EACH (mapping, &layout->mappings)
		if (!name->map_switch)
			name->map_switch = perf_map_switch(mapping->file->name);
	owner->has_missed_map = name->map_switch != NULL;
	return true;
}

static bool name_in_layout(struct names *names, struct name_question question, struct name *name)
{
	struct copied_layout *layout = layout_for(names, question);

	*name = (struct name){ .module = NULL };
	if (!layout)
		return false;
	names->moment = max_u64(names->moment, names->generation + question.batch);
	/* What a layout says of an address is final. Which layout is the latest is not. */
	if (layout->generation != names->generation &&
	    (question.layout == LAYOUT_LATEST || !code_at(layout, question.address)) &&
	    !refresh(names, layout, question))
		return false;

	struct copied_mapping *code = code_at(layout, question.address);

	if (code && !name_from(names, code, question, name))
		return false;
	/* A process with no code is none that we trace. */
	if (!name->module && layout->mappings.count > 0 && !name_generated(names, question, name))
		return false;
	if (name->module || code)
		return true;
	return name_data(names, layout, question, name) &&
	       (name->module || question.is_undated ||
		blame_missing_map(names, layout, question.pid, name));
}

static bool differ(const struct name *a, const struct name *b)
{
	return a->module != b->module || a->symbol != b->symbol || a->range.start != b->range.start;
}

/* Layouts are numbered from 0, and one that does not exist has no mappings. */
static bool name_in_all_layouts(struct names *names, struct name_question question,
				struct name *name)
{
	struct name other;

	for (question.layout = 0;; question.layout++) {
		const struct copied_layout *layout = layout_for(names, question);

		if (!layout || !name_in_layout(names, question, &other))
			return false;
		if (layout->mappings.count == 0)
			return true;
		if (other.module && !name->module)
			*name = other;
		if (other.module && differ(name, &other)) {
			*name = (struct name){ .is_ambiguous = !names->has_met_ambiguity };
			names->has_met_ambiguity = true;
			return true;
		}
	}
}

bool names_find(struct names *names, struct name_question question, struct name *name)
{
	return name_in_layout(names, question, name) &&
	       (!question.is_undated || name_in_all_layouts(names, question, name));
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
