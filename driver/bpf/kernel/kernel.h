/*
 * What the routines in this folder share. docs/bpf-internals.md gives the rules that get them past
 * the verifier. A ROUTINE takes a workspace and numbers, returns a number, and is verified once,
 * alone.
 */
#ifndef DRIVER_BPF_KERNEL_KERNEL_H
#define DRIVER_BPF_KERNEL_KERNEL_H

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>
#include <stddef.h>

#include "driver/bpf/abi.h"
#include "driver/runtime/arithmetic.h"

/*
 * The verifier knows nothing of what a routine returns or is passed, so the optimiser must not
 * either, or it would drop a caller's bounds checks. It assumes nothing about a weak definition.
 */
#define ROUTINE __attribute__((noinline, weak))

/* ---- What the linker fills in ---- */

#define LINKED(symbol, addend)                                                                     \
	({                                                                                         \
		uint64_t linked;                                                                   \
		__asm__("%0 = " symbol " + %1 ll" : "=r"(linked) : "i"(addend));                   \
		linked;                                                                            \
	})

#define SETTING(name) LINKED("settings", offsetof(struct settings, name))

/*
 * From the running kernel's BTF. A member may be a path, such as se.on_rq. A program that reaches
 * one which the kernel lacks is not loaded.
 */
#define KERNEL_OFFSET(type, member) LINKED("offset." #type "." #member, 0)
#define KERNEL_SIZE(type) LINKED("size." #type, 0)
#define KERNEL_ENUMERATOR(type, name) LINKED("enum." #type "." #name, 0)
/* The first of several members that the kernel has. It must have one. */
#define KERNEL_OFFSET_2(type, a, b) LINKED("offset." #type "." #a ".." #b, 0)
#define KERNEL_OFFSET_3(type, a, b, c) LINKED("offset." #type "." #a ".." #b ".." #c, 0)
/* For a member that some kernels do without. There it is KERNEL_LACKS. */
#define KERNEL_OPTIONAL_OFFSET(type, member) LINKED("optional." #type "." #member, 0)
#define KERNEL_LACKS UINT64_MAX
#define KERNEL_HAS_FUNCTION(name) LINKED("function." #name, 0)

/* Maps of one entry, as memory. */
extern struct control control;
extern char variables[];
extern char image[];
extern char table[]; /* what the provider has given this program */
/* Maps to look entries up in. */
extern char workspaces[];
extern char records[];
extern char tallies[];

/* ---- Memory, in ways that the verifier can follow ---- */

enum { SWAP_TRIES = 8, LOOP_TURNS_MAX = 1 << 23, WORD = sizeof(uint64_t) };

#define READ(place) (*(volatile __typeof__(place) *)&(place))
#define WRITE(place, value) (*(volatile __typeof__(place) *)&(place) = (value))
#define SWAP(place, expected, value)                                                               \
	(__sync_val_compare_and_swap(&(place), expected, value) == (expected))

/* In assembler, so that the register which is tested is the one which is used. */
static inline uint64_t at_most(uint64_t value, uint64_t limit)
{
	__asm__ volatile("if %0 <= %1 goto +1\n %0 = %1" : "+&r"(value) : "r"(limit));
	return value;
}

static inline uint64_t masked(uint64_t value, uint64_t mask)
{
	__asm__ volatile("%0 &= %1" : "+r"(value) : "r"(mask));
	return value;
}

/* Each of these leads to at least CHUNK_SIZE bytes. */
static inline void *workspace_at(struct workspace *work, uint64_t offset)
{
	return (char *)work + masked(offset, SETTING(workspace_mask));
}

static inline uint64_t *word_in(void *area, uint64_t offset, uint64_t size)
{
	return (uint64_t *)((char *)area + masked(at_most(offset, size), ~(uint64_t)(WORD - 1)));
}

static inline uint64_t *variable_word(uint64_t offset)
{
	return word_in(variables, offset, SETTING(variables_size));
}

