/*
 * Names files and directories as the links in /proc/PID would to the tracer: cwd, root and fds[].
 * A path starts at the tracer's root, or at the top of its mount namespace if it lies outside that.
 */
#include <limits.h>
#include <linux/magic.h>

#include "driver/bpf/kernel/describe.h"

enum {
	PATH_LENGTH_MAX = DIF_PATH_SIZE - 1,
	PATH_STEPS_MAX = 4096,
	MOUNTS_MAX = 256,
	LINUX_O_CLOEXEC = 02000000,
	LINUX_PIDFS_MAGIC = 0x50494446,
	LINUX_ERRNO_MAX = 4095,
};

#define MEMBER(place, name) ((place) + offsetof(struct dif_fileinfo, name))

/* Where a walk has ended, from the least to the most useful to the tracer. */
enum walk_end { END_OUTSIDE_MOUNT, END_AT_TOP, END_AT_TRACER_ROOT };

/* A path is walked from its end, twice: to measure it, and then to write it. */
struct walk {
	uint64_t dentry;
	uint64_t mount;
	uint64_t place;	 /* 0 while measuring */
	uint64_t length; /* of what lies before the dentry, once that is known */
	uint64_t end;	 /* enum walk_end */
	uint64_t values[2];
	uint64_t best_mount, best_end; /* for find_mount */
};

static struct walk *walk_of(struct workspace *work)
{
	return LOOP_STATE(work, outer_loop, struct walk);
}

static uint64_t name_of(uint64_t dentry)
{
	return KERNEL_U64(dentry, dentry, d_name.name);
}

static void put_component(struct workspace *work, struct walk *walk)
{
	const uint64_t length = KERNEL_U32(walk->dentry, dentry, d_name.len);

	if (!walk->place) {
		walk->length += length + 1;
		return;
	}
	walk->length -= length + 1;
	/* A rename since the first walk can make this wrap around. */
	if (walk->length >= PATH_LENGTH_MAX)
		return;

	const void *name = (const void *)name_of(walk->dentry);
	char *to = workspace_at(work, walk->place + walk->length);

	*to = '/';
	bpf_probe_read_kernel(to + 1,
			      (uint32_t)at_most(min_u64(length, PATH_LENGTH_MAX - 1 - walk->length),
						PATH_LENGTH_MAX),
			      name);
}

static long end_walk(struct walk *walk, enum walk_end end)
{
	walk->end = end;
	return LOOP_END;
}

static long path_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	struct walk *walk = walk_of(work);
	uint64_t parent;

	(void)turn;
	if (is_tracer_root(walk->mount, walk->dentry))
		return end_walk(walk, END_AT_TRACER_ROOT);
	if (walk->dentry == KERNEL_U64(walk->mount, mount, mnt.mnt_root)) {
		parent = KERNEL_U64(walk->mount, mount, mnt_parent);
		if (parent == walk->mount)
			return end_walk(walk, END_AT_TOP);
		walk->dentry = KERNEL_U64(walk->mount, mount, mnt_mountpoint);
		walk->mount = parent;
		return LOOP_ON;
	}
	parent = KERNEL_U64(walk->dentry, dentry, d_parent);
	if (parent == walk->dentry || !parent)
		return end_walk(walk, END_OUTSIDE_MOUNT);
	put_component(work, walk);
	walk->dentry = parent;
	return LOOP_ON;
}

static void measure_path(struct workspace *work, uint64_t mount, uint64_t dentry)
{
	struct walk *walk = walk_of(work);

	walk->dentry = dentry;
	walk->mount = mount;
	walk->place = walk->length = 0;
	walk->end = END_OUTSIDE_MOUNT;
	REPEAT(work, PATH_STEPS_MAX, path_turn);
}

