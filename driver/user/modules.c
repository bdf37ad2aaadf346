/*
 * Finds the ELF files that a process has mapped, for its probes, and gets names for its addresses.
 */
#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "driver/user/user.h"
#include "object/mapped_files.h"

/* One look at one process. */
struct survey {
	struct user *user;
	struct module_list *list;
	pid_t tid; /* a live thread, or 0 */
	uint64_t entry;
	uint64_t loader; /* its bias, or 0 */
};

static bool holds_program(const struct survey *survey, const struct mapping *mapping)
{
	return range_holds((struct range){ mapping->start, mapping->end }, survey->entry);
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

/* Sets *object to NULL for a file that cannot be read as ELF. False when memory runs out. */
static bool find_object(const struct survey *survey, const struct mapping *mapping,
			struct object **object)
{
	const bool is_vdso = mapping_is_named(mapping, VDSO_NAME);
	struct user *user = survey->user;
	struct mapped_file file = { .version = { 0 } };
	struct error error = { 0 };
	struct buffer key = { 0 };

	*object = NULL;
	if (!is_vdso && !mapped_file_find(survey->tid, mapping, &file))
		return true;
	buffer_printf(&key, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %.*s", file.version.device,
		      file.version.inode, file.version.written, (int)mapping->path_length,
		      mapping->path);
	*object = table_get_name(&user->objects, buffer_text(&key));
	if (!*object) {
		*object = is_vdso ? object_open_vdso(mapping->end - mapping->start, &error)
				  : mapped_file_open(&file, &error);
		if (*object && !keep_object(survey, mapping, &key, *object))
			error_no_memory(&error);
	}
	buffer_free(&key);
	return error.code != ENOMEM;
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
	if (!survey->entry)
		return true;
	module->is_program |= holds_program(survey, mapping);
	module->is_loader = survey->loader ? module->bias == survey->loader : module->is_program;
	return !module->is_program || module->alias || (module->alias = started_name(survey));
}

static bool note_mapping(const struct survey *survey, const struct mapping *mapping)
{
	struct module found = { .file = { mapping->inode, mapping->start - mapping->offset },
				.version = version_of(survey, mapping),
				.is_vdso = mapping_is_named(mapping, VDSO_NAME),
				.code = { mapping->start, mapping->end },
				.is_mapped = true };
	struct arena *arena = &survey->user->arena;
	uint64_t bias;

	for (size_t i = survey->list->modules.count; i-- > 0;) {
		struct module *module = survey->list->modules.items[i];

		if (module->file.inode == mapping->inode &&
		    (!found.version || module->version == found.version) &&
		    object_bias(module->object, mapping->start, mapping->offset, &bias) &&
		    bias == module->bias) {
			if (!module->is_mapped)
				module->code = found.code;
			/* It may have been away at each matching since it was first found. */
			if (module->counted_at)
				module->counted_at = ++survey->user->module_count;
			module->is_mapped = true;
			return note_role(survey, mapping, module);
		}
	}
	if (!find_object(survey, mapping, &found.object))
		return false;
	if (!found.object)
		return note_lost_file(survey, mapping, false);
	if (!object_bias(found.object, mapping->start, mapping->offset, &found.bias))
		return true;
	if (!object_may_be_loaded(found.object, survey->tid, found.bias))
		return note_lost_file(survey, mapping, true);

	found.counted_at = ++survey->user->module_count;
	if (!note_role(survey, mapping, &found))
		return false;
	found.name = mapping_file_name(arena, mapping);
	found.path = arena_strndup(arena, mapping->path, mapping->path_length);
	struct module *module =
		found.name && found.path ? arena_copy(arena, &found, sizeof(found)) : NULL;
	return module && arena_push(arena, &survey->list->modules, module);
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

static bool look_again(struct user *user, struct module_list *list)
{
	struct buffer maps = { 0 };
	const struct call call = { .kind = REQUEST_MAPS,
				   .value = (uint64_t)list->pid,
				   .answer = &maps };
	struct survey survey = { user, list, (pid_t)ask_supervisors(user, call), 0, 0 };
	struct mapping mapping;

	/* With the bpf engine, a process need not be under a supervisor. */
	if (!survey.tid && user_may_delegate(user) && proc_read(list->pid, "maps", &maps) == 0)
		survey.tid = list->pid;

	bool has_memory = !maps.failed;

	if (survey.tid) {
		survey.entry = proc_auxiliary_value(survey.tid, AT_ENTRY);
		survey.loader = proc_auxiliary_value(survey.tid, AT_BASE);
	}
	VECTOR_EACH (module, &list->modules) {
		if ((*module)->is_mapped &&
		    (*module)->counted_at <= user->load_watch.modules_matched)
			(*module)->counted_at = 0;
		(*module)->is_mapped = false;
	}
	for (const char *line = buffer_text(&maps); has_memory && mapping_next(&line, &mapping);)
		if ((mapping.is_executable && mapping.inode && *mapping.path == '/') ||
		    mapping_is_named(&mapping, VDSO_NAME))
			has_memory = note_mapping(&survey, &mapping);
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

int name_user_symbol(struct names *names, struct driver_symbol *symbol, struct error *error)
{
	const struct name_question question = { symbol->pid, symbol->layout, symbol->address,
						symbol->follows_call, symbol->snapshot };
	struct name name;

	if (!names_find(names, question, &name))
		return error_no_memory(error);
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
	return name_user_symbol(names_of(user), symbol, error);
}

void modules_forget(struct user *user, pid_t pid)
{
	table_remove(&user->module_lists, &pid, sizeof(pid));
}

void modules_free(struct user *user)
{
	size_t cursor = 0;

	for (const struct table_entry *entry; (entry = table_next(&user->objects, &cursor));)
		object_close(entry->value);
	table_free(&user->objects);
	table_free(&user->module_lists);
	names_free(&user->names);
}
