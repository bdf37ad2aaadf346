#!/bin/bash
# Tracing programs that were built with our own -h and -G.
source "$(dirname "$0")/../support/live.sh"
source "$ROOT/tests/support/usdt.sh"
has gcc || skip_all 'there is no compiler'

cat >shop.d <<'END'
provider shop {
	probe sale(short count, const char *item, unsigned char grade);
	probe swapped(int id, char *item) : (string item, int id);
	probe ordered(struct order *order) : (orderinfo_t *order);
	probe dozen(char, short, int, long, uint8_t, uint16_t, uint32_t, uint64_t, int, int, int, char *);
	probe never__wanted();
};
#pragma D attributes Evolving/Evolving/ISA provider shop provider
#pragma D attributes Private/Private/Unknown provider shop module
#pragma D attributes Private/Private/Unknown provider shop function
#pragma D attributes Evolving/Evolving/ISA provider shop name
#pragma D attributes Stable/Stable/Common provider shop args
END
echo 'provider till { probe rang(unsigned short); };' >till.d
cat >shop.c <<'END'
#include <stdio.h>
#include "shop.h"
#include "till.h"
struct order { int id; long total; };
void trade(void)
{
	struct order order = { 7, 1250 };
	SHOP_SALE(-3, "tea", 200);
	SHOP_SWAPPED(42, "milk");
	SHOP_ORDERED(&order);
	SHOP_DOZEN(-1, -2, -3, -4, 255, 65535, -1, 8, 9, 10, 11, "last");
	TILL_RANG(-1);
	printf("%d %d\n", SHOP_SALE_ENABLED() != 0, SHOP_NEVER_WANTED_ENABLED() != 0);
}
END
echo 'void trade(void); int main(void) { trade(); return 0; }' >main.c
script='
	struct order { int id; long total; };
	typedef struct { long cents; } orderinfo_t;
	translator orderinfo_t < struct order *o > {
		cents = ((struct order *)copyin((uintptr_t)o, sizeof(struct order)))->total;
	};
	shop$target:::sale { printf("%d %d %s %d\n", args[0], sizeof(args[0]), copyinstr((uintptr_t)args[1]), args[2]); }
	shop$target:::swapped { printf("%s %d %d\n", args[0], args[1], arg0); }
	shop$target:::ordered { printf("%d\n", args[0]->cents); }
	shop$target:::dozen {
		printf("%d %d %d %d %d %d %d %d %d %d %d %s\n", args[0], args[1], args[2], args[3], args[4], args[5],
		    args[6], args[7], args[8], args[9], args[10], copyinstr((uintptr_t)args[11]));
	}
	till$target:::rang { printf("%d %d\n", args[0], sizeof(args[0])); }'
records=$'-3 2 tea 200\nmilk 42 42\n1250\n-1 -2 -3 -4 255 65535 4294967295 8 9 10 11 last\n65535 2'

for provider in shop till; do
	"$DTRACE" -h -s $provider.d
	"$DTRACE" -G -s $provider.d -o $provider-probes.o
done
parts=(-O2 shop.c shop-probes.o till-probes.o)
gcc -o plain main.c "${parts[@]}"
gcc -o static -static main.c "${parts[@]}"
gcc -o stripped -s main.c "${parts[@]}"
gcc -o described -g main.c "${parts[@]}"
gcc -o libshop.so -shared -fPIC "${parts[@]}"
gcc -o linked main.c -L. -lshop "-Wl,-rpath,$PWD"

expect 'untraced, no probe is enabled' 0 '0 0' '' ./plain
for program in plain static stripped described linked; do
	expect "$program: arguments are typed, reordered and translated" 0 "1 0"$'\n'"$records" '' trace "$script" ./$program
done

trace "$script" ./plain --record events >/dev/null
expect 'a recording replays with the types' 0 "$records" '' "$DTRACE" --sim events -qn "$script"

listing=$("${USER_DTRACE[@]}" -lv -n 'shop$target:::sale' -n 'shop$target:::swapped' -c ./linked)
like '-lv gives the declared types' "$listing" \
	$'args\\[0\\]: short\n\t\targs\\[1\\]: (const )?char \\*\n\t\targs\\[2\\]: unsigned char\n'
like 'and the translated ones' "$listing" $'args\\[0\\]: string\n\t\targs\\[1\\]: int'
like "and the provider's stability" "$listing" \
	$'Argument Attributes\n\t\tIdentifier Names: Stable\n\t\tData Semantics: +Stable\n\t\tDependency Class: Common'

done_testing
