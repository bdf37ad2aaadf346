/*
 * Fills the structs of dif/structs.h from the kernel's own. Each routine takes scratch and returns
 * the struct's D address, or 0 after a fault. A task that is out of scope gives only zeros.
 */
#ifndef DRIVER_BPF_KERNEL_DESCRIBE_H
#define DRIVER_BPF_KERNEL_DESCRIBE_H

#include "dif/structs.h"
#include "driver/bpf/kernel/kernel.h"

/* task is the address of a struct task_struct. */
uint64_t describe_process(struct workspace *work, uint64_t task);
uint64_t describe_thread(struct workspace *work, uint64_t task);
/* For a process that has just been forked, whose memory is still like the current one's. */
uint64_t describe_child(struct workspace *work, uint64_t task);
uint64_t describe_cpu(struct workspace *work, uint64_t cpu);
/* file is the address of a struct file, or 0 for "<none>". */
uint64_t describe_file(struct workspace *work, uint64_t file);
/* The same from a struct vfsmount and a struct dentry, which may be 0; with no offset or flags. */
uint64_t describe_path(struct workspace *work, uint64_t mount, uint64_t dentry);
/* A struct vfsmount that leads to a dentry, from the tracer's root if any does; or 0. */
uint64_t find_mount(struct workspace *work, uint64_t dentry);

static inline uint64_t descriptor_table(uint64_t task)
{
	return KERNEL_U64(KERNEL_U64(task, task_struct, files), files_struct, fdt);
}

/* The struct file behind one of a task's descriptors, or 0. */
static inline uint64_t file_of(uint64_t task, uint32_t descriptor)
{
	const uint64_t open = descriptor_table(task);

	return descriptor < KERNEL_U32(open, fdtable, max_fds)
		       ? kernel_read(KERNEL_U64(open, fdtable, fd) + (uint64_t)descriptor * WORD,
				     WORD)
		       : 0;
}

/* Whether it is the process that holds a -c command for the tracer. */
uint64_t is_supervisor(uint64_t task);

/* The task that the built-in variables speak of; 0 if it is out of scope. */
static inline uint64_t firing_task(const struct workspace *work)
{
	return is_outside(work) ? 0 : bpf_get_current_task();
}

#endif
