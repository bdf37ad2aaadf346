/* How the subroutines on strings get at their arguments, and give their results. */
#ifndef DRIVER_BPF_KERNEL_TEXT_H
#define DRIVER_BPF_KERNEL_TEXT_H

#include "driver/bpf/kernel/kernel.h"
#include "driver/runtime/text.h"

/* The places to which a subroutine's strings are copied. */
#define SUBJECT SETTING(texts[0])
#define PATTERN SETTING(texts[1])

/*
 * A string may need more turns than one bpf_loop allows. SWEEPER defines a step of a loop that has
 * no such limit, which gets work and index, and returns LOOP_ON or LOOP_END. SWEEP runs it.
 */
enum { SWEEP_STEPS_PER_CHARACTER = 8 };

#define SWEEPER(step, depth)                                                                       \
	static long step(struct workspace *work, uint64_t index);                                  \
	static long step##_turn(uint32_t turn, struct workspace **frame)                           \
	{                                                                                          \
		(void)turn;                                                                        \
		if (step(*frame, (*frame)->depth.next++) == LOOP_ON)                               \
			return LOOP_ON;                                                            \
		(*frame)->depth.end = 0;                                                           \
		return LOOP_END;                                                                   \
	}                                                                                          \
	static long step(struct workspace *work, __attribute__((unused)) uint64_t index)

#define SWEEP(work, depth, steps, step)                                                            \
	do {                                                                                       \
		uint64_t allowed = 0;                                                              \
                                                                                                   \
		(work)->depth = (struct sweep){ 0, steps };                                        \
		do                                                                                 \
			REPEAT(work, (work)->depth.end - (work)->depth.next, step##_turn);         \
		while ((allowed += LOOP_TURNS_MAX / SWEEP_STEPS_PER_CHARACTER) <=                  \
			       SETTING(string_size) &&                                             \
		       (work)->depth.next < (work)->depth.end);                                    \
	} while (0)

static inline char *character_at(struct workspace *work, uint64_t place)
{
	return workspace_at(work, place);
}

/*
 * Copies a string, and a word of zeros after it. Returns its length. After a fault it is empty, so
 * the caller can carry on harmlessly.
 */
static inline uint64_t string_load(struct workspace *work, uint64_t place, uint64_t address)
{
	const uint64_t length = text_load(work, place, address, SETTING(string_size));

	*(uint64_t *)workspace_at(work, place + length) = 0;
	return length;
}

static inline uint64_t subject_load(struct workspace *work)
{
	return string_load(work, SUBJECT, argument(work, 0));
}

static inline uint64_t pattern_load(struct workspace *work)
{
	return string_load(work, PATTERN, argument(work, 1));
}

/* Copies characters of the workspace to scratch, with a NUL. Returns their D address. */
uint64_t scratch_characters(struct workspace *work, uint64_t place, uint64_t length);

/* A part of the subject, cut to fit a string. */
static inline uint64_t subject_slice(struct workspace *work, uint64_t start, uint64_t end)
{
	return scratch_characters(work, SUBJECT + start,
				  min_u64(end - start, SETTING(string_size) - 1));
}

#endif
