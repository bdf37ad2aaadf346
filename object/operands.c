/*
 * Parses the operands of an x86-64 static probe, such as -4@40+total(%rip) or 8@QWORD PTR 16[rax].
 * In either syntax an operand is a sum of numbers, symbols and registers.
 */
#include <ctype.h>
#include <errno.h>
#include <gelf.h>
#include <string.h>

#include "base/prefix.h"
#include "object/notes.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"

enum { WORD_SIZE_MAX = 1024, GENERAL_REGISTERS = 16, LEGACY_REGISTERS = 8, HIGH_BYTE = 8 };

/* In DWARF's order. */
static const char *const register_names[LEGACY_REGISTERS][5] = {
	{ "rax", "eax", "ax", "al", "ah" }, { "rdx", "edx", "dx", "dl", "dh" },
	{ "rcx", "ecx", "cx", "cl", "ch" }, { "rbx", "ebx", "bx", "bl", "bh" },
	{ "rsi", "esi", "si", "sil", "" },  { "rdi", "edi", "di", "dil", "" },
	{ "rbp", "ebp", "bp", "bpl", "" },  { "rsp", "esp", "sp", "spl", "" },
};

/* Words of Intel's syntax that add nothing to the sum. */
static const char *const fillers[] = { "BYTE", "WORD", "DWORD", "QWORD", "TBYTE", "XMMWORD",
				       "byte", "word", "dword", "qword", "FLAT" };

struct scan {
	struct object *object;
	const char *next;
	const char *end;
	struct note_operand operand;
	char word[WORD_SIZE_MAX];
	bool is_intel;
	bool is_negated;
	bool is_immediate;
	bool is_indirect;
	bool is_relative; /* to %rip */
	bool has_symbol;
	bool is_unknown;
	unsigned int commas;
	unsigned int terms;
};

static bool accept(struct scan *scan, char character)
{
	const bool is_next = scan->next < scan->end && *scan->next == character;

	scan->next += is_next;
	return is_next;
}

static bool take_word(struct scan *scan)
{
	const size_t length =
		min_u64(strspn(scan->next, WORD_CHARACTERS), (size_t)(scan->end - scan->next));

	if (length == 0 || length >= sizeof(scan->word))
		return false;
	memcpy(scan->word, scan->next, length);
	scan->word[length] = '\0';
	scan->next += length;
	return true;
}

static bool word_is(const struct scan *scan, const char *text)
{
	return strcmp(scan->word, text) == 0;
}

static unsigned int register_number(struct scan *scan)
{
	char *suffix;

	for (unsigned int i = 0; i < LEGACY_REGISTERS; i++) {
		for (size_t width = 0; width < COUNT_OF(register_names[i]); width++) {
			if (!word_is(scan, register_names[i][width]))
				continue;
			scan->operand.shift =
				width + 1 == COUNT_OF(register_names[i]) ? HIGH_BYTE : 0;
			return i;
		}
	}

	const unsigned long number = strtoul(scan->word + 1, &suffix, 10);

	return scan->word[0] == 'r' && number >= LEGACY_REGISTERS && number < GENERAL_REGISTERS &&
			       (!suffix[0] || (!suffix[1] && strchr("dwbl", suffix[0])))
		       ? (unsigned int)number
		       : NO_REGISTER;
}

static bool set_scale(struct scan *scan)
{
	scan->operand.scale = (uint8_t)(scan->word[0] - '0');
	return !scan->word[1] && strchr("1248", scan->word[0]);
}

static bool add_general_register(struct scan *scan, unsigned int number)
{
	struct note_operand *operand = &scan->operand;
	const bool is_scaled = accept(scan, '*');
	uint8_t *place = is_scaled || scan->commas || operand->base != NO_REGISTER ? &operand->index
										   : &operand->base;

	if (*place != NO_REGISTER || scan->is_negated)
		return false;
	*place = (uint8_t)number;
	return !is_scaled || (take_word(scan) && set_scale(scan));
}

