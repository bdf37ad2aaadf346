/* Finds the scripts that --test is to run, in an order that does not depend on the file system. */
#include "cmd/test.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cmd/messages.h"

/* A folder that is being read, and those that it lies in. */
struct folder {
	struct stat file;
	const struct folder *parent;
};

static enum status find_scripts(const char *path, const struct folder *parent, FILE *list);

static int compare_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

/* Editors keep their locks and copies under hidden names. */
static int is_shown(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static bool is_script(const char *path)
{
	const char *suffix = strrchr(path, '.');

	return suffix && strcmp(suffix, ".d") == 0;
}

/* Whether a symbolic link has led back to a folder that holds it. */
static bool is_loop(const struct folder *folder)
{
	for (const struct folder *above = folder->parent; above; above = above->parent)
		if (above->file.st_dev == folder->file.st_dev &&
		    above->file.st_ino == folder->file.st_ino)
			return true;
	return false;
}

static enum status visit(const char *path, const char *name, const struct folder *folder,
			 FILE *list)
{
	char *inner = NULL;

	if (asprintf(&inner, "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/", name) < 0)
		return fail_with_errno("failed to read %s", path);

	const enum status status = find_scripts(inner, folder, list);

	free(inner);
	return status;
}

static enum status read_folder(const char *path, const struct folder *folder, FILE *list)
{
	struct dirent **entries = NULL;
	const int count = scandir(path, &entries, is_shown, compare_names);
	enum status status = STATUS_SUCCESS;

	if (count < 0)
		return fail_with_errno("failed to read %s", path);
	for (int i = 0; i < count; i++) {
		if (status == STATUS_SUCCESS)
			status = visit(path, entries[i]->d_name, folder, list);
		free(entries[i]);
	}
	free(entries);
	return status;
}

/* Writes the path of each script, with its NUL, to the list. A named path has no parent. */
static enum status find_scripts(const char *path, const struct folder *parent, FILE *list)
{
	struct folder folder = { .parent = parent };

	if (stat(path, &folder.file) != 0 && lstat(path, &folder.file) != 0)
		return fail_with_errno("failed to read %s", path);
	if (S_ISDIR(folder.file.st_mode))
		return is_loop(&folder) ? STATUS_SUCCESS : read_folder(path, &folder, list);
	if (is_script(path)) {
		fwrite(path, 1, strlen(path) + 1, list);
	} else if (!parent) {
		complain("%s is neither a folder nor a script named NAME.d", path);
		return STATUS_FAILURE;
	}
	return STATUS_SUCCESS;
}

static enum status run_each(const struct arguments *arguments, char *paths, size_t size)
{
	size_t count = 0;
	size_t failures = 0;

	for (size_t i = 0; i < size; i++)
		count += paths[i] == '\0';
	if (count == 0) {
		complain("found no test: there is no script named NAME.d");
		return STATUS_FAILURE;
	}
	printf("1..%zu\n", count);
	for (size_t number = 1; number <= count; number++, paths += strlen(paths) + 1)
		failures += !run_test(arguments, paths, number);
	printf("# %zu passed, %zu failed\n", count - failures, failures);
	if (fflush(stdout) != 0 || ferror(stdout))
		return fail_with_errno("failed to write output");
	return failures == 0 ? STATUS_SUCCESS : STATUS_FAILURE;
}

enum status run_tests(const struct arguments *arguments)
{
	char *paths = NULL;
	size_t size = 0;
	FILE *list = open_memstream(&paths, &size);
	enum status status = STATUS_SUCCESS;

	if (!list)
		return fail_with_errno("failed to find tests");
	for (int i = 1; i < arguments->macro_count && status == STATUS_SUCCESS; i++)
		status = find_scripts(arguments->macros[i], NULL, list);
	if (fclose(list) != 0)
		status = fail_with_errno("failed to find tests");
	if (status == STATUS_SUCCESS)
		status = run_each(arguments, paths, size);
	free(paths);
	return status;
}
