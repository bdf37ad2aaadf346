/* Reads .note.stapsdt. A site is believed only if it is a nop in the file's code. */
#include "object/notes.h"

#include <ctype.h>
#include <errno.h>
#include <gelf.h>
#include <string.h>

#include "base/spelling.h"

#define NOTE_OWNER "stapsdt"
enum { NOTE_TYPE = 3, NOTE_NAME_MAX = 255 };

/* What a note starts with. The provider, the name and the operands follow, each with its NUL. */
struct note_addresses {
	uint64_t site;
	uint64_t
		base; /* of .stapsdt.base when it was linked; a prelinker may have moved it since */
	uint64_t semaphore;
};

struct reader {
	struct object *object;
	struct notes *notes;
	bool is_x86;
	bool lacks_memory;
};

static void leave_out(struct reader *reader, const char *fault)
{
	if (reader->notes->malformed++ == 0)
		reader->notes->fault = fault;
}

static const char *take_text(const char **next, const char *end)
{
	const char *text = *next;
	const char *nul = memchr(text, '\0', (size_t)(end - text));

	*next = nul ? nul + 1 : end;
	return nul ? text : NULL;
}

static bool is_name(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) ||
	       (text[length] && strchr("_-.$", text[length])))
		length++;
	return length > 0 && length <= NOTE_NAME_MAX && text[length] == '\0';
}

static bool is_nop(const struct reader *reader, uint64_t address)
{
	static const uint8_t long_nop[] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };
	const struct section *section = object_section_at(reader->object, address);
	const uint8_t *bytes = object_bytes(reader->object, address, sizeof(long_nop));

	if (!section || !section->is_code)
		return false;
	return !reader->is_x86 || *object_bytes(reader->object, address, 1) == 0x90 ||
	       (bytes && memcmp(bytes, long_nop, sizeof(long_nop)) == 0);
}

static bool is_writable_counter(const struct object *object, uint64_t address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(object->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) &&
		    address >= segment.p_vaddr && segment.p_memsz >= sizeof(uint16_t) &&
		    address - segment.p_vaddr <= segment.p_memsz - sizeof(uint16_t))
			return address % sizeof(uint16_t) == 0;
	return false;
}

static void place_note(const struct object *object, struct note_addresses given, struct note *note)
{
	const struct section *base = object_section_named(object, ".stapsdt.base");
	const uint64_t shift = base && given.base ? base->range.start - given.base : 0;
	const struct symbol *function = object_symbol_at(object, given.site + shift);

	note->address = given.site + shift;
	note->semaphore = given.semaphore ? given.semaphore + shift : 0;
	note->function = function ? function->title : "";
}

/* They have the file's width and byte order. Returns the bytes that they take, or 0 if cut short.
 */
static size_t read_addresses(Elf *elf, const char *bytes, size_t size, struct note_addresses *out)
{
	const size_t width = gelf_getclass(elf) == ELFCLASS32 ? sizeof(uint32_t) : sizeof(uint64_t);
	const bool is_big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
	uint64_t words[3] = { 0 };

	if (size < COUNT_OF(words) * width)
		return 0;
	for (size_t i = 0; i < COUNT_OF(words) * width; i++) {
		const size_t place = is_big_endian ? width - 1 - i % width : i % width;

		words[i / width] |= (uint64_t)(uint8_t)bytes[i] << 8 * place;
	}
	*out = (struct note_addresses){ words[0], words[1], words[2] };
	return COUNT_OF(words) * width;
}

