#!/bin/bash
# The header of dtrace -h, under each compiler.
source "$(dirname "$0")/../support/tap.sh"
source "$ROOT/tests/support/usdt.sh"

(($(getconf LONG_BIT) == 64)) || skip_all 'the sizes are those of a 64-bit machine'

cat >p.d <<'END'
typedef unsigned short port_t;
enum colour { RED };
provider shop {
	probe none();
	probe twelve(int8_t, uint8_t, int16_t, uint16_t, int, unsigned, int64_t, uint64_t,
	    long, size_t, const char *, port_t);
	probe left__to__c(small_t, big_t, text_t, const thing_t *, flags_t, colour_t);
	probe others(enum colour, float, double, string, void (*)(int), struct unseen *, int);
	probe once(int, any_t);
};
provider till { probe open(void); };
END
mkdir other
echo 'provider shop { probe more(int); };' >other/p.d
"$DTRACE" -h -s p.d
"$DTRACE" -h -s p.d -o again.h
"$DTRACE" -h -s other/p.d -o other/p.h

cat >all.c <<'END'
#include "p.h"
#include "again.h"
#include "other/p.h"
#include "p.h"

enum sign { MINUS = -1 };
struct bits { unsigned three : 3; };
static void callback(int n) { (void)n; }

int main(int argc, char **argv)
{
	short small = -2;
	unsigned long big = 7;
	unsigned char flags = 200;
	enum sign sign = MINUS;
	char text[40] = "text";
	int first = 0, second = 0;

	if (argc > 0)
		SHOP_NONE();
	else
		TILL_OPEN();
	SHOP_TWELVE(argc, argc + 1, argc + 2, argc + 3, argc + 4, argc + 5, argc + 6, argc + 7,
		    argc + 8, argc + 9, argv[0], argc + 10);
	SHOP_LEFT_TO_C(small, big, text, argv, flags, sign);
	SHOP_OTHERS(0, 1.5, argc, "literal", callback, 0, argv);
	SHOP_ONCE(first++, second++);
	SHOP_MORE(1);
	return first != 1 || second != 1 || SHOP_NONE_ENABLED() || TILL_OPEN_ENABLED();
}
END
sizes='shop:left__to__c -2 8 8 8 1 -4
shop:more -4
shop:none
shop:once -4 -4
shop:others -4 4 8 8 8 8 -4
shop:twelve -1 1 -2 2 -4 4 -8 8 -8 8 8 2
till:open'
# The header calls itself a system header, which would hide its warnings.
strict=(-Wall -Wextra -pedantic -Wsystem-headers -Wshadow -Wundef -Werror)

while read -r compiler flags; do
	has "$compiler" || { skip "$compiler $flags" "no $compiler" && continue; }
	# shellcheck disable=SC2086
	builds "$compiler $flags, with no object" all "$compiler" $flags "${strict[@]}" all.c
	is '... gives each size and sign' "$(notes all | uniq)" "$sizes"
done <<'END'
gcc -std=c89 -O0
gcc -std=c2x -O2 -flto
g++ -xc++ -std=c++98 -O0
g++ -xc++ -std=c++20 -O2
clang -std=c89 -O0
clang -std=c17 -O2
clang++ -xc++ -std=c++98 -O2
clang++ -xc++ -std=c++20 -O0
END

check 'the header includes nothing' test -z "$(grep '#.*include' p.h)"
expect 'it compiles alone' 0 '' '' gcc "${strict[@]}" -fsyntax-only -xc p.h

cat >shared.h <<'END'
#include "p.h"
enum class Wide : long { minus = -1 };
inline int twice(int n) { if (SHOP_ONCE_ENABLED()) n++; SHOP_ONCE(n, nullptr); return 2 * n; }
template <class T> void each(T value) { SHOP_ONCE(1, value); }
END
echo '#include "shared.h"
bool early = SHOP_NONE_ENABLED();
int other() { each<short>(1); each(true); return twice(1); }' >one.cc
echo '#include "shared.h"
int other();
int main() { each<short>(1); each(Wide::minus); return twice(1) - other(); }' >two.cc
for compiler in g++ clang++; do
	has "$compiler" || { skip "$compiler's templates" "no $compiler" && continue; }
	builds "$compiler: inline functions and templates in two files" both \
		"$compiler" "${strict[@]}" one.cc two.cc
	is '... have one note for each copy that is kept' "$(notes both)" \
		$'shop:once -4 -2\nshop:once -4 -8\nshop:once -4 1\nshop:once -4 8'
done

write_shop
"$DTRACE" -h -s p.d
if [[ $(uname -m) == x86_64 ]]; then
	echo '#include "p.h"
int f(int n) { SHOP_SALE(n); return n; }' >cost.c
	gcc -O2 -fcf-protection=none -c cost.c
	is 'a disabled probe is one nop' \
		"$(objdump -d --no-show-raw-insn cost.o | awk '/^ +[0-9a-f]+:/ { print $2 }' | sort | xargs)" \
		'mov nopl ret'
fi
for target in {aarch64,i386,riscv64,powerpc64le}-linux-gnu armv7-linux-gnueabihf; do
	has clang || { skip "for $target" 'no clang' && continue; }
	expect "for $target" 0 '' '' clang "--target=$target" -O2 "${strict[@]}" -c m.c
	is '... with its note' "$(notes m.o)" 'shop:sale -4'
done
done_testing
