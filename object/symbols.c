/* Merges an object's symbol tables, and indexes them by address and by name. */
#include <gelf.h>
#include <string.h>

#include "base/sorted.h"
#include "object/object.h"

static bool classify(const struct object *object, const GElf_Sym *entry, enum symbol_kind *kind)
{
	const struct section *section;

	switch (GELF_ST_TYPE(entry->st_info)) {
	case STT_FUNC:
		*kind = SYMBOL_FUNCTION;
		return true;
	case STT_GNU_IFUNC:
		*kind = SYMBOL_RESOLVER;
		return true;
	case STT_OBJECT:
		*kind = SYMBOL_DATA;
		return true;
	case STT_NOTYPE:
		section = object_section_at(object, entry->st_value);
		*kind = SYMBOL_LABEL;
		return GELF_ST_BIND(entry->st_info) != STB_LOCAL && section && section->is_code;
	default:
		return false;
	}
}

static bool read_table(struct object *object, Elf *elf, Elf_Scn *section, size_t strings)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym entry;

	for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
		struct symbol symbol = {
			.name = elf_strptr(elf, strings, entry.st_name),
			.address = entry.st_value,
			.size = entry.st_size,
			.is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL,
		};
		if (entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS || !symbol.name ||
		    !*symbol.name || !classify(object, &entry, &symbol.kind))
			continue;

		size_t length = strcspn(symbol.name, "@");
		if (symbol.name[length])
			symbol.name = arena_strndup(&object->arena, symbol.name, length);
		if (!symbol.name || !arena_push(&object->arena, &object->symbols, symbol))
			return false;
	}
	return true;
}

/* Lower is better known: malloc before __libc_malloc, and free before cfree. */
static uint64_t obscurity(const struct symbol *symbol)
{
	return (uint64_t)(symbol->size == 0 || symbol->has_inferred_size) << 48 |
	       (uint64_t)strspn(symbol->name, "_") << 32 | (uint64_t)symbol->is_local << 31 |
	       strlen(symbol->name);
}

int symbol_compare_fame(const struct symbol *a, const struct symbol *b)
{
	const int order = compare_u64(obscurity(a), obscurity(b));

	return order ? order : strcmp(a->name, b->name);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	const int order = compare_u64(a->address, b->address);

	return order ? order : symbol_compare_fame(a, b);
}

static int compare_names(const void *left, const void *right)
{
	const struct symbol *a = *(const struct symbol *const *)left;
	const struct symbol *b = *(const struct symbol *const *)right;
	int order = strcmp(a->name, b->name);

	return order ? order : compare_u64(a->address, b->address);
}

static int compare_titles(const void *left, const void *right)
{
	const struct symbol *a = *(const struct symbol *const *)left;
	const struct symbol *b = *(const struct symbol *const *)right;
	int order = strcmp(a->title, b->title);

	return order ? order : compare_u64(a->address, b->address);
}

static bool index_titles(struct object *object)
{
	size_t count = object->symbols.count;
	bool has_mangled = false;

	VECTOR_EACH (symbol, &object->symbols) {
		if (!symbol_demangle(symbol, &object->arena))
			return false;
		has_mangled |= symbol->title != symbol->name;
	}
	object->by_title = object->by_name;
	if (!has_mangled)
		return true;
	object->by_title = arena_copy(&object->arena, object->by_name, count * sizeof(void *));
	if (!object->by_title)
		return false;
	qsort(object->by_title, count, sizeof(void *), compare_titles);
	return true;
}

static bool build_indexes(struct object *object)
{
	struct symbol *symbols = object->symbols.items;
	size_t kept = 0;

	if (!symbols)
		return true;
	qsort(symbols, object->symbols.count, sizeof(*symbols), compare_addresses);
	for (size_t i = 0; i < object->symbols.count; i++)
		if (kept == 0 || compare_addresses(&symbols[kept - 1], &symbols[i]) != 0)
			symbols[kept++] = symbols[i];
	object->symbols.count = kept;

	object->by_name = arena_array(&object->arena, kept, sizeof(void *));
	if (!object->by_name)
		return false;
	for (size_t i = 0; i < kept; i++)
		object->by_name[i] = &symbols[i];
	qsort(object->by_name, kept, sizeof(void *), compare_names);
	return index_titles(object);
}

static bool read_tables(struct object *object, Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at));)
		if (gelf_getshdr(at, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
		    !read_table(object, elf, at, header.sh_link))
			return false;
	return true;
}

bool object_load_symbols(struct object *object)
{
	if (object->has_symbols)
		return true;
	object->has_symbols =
		object_find_debug_file(object) && read_tables(object, object->elf) &&
		(!object->debug_file || read_tables(object, object->debug_file->elf)) &&
		build_indexes(object) && symbols_complete(object);
	if (!object->has_symbols)
		object->symbols.count = 0;
	return object->has_symbols;
}

bool object_is_stripped(const struct object *object)
{
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(object->elf, at));)
		if (gelf_getshdr(at, &header) && header.sh_type == SHT_SYMTAB)
			return false;
	return !object->debug_file;
}

const struct symbol *object_symbol_at(const struct object *object, uint64_t address)
{
	const struct symbol *symbols = object->symbols.items;
	size_t after = count_up_to(symbols, object->symbols.count, sizeof(*symbols),
				   offsetof(struct symbol, address), address);

	/* A label in the middle of a function does not take the rest of it over. */
	while (after > 1 && symbols[after - 1].is_inner && symbols[after - 1].address != address)
		after--;
	if (after == 0)
		return NULL;
	const struct symbol *found = &symbols[after - 1];
	while (found > symbols && found[-1].address == found->address)
		found--;
	return address - found->address < max_u64(found->size, 1) ? found : NULL;
}

static const char *key_of(const struct symbol *symbol, bool is_title)
{
	return is_title ? symbol->title : symbol->name;
}

static const struct symbol *const *look_up(const struct object *object, bool is_title,
					   const char *name, size_t *count)
{
	const struct symbol *const *index = is_title ? object->by_title : object->by_name;
	size_t low = 0, high = object->symbols.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (strcmp(key_of(index[middle], is_title), name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < object->symbols.count && strcmp(key_of(index[high], is_title), name) == 0)
		high++;
	*count = high - low;
	return *count ? index + low : NULL;
}

const struct symbol *const *object_symbols_named(const struct object *object, const char *name,
						 size_t *count)
{
	return look_up(object, false, name, count);
}

const struct symbol *const *object_symbols_titled(const struct object *object, const char *title,
						  size_t *count)
{
	return look_up(object, true, title, count);
}

uint64_t object_address_of(struct object *object, const char *name)
{
	size_t count;

	if (!object_load_symbols(object))
		return 0;
	const struct symbol *const *found = object_symbols_named(object, name, &count);
	return found ? found[0]->address : 0;
}
