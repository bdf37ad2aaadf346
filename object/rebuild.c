/*
 * Makes an ELF file out of a loaded one, for when the file itself cannot be read. Each segment goes
 * back to its offset. Section headers are not loaded, so new ones are worked out from the program
 * headers and the dynamic section, and appended.
 */
#include <dwarf.h>
#include <errno.h>
#include <string.h>

#include "object/frames.h"
#include "object/loaded.h"

#define FILE_SIZE_MAX (1ULL << 32)
#define GAPS_SIZE_MAX (64ULL << 20)
#define GO_MAGIC "\xff Go buildinf:"

/* Null, .dynstr, .dynsym and .dynamic come first, since they refer to each other by number. */
enum { STRINGS_SECTION = 1 };

struct rebuilder {
	pid_t tid;
	const struct loaded_elf *elf;
	struct buffer *file;
	struct range extent;
	struct buffer sections; /* their headers */
	struct buffer names;
};

static const Elf64_Phdr *segment_at(const struct rebuilder *builder, uint64_t address)
{
	for (size_t i = 0; i < builder->elf->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &builder->elf->segments[i];

		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

static uint64_t offset_in(const Elf64_Phdr *segment, uint64_t address)
{
	return address - segment->p_vaddr + segment->p_offset;
}

static uint64_t room_after(const Elf64_Phdr *segment, uint64_t address)
{
	return segment ? segment->p_vaddr + segment->p_filesz - address : 0;
}

/* 0 outside the file. */
static uint32_t word_at(const struct rebuilder *builder, uint64_t address)
{
	const Elf64_Phdr *segment = segment_at(builder, address);
	uint32_t word = 0;

	if (segment && room_after(segment, address) >= sizeof(word))
		memcpy(&word, builder->file->bytes + offset_in(segment, address), sizeof(word));
	return word;
}

static uint64_t without_bias(const struct rebuilder *builder, uint64_t word)
{
	const uint64_t address = word - builder->elf->bias;

	return range_holds(builder->extent, address) ? address : word;
}

/* The sweep finds branch targets by the pointers in data, which the loader has relocated. */
static void undo_relocations(const struct rebuilder *builder, const Elf64_Phdr *segment)
{
	const uint64_t end = segment->p_offset + segment->p_filesz;
	uint64_t word;

	for (uint64_t at = align_up(segment->p_offset, sizeof(word)); at + sizeof(word) <= end;
	     at += sizeof(word)) {
		memcpy(&word, builder->file->bytes + at, sizeof(word));
		word = without_bias(builder, word);
		memcpy(builder->file->bytes + at, &word, sizeof(word));
	}
}

static bool is_readable(const struct rebuilder *builder, const Elf64_Phdr *segment)
{
	const uint64_t last = builder->elf->bias + segment->p_vaddr + segment->p_filesz - 1;
	char byte;

	return segment->p_offset <= FILE_SIZE_MAX && segment->p_filesz <= FILE_SIZE_MAX &&
	       (segment->p_filesz == 0 || proc_peek(builder->tid, last, &byte, 1) == 1);
}

/* Forged headers must not make us allocate much more than the process has mapped. */
static bool measure(struct rebuilder *builder)
{
	uint64_t size = sizeof(Elf64_Ehdr), loaded = 0;

	builder->extent = (struct range){ UINT64_MAX, 0 };
	for (size_t i = 0; i < builder->elf->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &builder->elf->segments[i];

		if (segment->p_type != PT_LOAD)
			continue;
		if (!is_readable(builder, segment))
			return false;
		loaded += segment->p_filesz;
		size = max_u64(size, segment->p_offset + segment->p_filesz);
		builder->extent.start = min_u64(builder->extent.start, segment->p_vaddr);
		builder->extent.end =
			max_u64(builder->extent.end, segment->p_vaddr + segment->p_memsz);
	}
	if (size > loaded + GAPS_SIZE_MAX)
		return false;
	buffer_repeat(builder->file, 0, align_up(size, sizeof(uint64_t)));
	return !builder->file->failed;
}

static bool copy_segments(const struct rebuilder *builder)
{
	for (size_t i = 0; i < builder->elf->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &builder->elf->segments[i];

		if (segment->p_type != PT_LOAD)
			continue;
		if (proc_peek(builder->tid, builder->elf->bias + segment->p_vaddr,
			      builder->file->bytes + segment->p_offset,
			      segment->p_filesz) != segment->p_filesz)
			return false;
		if ((segment->p_flags & (PF_W | PF_X)) == PF_W)
			undo_relocations(builder, segment);
	}
	return true;
}

/* The section is cut to the segment that it starts in, and is empty if there is none. */
static void add_section(struct rebuilder *builder, const char *name, Elf64_Shdr section)
{
	const Elf64_Phdr *segment = segment_at(builder, section.sh_addr);

	section.sh_name = (uint32_t)builder->names.size;
	section.sh_flags |= SHF_ALLOC;
	section.sh_offset = segment ? offset_in(segment, section.sh_addr) : 0;
	section.sh_size = min_u64(section.sh_size, room_after(segment, section.sh_addr));
	buffer_append(&builder->names, name, strlen(name) + 1);
	buffer_append(&builder->sections, &section, sizeof(section));
}

static void add_bytes(struct rebuilder *builder, const char *name, struct range range,
		      uint64_t flags)
{
	if (range.start < range.end)
		add_section(builder, name,
			    (Elf64_Shdr){ .sh_type = SHT_PROGBITS,
					  .sh_flags = flags,
					  .sh_addr = range.start,
					  .sh_size = range.end - range.start });
}

/* glibc relocates these in place, and musl does not. 0 if there is no such tag. */
static uint64_t dynamic_address(const struct rebuilder *builder, int64_t tag)
{
	uint64_t value;

	return loaded_dynamic_value(builder->tid, builder->elf, tag, &value)
		       ? without_bias(builder, value)
		       : 0;
}

/*
 * A GNU hash table has four counts, a filter, buckets and chains. The last symbol ends the chain of
 * the highest bucket, which is marked by its low bit.
 */
static uint64_t count_hashed_symbols(const struct rebuilder *builder, uint64_t table)
{
	const uint64_t word = sizeof(uint32_t), first = word_at(builder, table + word);
	const uint64_t buckets = table + 4 * word + word_at(builder, table + 2 * word) * 2 * word;
	const uint64_t chains = buckets + word_at(builder, table) * word;
	uint64_t last = 0;

	for (uint64_t at = buckets; at < chains && segment_at(builder, at); at += word)
		last = max_u64(last, word_at(builder, at));
	if (last < first)
		return first;
	for (uint64_t at = chains + (last - first) * word;
	     segment_at(builder, at) && !(word_at(builder, at) & 1); at += word)
		last++;
	return last + 1;
}

static uint64_t count_symbols(const struct rebuilder *builder)
{
	const uint64_t plain = dynamic_address(builder, DT_HASH);
	const uint64_t gnu = dynamic_address(builder, DT_GNU_HASH);

	if (plain)
		return word_at(builder, plain + sizeof(uint32_t));
	return gnu ? count_hashed_symbols(builder, gnu) : 0;
}

static void add_dynamic_sections(struct rebuilder *builder)
{
	const Elf64_Phdr *dynamic = loaded_segment(builder->elf, PT_DYNAMIC, 0);
	uint64_t strings_size;

	if (!dynamic || !loaded_dynamic_value(builder->tid, builder->elf, DT_STRSZ, &strings_size))
		return;
	add_section(builder, ".dynstr",
		    (Elf64_Shdr){ .sh_type = SHT_STRTAB,
				  .sh_addr = dynamic_address(builder, DT_STRTAB),
				  .sh_size = strings_size });
	add_section(builder, ".dynsym",
		    (Elf64_Shdr){ .sh_type = SHT_DYNSYM,
				  .sh_addr = dynamic_address(builder, DT_SYMTAB),
				  .sh_size = count_symbols(builder) * sizeof(Elf64_Sym),
				  .sh_link = STRINGS_SECTION });
	add_section(builder, ".dynamic",
		    (Elf64_Shdr){ .sh_type = SHT_DYNAMIC,
				  .sh_addr = dynamic->p_vaddr,
				  .sh_size = dynamic->p_filesz,
				  .sh_link = STRINGS_SECTION });
}

/* The index gives the start of .eh_frame. Each entry starts with its size, and the last is empty.
 */
static void add_frame_sections(struct rebuilder *builder)
{
	const Elf64_Phdr *index = loaded_segment(builder->elf, PT_GNU_EH_FRAME, 0);

	if (!index ||
	    (word_at(builder, index->p_vaddr) >> 8 & 0xff) != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return;

	const uint64_t field = index->p_vaddr + sizeof(uint32_t);
	const uint64_t start = field + (uint64_t)(int32_t)word_at(builder, field);
	uint64_t end = start;

	while (word_at(builder, end) != 0)
		end += sizeof(uint32_t) + word_at(builder, end);
	add_bytes(builder, ".eh_frame_hdr",
		  (struct range){ index->p_vaddr, index->p_vaddr + index->p_filesz }, 0);
	add_bytes(builder, ".eh_frame", (struct range){ start, end + sizeof(uint32_t) }, 0);
}

/* Go's code is patched with more care, and is known by this section. */
static void add_go_section(struct rebuilder *builder, const Elf64_Phdr *segment)
{
	const char *bytes = builder->file->bytes + segment->p_offset;
	const char *found = memmem(bytes, segment->p_filesz, GO_MAGIC, strlen(GO_MAGIC));
	const uint64_t start = found ? segment->p_vaddr + (uint64_t)(found - bytes) : 0;

	if (found)
		add_bytes(builder, ".go.buildinfo",
			  (struct range){ start, start + strlen(GO_MAGIC) }, 0);
}

/* Older linkers put read-only data in the segment of the code, on either side of it. */
static void add_loaded_sections(struct rebuilder *builder, const Elf64_Phdr *segment,
				struct range functions)
{
	const struct range whole = { segment->p_vaddr, segment->p_vaddr + segment->p_filesz };
	struct range code = { whole.end, whole.end };

	if (segment->p_flags & PF_X) {
		const struct range known = { max_u64(whole.start, functions.start),
					     min_u64(whole.end, functions.end) };

		code = segment->p_offset == 0 && known.start < known.end ? known : whole;
	}
	if (segment->p_flags & PF_W)
		add_go_section(builder, segment);
	add_bytes(builder, ".data", (struct range){ whole.start, code.start }, 0);
	add_bytes(builder, ".text", code, SHF_EXECINSTR);
	add_bytes(builder, ".data", (struct range){ code.end, whole.end }, 0);
}

static void add_segment_sections(struct rebuilder *builder, struct range functions)
{
	const Elf64_Phdr *constant = loaded_segment(builder->elf, PT_GNU_RELRO, 0);

	/* An address belongs to the first section that holds it. */
	if (constant)
		add_bytes(
			builder, ".data.rel.ro",
			(struct range){ constant->p_vaddr, constant->p_vaddr + constant->p_filesz },
			0);
	for (size_t i = 0; i < builder->elf->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &builder->elf->segments[i];

		if (segment->p_type == PT_LOAD)
			add_loaded_sections(builder, segment, functions);
		else if (segment->p_type == PT_NOTE)
			add_section(builder, ".note",
				    (Elf64_Shdr){ .sh_type = SHT_NOTE,
						  .sh_addr = segment->p_vaddr,
						  .sh_size = segment->p_filesz,
						  .sh_addralign = segment->p_align });
	}
}

/* Appends the section headers so far, and their names. */
static bool write_sections(const struct rebuilder *builder)
{
	struct buffer *file = builder->file;
	Elf64_Ehdr header = builder->elf->header;
	const Elf64_Shdr names = { .sh_type = SHT_STRTAB,
				   .sh_offset = file->size + builder->sections.size + sizeof(names),
				   .sh_size = builder->names.size };

	header.e_shoff = file->size;
	header.e_shentsize = sizeof(names);
	header.e_shstrndx = (uint16_t)(builder->sections.size / sizeof(names));
	header.e_shnum = (uint16_t)(header.e_shstrndx + 1);
	memcpy(file->bytes, &header, sizeof(header));
	buffer_append(file, builder->sections.bytes, builder->sections.size);
	buffer_append(file, &names, sizeof(names));
	buffer_append(file, builder->names.bytes, builder->names.size);
	file->failed |= builder->sections.failed || builder->names.failed;
	return !file->failed;
}

static bool widen(void *context, struct range function)
{
	struct range *all = context;

	*all = (struct range){ min_u64(all->start, function.start),
			       max_u64(all->end, function.end) };
	return true;
}

/* From the first function of .eh_frame to the last, as a draft of the file shows them. */
static struct range span_of_functions(const struct rebuilder *builder)
{
	struct range all = { UINT64_MAX, 0 };
	const size_t size = builder->file->size;
	struct error error = { .code = 0 };
	struct object *draft =
		write_sections(builder)
			? object_open_image(builder->file->bytes, builder->file->size, &error)
			: NULL;

	if (draft)
		frames_visit(draft, &(struct frame_visitor){ .function = widen, .context = &all });
	object_close(draft);
	buffer_truncate(builder->file, size);
	builder->file->failed |= error.code == ENOMEM;
	return all;
}

bool loaded_rebuild(pid_t tid, const struct loaded_elf *elf, struct buffer *file)
{
	struct rebuilder builder = { .tid = tid, .elf = elf, .file = file };

	if (!measure(&builder) || !copy_segments(&builder))
		return false;
	buffer_repeat(&builder.sections, 0, sizeof(Elf64_Shdr));
	buffer_putc(&builder.names, '\0');
	add_dynamic_sections(&builder);
	add_frame_sections(&builder);
	add_segment_sections(&builder, span_of_functions(&builder));

	const bool is_written = write_sections(&builder);

	buffer_free(&builder.sections);
	buffer_free(&builder.names);
	return is_written;
}