/* False if the word names no register. */
static bool add_special_register(struct scan *scan)
{
	if (word_is(scan, "rip")) {
		scan->is_relative = true;
	} else if (word_is(scan, "fs") && accept(scan, ':')) {
		scan->operand.adds_thread_pointer = true;
		scan->is_indirect = true;
	} else if (has_prefix(scan->word, "xmm") || word_is(scan, "gs")) {
		scan->is_unknown = true;
	} else {
		return false;
	}
	return true;
}

/* Static variables of several files may share a name, and then nothing tells which is meant. */
static bool find_address(const struct object *object, const char *name, uint64_t *address)
{
	size_t count;
	const struct symbol *const *symbols = object_symbols_named(object, name, &count);

	for (size_t i = 0; i < count; i++) {
		*address = symbols[i]->address;
		if (*address != symbols[0]->address)
			return false;
	}
	return count > 0;
}

static size_t find_in_tls(Elf *elf, const char *name, uint64_t *offset)
{
	size_t count = 0;
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at));) {
		Elf_Data *data = gelf_getshdr(at, &header) && header.sh_type == SHT_SYMTAB
					 ? elf_getdata(at, NULL)
					 : NULL;

		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			const char *found =
				GELF_ST_TYPE(symbol.st_info) == STT_TLS
					? elf_strptr(elf, header.sh_link, symbol.st_name)
					: NULL;

			if (found && strcmp(found, name) == 0 && count++ == 0)
				*offset = symbol.st_value;
		}
	}
	return count;
}

/* A program's thread-local variables end at the thread pointer. */
static uint64_t tls_size(Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_TLS)
			return align_up(segment.p_memsz, max_u64(segment.p_align, 1));
	return 0;
}

static bool add_symbol(struct scan *scan)
{
	Elf *elf = scan->object->elf;
	uint64_t value = 0;

	if (scan->has_symbol || scan->is_negated)
		return false;
	scan->has_symbol = true;
	if (!accept(scan, '@')) {
		scan->is_unknown |= !find_address(scan->object, scan->word, &value);
		scan->operand.adds_bias = true;
	} else {
		scan->is_unknown |= find_in_tls(elf, scan->word, &value) != 1;
		if (!take_word(scan))
			return false;
		/* What a linker makes of any other model is not in the note. */
		scan->is_unknown |= strcasecmp(scan->word, "tpoff") != 0;
		value -= tls_size(elf);
	}
	scan->operand.displacement += value;
	return true;
}

static bool add_number(struct scan *scan)
{
	char *end;
	const uint64_t number = strtoull(scan->word, &end, 0);

	if (scan->commas == 2)
		return set_scale(scan);
	/* clang writes Intel's scale before its register. */
	if (accept(scan, '*'))
		return ++scan->commas == 1 && set_scale(scan);
	scan->operand.displacement += scan->is_negated ? -number : number;
	return *end == '\0';
}

static bool skip_filler(struct scan *scan)
{
	const bool is_pointer = strcasecmp(scan->word, "PTR") == 0;
	const bool is_offset = strcasecmp(scan->word, "OFFSET") == 0;

	scan->is_indirect |= is_pointer;
	scan->is_immediate |= is_offset;
	for (size_t i = 0; i < COUNT_OF(fillers); i++)
		if (word_is(scan, fillers[i]))
			return true;
	return is_pointer || is_offset;
}

static bool add_term(struct scan *scan)
{
	const bool may_be_register = accept(scan, '%') || scan->is_intel;

	if (!take_word(scan))
		return false;
	if (scan->is_intel && skip_filler(scan))
		return true;
	scan->terms++;
	if (may_be_register && add_special_register(scan))
		return true;

	const unsigned int number = may_be_register ? register_number(scan) : NO_REGISTER;

	if (number != NO_REGISTER)
		return add_general_register(scan, number);
	if (may_be_register && !scan->is_intel)
		return false;
	return isdigit((unsigned char)scan->word[0]) ? add_number(scan) : add_symbol(scan);
}

