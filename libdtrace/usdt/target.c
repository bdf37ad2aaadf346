/* Decides which machine the object of dtrace -G is for. */
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libdtrace/usdt/usdt.h"

/* The linker's name for the ELF header of the file that holds this code. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

/* The machines whose other data model has a number or flags of its own. */
static const struct sibling {
	uint16_t machines[2]; /* of 32 bits, and of 64 */
	uint32_t flags[2];
} siblings[] = {
	{ { EM_386, EM_X86_64 }, { 0, 0 } },
	{ { EM_ARM, EM_AARCH64 }, { EF_ARM_EABI_VER5, 0 } },
	{ { EM_PPC, EM_PPC64 }, { 0, 0 } },
};

static unsigned int bits_of(const struct usdt_target *target)
{
	return target->class == ELFCLASS64 ? 64 : 32;
}

static struct usdt_target own_target(unsigned int bits)
{
	struct usdt_target target = { own_header.e_ident[EI_CLASS], own_header.e_ident[EI_DATA],
				      own_header.e_machine, own_header.e_flags };
	const bool is_wide = bits == 64;

	if (bits == 0 || bits == bits_of(&target))
		return target;
	target.class = is_wide ? ELFCLASS64 : ELFCLASS32;
	for (size_t i = 0; i < COUNT_OF(siblings); i++) {
		if (siblings[i].machines[!is_wide] == target.machine) {
			target.machine = siblings[i].machines[is_wide];
			target.flags = siblings[i].flags[is_wide];
		}
	}
	return target;
}

/* Returns 1, or 0 for a file that names no machine: bitcode, an archive or libtool's text. */
static int read_target(const char *path, struct usdt_target *target, struct error *error)
{
	const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	GElf_Ehdr header;

	if (file < 0)
		return error_from_errno(error, "failed to open %s", path);

	Elf *elf = elf_begin(file, ELF_C_READ, NULL);
	int result = elf && gelf_getehdr(elf, &header);

	if (result)
		*target = (struct usdt_target){ header.e_ident[EI_CLASS], header.e_ident[EI_DATA],
						header.e_machine, header.e_flags };
	else if (fstat(file, &status) == 0 && S_ISDIR(status.st_mode))
		result = error_set(error, EISDIR, "%s is a directory", path);
	elf_end(elf);
	close(file);
	return result;
}

int usdt_choose_target(struct usdt_target *target, unsigned int bits, char *const *paths, int count,
		       struct error *error)
{
	const char *first = NULL;

	elf_version(EV_CURRENT);
	*target = own_target(bits);
	for (int i = 0; i < count; i++) {
		struct usdt_target found = { 0 };
		const int result = read_target(paths[i], &found, error);

		if (result < 0)
			return -1;
		if (result == 0)
			continue;
		if (bits && bits != bits_of(&found))
			return error_set(error, EINVAL, "%s is a %u-bit object, not a %u-bit one",
					 paths[i], bits_of(&found), bits);
		if (!first) {
			first = paths[i];
			*target = found;
		} else if (found.class != target->class || found.machine != target->machine ||
			   found.encoding != target->encoding) {
			return error_set(error, EINVAL, "%s and %s are for different machines",
					 first, paths[i]);
		}
	}
	return 0;
}