static inline const void *image_at(uint64_t offset)
{
	return image + at_most(offset, SETTING(image_size));
}

static inline const void *table_at(uint64_t offset)
{
	return table + at_most(offset, SETTING(table_size));
}

static inline struct cpu_state *cpu_state(uint64_t cpu)
{
	return &control.cpus[at_most(cpu, SETTING(cpu_count))];
}

static inline void *map_entry(void *map, uint32_t index)
{
	return bpf_map_lookup_elem(map, &index);
}

/* A pointer as a mere number, with which any arithmetic is allowed. */
static inline uint64_t address_of(struct workspace *work, const void *pointer)
{
	WRITE(work->word, (uint64_t)pointer);
	return READ(work->word);
}

/* 0 if it cannot be read. */
static inline uint64_t kernel_read(uint64_t address, uint32_t size)
{
	uint64_t value = 0;

	bpf_probe_read_kernel(&value, size, (const void *)address);
	return value;
}

#define KERNEL_U64(address, type, member) kernel_read((address) + KERNEL_OFFSET(type, member), 8)
#define KERNEL_U32(address, type, member) kernel_read((address) + KERNEL_OFFSET(type, member), 4)

static inline bool is_kernel_thread(uint64_t task)
{
	enum { LINUX_PF_KTHREAD = 0x200000 };

	return KERNEL_U32(task, task_struct, flags) & LINUX_PF_KTHREAD;
}

/* A turn of a loop gets its number and the workspace, and returns LOOP_ON or LOOP_END. */
enum { LOOP_ON, LOOP_END };

#define REPEAT(work, turns, turn)                                                                  \
	({                                                                                         \
		struct workspace *frame = (work);                                                  \
		bpf_loop((uint32_t)min_u64(turns, LOOP_TURNS_MAX), turn, &frame, 0);               \
	})

#define LOOP_STATE(work, depth, type)                                                              \
	({                                                                                         \
		_Static_assert(sizeof(type) <= sizeof((work)->depth), "room");                     \
		(type *)(work)->depth;                                                             \
	})

/* ---- firing.c ---- */

enum known {
	KNOWN_TIMESTAMP = 1,
	KNOWN_EXECNAME = 2,
	KNOWN_STACK = 4,
	KNOWN_THREAD = 0x100,
	KNOWN_DROPPED = 0x200
};

/* No error: the clause lacks what it needs, and counts as a drop. */
enum { FAULT_DROPPED = 0x10000 };

/* Ends the clause. The first fault is the one reported. Returns 0, as a result to discard. */
static inline uint64_t fault(struct workspace *work, uint64_t kind, uint64_t value)
{
	if (!work->fault) {
		work->fault = kind;
		work->fault_value = value;
		work->fault_offset = UINT64_MAX;
	}
	return 0;
}

static inline void count_drop(const struct workspace *work, enum counter counter)
{
	__sync_fetch_and_add(&cpu_state(work->cpu)->counters[counter], 1);
}

static inline bool is_outside(const struct workspace *work)
{
	return work->ids == IDS_OUTSIDE;
}

/* For the run's account. ids may be IDS_OUTSIDE. */
static inline void note_shortfall(enum shortfall kind, uint64_t ids)
{
	WRITE(control.shortfalls[kind], 1 + (ids == IDS_OUTSIDE ? 0 : ids >> 32));
}

static inline uint64_t argument_or(const struct workspace *work, uint32_t index, uint64_t absent)
{
	return index < work->tuple_count ? work->tuple[index].value : absent;
}

/* Of a subroutine. DIF from another compiler may pass too few. */
static inline uint64_t argument(const struct workspace *work, uint32_t index)
{
	return argument_or(work, index, 0);
}

/* ---- memory.c ---- */

/* A place is where bytes can be written: an area, an entry of its map, and an offset. */
enum area { AREA_WORKSPACE, AREA_VARIABLES, AREA_RECORDS, AREA_TALLIES };

