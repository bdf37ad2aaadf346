/* Built from two units, of which only the second sees what a handle holds. */
#include "tests/programs/target.h"

struct handle;

struct handle *handle_open(void);

#ifndef SECOND_UNIT
struct state {
	int first;
};

PROBED int use(struct handle *handle, const struct state *state)
{
	return handle != NULL && state->first;
}

int main(void)
{
	REQUIRE(use(handle_open(), &(struct state){ 1 }));
	return 0;
}
#else
struct state {
	long other[2];
};

struct __attribute__((packed)) handle {
	unsigned int low : 30;
	unsigned int across : 7;
	unsigned long nine_bytes : 63;
	struct state state;
};

struct handle *handle_open(void)
{
	static struct handle handle = { 1, 0x55, 0x4000000000000001, { { 0, 8 } } };

	return &handle;
}
#endif
