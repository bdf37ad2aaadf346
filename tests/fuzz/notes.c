/*
 * A libFuzzer target: any notes, and any list of operands, are refused or are safe to act on. The
 * input is the .note.stapsdt section of a small file that has code and data.
 */
#include <elf.h>
#include <stddef.h>
#include <string.h>

#include "object/notes.h"

enum { CODE = 0x1000, DATA = 0x2000, PART_SIZE = 64, REGISTERS = 16, NOP = 0x90 };
enum { NO_SECTION, NAMES, TEXT, NOTES, SECTION_COUNT };

struct names {
	char none[1];
	char text[sizeof(".text")];
	char notes[sizeof(".note.stapsdt")];
};

struct file {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	Elf64_Shdr sections[SECTION_COUNT];
	struct names names;
	uint8_t code[PART_SIZE];
	_Alignas(uint64_t) uint8_t notes[];
};

static struct file *wrap(const uint8_t *notes, size_t size)
{
	struct file *file = calloc(1, sizeof(*file) + size);

	if (!file)
		abort();
	*file = (struct file){
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN, .e_machine = EM_X86_64, .e_version = EV_CURRENT,
			    .e_phoff = offsetof(struct file, segments), .e_shoff = offsetof(struct file, sections),
			    .e_ehsize = sizeof(Elf64_Ehdr), .e_phentsize = sizeof(Elf64_Phdr), .e_phnum = 2,
			    .e_shentsize = sizeof(Elf64_Shdr), .e_shnum = SECTION_COUNT, .e_shstrndx = NAMES, },
		.segments = { { PT_LOAD, PF_R | PF_X, .p_vaddr = CODE, .p_memsz = PART_SIZE },
			      { PT_LOAD, PF_R | PF_W, .p_vaddr = DATA, .p_memsz = PART_SIZE } },
		.sections = {
			[NAMES] = { 0, SHT_STRTAB, .sh_offset = offsetof(struct file, names), .sh_size = sizeof(struct names) },
			[TEXT] = { offsetof(struct names, text), SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, CODE, offsetof(struct file, code), .sh_size = PART_SIZE },
			[NOTES] = { offsetof(struct names, notes), SHT_NOTE, .sh_offset = offsetof(struct file, notes), .sh_size = size, .sh_addralign = sizeof(uint32_t) },
		},
		.names = { "", ".text", ".note.stapsdt" },
	};
	memset(file->code, NOP, PART_SIZE / 2);
	memcpy(file->notes, notes, size);
	return file;
}

static bool is_register(uint8_t number)
{
	return number < REGISTERS || number == NO_REGISTER;
}

static bool is_small_power_of_two(uint8_t number)
{
	return number == 1 || number == 2 || number == 4 || number == 8;
}

static void check_operands(const struct note *note)
{
	if (note->operands.count > OPERANDS_MAX)
		abort();
	VECTOR_EACH (operand, &note->operands)
		if (!is_register(operand->base) || !is_register(operand->index) ||
		    !is_small_power_of_two(operand->size) || !is_small_power_of_two(operand->scale))
			abort();
}

static void check_note(const struct note *note)
{
	if (note->address - CODE >= PART_SIZE / 2 || !note->provider[0] || !note->name[0] ||
	    (note->semaphore && note->semaphore - DATA > PART_SIZE - sizeof(uint16_t)))
		abort();
	check_operands(note);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct file *file = wrap(data, size);
	char *text = strndup((const char *)data, size);
	struct note bare = { 0 };
	struct error error;
	struct object *object = object_open_image(file, sizeof(*file) + size, &error);
	const struct notes *notes = object ? object_notes(object) : NULL;

	if (!notes || !text)
		abort();
	VECTOR_EACH (note, &notes->list)
		check_note(note);
	if (note_parse_operands(object, text, &bare) == 0)
		check_operands(&bare);
	object_close(object);
	free(text);
	free(file);
	return 0;
}
