/*
 * The agent is the code that runs inside a traced process: the probe runtime, a host for it, and
 * an entry that trampolines call. It is linked as a flat image, which is mapped thus:
 *
 *     | code, from agent_exports on | agent_settings' page | the life word's page | general code |
 *
 * This header is shared by the agent's C and assembler, and by the code that installs it.
 */
#ifndef DRIVER_USER_AGENT_H
#define DRIVER_USER_AGENT_H

#define AGENT_PAGE_SIZE 4096
#define AGENT_RED_ZONE 128
/* The first word of an agent_thread, and of agent_settings. */
#define AGENT_THREAD_MAGIC 0x44747254
#define AGENT_MUTE_MAGIC 0x4474724d
/* Offsets within agent_thread, for the assembler. */
#define AGENT_THREAD_IS_HOLDING 4
#define AGENT_THREAD_SELF 8
#define AGENT_THREAD_SIGNAL_MASK 16
#define AGENT_THREAD_DETOUR 24
/* Likewise within agent_site, and within what a trampoline leaves on the stack. */
#define AGENT_SITE_NATIVE 48
#define AGENT_CALL_RAX 8
#define AGENT_CALL_RESUME 16
#define AGENT_CALL_SITE 24
#define AGENT_CALL_SIZE (40 + AGENT_RED_ZONE)

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/task_name.h"
#include "driver/user/calls.h"
#include "driver/user/lineage.h"
#include "driver/user/question.h"
#include "object/operand.h"

/* In place of a probe's entry, for the site at which the loader announces a change. */
#define LOADER_HOOK_ENTRY 0
/* Likewise, for a guard: a site just before a system call that may install a seccomp filter. */
#define GUARD_ENTRY UINT32_MAX
/*
 * For the sites on either side of a system call, and one before a call that has no room after it.
 */
#define CALL_ENTRY (UINT32_MAX - 1)
#define CALL_RETURN_ENTRY (UINT32_MAX - 2)
#define LONE_CALL_ENTRY (UINT32_MAX - 3)
/* For the sites just after the C library's calls that can map a file's code. */
#define MMAP_ENTRY (UINT32_MAX - 4)
#define MPROTECT_ENTRY (UINT32_MAX - 5)
#include "driver/user/unwind/unwind.h"

static inline bool entry_watches_mappings(uint32_t entry)
{
	return entry == MMAP_ENTRY || entry == MPROTECT_ENTRY;
}

/* Whether a site serves the tracer, and no probe. */
static inline bool entry_is_hook(uint32_t entry)
{
	return entry == LOADER_HOOK_ENTRY || entry == GUARD_ENTRY || entry_watches_mappings(entry);
}

/*
 * Each thread has a block: an unwind_cache, a conversation, a stack, and its agent_thread on top.
 */
#define AGENT_BLOCK_SIZE 0x10000ULL
#define AGENT_BLOCK_COUNT 4096
#define AGENT_THREAD_OFFSET (AGENT_BLOCK_SIZE - 128)
#define AGENT_CONVERSATION_OFFSET (AGENT_BLOCK_SIZE * 3 / 8)
#define AGENT_NAME_SIZE 16

/* Offsets into the agent's code. */
struct agent_exports {
	uint32_t entry;
	/* From the start of each span to its end, the code relies on a check of the life word. */
	uint32_t arrival_start, arrival_end;
	uint32_t departure_start, departure_end;
	/* Here the thread is about to unblock the signals that were held. */
	uint32_t release_start, release_end;
	/* The instruction that makes its other system calls, and one to put in its place. */
	uint32_t gate, shut_gate;
	uint32_t native_return; /* from the code that has been compiled for a site */
};

/* A thread whose register points here, rather than at an agent_thread, fires nothing. */
struct agent_settings {
	uint32_t magic;
	int32_t pid;
	uint64_t image;
	uint64_t segment;
	uint64_t compiled;	/* the general code, or 0 */
	uint64_t clock_gettime; /* in the vDSO, or 0 */
	uint64_t getcpu;
	uint64_t
		call_entries; /* a copy of syscall_table.low, if system calls are patched; else 0 */
	uint32_t confinement; /* enum confinement; unless 0, the gate is shut */
	uint32_t layout;      /* the one that the process is in */
	bool follows_name;    /* the supervisor must hear of a prctl(PR_SET_NAME) */
	struct lineage lineage;
	struct unwind_roots roots;
	char execname[AGENT_NAME_SIZE];
	char program[PROGRAM_NAME_SIZE];
};

/* A thread finds its own through a register that programs leave alone. */
struct agent_thread {
	uint32_t magic;
	uint32_t is_holding; /* signals are blocked: set signal_mask on leaving the probe */
	uint64_t self;
	uint64_t signal_mask;
	uint64_t detour; /* a stack pointer to leave with, which leads to a signal handler; or 0 */
	uint64_t slot;	 /* in the segment, or 0 */
	int32_t tid;
	int32_t own_tid;	  /* in the thread's own PID namespace; 0 until it is needed */
	uint32_t asked, answered; /* how many questions */
	struct call_state calls;
	uint64_t file_start, file_end; /* the last private mapping of a file that it has made */
	uint64_t announced_code;       /* the last large region that it has made executable */
};

_Static_assert(AGENT_THREAD_OFFSET + sizeof(struct agent_thread) <= AGENT_BLOCK_SIZE, "layout");
_Static_assert(sizeof(struct unwind_cache) <= AGENT_CONVERSATION_OFFSET, "layout");
_Static_assert(offsetof(struct agent_thread, is_holding) == AGENT_THREAD_IS_HOLDING, "layout");
_Static_assert(offsetof(struct agent_thread, self) == AGENT_THREAD_SELF, "layout");
_Static_assert(offsetof(struct agent_thread, signal_mask) == AGENT_THREAD_SIGNAL_MASK, "layout");
_Static_assert(offsetof(struct agent_thread, detour) == AGENT_THREAD_DETOUR, "layout");

/* One probe at one instruction; it lies beside its trampoline. */
struct agent_site {
	uint64_t address;
	uint64_t function;
	uint64_t fragment;
	uint32_t function_size;
	uint32_t fragment_size;
	uint32_t entry;
	uint16_t is_return;
	uint16_t checks_destination; /* it fires only if the jump leaves function and fragment */
	uint16_t is_static;
	uint16_t operand_count;
	int32_t operands; /* their distance from this struct */
	int32_t native;	  /* likewise, of the code that has been compiled for it; or 0 */
};

_Static_assert(offsetof(struct agent_site, native) == AGENT_SITE_NATIVE, "layout");

/* What a site does whose entry is LOADER_HOOK_ENTRY. */
void agent_announce_load(const struct agent_settings *settings);

/* A call that a site with MMAP_ENTRY or MPROTECT_ENTRY has seen return. */
struct mapping_call {
	uint32_t entry;
	uint64_t result;
	uint64_t address, size, protection, flags;
};

/* Whether the tracer must look at the process's mappings before the thread goes on. */
bool agent_note_mapping(struct agent_thread *thread, const struct mapping_call *call);

/* The linked image, in the library. */
extern const uint8_t agent_image[];
extern const uint32_t agent_image_size;

#endif
#endif