/* True if no other mount could be better. A dentry may lie outside a bind mount. */
ROUTINE uint64_t try_mount(struct workspace *work, uint64_t mount, uint64_t dentry)
{
	struct walk *walk = walk_of(work);

	if (KERNEL_U64(mount, mount, mnt.mnt_sb) != KERNEL_U64(dentry, dentry, d_sb))
		return false;
	measure_path(work, mount, dentry);
	if (READ(walk->end) > walk->best_end) {
		walk->best_end = walk->end;
		walk->best_mount = mount + KERNEL_OFFSET(mount, mnt);
	}
	return walk->best_end == END_AT_TRACER_ROOT;
}

/*
 * A file system's mounts form a list. In older kernels it is a ring of struct list_head, whose
 * links point at each other; in newer ones each link points at a whole mount.
 */
ROUTINE uint64_t find_mount(struct workspace *work, uint64_t dentry)
{
	const uint64_t head =
		KERNEL_U64(dentry, dentry, d_sb) + KERNEL_OFFSET(super_block, s_mounts);
	const uint64_t next = KERNEL_OFFSET_2(mount, mnt_instance, mnt_next_for_sb);
	const uint64_t within =
		KERNEL_OPTIONAL_OFFSET(mount, mnt_instance) == KERNEL_LACKS ? 0 : next;
	struct walk *walk = walk_of(work);
	uint64_t link = kernel_read(head, WORD);

	walk->best_mount = 0;
	walk->best_end = END_OUTSIDE_MOUNT;
	if (try_mount(work, control.root_mount, dentry))
		return READ(walk->best_mount);
#pragma clang loop unroll(disable)
	for (int i = 0; i < MOUNTS_MAX && link && link != head; i++) {
		if (try_mount(work, link - within, dentry))
			break;
		link = kernel_read(link - within + next, WORD);
	}
	return READ(walk->best_mount);
}

/* Writes up to two values into room bytes. */
#define PRINT(work, place, room, format, first, second)                                            \
	({                                                                                         \
		static const char text[] = format;                                                 \
		uint64_t *values = walk_of(work)->values;                                          \
		values[0] = (first);                                                               \
		values[1] = (second);                                                              \
		bpf_snprintf(workspace_at(work, place), (uint32_t)(room), text, (__u64 *)values,   \
			     2 * WORD);                                                            \
	})

static bool is_deleted(uint64_t dentry)
{
	return !KERNEL_U64(dentry, dentry, d_hash.pprev) &&
	       KERNEL_U64(dentry, dentry, d_parent) != dentry;
}

/* The place has DIF_PATH_SIZE zeros. A longer path loses its end. Returns the whole length. */
ROUTINE uint64_t put_path(struct workspace *work, uint64_t place, uint64_t mount, uint64_t dentry)
{
	struct walk *walk = walk_of(work);

	*(char *)workspace_at(work, place) = '/';
	measure_path(work, mount, dentry);

	const uint64_t length = READ(walk->length);

	walk->dentry = dentry;
	walk->mount = mount;
	walk->place = place;
	REPEAT(work, PATH_STEPS_MAX, path_turn);
	if (length < PATH_LENGTH_MAX && is_deleted(dentry))
		PRINT(work, place + length, at_most(DIF_PATH_SIZE - length, DIF_PATH_SIZE),
		      " (deleted)", 0, 0);
	return length;
}

/* These two take the address of a struct path. */
static uint64_t mount_of(uint64_t path)
{
	return KERNEL_U64(path, path, mnt) - KERNEL_OFFSET(mount, mnt);
}

static uint64_t dentry_of(uint64_t path)
{
	return KERNEL_U64(path, path, dentry);
}

/* Pipes, sockets and their like lie in no directory, and their file systems make names up. */
static bool has_made_up_name(uint64_t mount, uint64_t dentry)
{
	return KERNEL_U64(KERNEL_U64(dentry, dentry, d_op), dentry_operations, d_dname) &&
	       dentry != KERNEL_U64(mount, mount, mnt.mnt_root);
}

