/* Reads and writes a traced process's memory. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>

#include "driver/user/supervisor/supervisor.h"

size_t memory_read(pid_t tid, uint64_t address, void *to, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)(uintptr_t)address, size };
	ssize_t moved = process_vm_readv(tid, &local, 1, &remote, 1, 0);

	return moved < 0 ? 0 : (size_t)moved;
}

size_t memory_write(pid_t tid, uint64_t address, const void *from, size_t size)
{
	struct iovec local = { (void *)from, size }, remote = { (void *)(uintptr_t)address, size };
	ssize_t moved = process_vm_writev(tid, &local, 1, &remote, 1, 0);

	return moved < 0 ? 0 : (size_t)moved;
}

int memory_open(pid_t tid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/mem", tid);
	return open(path, O_RDWR | O_CLOEXEC);
}
