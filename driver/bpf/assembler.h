/* Writes a routine of BPF code. Jumps only go forward, and what nothing can reach is left out. */
#ifndef DRIVER_BPF_ASSEMBLER_H
#define DRIVER_BPF_ASSEMBLER_H

#include "driver/bpf/routines.h"

/* It remembers a failure, so callers check once. */
struct writer {
	struct arena *arena;
	struct routine *routine;
	bool is_unreachable;
	bool lacks_memory;
	bool is_too_long; /* for a jump */
};

/* Zeroed, it is ready for jumps. */
struct label {
	VECTOR(uint32_t) jumps;
};

/* Starts a routine, which takes a workspace if it is global. */
void begin_routine(struct writer *writer, const char *name, bool is_global);
void put(struct writer *writer, uint8_t code, uint8_t to, uint8_t from, int16_t offset,
	 int32_t immediate);

/* operation is BPF_ADD, BPF_MOV or the like. */
void put_operation(struct writer *writer, uint8_t operation, uint8_t to, uint8_t from);
void put_with_number(struct writer *writer, uint8_t operation, uint8_t to, int32_t number);
void put_constant(struct writer *writer, uint8_t to, uint64_t value);
/* The address of a map's bytes, plus an offset. */
void put_address(struct writer *writer, uint8_t to, const char *map, uint32_t offset);

/* These may use R5 for an offset that is too great for one instruction. */
void put_load(struct writer *writer, uint8_t to, uint8_t base, int64_t offset);
void put_store(struct writer *writer, uint8_t base, int64_t offset, uint8_t from, uint32_t size);
void put_store_number(struct writer *writer, uint8_t base, int16_t offset, int32_t number);

/* One of name and routine is NULL. */
void put_call(struct writer *writer, const char *name, const struct routine *routine);
void put_exit(struct writer *writer);

/* condition is BPF_JEQ or the like; or BPF_JA. */
void put_jump(struct writer *writer, uint8_t condition, uint8_t left, uint8_t right,
	      struct label *label);
void put_jump_on_number(struct writer *writer, uint8_t condition, uint8_t left, int32_t number,
			struct label *label);
void put_goto(struct writer *writer, struct label *label);
void put_label(struct writer *writer, const struct label *label);

#endif
