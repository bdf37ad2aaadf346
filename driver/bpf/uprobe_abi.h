/* What the two halves of the bpf engine agree on about uprobes and processes. Freestanding. */
#ifndef DRIVER_BPF_UPROBE_ABI_H
#define DRIVER_BPF_UPROBE_ABI_H

#include "object/operand.h"

enum uprobe_role {
	UPROBE_ENTRY,
	UPROBE_OFFSET,
	UPROBE_STATIC,
	UPROBE_EXIT,
	UPROBE_POSSIBLE_EXIT, /* its operand is where it jumps to */
	UPROBE_LOOP,	      /* a jump to the first instruction, where entry must then not fire */
};

enum { UPROBE_ALWAYS = 0xff, UPROBE_CHAIN_MAX = 8, UPROBE_PID_SHIFT = 32 };

/*
 * One probe at one instruction, by the file's addresses. It lies in the image, and its operands
 * follow it. A uprobe's cookie is a pid above the offset of the first site of a chain.
 */
struct uprobe_site {
	uint64_t address;
	uint64_t function;
	uint64_t fragment;
	uint32_t function_size;
	uint32_t fragment_size;
	uint32_t entry;
	uint32_t next; /* or 0 */
	uint8_t role;
	uint8_t condition; /* of a jump, as x86 numbers them; or UPROBE_ALWAYS */
	uint8_t has_loop;  /* its function has a UPROBE_LOOP */
	uint8_t operand_count;
};

enum news_kind {
	NEWS_WAITING,
	NEWS_CODE,
	NEWS_EXIT,
	NEWS_NEW_LEADER,  /* a thread other than the first has called exec */
	NEWS_CLEARED,	  /* the same, once the tracer has removed the process's uprobes */
	NEWS_LEADER_EXIT, /* the first thread has exited, and others go on */
};

/* An item of the ring that wakes the tracer. */
struct news {
	uint32_t kind;
	int32_t pid;
	int32_t status; /* of an exit, as wait gives it */
};

#endif
