/*
 * Each line is a start and a size in hexadecimal, and a name. The file grows while its process
 * runs.
 */
#include "object/perf_map.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sorted.h"
#include "object/proc.h"

enum { LINE_SIZE = 4096, FILE_SIZE_MAX = 1 << 30 };

/* A process in a container writes to its own /tmp, under the pid that it has there. */
static int open_map(pid_t pid)
{
	const int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
	struct buffer status = { 0 };
	char path[64];

	proc_read(pid, "status", &status);

	const char *pids = status_field(buffer_text(&status), "NSpid");
	const char *tab = memrchr(pids, '\t', strcspn(pids, "\n"));

	snprintf(path, sizeof(path), "/proc/%d/root/tmp/perf-%ld.map", pid,
		 strtol(tab ? tab : pids, NULL, 10));
	buffer_free(&status);

	const int descriptor = open(path, flags);

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	return descriptor >= 0 ? descriptor : open(path, flags);
}

/* Anybody may put a file in /tmp, so only root takes another user's word. */
static bool has_news(const struct perf_map *map, int descriptor)
{
	struct stat status;

	return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
	       (geteuid() == 0 || status.st_uid == geteuid()) && status.st_size > map->size_read &&
	       status.st_size <= FILE_SIZE_MAX;
}

static bool add_line(struct perf_map *map, struct arena *arena, char *line)
{
	const uint64_t start = strtoull(line, &line, 16);
	const uint64_t size = strtoull(line, &line, 16);

	if (size == 0 || *line != ' ')
		return true;

	char *name = arena_strndup(arena, line + 1, strcspn(line + 1, "\r\n"));

	for (char *character = name; character && *character != '\0'; character++)
		*character = (char)(iscntrl((unsigned char)*character) ? '?' : *character);
	return name && arena_push(arena, &map->codes,
				  (struct generated_code){
					  { start, start + size }, name, map->codes.count });
}

static int compare_codes(const void *a, const void *b)
{
	const struct generated_code *left = a;
	const struct generated_code *right = b;

	if (left->range.start != right->range.start)
		return left->range.start < right->range.start ? -1 : 1;
	return compare_u64(left->order, right->order);
}

/* A last line with no end may still be being written, so it is read again next time. */
static bool read_lines(struct perf_map *map, struct arena *arena, FILE *file)
{
	char line[LINE_SIZE];
	bool has_memory = true;

	fseeko(file, map->size_read, SEEK_SET);
	while (has_memory && fgets(line, sizeof(line), file) && !feof(file)) {
		has_memory = add_line(map, arena, line);
		map->size_read = ftello(file);
	}
	if (map->codes.count > 0)
		qsort(map->codes.items, map->codes.count, sizeof(*map->codes.items), compare_codes);
	return has_memory;
}

bool perf_map_update(struct perf_map *map, struct arena *arena, pid_t pid)
{
	const int descriptor = open_map(pid);

	if (descriptor < 0)
		return true;

	const bool is_wanted = has_news(map, descriptor);
	FILE *file = is_wanted ? fdopen(descriptor, "r") : NULL;
	const bool has_memory = file ? read_lines(map, arena, file) : !is_wanted;

	if (file)
		fclose(file);
	else
		close(descriptor);
	return has_memory;
}

const struct generated_code *perf_map_find(const struct perf_map *map, uint64_t address)
{
	const struct generated_code *codes = map->codes.items;
	const size_t after = vector_count_up_to(&map->codes, address);

	return after > 0 && range_holds(codes[after - 1].range, address) ? &codes[after - 1] : NULL;
}
