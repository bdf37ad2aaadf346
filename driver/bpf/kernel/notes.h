/*
 * Notes: what a provider keeps from one event for a later one, under a key that is not 0. They lie
 * in the variables map and take no lock. One firing at a time may add a given key.
 */
#ifndef DRIVER_BPF_KERNEL_NOTES_H
#define DRIVER_BPF_KERNEL_NOTES_H

#include "driver/bpf/kernel/kernel.h"

/* These give a note's number, or 0. A note that is added holds whatever it held before. */
uint64_t note_find(uint64_t key);
uint64_t note_add(uint64_t key); /* counts a drop if there is no room */

static inline uint64_t *note_key(uint64_t note)
{
	return variable_word(SETTING(notes) + note * WORD);
}

static inline void note_remove(uint64_t note)
{
	__asm__ volatile("" ::: "memory");
	if (note)
		WRITE(*note_key(note), 0);
}

#define NOTE(note, type)                                                                           \
	({                                                                                         \
		_Static_assert(sizeof(type) <= NOTE_SIZE, "room");                                 \
		(type *)variable_word(SETTING(notes) + NOTE_COUNT * WORD + (note)*NOTE_SIZE);      \
	})

#endif
