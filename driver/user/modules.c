/*
 * Finds the ELF files that a process has mapped, for its probes, and gets names for its addresses.
 */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/prefix.h"
#include "driver/core.h"
#include "driver/user/user.h"
#include "object/mapped_files.h"

#define MEMFD_PREFIX "memfd:"

/* One look at one process. */
struct survey {
	struct user *user;
	struct module_list *list;
	pid_t tid; /* a live thread, or 0 */
	const char *maps;
	struct loaded_program program;
};

static bool holds_program(const struct survey *survey, const struct mapping *mapping)
{
	return range_holds((struct range){ mapping->start, mapping->end }, survey->program.entry);
}

static bool note_origin(const struct survey *survey, const struct mapping *mapping,
			struct object *object)
{
	const char *slash = memrchr(mapping->path, '/', mapping->path_length);
	char root[WAY_SIZE];

	object->origin = (struct origin){
		.root = arena_strdup(&object->arena, proc_root(survey->tid, root)),
		.directory = arena_strndup(&object->arena, mapping->path,
					   slash ? (size_t)(slash - mapping->path) : 0),
		.debug_tree = survey->user->debug_tree,
	};
	return object->origin.root && object->origin.directory;
}

/* It will stand for its file in every process. When memory runs out, it is closed. */
static bool keep_object(const struct survey *survey, const struct mapping *mapping,
			const struct buffer *key, struct object *object)
{
	struct user *user = survey->user;
	const char *kept = key->failed ? NULL : arena_strdup(&user->arena, key->bytes);

	if (kept && note_origin(survey, mapping, object) &&
	    table_put_name(&user->objects, kept, object))
		return true;
	object_close(object);
	return false;
}

/* Any supervisor may have the process among its descendants. Returns the reply's value, or 0. */
static uint64_t ask_supervisors(struct user *user, struct call call)
{
	struct error unused;

	for (size_t i = user->targets.count; i-- > 0;)
		if (target_call(user->targets.items[i], &call, &unused) == 0)
			return call.value;
	buffer_truncate(call.answer, 0);
	return 0;
}

/* Sets its object to NULL for a file that cannot be read as ELF. False when memory runs out. */
static bool open_object(const struct survey *survey, const struct mapping *mapping,
			const struct mapped_file *file, struct module *module)
{
	struct object **object = &module->object;
	struct error error = { 0 };
	struct buffer key = { 0 };

	buffer_printf(&key, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %.*s", file->version.device,
		      file->version.inode, file->version.written, (int)mapping->path_length,
		      mapping->path);
	*object = table_get_name(&survey->user->objects, buffer_text(&key));
	if (!*object) {
		*object = mapping_is_named(mapping, VDSO_NAME)
				  ? object_open_vdso(mapping->end - mapping->start, &error)
				  : mapped_file_open(file, &error);
		if (*object && !keep_object(survey, mapping, &key, *object))
			error_no_memory(&error);
	}
	buffer_free(&key);
	if (*object && !(module->source = arena_strdup(&survey->user->arena, file->path)))
		return false;
	return error.code != ENOMEM;
}

/* The supervisor has had the file open since before it was lost, or else gets it from memory. */
static bool open_kept_object(const struct survey *survey, const struct mapping *mapping,
			     struct module *module)
{
	struct buffer answer = { 0 };
	struct packed_mapping kept = { .keeper = 0 };
	struct mapped_file file;

	ask_supervisors(survey->user, (struct call){ .kind = REQUEST_FILE,
						     .value = mapping->start,
						     .payload = &survey->list->pid,
						     .size = sizeof(survey->list->pid),
						     .answer = &answer });

	const bool has_memory = !answer.failed;

	if (answer.size == sizeof(kept))
		memcpy(&kept, answer.bytes, sizeof(kept));
	buffer_free(&answer);
	module->object = NULL;
	if (!kept.keeper)
		return has_memory;
	file.version = kept.version;
	descriptor_path(kept.keeper, kept.descriptor, file.path);
	if (!open_object(survey, mapping, &file, module))
		return false;
	if (module->object)
		module->object->is_rebuilt = kept.kind == PACKED_REBUILT;
	return true;
}

static bool find_object(const struct survey *survey, const struct mapping *mapping,
			struct module *module, bool *is_overwritten)
{
	struct mapped_file file = { .version = { 0 } };

	if (module->is_vdso)
		return open_object(survey, mapping, &file, module);
	if (mapped_file_find(survey->tid, mapping, &file)) {
		if (!open_object(survey, mapping, &file, module))
			return false;
		if (module->object &&
		    object_may_be_mapped(module->object, survey->tid, survey->maps, mapping))
			return true;
		*is_overwritten = module->object != NULL;
	}
	return open_kept_object(survey, mapping, module);
}

