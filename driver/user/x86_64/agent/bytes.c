/*
 * The functions that compilers call even in freestanding code. Most copies here are a few words,
 * for which a string instruction takes longer to start than a loop takes to finish.
 */
#include <stddef.h>
#include <stdint.h>

#define LONG_RUN 128

typedef uint64_t loose_word __attribute__((may_alias, aligned(1)));

/* Keeps the compiler from turning a loop back into a call of the function that it is in. */
#define OPAQUE(variable) __asm__("" : "+r"(variable))

void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);

static inline void copy_forwards(char *to, const char *from, size_t size)
{
	size_t at = 0;

	if (size >= LONG_RUN) {
		__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
		return;
	}
	for (; at + sizeof(loose_word) <= size; at += sizeof(loose_word)) {
		*(loose_word *)(to + at) = *(const loose_word *)(from + at);
		OPAQUE(at);
	}
	for (; at < size; at++) {
		to[at] = from[at];
		OPAQUE(at);
	}
}

void *memcpy(void *to, const void *from, size_t size)
{
	copy_forwards(to, from, size);
	return to;
}

void *memmove(void *to, const void *from, size_t size)
{
	if ((uintptr_t)to - (uintptr_t)from >= size) {
		copy_forwards(to, from, size);
		return to;
	}
	while (size-- > 0) {
		((char *)to)[size] = ((const char *)from)[size];
		OPAQUE(size);
	}
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	char *bytes = to;
	size_t at = 0;

	if (size >= LONG_RUN) {
		__asm__ volatile("rep stosb" : "+D"(bytes), "+c"(size) : "a"(byte) : "memory");
		return to;
	}
	for (; at + sizeof(loose_word) <= size; at += sizeof(loose_word)) {
		*(loose_word *)(bytes + at) = (uint8_t)byte * 0x0101010101010101;
		OPAQUE(at);
	}
	for (; at < size; at++) {
		bytes[at] = (char)byte;
		OPAQUE(at);
	}
	return to;
}
