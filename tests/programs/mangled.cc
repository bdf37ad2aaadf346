/* Functions whose symbols are mangled, as C++ and as Rust do it. */
#include <string>

#include "tests/programs/target.h"

#define LONG_NAME(end)                                                                             \
	a_name_that_goes_on_and_on_and_on_and_on_and_on_and_on_and_on_and_on_and_on_and_on_and_on_and_on_and_on_and_on_and_on_and_on_to_##end

namespace shop
{
struct Cart {
	int add(int count) const;
	int add(const char *name) const;
};

PROBED int Cart::add(int count) const
{
	return count + 1;
}

PROBED int Cart::add(const char *name) const
{
	return name[0];
}

PROBED std::string label()
{
	return "label";
}

template <typename T> PROBED T twice(T value)
{
	return value + value;
}

PROBED int LONG_NAME(one)()
{
	return 1;
}

PROBED int LONG_NAME(two)()
{
	return 2;
}
} // namespace shop

int legacy(int value) __asm__("_ZN5crate6legacy17h0123456789abcdefE");
int modern(int value) __asm__("_RNvCs1234_5crate6modern");

PROBED int legacy(int value)
{
	return value + 2;
}

PROBED int modern(int value)
{
	return value + 3;
}

int main()
{
	shop::Cart cart;

	REQUIRE(cart.add(1) == 2 && cart.add("a") == 'a' && shop::label() == "label");
	REQUIRE(shop::twice(4) == 8 && shop::LONG_NAME(one)() + shop::LONG_NAME(two)() == 3);
	REQUIRE(legacy(1) == 3 && modern(1) == 4);
	return 0;
}