static bool note_lost_file(const struct survey *survey, const struct mapping *mapping,
			   bool is_overwritten)
{
	struct arena *arena = &survey->user->arena;

	if (mapping_is_nameless(mapping))
		return true;
	VECTOR_EACH (known, &survey->list->lost_files)
		if (known->inode == mapping->inode)
			return true;

	struct lost_file file = { mapping_file_name(arena, mapping), mapping->inode,
				  mapping_is_deleted(mapping), is_overwritten };
	return file.name && arena_push(arena, &survey->list->lost_files, file);
}

/* The last part of argv[0], which is a link's name if the program was started through one. */
static const char *started_name(const struct survey *survey)
{
	struct buffer arguments = { 0 };

	proc_read(survey->tid, "cmdline", &arguments);
	const char *name = basename(buffer_text(&arguments));
	name = arena_strndup(&survey->user->arena, name, strnlen(name, NAME_MAX));
	buffer_free(&arguments);
	return name;
}

/* Between a dlclose and a dlopen, a library may be rewritten and yet keep its inode. */
static uint64_t version_of(const struct survey *survey, const struct mapping *mapping)
{
	char path[WAY_SIZE];
	struct file_version version;

	mapping_way(survey->tid, mapping, WAY_ROOT, path);
	return !holds_program(survey, mapping) && file_version_at(path, &version) ? version.written
										  : 0;
}

/* A process that no supervisor holds may be seen in mid-exec, when it has no entry point yet. */
static bool note_role(const struct survey *survey, const struct mapping *mapping,
		      struct module *module)
{
	const struct loaded_program *program = &survey->program;

	if (!program->entry)
		return true;
	module->is_program |= holds_program(survey, mapping);
	module->is_loader = program->loader ? module->bias == program->loader : module->is_program;
	/* A loader that is the command is the program only until it has mapped the real one. */
	if (program->is_loaders_argument) {
		module->is_program &= !module->is_loader;
		return true;
	}
	return !module->is_program || module->alias || (module->alias = started_name(survey));
}

static void note_known_mapping(const struct survey *survey, struct module *module,
			       const struct module *found)
{
	if (!module->is_mapped) {
		if (memcmp(&module->code, &found->code, sizeof(found->code)) != 0)
			module->probes_in_vain = 0;
		module->code = found->code;
		module->is_copy = found->is_copy;
		module->file.is_copied = false;
	}
	module->file.is_copied |= found->file.is_copied;
	module->code_end = found->code_end;
	/* It may have been away at each matching since it was first found. */
	if (module->counted_at)
		module->counted_at = ++survey->user->module_count;
	module->is_mapped = true;
}

/* rest is the text of the mappings that follow. */
static bool note_mapping(const struct survey *survey, const struct mapping *mapping,
			 const char *rest)
{
	struct module found = { .file = { mapping->inode, mapping->start - mapping->offset,
					  mapping->is_anonymous },
				.version = version_of(survey, mapping),
				.is_vdso = mapping_is_named(mapping, VDSO_NAME),
				.code = { mapping->start, mapping->end },
				.code_end = mapping->end,
				.is_copy = loaded_is_copy(survey->tid, survey->maps, mapping, rest),
				.is_mapped = true };
	struct arena *arena = &survey->user->arena;
	bool is_overwritten = false;
	uint64_t bias;

	for (size_t i = survey->list->modules.count; i-- > 0;) {
		struct module *module = survey->list->modules.items[i];

		if (module->file.inode == mapping->inode &&
		    (!found.version || module->version == found.version) &&
		    object_bias(module->object, mapping->start, mapping->offset, &bias) &&
		    bias == module->bias) {
			note_known_mapping(survey, module, &found);
			return note_role(survey, mapping, module);
		}
	}
	if (!find_object(survey, mapping, &found, &is_overwritten))
		return false;
	if (!found.object)
		return note_lost_file(survey, mapping, is_overwritten);
	if (!object_bias(found.object, mapping->start, mapping->offset, &found.bias))
		return true;

	found.counted_at = ++survey->user->module_count;
	if (!note_role(survey, mapping, &found))
		return false;
	found.name = mapping_file_name(arena, mapping);
	/* A colon would end the field of a description. */
	if (found.name && !found.alias && has_prefix(found.name, MEMFD_PREFIX))
		found.alias = found.name + strlen(MEMFD_PREFIX);
	found.path = arena_strndup(arena, mapping->path, mapping->path_length);
	struct module *module =
		found.name && found.path ? arena_copy(arena, &found, sizeof(found)) : NULL;
	return module && arena_push(arena, &survey->list->modules, module);
}

