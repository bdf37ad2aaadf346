/* Finds the scripts that --test is to run, in an order that does not depend on the file system. */
#include "cmd/test.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/messages.h"

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_script(const FTSENT *entry)
{
	const char *suffix = strrchr(entry->fts_name, '.');

	return suffix && strcmp(suffix, ".d") == 0;
}

/* Writes the path of a script, with its NUL, to the list. */
static enum status visit(FTS *walk, FTSENT *entry, FILE *list)
{
	const bool was_named = entry->fts_level == FTS_ROOTLEVEL;

	/* Editors keep their locks and copies under hidden names. */
	if (!was_named && entry->fts_name[0] == '.') {
		fts_set(walk, entry, FTS_SKIP);
	} else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
		   entry->fts_info == FTS_NS) {
		errno = entry->fts_errno;
		return fail_with_errno("failed to read %s", entry->fts_path);
	} else if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP ||
		   entry->fts_info == FTS_DC) {
		return STATUS_SUCCESS;
	} else if (is_script(entry)) {
		fwrite(entry->fts_path, 1, entry->fts_pathlen + 1U, list);
	} else if (was_named) {
		complain("%s is neither a folder nor a script named NAME.d", entry->fts_path);
		return STATUS_FAILURE;
	}
	return STATUS_SUCCESS;
}

static enum status find_scripts(char *path, FILE *list)
{
	FTS *walk = fts_open((char *[]){ path, NULL }, FTS_LOGICAL, compare_names);
	enum status status = STATUS_SUCCESS;

	if (!walk)
		return fail_with_errno("failed to read %s", path);
	for (FTSENT *entry; status == STATUS_SUCCESS && (entry = fts_read(walk));)
		status = visit(walk, entry, list);
	fts_close(walk);
	return status;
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
		status = find_scripts(arguments->macros[i], list);
	if (fclose(list) != 0)
		status = fail_with_errno("failed to find tests");
	if (status == STATUS_SUCCESS)
		status = run_each(arguments, paths, size);
	free(paths);
	return status;
}
