/* How the x86-64 psABI passes a value of a type, and what the Itanium C++ ABI adds to that. */
#include <dwarf.h>
#include <limits.h>
#include <string.h>

#include "base/prefix.h"
#include "object/signature.h"

enum { WORD = sizeof(uint64_t), WORDS_MAX = 2, DEPTH_MAX = 32, STEPS_MAX = 100000 };

/* Where two fields share a word, the later class here wins. */
enum word_class { CLASS_NONE, CLASS_VECTOR, CLASS_INTEGER };

struct survey {
	enum word_class words[WORDS_MAX];
	uint64_t alignment;
	unsigned int steps;
	bool has_x87;
	bool is_one_vector; /* a single register holds both words */
	bool is_misaligned;
	bool is_pinned; /* C++ may not copy it bit by bit, so its address is passed */
	bool is_unknown;
};

static void survey_type(struct survey *survey, Dwarf_Die *owner, uint64_t offset, int depth);

static void mark(struct survey *survey, uint64_t offset, uint64_t size, enum word_class class)
{
	for (uint64_t i = offset / WORD; i < WORDS_MAX && i * WORD < offset + size; i++)
		survey->words[i] = class > survey->words[i] ? class : survey->words[i];
}

static void survey_scalar(struct survey *survey, Dwarf_Die *type, uint64_t offset, uint64_t size)
{
	const bool is_vector = dwarf_hasattr(type, DW_AT_GNU_vector);
	const bool is_float = dwarf_kind_of(type) == FOREIGN_FLOAT;
	const bool is_pair = dwarf_number(type, DW_AT_encoding, 0) == DW_ATE_complex_float ||
			     (dwarf_tag(type) == DW_TAG_ptr_to_member_type && size > WORD);
	const uint64_t alignment = max_u64(is_pair ? size / 2 : size, 1);
	const char *name = dwarf_diename(type);

	survey->alignment = max_u64(survey->alignment, alignment);
	survey->is_misaligned |= offset % alignment != 0;
	survey->has_x87 |= is_float && alignment > WORD && !(name && strstr(name, "128"));
	survey->is_one_vector |= (is_float || is_vector) && alignment > WORD;
	/* Whether a wider vector has a register depends on the compiler's flags. */
	survey->is_unknown |= is_vector && size > WORDS_MAX * WORD;
	mark(survey, offset, size, is_float || is_vector ? CLASS_VECTOR : CLASS_INTEGER);
}

static bool is_copy_or_move_constructor(Dwarf_Die *record, Dwarf_Die *method, const char *name)
{
	const char *class_name = dwarf_diename(record);
	size_t count = 0;
	bool takes_own = false;
	Dwarf_Die child;
	Dwarf_Die type;

	if (!class_name || strlen(name) != strcspn(class_name, "<") ||
	    !has_prefix(class_name, name))
		return false;
	DWARF_EACH_CHILD (child, method) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter ||
		    dwarf_hasattr(&child, DW_AT_artificial) || count++ > 0)
			continue;
		takes_own = dwarf_type_of(&child, &type) && dwarf_peel_type(&type, &type) == 0 &&
			    dwarf_kind_of(&type) == FOREIGN_POINTER &&
			    dwarf_tag(&type) != DW_TAG_pointer_type &&
			    dwarf_type_of(&type, &type) && dwarf_peel_type(&type, &type) == 0 &&
			    type.addr == record->addr;
	}
	return takes_own && count == 1;
}

/* clang states this, but g++ leaves it to be worked out from the special members. */
static bool pins_itself(Dwarf_Die *record)
{
	bool has_deleted = false;
	bool has_usable = false;
	Dwarf_Die child;

	DWARF_EACH_CHILD (child, record) {
		const char *name = dwarf_diename(&child);

		if (dwarf_number(&child, DW_AT_virtuality, DW_VIRTUALITY_none) !=
		    DW_VIRTUALITY_none)
			return true;
		if (dwarf_tag(&child) != DW_TAG_subprogram || !name ||
		    (name[0] != '~' && !is_copy_or_move_constructor(record, &child, name)))
			continue;

		const bool is_deleted = dwarf_hasattr(&child, DW_AT_deleted);

		if (!is_deleted && !dwarf_hasattr(&child, DW_AT_artificial) &&
		    dwarf_number(&child, DW_AT_defaulted, 0) != DW_DEFAULTED_in_class)
			return true;
		has_deleted |= name[0] != '~' && is_deleted;
		has_usable |= name[0] != '~' && !is_deleted;
	}
	return has_deleted && !has_usable;
}