static bool add_terms(struct scan *scan)
{
	int depth = 0;

	scan->is_immediate = accept(scan, '$');
	while (scan->next < scan->end && depth >= 0) {
		if (accept(scan, '(') || accept(scan, '[')) {
			scan->is_indirect = true;
			depth++;
		} else if (accept(scan, ')') || accept(scan, ']')) {
			depth--;
		} else if (accept(scan, ',')) {
			scan->commas++;
		} else if (accept(scan, '-')) {
			scan->is_negated = true;
		} else if (!accept(scan, '+') && !accept(scan, ' ') && !accept(scan, ':')) {
			if (!add_term(scan))
				return false;
			scan->is_negated = false;
		}
	}
	return depth == 0 && scan->terms > 0 && scan->commas <= 2;
}

/* The length of a size such as "-4@" or "8f@" at the start of text, or 0. */
static size_t size_length(const char *text)
{
	const size_t sign = text[0] == '-';
	const size_t digits = strspn(text + sign, "0123456789");
	const size_t length = sign + digits + (text[sign + digits] == 'f');

	return digits > 0 && text[length] == '@' ? length + 1 : 0;
}

/* The oldest notes give no sizes. A value of 16 bytes shows its first 8. */
static bool take_size(struct scan *scan)
{
	const size_t length = size_length(scan->next);
	const long size = length ? strtol(scan->next, NULL, 10) : (long)sizeof(uint64_t);
	const unsigned long magnitude = size < 0 ? -(unsigned long)size : (unsigned long)size;

	scan->operand.is_signed = size < 0;
	scan->operand.size = (uint8_t)min_u64(magnitude, sizeof(uint64_t));
	scan->next += length;
	return magnitude > 0 && magnitude <= 2 * sizeof(uint64_t) && !(magnitude & (magnitude - 1));
}

static enum operand_kind kind_of(const struct scan *scan)
{
	if (scan->is_unknown || (scan->is_relative && !scan->has_symbol))
		return OPERAND_UNKNOWN;
	if (scan->is_immediate)
		return OPERAND_VALUE;
	/* For AT&T, a bare number or symbol is an address. */
	return scan->is_indirect || (!scan->is_intel && scan->operand.base == NO_REGISTER)
		       ? OPERAND_MEMORY
		       : OPERAND_VALUE;
}

/* Intel's operands hold spaces, so one ends only where the next one's size begins. */
static const char *operand_end(const char *text, bool is_intel)
{
	const char *end = strchrnul(text, ' ');

	while (is_intel && *end && !size_length(end + 1))
		end = strchrnul(end + 1, ' ');
	return end;
}

/* A list that is only sizes and symbols reads differently in the two, and AT&T's is the usual. */
static bool is_in_intel_syntax(struct object *object, const char *text)
{
	struct scan first = { .object = object, .next = text, .end = text + strlen(text) };

	if (strpbrk(text, "%$(") || !size_length(text))
		return false;
	first.next += size_length(text);
	accept(&first, '-');
	return strchr(text, '[') || strcasestr(text, " PTR ") || strcasestr(text, "@OFFSET ") ||
	       (take_word(&first) &&
		(register_number(&first) != NO_REGISTER ||
		 (isdigit((unsigned char)first.word[0]) && !accept(&first, '+'))));
}

int note_parse_operands(struct object *object, const char *text, struct note *note)
{
	const bool is_intel = is_in_intel_syntax(object, text);

	while (*(text += strspn(text, " "))) {
		struct scan scan = {
			.object = object,
			.next = text,
			.end = operand_end(text, is_intel),
			.operand = { .base = NO_REGISTER, .index = NO_REGISTER, .scale = 1 },
			.is_intel = is_intel,
		};

		if (note->operands.count == OPERANDS_MAX || !take_size(&scan) || !add_terms(&scan))
			return EINVAL;
		scan.operand.kind = kind_of(&scan);
		if (!arena_push(&object->arena, &note->operands, scan.operand))
			return ENOMEM;
		text = scan.end;
	}
	return 0;
}
