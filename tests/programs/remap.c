/*
 * Maps the library that is its argument in the ways that the words of its input name, and calls it.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/sendfile.h>

#include "tests/programs/steps.h"

enum { PAGE = 4096, ROOM = 1 << 20 };

static const char *library;
static int (*outer)(int (*)(void)); /* in the latest mapping */
static int descriptor = -1;
static off_t outer_offset;
static char *copy, map_path[64];

static PROBED int inner(void)
{
	return (getppid() >= 0) + 6;
}

static PROBED void call(void)
{
	REQUIRE(outer(inner) == 9);
}

static void use(void *handle)
{
	struct link_map *map;

	REQUIRE(handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0);
	outer = (int (*)(int (*)(void)))dlsym(handle, "movable_outer");
	outer_offset = (off_t)((uintptr_t)outer - map->l_addr);
}

static void call_chosen(void)
{
	REQUIRE(((int (*)(void))dlsym(dlopen(library, RTLD_NOW), "chosen"))() == 5);
}

static void load(void)
{
	use(dlopen(library, RTLD_NOW));
}

static void load_in_namespace(void)
{
	use(dlmopen(LM_ID_NEWLM, library, RTLD_NOW));
}

static void load_from_memfd(void)
{
	const int file = open(library, O_RDONLY | O_CLOEXEC);
	char path[64];

	descriptor = memfd_create("movable", MFD_CLOEXEC);
	REQUIRE(sendfile(descriptor, file, NULL, ROOM) > 0 && close(file) == 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
	use(dlopen(path, RTLD_NOW));
}

static void close_memfd(void)
{
	close(descriptor);
}

/* It lies amid readable memory, which must not be taken for the rest of the library. */
static void map_again(off_t offset, int protection, int flags)
{
	const int file = open(library, O_RDONLY | O_CLOEXEC);
	char *room = mmap(NULL, ROOM, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	copy = mmap(room + ROOM / 2, (size_t)(outer_offset - offset) + 1, protection,
		    flags | MAP_FIXED, file, offset);
	REQUIRE(copy != MAP_FAILED && close(file) == 0);
	outer = (int (*)(int (*)(void)))(copy + outer_offset - offset);
}

static void map_code(void)
{
	map_again(outer_offset / PAGE * PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE);
}

static void map_whole(void)
{
	map_again(0, PROT_READ | PROT_EXEC, MAP_PRIVATE);
}

static void map_shared(void)
{
	map_again(outer_offset / PAGE * PAGE, PROT_READ | PROT_EXEC, MAP_SHARED);
}

static void map_writable(void)
{
	map_again(outer_offset / PAGE * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE);
}

static void map_then_protect(void)
{
	map_again(0, PROT_READ, MAP_PRIVATE);
	REQUIRE(mprotect(copy + outer_offset / PAGE * PAGE, PAGE, PROT_READ | PROT_EXEC) == 0);
}

/*
 * Maps the library segment by segment, as a loader does, so that dtrace sees it half done. Its
 * semaphore must be raised once dtrace has looked again.
 */
static void load_slowly(void)
{
	const char *base = (const char *)outer - outer_offset;
	const char *semaphore = dlsym(dlopen(library, RTLD_NOW), "is_counted");
	const ElfW(Ehdr) *header = (const void *)base;
	const ElfW(Phdr) *segments = (const void *)(base + header->e_phoff);
	const int file = open(library, O_RDONLY | O_CLOEXEC);
	char *room = mmap(NULL, ROOM, PROT_READ, MAP_PRIVATE, file, 0);

	for (const ElfW(Phdr) *at = segments; at < segments + header->e_phnum; at++)
		REQUIRE(at->p_type != PT_LOAD ||
			mmap(room + at->p_vaddr / PAGE * PAGE, at->p_vaddr % PAGE + at->p_filesz,
			     PROT_READ | (at->p_flags & PF_X ? PROT_EXEC : 0) |
				     (at->p_flags & PF_W ? PROT_WRITE : 0),
			     MAP_PRIVATE | MAP_FIXED, file,
			     (off_t)(at->p_offset / PAGE * PAGE)) != MAP_FAILED);
	close(file);
	map_code();
	printf("semaphore %d\n", room[semaphore - base]);
}

static const ElfW(Phdr) * code_segment(const char *base)
{
	const ElfW(Ehdr) *header = (const void *)base;
	const ElfW(Phdr) *code = (const void *)(base + header->e_phoff);

	while (code->p_type != PT_LOAD || !(code->p_flags & PF_X))
		code++;
	return code;
}

/* As V8 does where it cannot map its file again. */
static void copy_code(void)
{
	const char *base = (const char *)outer - outer_offset;
	const ElfW(Phdr) *code = code_segment(base);

	copy = mmap(NULL, code->p_filesz + 2 * (size_t)PAGE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(copy + PAGE, base + code->p_vaddr, code->p_filesz);
	REQUIRE(mprotect(copy + PAGE, code->p_filesz, PROT_READ | PROT_EXEC) == 0);
	outer = (int (*)(int (*)(void)))(copy + PAGE + outer_offset - code->p_vaddr);
}

/* As Node.js does for huge pages. Another mapping makes dtrace look while the code is away. */
static void move_code(void)
{
	char *base = (char *)outer - outer_offset;
	const ElfW(Phdr) *code = code_segment(base);
	char *start = base + code->p_vaddr / PAGE * PAGE;
	const size_t size = code->p_vaddr % PAGE + code->p_filesz;
	const size_t whole = (size + PAGE - 1) / PAGE * PAGE;
	char *saved = malloc(whole);

	REQUIRE(saved);
	memcpy(saved, start, whole);
	REQUIRE(mmap(start, whole, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		     -1, 0) == start);
	map_code();
	outer = (int (*)(int (*)(void)))(base + outer_offset);
	memcpy(start, saved, whole);
	REQUIRE(mprotect(start, whole, PROT_READ | PROT_EXEC) == 0);
	free(saved);
}

/* Puts a fresh mapping in the place of the one that map_code has made. */
static void map_over(void)
{
	const int file = open(library, O_RDONLY | O_CLOEXEC);

	REQUIRE(mmap(copy, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file,
		     outer_offset / PAGE * PAGE) == copy);
	close(file);
}

/* Generated code, just after the last mapping if there is one. It calls inner, and adds 2. */
static void generate(void)
{
	static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7,
					      0x83, 0xc0, 0x02, 0x5d, 0xc3 };
	char *page = mmap(copy ? copy + PAGE : NULL, PAGE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | (copy ? MAP_FIXED : 0), -1, 0);

	memcpy(page, code, sizeof(code));
	REQUIRE(mprotect(page, PAGE, PROT_READ | PROT_EXEC) == 0);
	outer = (int (*)(int (*)(void)))page;
	snprintf(map_path, sizeof(map_path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(map_path, "we");

	REQUIRE(map);
	fprintf(map, "%lx %zx generated\n", (unsigned long)page, sizeof(code));
	fclose(map);
}

static void delete_map(void)
{
	REQUIRE(unlink(map_path) == 0);
}

static void hide_tmp(void)
{
	REQUIRE(mount("none", "/tmp", "tmpfs", 0, NULL) == 0);
}

static void lock(void)
{
	static char page[PAGE];

	REQUIRE(mlock(page, 1) == 0);
}

int main(int argc, char **argv)
{
	static const struct mode steps[] = {
		{ "call", call },
		{ "choose", call_chosen },
		{ "load", load },
		{ "namespace", load_in_namespace },
		{ "memfd", load_from_memfd },
		{ "close", close_memfd },
		{ "code", map_code },
		{ "whole", map_whole },
		{ "shared", map_shared },
		{ "writable", map_writable },
		{ "protect", map_then_protect },
		{ "copy", copy_code },
		{ "move", move_code },
		{ "slowly", load_slowly },
		{ "over", map_over },
		{ "generate", generate },
		{ "delete", delete_map },
		{ "hide", hide_tmp },
		{ "lock", lock },
		{ NULL, NULL },
	};

	REQUIRE(argc == 2);
	library = argv[1];
	run_steps(steps);
	return 0;
}
