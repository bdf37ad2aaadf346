/* What the parts of the unwinder share: a cursor in the target's memory, and the look-ups. */
#ifndef DRIVER_USER_UNWIND_TABLES_H
#define DRIVER_USER_UNWIND_TABLES_H

#include "driver/user/unwind/unwind.h"

enum { CURSOR_CHUNK = 4096 };
/* The part of a DW_EH_PE_* value that gives the size and sign. */
enum { FORMAT_MASK = 0x0f };

/* Each read is a system call, so it takes a chunk at a time. After a bad address it gives zeros. */
struct cursor {
	struct firing *firing;
	uint64_t at;
	uint64_t chunk_address;
	bool has_chunk;
	bool has_failed;
	uint8_t chunk[CURSOR_CHUNK];
};

/* cursor.c */
void cursor_start(struct cursor *cursor, struct firing *firing);
uint64_t cursor_unsigned(struct cursor *cursor, unsigned int size);
/* Moves to the address first. */
uint64_t cursor_unsigned_at(struct cursor *cursor, uint64_t address, unsigned int size);
uint64_t cursor_leb128(struct cursor *cursor, bool is_signed);
/* encoding is a DW_EH_PE_* value. */
uint64_t cursor_pointer(struct cursor *cursor, uint8_t encoding);

/* Where a module has its program headers and its .eh_frame_hdr. Either may be 0. */
struct module_tables {
	uint64_t headers;
	uint64_t frame_index;
};

/* modules.c */
/* Where its module has the instruction at pc. That is pc, unless it is in a second mapping. */
uint64_t original_pc(const struct unwind_roots *roots, uint64_t pc);
struct module_tables find_module(struct cursor *cursor, const struct unwind_roots *roots,
				 uint64_t pc);

/* A frame description entry, with what it takes from its common entry. */
struct description {
	uint64_t start; /* of the code */
	uint64_t size;
	uint64_t code_scale;
	int64_t data_scale;
	bool is_signal_frame;
	uint64_t instructions[2][2]; /* the start and end of the common ones, and then of its own */
};

/* Of a whole .eh_frame. It meets the same common entry again and again, and so keeps the last. */
struct description_scan {
	uint64_t entry;
	uint64_t end;
	struct common_entry {
		uint64_t address;
		uint8_t encoding;
		bool has_data;
	} common;
};

typedef void rule_visitor(void *context, uint64_t address, const struct unwind_rule *rule);

/* descriptions.c. A scan must be given the same description each time. */
bool next_description(struct cursor *cursor, struct description_scan *scan,
		      struct description *description);
bool find_description(struct cursor *cursor, const struct unwind_roots *roots, uint64_t index,
		      uint64_t pc, struct description *description);
/* rules.c */
bool work_out_rule(struct cursor *cursor, const struct description *description, uint64_t pc,
		   struct unwind_rule *rule);
/* Gives each rule of a function with its first address. Returns where the last one ends. */
uint64_t visit_rules(struct cursor *cursor, const struct description *description,
		     rule_visitor *visit, void *context);

#endif
