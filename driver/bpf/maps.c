/* Creates the engine's maps. All are arrays, and each entry ends with AREA_SLACK. */
#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver/bpf/bpf.h"
#include "driver/bpf/spaces_abi.h"

static int create(const char *name, uint64_t entry_size, uint64_t count, uint32_t flags,
		  struct error *error)
{
	const struct bpf_map_create_opts options = { .sz = sizeof(options), .map_flags = flags };
	const int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, name, sizeof(uint32_t),
				       (uint32_t)entry_size, (uint32_t)count, &options);

	if (map >= 0)
		return map;
	if (errno == ENOMEM || errno == E2BIG)
		return error_set(
			error, ENOMEM,
			"the kernel has no room for %llu MB of %s: lower the sizes of the buffers",
			(unsigned long long)(entry_size * count >> 20), strchr(name, '_') + 1);
	if (errno == EPERM || errno == ENOSYS)
		return error_set(
			error, EPERM,
			"bpf(2) is forbidden here, by a seccomp filter, a security module or the "
			"kernel's build: allow it, or trace one process with -x engine=user");
	return error_from_errno(error, "cannot create a BPF map");
}

uint64_t entry_size(uint64_t size)
{
	return align_up(size + AREA_SLACK, (uint64_t)getpagesize());
}

void *map_view(int map, uint64_t offset, uint64_t size)
{
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, map, (off_t)offset);

	return bytes == MAP_FAILED ? NULL : bytes;
}

int maps_create(struct bpf *bpf, struct error *error)
{
	const struct settings *settings = &bpf->settings;
	const uint64_t cpus = settings->cpu_count;
	const struct {
		const char *name;
		uint64_t size, count;
		uint32_t flags;
	} maps[MAP_COUNT] = {
		[MAP_CONTROL] = { "dt_control", entry_size(settings->control_size), 1,
				  BPF_F_MMAPABLE },
		[MAP_VARIABLES] = { "dt_variables", entry_size(settings->variables_size), 1, 0 },
		[MAP_IMAGE] = { "dt_program", entry_size(settings->image_size), 1, BPF_F_MMAPABLE },
		[MAP_WORKSPACES] = { "dt_workspaces", workspace_size(settings),
				     cpus * settings->workspaces_per_cpu + 2, 0 },
		[MAP_RECORDS] = { "dt_records", entry_size(settings->buffer_size), 2 * cpus,
				  BPF_F_MMAPABLE },
		[MAP_SPACES] = { "dt_stacks",
				 entry_size(settings->user_walk ? sizeof(struct spaces_area) : 0),
				 1, BPF_F_MMAPABLE },
		[MAP_TALLIES] = { "dt_aggregations", entry_size(settings->tallies_size), 2 * cpus,
				  BPF_F_MMAPABLE },
	};

	for (size_t i = 0; i < MAP_COUNT; i++)
		if (maps[i].name &&
		    (bpf->maps[i] = create(maps[i].name, maps[i].size, maps[i].count, maps[i].flags,
					   error)) < 0)
			return -1;
	bpf->control = map_view(bpf->maps[MAP_CONTROL], 0, settings->control_size);
	return bpf->control ? 0 : error_from_errno(error, "cannot map the kernel's state");
}

int maps_create_errors(struct bpf *bpf, struct error *error)
{
	int *map = &bpf->maps[MAP_ERRORS];

	if (*map < 0)
		*map = create("dt_errno", THREAD_IDS * sizeof(uint16_t), 1, 0, error);
	return *map < 0 ? -1 : 0;
}

static int copy_into(int map, const void *bytes, uint64_t start, uint64_t end, struct error *error)
{
	const uint64_t first_page = start - start % (uint64_t)getpagesize();
	char *view = end > start ? map_view(map, first_page, end - first_page) : NULL;

	if (!view)
		return end > start ? error_from_errno(error, "cannot write to a BPF map") : 0;
	memcpy(view + (start - first_page), (const char *)bytes + start, end - start);
	munmap(view, end - first_page);
	return 0;
}

/* bpf_snprintf takes its format only from a frozen map. */
static int fill_and_freeze(int map, const void *bytes, size_t size, struct error *error)
{
	const uint32_t key = 0;
	void *entry = calloc(1, entry_size(size));
	int result = 0;

	if (!entry)
		return error_no_memory(error);
	if (size > 0)
		memcpy(entry, bytes, size);
	if (bpf_map_update_elem(map, &key, entry, BPF_ANY) != 0 || bpf_map_freeze(map) != 0)
		result = error_from_errno(error, "cannot write to a BPF map");
	free(entry);
	return result;
}

int map_of_constants(const void *bytes, size_t size, struct error *error)
{
	const int map = create("dt_constants", entry_size(size), 1, BPF_F_RDONLY_PROG, error);

	if (map < 0 || fill_and_freeze(map, bytes, size, error) == 0)
		return map;
	close(map);
	return -1;
}

int maps_copy_image(struct bpf *bpf, struct error *error)
{
	if (bpf->image->size > bpf->settings.image_size)
		return error_set(error, E2BIG, "the kernel has no room for more probes");
	if (copy_into(bpf->maps[MAP_IMAGE], bpf->image, bpf->image_copied, bpf->image->size,
		      error) != 0)
		return -1;
	bpf->image_copied = bpf->image->size;
	return 0;
}

void maps_close(struct bpf *bpf)
{
	if (bpf->control)
		munmap(bpf->control, bpf->settings.control_size);
	for (size_t i = 0; i < MAP_COUNT; i++)
		if (bpf->maps[i] >= 0)
			close(bpf->maps[i]);
}
