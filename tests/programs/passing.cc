// Passes and returns values of each class of the x86-64 ABI, for a script to read by their DWARF.
#include "tests/programs/target.h"

struct Pair {
	long first;
	int second;
};

struct Small {
	short low, high;
};

struct Mixed {
	double ratio;
	long count;
};

struct Large {
	long words[3];
};

struct Empty {
};

static volatile long destroyed;

struct Owner {
	long value;

	~Owner()
	{
		destroyed = value;
	}
};

struct Holder {
	Owner owner;
};

struct Plain {
	long value;

	explicit Plain(long given) : value(given)
	{
	}
	Plain(const Plain &) = default;
};

PROBED long structs(Pair pair, Mixed mixed, Empty, Large large, Small small, long after)
{
	return pair.first + pair.second + mixed.count + large.words[2] + small.high + after;
}

PROBED long wide(long double real, __int128 huge, double ratio, long after)
{
	return (long)real + (long)huge + (long)ratio + after;
}

// The pair does not fit in the one register that is left, which goes to what follows it.
PROBED long crowded(long a, long b, long c, long d, long e, Pair pair, long f, long double real,
		    long last)
{
	return a + b + c + d + e + pair.second + f + (long)real + last;
}

PROBED Small make_small(short low)
{
	return Small{ low, 9 };
}

PROBED Plain make_plain(long value)
{
	return Plain(value);
}

PROBED Holder make_holder(long value)
{
	return Holder{ { value } };
}

PROBED long take_owner(Owner owner, long after)
{
	return owner.value + after;
}

template <typename... Rest> PROBED long gather(int first, Rest... rest)
{
	return (first + ... + rest);
}

int main()
{
	REQUIRE(structs({ 1, 2 }, { 0.5, 3 }, {}, { { 0, 0, 4 } }, { 0, 5 }, 6) == 21);
	REQUIRE(wide(1, 2, 3, 44) == 50);
	REQUIRE(crowded(1, 2, 3, 4, 5, { 0, 6 }, 7, 8, 9) == 45);
	REQUIRE(make_small(8).high == 9 && make_plain(11).value == 11);
	REQUIRE(make_holder(12).owner.value == 12 && take_owner({ 13 }, 14) == 27);
	REQUIRE(gather(1, 20L, 'a') == 118);
	return 0;
}
