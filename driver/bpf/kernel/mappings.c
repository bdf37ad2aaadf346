/*
 * Finds a mapping by reading the kernel's maple tree. bpf_find_vma takes a lock, which a probe in
 * an interrupt or in the scheduler cannot have twice, and knows nothing of the gaps.
 */
#include "driver/bpf/kernel/spaces.h"

enum {
	NODE_MASK = 255,
	NODE_TYPE_SHIFT = 3,
	NODE_TYPE_MASK = 15,
	TREE_HEIGHT_MAX = 8,
	WIDE_PIVOTS = 15,
	NARROW_PIVOTS = 9,
	PAGE_BITS = 12,
	LINUX_VM_EXEC = 4,
};

/* A slot covers the addresses up to its pivot. The last in use may have none, or 0. */
ROUTINE uint64_t mapping_descend(struct workspace *work, uint64_t address)
{
	struct user_walk *walk = walk_of(work);
	const uint64_t node = walk->node & ~(uint64_t)NODE_MASK;
	const uint64_t type = walk->node >> NODE_TYPE_SHIFT & NODE_TYPE_MASK;
	const bool is_narrow = type == KERNEL_ENUMERATOR(maple_type, maple_arange_64);
	const uint64_t count = is_narrow ? NARROW_PIVOTS : WIDE_PIVOTS;
	const uint64_t slots = is_narrow ? KERNEL_OFFSET(maple_arange_64, slot)
					 : KERNEL_OFFSET(maple_range_64, slot);
	uint64_t i = 0;

	bpf_probe_read_kernel(walk->pivots, WIDE_PIVOTS * WORD,
			      (const void *)(node + KERNEL_OFFSET(maple_range_64, pivot)));
#pragma clang loop unroll(disable)
	for (; i < WIDE_PIVOTS; i++) {
		if (i == count || (i > 0 && !walk->pivots[i]))
			break;
		if (address <= walk->pivots[i]) {
			walk->next_address = walk->pivots[i] + 1;
			break;
		}
	}
	walk->node = kernel_read(node + slots + i * WORD, WORD);
	return type == KERNEL_ENUMERATOR(maple_type, maple_leaf_64);
}

static uint64_t time_written(uint64_t inode)
{
	const uint64_t seconds =
		KERNEL_OFFSET_3(inode, i_mtime_sec, __i_mtime.tv_sec, i_mtime.tv_sec);
	const uint64_t nanoseconds =
		KERNEL_OFFSET_3(inode, i_mtime_nsec, __i_mtime.tv_nsec, i_mtime.tv_nsec);

	return kernel_read(inode + seconds, WORD) << 32 ^ kernel_read(inode + nanoseconds, 4);
}

ROUTINE uint64_t file_id(uint64_t file)
{
	const uint64_t inode = KERNEL_U64(file, file, f_inode);
	uint64_t id = hash_step(0, KERNEL_U32(KERNEL_U64(inode, inode, i_sb), super_block, s_dev));

	id = hash_step(id, KERNEL_U64(inode, inode, i_ino));
	id = hash_step(id, KERNEL_U64(inode, inode, i_size));
	return hash_step(id, time_written(inode)) | UINT64_C(1) << 63;
}

/* A node may be freed under us. What it then leads to is no mapping of this address space. */
ROUTINE uint64_t mapping_find(struct workspace *work, uint64_t address)
{
	struct user_walk *walk = walk_of(work);

	walk->mapping = (struct user_mapping){ 0, 0, 0, FILE_NONE };
	walk->next_address = 0;
	walk->node = KERNEL_U64(walk->memory, mm_struct, mm_mt.ma_root);
#pragma unroll
	for (int i = 0; i < TREE_HEIGHT_MAX; i++)
		if (!walk->node || mapping_descend(work, address))
			break;

	const uint64_t area = walk->node;

	if (!area)
		return false;
	if (KERNEL_U64(area, vm_area_struct, vm_mm) != walk->memory) {
		walk->has_failed = true;
		return false;
	}
	walk->mapping.start = KERNEL_U64(area, vm_area_struct, vm_start);
	walk->mapping.end = walk->next_address;
	walk->is_code = KERNEL_U64(area, vm_area_struct, vm_flags) & LINUX_VM_EXEC;
	walk->open_file = KERNEL_U64(area, vm_area_struct, vm_file);
	if (walk->open_file) {
		walk->mapping.offset = KERNEL_U64(area, vm_area_struct, vm_pgoff) << PAGE_BITS;
		walk->mapping.file = file_id(walk->open_file);
	} else if (walk->mapping.start == KERNEL_U64(walk->memory, mm_struct, context.vdso)) {
		walk->mapping.file = FILE_VDSO;
	}
	return true;
}

/* The tracer runs this on a mapping of its own, to learn a file's id as firings will see it. */
int identify_file(struct bpf_raw_tracepoint_args *context)
{
	/* The workspace of BEGIN may be in use on another thread, so this has the one after. */
	struct workspace *work = map_entry(
		workspaces, (uint32_t)(SETTING(cpu_count) * SETTING(workspaces_per_cpu) + 1));

	if (!work)
		return 0;
	walk_of(work)->memory = KERNEL_U64(bpf_get_current_task(), task_struct, mm);
	mapping_find(work, context->args[0]);
	spaces.identified = walk_of(work)->mapping.file;
	return 0;
}