static void survey_record(struct survey *survey, Dwarf_Die *record, uint64_t offset, int depth)
{
	const uint64_t convention = dwarf_number(record, DW_AT_calling_convention, 0);
	const bool was_pinned = survey->is_pinned;
	Dwarf_Die child;

	DWARF_EACH_CHILD (child, record) {
		if (!dwarf_has_fixed_place(&child))
			continue;

		const uint64_t bit = dwarf_bit_offset(&child);
		const uint64_t bits = dwarf_number(&child, DW_AT_bit_size, 0);

		survey->alignment =
			max_u64(survey->alignment, dwarf_number(&child, DW_AT_alignment, 1));
		if (bits)
			mark(survey, offset + bit / CHAR_BIT,
			     align_up(bit % CHAR_BIT + bits, CHAR_BIT) / CHAR_BIT, CLASS_INTEGER);
		else
			survey_type(survey, &child, offset + bit / CHAR_BIT, depth + 1);
	}
	if (convention)
		survey->is_pinned = was_pinned || convention == DW_CC_pass_by_reference;
	else
		survey->is_pinned |= pins_itself(record);
}

static void survey_array(struct survey *survey, Dwarf_Die *array, uint64_t offset, uint64_t size,
			 int depth)
{
	Dwarf_Word step = 0;
	Dwarf_Die element;

	if (dwarf_type_of(array, &element))
		dwarf_aggregate_size(&element, &step);
	for (uint64_t at = 0; step > 0 && at < min_u64(size, WORDS_MAX * WORD); at += step)
		survey_type(survey, array, offset + at, depth + 1);
}

/* DWARF gives no size for nullptr_t, for a pointer to a member, or for a flexible array. */
static bool size_of(Dwarf_Die *type, Dwarf_Word *size)
{
	Dwarf_Die target;

	*size = 0;
	if (dwarf_tag(type) == DW_TAG_unspecified_type)
		*size = WORD;
	else if (dwarf_tag(type) == DW_TAG_ptr_to_member_type)
		*size = dwarf_type_of(type, &target) && dwarf_kind_of(&target) == FOREIGN_FUNCTION
				? 2 * WORD
				: WORD;
	else if (dwarf_aggregate_size(type, size) != 0)
		return dwarf_kind_of(type) == FOREIGN_ARRAY;
	return true;
}

static bool peeled_type_of(Dwarf_Die *owner, Dwarf_Die *type, Dwarf_Word *size)
{
	return dwarf_type_of(owner, type) && dwarf_peel_type(type, type) == 0 &&
	       size_of(type, size);
}

static void survey_type(struct survey *survey, Dwarf_Die *owner, uint64_t offset, int depth)
{
	Dwarf_Word size;
	Dwarf_Die type;

	if (depth > DEPTH_MAX || ++survey->steps > STEPS_MAX ||
	    !peeled_type_of(owner, &type, &size)) {
		survey->is_unknown = true;
		return;
	}

	const enum foreign_kind kind = dwarf_kind_of(&type);

	survey->alignment = max_u64(survey->alignment, dwarf_number(&type, DW_AT_alignment, 1));
	if (kind == FOREIGN_STRUCT || kind == FOREIGN_UNION)
		survey_record(survey, &type, offset, depth);
	else if (kind == FOREIGN_ARRAY && !dwarf_hasattr(&type, DW_AT_GNU_vector))
		survey_array(survey, &type, offset, size, depth);
	else
		survey_scalar(survey, &type, offset, size);
}

struct passing dwarf_passing(Dwarf_Die *owner)
{
	struct survey survey = { .alignment = WORD };
	struct passing passing = { .way = PASS_UNKNOWN };
	Dwarf_Die type;

	if (!dwarf_type_of(owner, &type) || dwarf_peel_type(&type, &type) == 1)
		return (struct passing){ .way = PASS_REGISTERS };
	if (!peeled_type_of(owner, &type, &passing.size))
		return passing;
	survey_type(&survey, owner, 0, 0);
	passing.is_aggregate =
		dwarf_kind_of(&type) >= FOREIGN_ARRAY && dwarf_kind_of(&type) <= FOREIGN_UNION;
	passing.alignment = survey.alignment;
	if (survey.is_pinned)
		return (struct passing){ PASS_ADDRESS, WORD, WORD, .integers = 1 };
	if (survey.is_unknown)
		return passing;
	for (size_t i = 0; i < WORDS_MAX; i++) {
		passing.integers += survey.words[i] == CLASS_INTEGER;
		passing.vectors += survey.words[i] == CLASS_VECTOR;
	}
	if (survey.has_x87 && !survey.is_misaligned && passing.integers == 0 &&
	    (passing.size == WORDS_MAX * WORD || !passing.is_aggregate))
		passing.way = PASS_X87;
	else if (survey.has_x87 || survey.is_misaligned || passing.size > WORDS_MAX * WORD)
		passing.way = PASS_MEMORY;
	else
		passing.way = PASS_REGISTERS;
	if (survey.is_one_vector && passing.vectors > 1)
		passing.vectors = 1;
	return passing;
}
