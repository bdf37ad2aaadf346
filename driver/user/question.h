/*
 * How the agent gets by without system calls, in a process whose seccomp filter could kill it for
 * them. A thread writes a question in its block, rings a bell in the segment, and spins until the
 * supervisor has answered. Only the bell is shared, so no process can ask in another's name.
 */
#ifndef DRIVER_USER_QUESTION_H
#define DRIVER_USER_QUESTION_H

#include <stdint.h>

#define QUESTION_BYTES 4096

enum question_kind {
	QUESTION_CONFINE,  /* subject: enum confinement. Asked before a filter is installed */
	QUESTION_READ,	   /* subject: an address. The answer is how many bytes were moved */
	QUESTION_WRITE,	   /* likewise */
	QUESTION_VALUE,	   /* which: an enum host_value; subject: its index */
	QUESTION_DESCRIBE, /* which: an enum host_object; subject: its index */
	QUESTION_RAISE,	   /* subject: a signal */
	QUESTION_STOPS,	   /* the thread's next system call is not for the agent to serve */
	QUESTION_RENAME,   /* subject: the address of the name that the main thread is about to take
			    */
};

/* Bits. */
enum confinement {
	CONFINED = 1,
	CONFINED_ALL_THREADS = 2, /* a filter may reach threads other than the caller */
	CONFINED_STRICTLY = 4,	  /* strict mode, which also makes the vDSO's clock fault */
};

struct question {
	uint32_t kind;
	uint32_t which;
	uint64_t subject;
	uint64_t size;
};

/* In a thread's block. */
struct conversation {
	struct question question;
	uint64_t answer;
	uint8_t bytes[QUESTION_BYTES];
};

#endif
