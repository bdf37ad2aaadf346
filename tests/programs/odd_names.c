/* Functions with the names that Go gives, which the assembler takes in quotes. Each is called once.
 */
#include "tests/programs/target.h"

#define FUNCTION(id, name)                                                                         \
	int id(int value) __asm__("\"" name "\"");                                                 \
	PROBED int id(int value)                                                                   \
	{                                                                                          \
		return value + __LINE__;                                                           \
	}

FUNCTION(method, "main.(*Cart).Add")
FUNCTION(other_method, "main.(*BigCart).Add")
FUNCTION(in_package, "example.com/shop/v2.(*Till).Open")
FUNCTION(generic, "main.Map[int]")
FUNCTION(in_its_set, "main.Mapi")

int main(void)
{
	return method(1) + other_method(2) + in_package(3) + generic(4) + in_its_set(5) == 0;
}