enum { PLACE_AREA_SHIFT = 56, PLACE_ENTRY_SHIFT = 32 };

/* So an offset in the workspace is a place as it stands. */
static inline uint64_t place_in(enum area area, uint64_t entry, uint64_t offset)
{
	return (uint64_t)area << PLACE_AREA_SHIFT | entry << PLACE_ENTRY_SHIFT | offset;
}

enum movement { MOVE_BYTES, MOVE_TEXT, MOVE_USER_BYTES, MOVE_USER_TEXT, MOVE_ZEROS };

#define MOVE_FAILED UINT64_MAX

/*
 * Copies from an address of the kernel's or the process's, and raises no fault. Text is cut at size
 * characters and always gets a NUL after them. Returns the size or length, or MOVE_FAILED.
 */
uint64_t move(struct workspace *work, uint64_t place, uint64_t from, uint64_t size, uint64_t how);

/* These take D addresses, and raise faults. */
uint64_t readable(struct workspace *work, uint64_t address, uint64_t size); /* a kernel address */
uint64_t writable(struct workspace *work, uint64_t address, uint64_t size); /* a place */
/* Copies a string, cut at limit characters, and a NUL. Returns its length. */
uint64_t text_load(struct workspace *work, uint64_t place, uint64_t address, uint64_t limit);
/* Fills size bytes with a value that is passed by reference. A string's NUL may follow them. */
uint64_t fetch(struct workspace *work, uint64_t place, uint64_t address, uint64_t size,
	       uint64_t passing);
/* Returns a place, or 0 after a fault. The bytes are not cleared. */
uint64_t scratch_take(struct workspace *work, uint64_t size);
uint64_t scratch_take_zeros(struct workspace *work, uint64_t size);

static inline uint64_t scratch_address(uint64_t place)
{
	return place ? region_address(REGION_SCRATCH, place - SETTING(scratch)) : 0;
}

/* ---- keys.c ---- */

static inline uint64_t key_place(uint64_t use)
{
	return use == KEY_OF_AGGREGATION ? SETTING(keys[KEY_OF_AGGREGATION])
					 : SETTING(keys[KEY_OF_VARIABLE]);
}

static inline uint64_t key_word(struct workspace *work, uint64_t use, uint64_t index)
{
	return *(uint64_t *)workspace_at(work, key_place(use) + index * WORD);
}

/*
 * A task's address is soon used again, so a word of the task goes with it. Its tid and its start
 * time change if it calls exec while it is not the first thread, but its random stack canary never
 * does. A kernel that is built without those has no such word.
 */
#define TASK_NONCE KERNEL_OFFSET_2(task_struct, stack_canary, start_time)

static inline uint64_t identity_of(uint64_t task, uint64_t nonce)
{
	return hash_step(nonce, task);
}

uint64_t thread_identity(struct workspace *work);
uint64_t key_add_word(struct workspace *work, uint64_t use, uint64_t word);
uint64_t key_add(struct workspace *work, uint64_t use, uint64_t value, uint64_t size,
		 uint64_t passing);

/* ---- records.c. False means that the record is lost, and has been counted. ---- */

uint64_t record_admits(struct workspace *work, uint64_t size, uint64_t flags);
uint64_t record_publish(struct workspace *work, uint64_t size, uint64_t flags);

/* ---- variables.c ---- */

uint64_t variable_timestamp(struct workspace *work);

/* ---- scope.c ---- */

/* A path is given as the tracer would write it, so a walk up a struct mount ends here. */
static inline bool is_tracer_root(uint64_t mount, uint64_t dentry)
{
	return dentry == control.root_dentry && mount == control.root_mount;
}

/* The ids of the current task, or of any struct task_struct. The tracer picks the routine. */
uint64_t current_ids(void);
uint64_t task_ids(uint64_t task);

#endif