static bool look_again(struct user *user, struct module_list *list)
{
	struct buffer maps = { 0 };
	const struct call call = { .kind = REQUEST_MAPS,
				   .value = (uint64_t)list->pid,
				   .answer = &maps };
	struct survey survey = { user, list, .tid = (pid_t)ask_supervisors(user, call) };
	struct mapping mapping;

	/* With the bpf engine, a process need not be under a supervisor. */
	if (!survey.tid && user_may_delegate(user) && proc_read(list->pid, "maps", &maps) == 0)
		survey.tid = list->pid;

	copies_annotate(&list->copies, survey.tid, &maps);

	bool has_memory = !maps.failed;

	survey.maps = buffer_text(&maps);
	if (survey.tid)
		survey.program = loaded_program_of(survey.tid);
	VECTOR_EACH (module, &list->modules) {
		if ((*module)->is_mapped &&
		    (*module)->counted_at <= user->load_watch.modules_matched)
			(*module)->counted_at = 0;
		(*module)->is_mapped = false;
	}
	for (const char *line = buffer_text(&maps); has_memory && mapping_next(&line, &mapping);)
		if ((mapping.is_executable && !mapping.is_shared && mapping.inode &&
		     *mapping.path == '/') ||
		    mapping_is_named(&mapping, VDSO_NAME))
			has_memory = note_mapping(&survey, &mapping, line);
	if (has_memory)
		list->looked_at = user->generation;
	buffer_free(&maps);
	return has_memory;
}

static struct module_list *list_for(struct user *user, pid_t pid)
{
	struct module_list *list = table_get(&user->module_lists, &pid, sizeof(pid));

	if (list)
		return list;
	list = ARENA_NEW(&user->arena, struct module_list);
	if (!list)
		return NULL;
	list->pid = pid;
	return table_put(&user->module_lists, &list->pid, sizeof(pid), list) ? list : NULL;
}

const struct module_list *module_list_of(struct user *user, pid_t pid)
{
	struct module_list *list = list_for(user, pid);

	if (!list || (list->looked_at != user->generation && !look_again(user, list)))
		return NULL;
	return list;
}

const module_vector *modules_of(struct user *user, pid_t pid)
{
	const struct module_list *list = module_list_of(user, pid);

	return list ? &list->modules : NULL;
}

static bool fetch_layout(void *context, pid_t pid, uint32_t number, struct buffer *packed)
{
	const struct call call = { .kind = REQUEST_LAYOUT,
				   .value = (uint64_t)number << 32 | (uint32_t)pid,
				   .answer = packed };

	ask_supervisors(context, call);
	return packed->size > 0;
}

static struct names *names_of(struct user *user)
{
	user->names.source = fetch_layout;
	user->names.context = user;
	user->names.debug_tree = user->debug_tree;
	user->names.generation = user->generation;
	return &user->names;
}

bool modules_hold_files(struct user *user, pid_t pid)
{
	return names_open_files(names_of(user), pid);
}

static void report_unnamed(struct driver *driver, const struct name *name)
{
	if (name->overwritten)
		driver_tell(driver, DRIVER_SHORTFALL,
			    "addresses in %s have no names, because the file has been overwritten "
			    "since they were taken; replace a library by renaming",
			    name->overwritten);
	if (name->map_switch)
		driver_tell(driver, DRIVER_SHORTFALL,
			    "generated code has no names: there is no perf map; %s",
			    name->map_switch);
	if (name->is_ambiguous)
		driver_tell(driver, DRIVER_SHORTFALL,
			    "%%A gave no name for an address that has held different code at "
			    "different times; record it with uaddr()");
}

int name_user_symbol(struct driver *driver, struct names *names, struct driver_symbol *symbol,
		     struct error *error)
{
	const struct name_question question = { symbol->pid,	    symbol->layout,
						symbol->address,    symbol->follows_call,
						symbol->is_undated, symbol->snapshot };
	struct name name;

	if (!names_find(names, question, &name))
		return error_no_memory(error);
	report_unnamed(driver, &name);
	if (!name.module)
		return error_set(error, ENOENT, "no module of pid %d holds the address %#llx",
				 symbol->pid, (unsigned long long)symbol->address);
	symbol->object = name.module;
	symbol->name = name.symbol;
	symbol->unnamed = name.unnamed;
	symbol->start = name.range.start;
	symbol->size = name.range.end - name.range.start;
	return 0;
}

int modules_find_symbol(struct user *user, struct driver_symbol *symbol, struct error *error)
{
	return name_user_symbol(user->driver, names_of(user), symbol, error);
}

void modules_forget(struct user *user, pid_t pid)
{
	struct module_list *list = table_remove(&user->module_lists, &pid, sizeof(pid));

	if (list)
		vector_free(&list->copies);
}

void modules_free(struct user *user)
{
	size_t cursor = 0;

	for (const struct table_entry *entry; (entry = table_next(&user->objects, &cursor));)
		object_close(entry->value);
	table_free(&user->objects);
	cursor = 0;
	for (const struct table_entry *entry; (entry = table_next(&user->module_lists, &cursor));)
		vector_free(&((struct module_list *)entry->value)->copies);
	table_free(&user->module_lists);
	names_free(&user->names);
}
