/* What the providers share in getting descriptors from the kernel. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>

#include "driver/bpf/bpf.h"

int perf_source_type(const char *source)
{
	char path[PATH_MAX], text[16];

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", source);

	FILE *file = fopen(path, "re");

	if (!file) {
		errno = errno == ENOENT ? ENODEV : errno;
		return -1;
	}

	const int type = fgets(text, sizeof(text), file) ? (int)strtol(text, NULL, 10) : -1;

	fclose(file);
	return type;
}

bool leave_room_after(int descriptor)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) != 0 || (rlim_t)descriptor < files.rlim_cur / 2)
		return true;
	files.rlim_cur = files.rlim_max;
	return setrlimit(RLIMIT_NOFILE, &files) == 0 && (rlim_t)descriptor < files.rlim_cur / 2;
}
