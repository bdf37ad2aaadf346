/* Finds a module from the loader's own list, which needs no descriptor and is never out of date. */
#include <elf.h>

#include "driver/user/unwind/tables.h"

/* Offsets in the loader's struct r_debug and struct link_map, which debuggers rely on. */
enum { DEBUG_VERSION = 0, DEBUG_FIRST_MODULE = 8, DEBUG_NEXT = 40 };
enum { MODULE_BIAS = 0, MODULE_NEXT = 24 };
/* From this version on, each namespace of dlmopen has a struct r_debug that leads to the next. */
enum { VERSION_WITH_NAMESPACES = 2, NAMESPACES_MAX = 64 };
enum { HEADERS_MAX = 256, DYNAMIC_ENTRIES_MAX = 1024, MODULES_MAX = 16384 };

#define READ(cursor, address, type, member)                                                        \
	cursor_unsigned_at(cursor, (address) + offsetof(type, member), sizeof(((type *)0)->member))

struct module_parts {
	bool holds_pc;
	uint64_t frame_index;
	uint64_t dynamic;
};

static struct module_parts read_headers(struct cursor *cursor, uint64_t headers, uint64_t count,
					uint64_t bias, uint64_t pc)
{
	struct module_parts parts = { false, 0, 0 };

	for (uint64_t i = 0; i < min_u64(count, HEADERS_MAX); i++, headers += sizeof(Elf64_Phdr)) {
		const uint64_t type = READ(cursor, headers, Elf64_Phdr, p_type);
		const uint64_t start = bias + READ(cursor, headers, Elf64_Phdr, p_vaddr);

		if (type == PT_LOAD)
			parts.holds_pc |= pc - start < READ(cursor, headers, Elf64_Phdr, p_memsz);
		else if (type == PT_GNU_EH_FRAME)
			parts.frame_index = start;
		else if (type == PT_DYNAMIC)
			parts.dynamic = start;
	}
	return parts;
}

static uint64_t find_debug(struct cursor *cursor, uint64_t dynamic)
{
	for (int i = 0; dynamic && i < DYNAMIC_ENTRIES_MAX; i++, dynamic += sizeof(Elf64_Dyn)) {
		const uint64_t tag = READ(cursor, dynamic, Elf64_Dyn, d_tag);
		const uint64_t debug = READ(cursor, dynamic, Elf64_Dyn, d_un);

		if (tag == DT_NULL)
			break;
		if (tag == DT_DEBUG)
			return debug;
	}
	return 0;
}

static uint64_t nearer(uint64_t best, uint64_t base, uint64_t pc)
{
	return base <= pc ? max_u64(best, base) : best;
}

/* A library is linked at 0, so its bias is the address of its ELF header. */
static uint64_t nearest_listed(struct cursor *cursor, uint64_t best, uint64_t debug, uint64_t pc)
{
	uint64_t module = cursor_unsigned_at(cursor, debug + DEBUG_FIRST_MODULE, sizeof(uint64_t));

	for (int i = 0; module && i < MODULES_MAX; i++) {
		best = nearer(best,
			      cursor_unsigned_at(cursor, module + MODULE_BIAS, sizeof(uint64_t)),
			      pc);
		module = cursor_unsigned_at(cursor, module + MODULE_NEXT, sizeof(uint64_t));
	}
	return best;
}

static uint64_t unlisted_count(const struct unwind_roots *roots)
{
	return min_u64(roots->unlisted_count, UNWIND_UNLISTED_MAX);
}

static uint64_t library_below(struct cursor *cursor, const struct unwind_roots *roots,
			      uint64_t debug, uint64_t pc)
{
	uint64_t best = nearer(nearer(0, roots->loader, pc), roots->vdso, pc);

	for (uint64_t i = 0; i < unlisted_count(roots); i++)
		best = nearer(best, roots->unlisted[i].header, pc);
	for (int i = 0; debug && i < NAMESPACES_MAX; i++) {
		best = nearest_listed(cursor, best, debug, pc);
		if (cursor_unsigned_at(cursor, debug + DEBUG_VERSION, sizeof(int)) <
		    VERSION_WITH_NAMESPACES)
			break;
		debug = cursor_unsigned_at(cursor, debug + DEBUG_NEXT, sizeof(uint64_t));
	}
	return best;
}

uint64_t original_pc(const struct unwind_roots *roots, uint64_t pc)
{
	for (uint64_t i = 0; i < unlisted_count(roots); i++)
		if (pc >= roots->unlisted[i].start && pc < roots->unlisted[i].end)
			return pc + roots->unlisted[i].shift;
	return pc;
}

struct module_tables find_module(struct cursor *cursor, const struct unwind_roots *roots,
				 uint64_t pc)
{
	struct module_parts parts =
		read_headers(cursor, roots->headers, roots->header_count, roots->bias, pc);

	if (parts.holds_pc)
		return (struct module_tables){ roots->headers, parts.frame_index };

	const uint64_t debug = roots->debug ? roots->debug : find_debug(cursor, parts.dynamic);
	const uint64_t base = library_below(cursor, roots, debug, pc);

	if (!base)
		return (struct module_tables){ 0, 0 };

	const uint64_t headers = base + READ(cursor, base, Elf64_Ehdr, e_phoff);

	parts = read_headers(cursor, headers, READ(cursor, base, Elf64_Ehdr, e_phnum), base, pc);
	return parts.holds_pc ? (struct module_tables){ headers, parts.frame_index }
			      : (struct module_tables){ 0, 0 };
}
