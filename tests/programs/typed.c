/* Passes arguments of many kinds, for a script to read by their DWARF. */
#include <stdint.h>

#include "tests/programs/target.h"

enum colour { RED, GREEN = 5 };

typedef struct node {
	const char *name;
	struct node *next;
	char tag[8];
	unsigned int low : 3;
	int high : 9;
	enum colour colour;
	short grid[2][3];
	union {
		long whole;
		uint8_t bytes[sizeof(long)];
	};
} node_t;

struct large {
	long words[4];
};

PROBED const node_t *visit(const node_t *node, signed char small)
{
	return small ? node->next : node;
}

PROBED long mixed(double ratio, int a, int b, int c, float more, int d, int e, int f, long last)
{
	return (long)(ratio + more) + a + b + c + d + e + f + last;
}

PROBED struct large build(struct node *node, struct large model, int after)
{
	model.words[0] = node->whole + after;
	return model;
}

struct __attribute__((packed)) tight {
	char first;
	int second;
};

PROBED struct tight pack(long first, long second)
{
	return (struct tight){ (char)first, (int)second };
}

__attribute__((ms_abi)) PROBED long foreign(long first, long second)
{
	return first - second;
}

struct pair {
	long first, second;
};

__attribute__((ms_abi)) PROBED long foreign_large(struct large large)
{
	return large.words[1];
}

__attribute__((ms_abi)) PROBED long foreign_pair(struct pair pair, long after)
{
	return pair.second + after;
}

__attribute__((ms_abi)) PROBED long foreign_copy(struct pair pair)
{
	return pair.second;
}

struct odd {
	int self, this;
	enum { OFF, FULL = 3 } level : 2;
	__int128 wide;
};

PROBED int odd_members(struct odd *odd)
{
	return odd->self + odd->this;
}

int main(void)
{
	node_t second = { .name = "second",
			  .tag = "two",
			  .low = 5,
			  .high = -200,
			  .colour = GREEN,
			  .grid = { { 1, 2, 3 }, { 4, 5, 6 } },
			  .whole = 0x0102 };
	node_t first = { .name = "first", .next = &second };

	REQUIRE(visit(&first, -3) == &second);
	REQUIRE(mixed(1.5, 1, 2, 3, 0.5F, 4, 5, 6, 77) == 100);
	REQUIRE(build(&second, (struct large){ { 0 } }, 1).words[0] == 0x0103);
	REQUIRE(pack(1, 2).second == 2 && foreign(3, 2) == 1);
	REQUIRE(foreign_large((struct large){ { 0, 1 } }) == 1);
	REQUIRE(foreign_pair((struct pair){ 1, 2 }, 3) == 5);
	REQUIRE(foreign_copy((struct pair){ 1, 2 }) == 2);
	REQUIRE(odd_members(&(struct odd){ 12, 13, FULL, 1 }) == 25);
	return 0;
}
