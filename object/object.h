/*
 * A 64-bit ELF program or library: its loaded sections and its symbols. Addresses are those of the
 * file; a process adds its own bias.
 */
#ifndef OBJECT_OBJECT_H
#define OBJECT_OBJECT_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

struct range {
	uint64_t start;
	uint64_t end;
};

static inline bool range_holds(struct range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_RESOLVER, /* an IFUNC: its code returns the address of the real function */
	SYMBOL_FRAGMENT, /* a .cold part, which is jumped to and never called */
	SYMBOL_LABEL,	 /* global, in code, and of no type, as assemblers leave functions */
	SYMBOL_DATA,
};

struct symbol {
	const char *name;  /* without a version */
	const char *title; /* demangled, or else the same pointer */
	const char *stem;  /* the title without its parameters */
	uint64_t address;
	uint64_t size;
	enum symbol_kind kind;
	bool is_local;
	bool has_inferred_size; /* the table gives 0 */
	bool is_inner;		/* such a symbol, in the middle of another function */
};

/* Whether it can have probes. */
static inline bool symbol_is_code(const struct symbol *symbol)
{
	return symbol->size > 0 && symbol->kind != SYMBOL_DATA;
}

static inline bool symbol_is_callable(const struct symbol *symbol)
{
	return symbol->size > 0 &&
	       (symbol->kind == SYMBOL_FUNCTION || symbol->kind == SYMBOL_RESOLVER);
}

/* Orders aliases, with the name that people know first. */
int symbol_compare_fame(const struct symbol *a, const struct symbol *b);

struct section {
	const char *name;
	struct range range;
	const uint8_t *bytes;
	bool is_code;
};

/* Where to look for an object's debug file. Each may be NULL, and none is owned. */
struct origin {
	const char *root;	/* of the process that has it mapped */
	const char *directory;	/* of the file, under that root */
	const char *debug_tree; /* laid out as /usr/lib/debug is, and searched first */
};

struct object {
	struct arena arena;
	struct Elf *elf;
	struct Dwarf_CFI_s *call_frames; /* read on first use */
	const char *soname;		 /* NULL if it has none */
	bool is_fixed;			 /* linked for one address, so code may hold addresses */
	uint64_t entry;
	bool has_text_relocations;	 /* the loader rewrites its code */
	struct range extent;		 /* of all that is loaded */
	VECTOR(struct section) sections; /* those that are loaded from the file */
	struct origin origin;
	bool is_rebuilt;	/* from a process's memory, so it has only what is loaded */
	uint64_t device, inode; /* of its file; zeros for an image */

	/* Filled by object_load_symbols. Among aliases, the name that people know comes first. */
	bool has_symbols;
	VECTOR(struct symbol) symbols; /* by address */
	const struct symbol **by_name;
	const struct symbol **by_title; /* the same array, if no name is mangled */
	struct object *debug_file;
	const struct notes *notes; /* read on first use */

	bool has_functions;		/* after frames_function_at */
	VECTOR(struct range) functions; /* of .eh_frame, by address */

	struct Dwarf *dwarf;		 /* NULL if there is none */
	struct dwarf_index *dwarf_index; /* NULL until DWARF has been sought */
};

/* These return NULL with error set. The bytes of an image must outlive the object. */
struct object *object_open(const char *path, struct error *error);
struct object *object_open_image(void *image, size_t size, struct error *error);
/* The same for a file that is only to be described, and so may be a 32-bit one. */
struct object *object_open_any_image(void *image, size_t size, struct error *error);
/* Our own, which the kernel gives to every 64-bit process. size is that of its mapping. */
struct object *object_open_vdso(size_t size, struct error *error);
void object_close(struct object *object);

/* Whether it is the C library, or a static program, which has one in it. */
bool object_is_c_library(const struct object *object);
/* What a process adds to the file's addresses, given one of its executable mappings. */
bool object_bias(const struct object *object, uint64_t start, uint64_t offset, uint64_t *bias);
/* Where in the file an address is loaded from; 0 if from nowhere. */
uint64_t object_file_offset(const struct object *object, uint64_t address);
const struct section *object_section_at(const struct object *object, uint64_t address);
const struct section *object_section_named(const struct object *object, const char *name);
/* NULL unless the file holds all of them. */
const uint8_t *object_bytes(const struct object *object, uint64_t address, size_t size);

/* Merges .symtab, which may be in a debug file, and .dynsym, once. False when memory runs out. */
bool object_load_symbols(struct object *object);
/* Whether it lacks both .symtab and a debug file, and so names only what it exports. */
bool object_is_stripped(const struct object *object);
/* The symbol that holds an address, or NULL. */
const struct symbol *object_symbol_at(const struct object *object, uint64_t address);
/* The symbols of one name: versions of a function, or static functions of several files. */
const struct symbol *const *object_symbols_named(const struct object *object, const char *name,
						 size_t *count);
/* The same by title, which the variants of a C++ destructor also share. */
const struct symbol *const *object_symbols_titled(const struct object *object, const char *title,
						  size_t *count);
/* The address of the first symbol of a name, or 0. */
uint64_t object_address_of(struct object *object, const char *name);

/* Steps of object_load_symbols. False when memory runs out. */
bool object_find_debug_file(struct object *object);
bool symbols_complete(struct object *object);
bool symbol_demangle(struct symbol *symbol, struct arena *arena);

#endif
