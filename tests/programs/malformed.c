/* A program whose notes are wrong in many ways. Only its last probe is sound. */
#include "tests/programs/note.h"
#include "tests/programs/target.h"

int main(void)
{
	__asm__ volatile(
		"4: xor %%eax, %%eax\n" NOTE_TEXT("4b, 0, 0", NOTE_STRINGS("not_nop", ""))::
			: "rax", "cc");
	__asm__ volatile(NOTE_TEXT("0x7000000000, 0, 0", NOTE_STRINGS("outside", "")));
	__asm__ volatile(SITE("in_code", "4b", ""));
	__asm__ volatile(SITE("garbled", "0", "-4@((%rax"));
	__asm__ volatile(SITE("two words", "0", ""));
	__asm__ volatile("4: nop\n" NOTE_TEXT("4b, 0, 0", ".ascii \"shop\""));

	/* This site is a byte of an immediate. */
	unsigned int value;

	__asm__ volatile(
		"4: mov $0x90909090, %0\n" NOTE_TEXT("4b + 1, 0, 0", NOTE_STRINGS("within", ""))
		: "=a"(value));
	REQUIRE(value == 0x90909090);
	FIRE_INT("sound", 1);
	return 0;
}
