/*
 * Takes on an identity, descriptors or a directory, and shows each off in a call of lseek(-4242).
 */
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "tests/programs/target.h"

enum { MARK = -4242, UNOPENED = 50, NAME_LENGTH = 100, DEPTH = 12 };

static void show(long descriptor, const char *text)
{
	REQUIRE(syscall(SYS_lseek, MARK, descriptor, text) == -1);
}

static void show_files(void)
{
	const int kept = open("kept", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	const int gone = open("gone", O_WRONLY | O_CREAT | O_APPEND, 0600);

	REQUIRE(write(kept, "abc", 3) == 3 && unlink("gone") == 0);
	show(kept, NULL);
	show(gone, NULL);
	show(open("/", O_RDONLY), NULL);
	show(memfd_create("notes", 0), NULL);
	show(eventfd(0, 0), NULL);
	show(syscall(SYS_pidfd_open, getpid(), 0), NULL);
	show(open("/proc/self/ns/uts", O_RDONLY), NULL);
	show(UNOPENED, NULL);
	show(-1, NULL);
}

static void show_with_link(int descriptor)
{
	char path[NAME_LENGTH], link[NAME_LENGTH] = "";

	snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
	REQUIRE(readlink(path, link, sizeof(link) - 1) > 0);
	show(descriptor, link);
}

static void show_channels(void)
{
	int ends[2];

	REQUIRE(pipe(ends) == 0);
	show_with_link(ends[0]);
	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	show_with_link(ends[0]);
}

static void descend(void)
{
	char name[NAME_LENGTH + 1] = "";

	memset(name, 'd', NAME_LENGTH);
	for (int i = 0; i < DEPTH; i++) {
		mkdir(name, 0700);
		REQUIRE(chdir(name) == 0);
	}
}

/* Each file holds a path, which the kernel is the first to touch. */
static void exec_unseen(char **files)
{
	for (; *files; files++)
		execl(mmap(NULL, NAME_LENGTH, PROT_READ, MAP_PRIVATE, open(*files, O_RDONLY), 0),
		      "true", NULL);
}

static void touch_unmapped(void)
{
	volatile char *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(prctl(PR_SET_DUMPABLE, 0) == 0 && munmap((void *)page, 1) == 0);
	*page = 0;
}

int main(int argc, char **argv)
{
	REQUIRE(argc >= 2);
	if (strcmp(argv[1], "channels") == 0) {
		show_channels();
	} else if (strcmp(argv[1], "exec") == 0) {
		exec_unseen(argv + 2);
	} else if (strcmp(argv[1], "fault") == 0) {
		touch_unmapped();
	} else if (strcmp(argv[1], "apart") == 0) {
		REQUIRE(setsid() > 0 && setregid(21, 22) == 0 && setreuid(11, 12) == 0);
		show(0, NULL);
	} else if (strcmp(argv[1], "files") == 0) {
		REQUIRE(chdir(argv[2]) == 0);
		show_files();
	} else {
		REQUIRE(chdir(argv[2]) == 0);
		if (strcmp(argv[1], "deep") == 0)
			descend();
		else
			REQUIRE(chroot(".") == 0);
		show(open("inmost", O_RDWR | O_CREAT, 0600), NULL);
	}
	return 0;
}