ROUTINE uint64_t put_made_up_name(struct workspace *work, uint64_t place, uint64_t dentry)
{
	const uint64_t inode = KERNEL_U64(dentry, dentry, d_inode);
	const uint64_t number = KERNEL_U64(inode, inode, i_ino);

	switch (KERNEL_U64(KERNEL_U64(dentry, dentry, d_sb), super_block, s_magic)) {
	case PIPEFS_MAGIC:
		return (uint64_t)PRINT(work, place, DIF_PATH_SIZE, "pipe:[%llu]", number, 0);
	case SOCKFS_MAGIC:
		return (uint64_t)PRINT(work, place, DIF_PATH_SIZE, "socket:[%llu]", number, 0);
	case ANON_INODE_FS_MAGIC:
		return (uint64_t)PRINT(work, place, DIF_PATH_SIZE, "anon_inode:%s", name_of(dentry),
				       0);
	case LINUX_PIDFS_MAGIC:
		return (uint64_t)PRINT(work, place, DIF_PATH_SIZE, "anon_inode:[pidfd]", 0, 0);
	case NSFS_MAGIC:
		return (uint64_t)PRINT(
			work, place, DIF_PATH_SIZE, "%s:[%llu]",
			KERNEL_U64(KERNEL_U64(KERNEL_U64(inode, inode, i_private), ns_common, ops),
				   proc_ns_operations, name),
			number);
	default:
		return (uint64_t)PRINT(work, place, DIF_PATH_SIZE, "/%s (deleted)", name_of(dentry),
				       0);
	}
}

static void put_none(struct workspace *work, uint64_t place)
{
	static const char none[WORD] __attribute__((aligned(WORD))) = "<none>";

	*(uint64_t *)workspace_at(work, place) = *(const uint64_t *)none;
}

static long slash_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	struct walk *walk = walk_of(work);

	(void)turn;
	if (!walk->length || *(char *)workspace_at(work, walk->place + walk->length - 1) == '/')
		return LOOP_END;
	walk->length--;
	return LOOP_ON;
}

/* Derives fi_name and fi_dirname from fi_pathname. */
ROUTINE uint64_t split_path(struct workspace *work, uint64_t place)
{
	struct dif_fileinfo *info = workspace_at(work, place);
	struct walk *walk = walk_of(work);
	const long size =
		bpf_probe_read_kernel_str(info->fi_dirname, DIF_PATH_SIZE, info->fi_pathname);

	walk->place = MEMBER(place, fi_pathname);
	walk->length = size > 2 ? (uint64_t)size - 1 : 0;
	REPEAT(work, DIF_PATH_SIZE, slash_turn);

	const uint64_t name = at_most(READ(walk->length), PATH_LENGTH_MAX);

	bpf_probe_read_kernel_str(info->fi_name, DIF_NAME_SIZE, info->fi_pathname + name);
	bpf_probe_read_kernel(info->fi_dirname, DIF_PATH_SIZE, NULL);
	if (info->fi_pathname[0] == '/')
		bpf_probe_read_kernel(info->fi_dirname,
				      (uint32_t)at_most(name > 1 ? name - 1 : 1, PATH_LENGTH_MAX),
				      info->fi_pathname);
	else
		put_none(work, MEMBER(place, fi_dirname));
	return 0;
}

/* The kernel's own mounts, and those that have been detached, are in no namespace. */
static bool is_attached(uint64_t mount)
{
	return -KERNEL_U64(mount, mount, mnt_ns) > LINUX_ERRNO_MAX;
}

ROUTINE uint64_t put_file_system(struct workspace *work, uint64_t place, uint64_t mount)
{
	const uint64_t block = KERNEL_U64(mount, mount, mnt.mnt_sb);
	const uint64_t type =
		KERNEL_U64(KERNEL_U64(block, super_block, s_type), file_system_type, name);
	const uint64_t subtype = KERNEL_U64(block, super_block, s_subtype);

	if (subtype)
		return (uint64_t)PRINT(work, place, DIF_NAME_SIZE, "%s.%s", type, subtype);
	return (uint64_t)PRINT(work, place, DIF_NAME_SIZE, "%s", type, 0);
}