/* Returns what is wrong with it, or NULL. */
static const char *read_note(struct reader *reader, const char *bytes, size_t size)
{
	struct object *object = reader->object;
	struct note_addresses given;
	struct note note = { 0 };
	const char *next = bytes + read_addresses(object->elf, bytes, size, &given);

	if (next == bytes)
		return "it is cut short";

	const char *provider = take_text(&next, bytes + size);
	const char *name = take_text(&next, bytes + size);
	const char *operands = take_text(&next, bytes + size);

	if (!operands)
		return "it is cut short";
	/* The linker has discarded the function. */
	if (given.site == 0)
		return NULL;
	if (!is_name(provider) || !is_name(name))
		return "its name is not that of a probe";
	place_note(object, given, &note);
	if (!is_nop(reader, note.address))
		return "its site is not a nop in the code";
	if (note.semaphore && !is_writable_counter(object, note.semaphore))
		return "its semaphore is not in the data";

	const int failure = reader->is_x86 ? note_parse_operands(object, operands, &note) : 0;

	if (failure == EINVAL)
		return "its arguments cannot be understood";
	note.provider = provider;
	note.name = replace_double_underscores(&object->arena, name, '-');
	reader->lacks_memory |=
		failure || !note.name || !arena_push(&object->arena, &reader->notes->list, note);
	return NULL;
}

static void read_section(struct reader *reader, Elf_Data *data)
{
	size_t offset = 0, owner, description;
	GElf_Nhdr header;

	for (size_t next;
	     data && (next = gelf_getnote(data, offset, &header, &owner, &description));
	     offset = next) {
		const char *bytes = data->d_buf;
		const bool is_ours = header.n_type == NOTE_TYPE &&
				     header.n_namesz == sizeof(NOTE_OWNER) &&
				     memcmp(bytes + owner, NOTE_OWNER, sizeof(NOTE_OWNER)) == 0;
		const char *fault =
			is_ours ? read_note(reader, bytes + description, header.n_descsz)
				: "it is of another kind";

		if (fault)
			leave_out(reader, fault);
	}
	if (!data || offset < data->d_size)
		leave_out(reader, "it runs past the end of its section");
}

static bool is_python_3_11(struct object *object)
{
	enum { MINOR = 2, MAJOR = 3 }; /* bytes of Py_Version, which 3.11 was the first to have */
	const uint64_t address = object_address_of(object, "Py_Version");
	const uint8_t *version = address ? object_bytes(object, address, MAJOR + 1) : NULL;

	return version && version[MAJOR] == 3 && version[MINOR] == 11;
}

static bool is_pythons(const struct note *note, const char *name)
{
	return strcmp(note->provider, "python") == 0 && strcmp(note->name, name) == 0;
}

/*
 * Python 3.11 has function-entry on its path for tracing, which it takes while the semaphore of
 * line is raised.
 */
static void find_companions(struct object *object, struct notes *notes)
{
	uint64_t line = 0;

	VECTOR_EACH (note, &notes->list)
		if (is_pythons(note, "line"))
			line = note->semaphore;
	if (!line || !is_python_3_11(object))
		return;
	VECTOR_EACH (note, &notes->list)
		if (is_pythons(note, "function-entry"))
			note->companion = line;
}

const struct notes *object_notes(struct object *object)
{
	GElf_Ehdr file;
	GElf_Shdr header;
	size_t names = 0;

	if (object->notes)
		return object->notes;

	struct reader reader = {
		.object = object,
		.notes = ARENA_NEW(&object->arena, struct notes),
		.is_x86 = gelf_getehdr(object->elf, &file) && file.e_machine == EM_X86_64,
	};

	/* The notes are not loaded, but a debug file has a copy. */
	if (object->is_rebuilt && !object_load_symbols(object))
		return NULL;

	Elf *elf = object->is_rebuilt && object->debug_file ? object->debug_file->elf : object->elf;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *at = NULL; reader.notes && (at = elf_nextscn(elf, at));) {
		const char *name =
			gelf_getshdr(at, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;

		if (!name || header.sh_type != SHT_NOTE || strcmp(name, ".note.stapsdt") != 0)
			continue;
		if (!object_load_symbols(object))
			return NULL;
		read_section(&reader, elf_getdata(at, NULL));
	}
	if (reader.notes)
		find_companions(object, reader.notes);
	return object->notes = reader.lacks_memory ? NULL : reader.notes;
}
