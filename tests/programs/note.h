/* Static probes as other tools write them: a one-byte nop, and a note with any operands. */
#ifndef TESTS_PROGRAMS_NOTE_H
#define TESTS_PROGRAMS_NOTE_H

/* addresses are the site's, the base's and the semaphore's; the site's label is 4. */
#define NOTE_TEXT(addresses, strings)                                                              \
	".pushsection .note.stapsdt, \"\", @note\n .balign 4\n .long 8, 3f - 2f, 3\n"              \
	".asciz \"stapsdt\"\n2: .quad " addresses "\n" strings "\n3: .balign 4\n .popsection\n"

#define NOTE_STRINGS(name, operands) ".asciz \"shop\", \"" name "\", \"" operands "\""

#define SITE(name, semaphore, operands)                                                            \
	"4: nop\n" NOTE_TEXT("4b, 0, " semaphore, NOTE_STRINGS(name, operands))

#define SEMAPHORE __attribute__((section(".probes"))) volatile unsigned short

/* The compiler chooses the operand. */
#define FIRE_INT(name, value) __asm__ volatile(SITE(name, "0", "-4@%0")::"nor"(value))

#endif