/* In a chroot, the top of this mount may be above the tracer's root, which then stands for it. */
static uint64_t top_of_mount(struct workspace *work, uint64_t mount)
{
	return mount == control.root_mount && READ(walk_of(work)->end) == END_AT_TRACER_ROOT
		       ? control.root_dentry
		       : KERNEL_U64(mount, mount, mnt.mnt_root);
}

ROUTINE uint64_t put_names(struct workspace *work, uint64_t place, uint64_t mount, uint64_t dentry)
{
	uint64_t length = 0;

	if (!dentry)
		put_none(work, MEMBER(place, fi_pathname));
	else if (has_made_up_name(mount, dentry))
		put_made_up_name(work, MEMBER(place, fi_pathname), dentry);
	else
		length = put_path(work, MEMBER(place, fi_pathname), mount, dentry);
	split_path(work, place);
	/* A path that has been cut no longer ends with the file's name. */
	if (length > PATH_LENGTH_MAX) {
		char *name = workspace_at(work, MEMBER(place, fi_name));

		bpf_probe_read_kernel(name, DIF_NAME_SIZE, NULL);
		bpf_probe_read_kernel_str(name, DIF_NAME_SIZE, (const void *)name_of(dentry));
	}
	if (dentry && is_attached(mount)) {
		put_file_system(work, MEMBER(place, fi_fs), mount);
		put_path(work, MEMBER(place, fi_mount), mount, top_of_mount(work, mount));
	} else {
		put_none(work, MEMBER(place, fi_fs));
		put_none(work, MEMBER(place, fi_mount));
	}
	return 0;
}

ROUTINE uint64_t describe_path(struct workspace *work, uint64_t mount, uint64_t dentry)
{
	const uint64_t place = scratch_take_zeros(work, sizeof(struct dif_fileinfo));

	if (place)
		put_names(work, place, mount - KERNEL_OFFSET(mount, mnt), dentry);
	return scratch_address(place);
}

static uint64_t fill_file(struct workspace *work, uint64_t file, uint64_t flags)
{
	const uint64_t place = scratch_take_zeros(work, sizeof(struct dif_fileinfo));
	const uint64_t path = file + KERNEL_OFFSET(file, f_path);
	struct dif_fileinfo *info = workspace_at(work, place);

	if (!place)
		return 0;
	if (file) {
		info->fi_offset = (int64_t)KERNEL_U64(file, file, f_pos);
		info->fi_oflags = (int32_t)(KERNEL_U32(file, file, f_flags) | flags);
	}
	put_names(work, place, mount_of(path), dentry_of(path));
	return scratch_address(place);
}

ROUTINE uint64_t describe_file(struct workspace *work, uint64_t file)
{
	return fill_file(work, file, 0);
}

static bool closes_on_exec(uint64_t task, uint32_t descriptor)
{
	const uint64_t bits = KERNEL_U64(descriptor_table(task), fdtable, close_on_exec);

	return kernel_read(bits + descriptor / CHAR_BIT, 1) >> descriptor % CHAR_BIT & 1;
}

ROUTINE uint64_t subroutine_fdinfo(struct workspace *work)
{
	const uint32_t descriptor = (uint32_t)argument(work, 0);
	const uint64_t task = firing_task(work);

	return fill_file(work, file_of(task, descriptor),
			 closes_on_exec(task, descriptor) ? LINUX_O_CLOEXEC : 0);
}

/* member is the offset of a path in struct fs_struct, which a thread gives up as it exits. */
static uint64_t directory(struct workspace *work, uint64_t member)
{
	const uint64_t place = scratch_take_zeros(work, DIF_PATH_SIZE);
	const uint64_t paths = KERNEL_U64(firing_task(work), task_struct, fs);

	if (place && paths)
		put_path(work, place, mount_of(paths + member), dentry_of(paths + member));
	return scratch_address(place);
}

ROUTINE uint64_t variable_cwd(struct workspace *work)
{
	return directory(work, KERNEL_OFFSET(fs_struct, pwd));
}

ROUTINE uint64_t variable_root(struct workspace *work)
{
	return directory(work, KERNEL_OFFSET(fs_struct, root));
}
