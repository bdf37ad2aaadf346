/*
 * Guesses which file a process will load under a name, for the sake of its types. A wrong guess is
 * caught by its build id when the library is loaded.
 */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/prefix.h"
#include "driver/user/user.h"
#include "object/proc.h"

#define SYSTEM_LIBRARIES "/usr/local/lib:/usr/lib/x86_64-linux-gnu:/usr/lib64:/usr/lib"
#define LIBRARY_PATH "LD_LIBRARY_PATH="

struct hunt {
	struct user *user;
	const char *name;
	struct object *found;
	bool failed;
};

int set_module_directory(struct user *user, const char *path, struct error *error)
{
	if (!path || !*path)
		return error_set(error, EINVAL, "moduledir takes a directory");
	user->module_directory = arena_strdup(&user->arena, path);
	return user->module_directory ? 0 : error_no_memory(error);
}

/* The table owns the objects. Its other keys start with a number, so none is a path. */
static void try_file(struct hunt *hunt, const char *root, const char *directory, const char *file)
{
	struct user *user = hunt->user;
	const char *key = arena_printf(&user->arena, ":%s%s/%s", root, directory, file);
	struct error error = { .code = key ? 0 : ENOMEM };

	if (key && (hunt->found = table_get_name(&user->objects, key)))
		return;

	struct object *object = key ? object_open(key + 1, &error) : NULL;

	hunt->failed |= !object && error.code == ENOMEM;
	if (!object)
		return;
	object->origin = (struct origin){ root, directory, user->debug_tree };
	if (table_put_name(&user->objects, key, object)) {
		hunt->found = object;
	} else {
		hunt->failed = true;
		object_close(object);
	}
}

static void search_directory(struct hunt *hunt, const char *root, const char *directory)
{
	const size_t length = strlen(hunt->name);
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", root, directory);

	DIR *listing = opendir(path);

	if (!listing)
		return;
	for (const struct dirent *entry; !hunt->found && (entry = readdir(listing));) {
		if (strncmp(entry->d_name, hunt->name, length) == 0 &&
		    (entry->d_name[length] == '\0' || entry->d_name[length] == '.'))
			try_file(hunt, root, directory, entry->d_name);
	}
	closedir(listing);
}

static void search_path(struct hunt *hunt, const char *root, const char *path)
{
	while (path && *path && !hunt->found && !hunt->failed) {
		const size_t length = strcspn(path, ":");
		const char *directory = arena_strndup(&hunt->user->arena, path, length);

		hunt->failed |= !directory;
		if (directory)
			search_directory(hunt, root, directory);
		path += length + (path[length] == ':');
	}
}

static const char *library_path(const struct buffer *environment)
{
	const char *text = buffer_text(environment);

	for (size_t at = 0; at < environment->size; at += strlen(text + at) + 1) {
		if (has_prefix(text + at, LIBRARY_PATH))
			return text + at + strlen(LIBRARY_PATH);
	}
	return NULL;
}

bool find_awaited_library(struct user *user, pid_t pid, const struct module *program,
			  const char *name, struct object **object)
{
	const struct origin *origin = &program->object->origin;
	struct hunt hunt = { .user = user, .name = name };
	struct buffer environment = { 0 };

	proc_read(pid, "environ", &environment);
	hunt.failed = environment.failed;
	search_path(&hunt, "", user->module_directory);
	search_path(&hunt, origin->root, library_path(&environment));
	search_path(&hunt, origin->root, origin->directory);
	search_path(&hunt, origin->root, SYSTEM_LIBRARIES);
	buffer_free(&environment);
	*object = hunt.found;
	return !hunt.failed;
}
