/*
 * Each line is a start and a size in hexadecimal, and a name. The file grows while its process
 * runs.
 */
#include "object/perf_map.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sorted.h"
#include "object/proc.h"

enum { LINE_SIZE = 4096, FILE_SIZE_MAX = 1 << 30 };

enum { PATH_SIZE = 64, READ_FLAGS = O_RDONLY | O_CLOEXEC | O_NONBLOCK };

static pid_t own_pid_of(pid_t tid)
{
	struct buffer status = { 0 };

	proc_read(tid, "status", &status);

	const char *pids = status_field(buffer_text(&status), "NStgid");
	const char *tab = memrchr(pids, '\t', strcspn(pids, "\n"));
	const pid_t pid = (pid_t)strtol(tab ? tab : pids, NULL, 10);

	buffer_free(&status);
	return pid;
}

/* A process in a container writes to its own /tmp, under the pid that it has there. */
static int open_within(pid_t tid, pid_t own_pid, int flags)
{
	char path[PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/root/tmp/perf-%d.map", tid, own_pid);
	return open(path, flags | O_NOFOLLOW);
}

void perf_map_keep(struct kept_perf_map *kept, pid_t tid)
{
	struct stat status;

	if (!kept->own_pid)
		kept->own_pid = own_pid_of(tid);

	const int descriptor = open_within(tid, kept->own_pid, O_PATH | O_CLOEXEC);

	if (descriptor < 0)
		return;
	if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
	    (kept->is_open && kept->version.inode == status.st_ino &&
	     kept->version.device == status.st_dev)) {
		close(descriptor);
		return;
	}
	perf_map_release(kept);
	*kept = (struct kept_perf_map){ kept->own_pid, true, descriptor, file_version_of(&status) };
}

void perf_map_pack(const struct kept_perf_map *kept, struct buffer *packed)
{
	const struct packed_mapping head = { .version = kept->version,
					     .keeper = getpid(),
					     .descriptor = kept->descriptor,
					     .kind = PACKED_PERF_MAP };

	if (kept->is_open)
		buffer_append(packed, &head, sizeof(head));
}

void perf_map_release(struct kept_perf_map *kept)
{
	if (kept->is_open)
		close(kept->descriptor);
	kept->is_open = false;
}

/* Its keeper may have closed it since, and used the number again. */
static int open_kept(const struct packed_mapping *kept)
{
	char path[PROC_FD_PATH_SIZE];
	struct file_version version;

	return file_version_at(descriptor_path(kept->keeper, kept->descriptor, path), &version) &&
			       version.device == kept->version.device &&
			       version.inode == kept->version.inode
		       ? open(path, READ_FLAGS)
		       : -1;
}

/* The last resort is for a process that ended before its map was seen. */
static int open_map(const struct perf_map *map, pid_t pid)
{
	const pid_t own_pid = own_pid_of(pid);
	int descriptor = open_within(pid, own_pid, READ_FLAGS);
	char path[PATH_SIZE];

	if (descriptor < 0 && map->kept.keeper)
		return open_kept(&map->kept);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	if (descriptor < 0 && (own_pid == 0 || own_pid == pid))
		descriptor = open(path, READ_FLAGS | O_NOFOLLOW);
	return descriptor;
}

/* Anybody may put a file in /tmp, so only root takes another user's word. */
static bool has_news(struct perf_map *map, int descriptor)
{
	struct stat status;

	if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
	    (geteuid() != 0 && status.st_uid != geteuid()) || status.st_size > FILE_SIZE_MAX)
		return false;
	/* Some runtimes write the whole map anew when they are asked for it. */
	if (status.st_ino != map->inode || status.st_size < map->size_read)
		map->size_read = 0;
	map->inode = status.st_ino;
	return status.st_size > map->size_read;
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
	const int descriptor = open_map(map, pid);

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

const char *perf_map_switch(const char *file_name)
{
	static const char for_node[] = "start Node.js with --perf-basic-prof";
	static const char *const runtimes[][2] = {
		{ "node", for_node },
		{ "nodejs", for_node },
		{ "libnode.so*", for_node },
		{ "libjvm.so", "start the JVM with -XX:+PreserveFramePointer "
			       "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run jcmd "
			       "PID Compiler.perfmap" },
		{ "libcoreclr.so", "start .NET with DOTNET_PerfMapEnabled=1" },
		{ "beam.smp", "start Erlang with +JPperf true" },
	};

	for (size_t i = 0; i < COUNT_OF(runtimes); i++)
		if (fnmatch(runtimes[i][0], file_name, 0) == 0)
			return runtimes[i][1];
	return NULL;
}
