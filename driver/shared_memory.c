/* Makes sealed files in memory, and names the limit that forbids one. */
#include "driver/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static bool exceeds_limit(int resource, size_t size)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) == 0 && size > limit.rlim_cur;
}

/* The seals keep a traced process from truncating the file under the tracer. */
void *shared_memory_map(const char *name, size_t size, int seals, int *descriptor,
			struct error *error)
{
	void *bytes = MAP_FAILED;

	/* The kernel would answer with SIGXFSZ. */
	if (exceeds_limit(RLIMIT_FSIZE, size)) {
		error_set(error, EFBIG,
			  "tracing needs a sparse file of %zu MB in memory: raise the limit on "
			  "file size (ulimit -f)",
			  size >> 20);
		return NULL;
	}
	*descriptor = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (*descriptor >= 0 && ftruncate(*descriptor, (off_t)size) == 0)
		bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE,
			     *descriptor, 0);
	if (bytes != MAP_FAILED && fcntl(*descriptor, F_ADD_SEALS,
					 seals | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0) {
		madvise(bytes, size, MADV_DONTDUMP);
		return bytes;
	}
	error_from_errno(error, "cannot reserve %zu MB of address space for tracing%s", size >> 20,
			 exceeds_limit(RLIMIT_AS, RLIM_INFINITY) ? " within its limit (ulimit -v)"
								 : "");
	if (bytes != MAP_FAILED)
		munmap(bytes, size);
	if (*descriptor >= 0)
		close(*descriptor);
	return NULL;
}

void shared_memory_unmap(void *bytes, size_t size, int descriptor)
{
	if (!bytes)
		return;
	munmap(bytes, size);
	close(descriptor);
}
