#!/bin/bash
# Other tracers find our probes, raise their semaphores and read their arguments.
source "$(dirname "$0")/../support/tap.sh"
source "$ROOT/tests/support/usdt.sh"

echo 'provider shop {
	probe sale(int);
	probe mixed(int8_t, uint8_t, uint32_t, int64_t, char *);
	probe twelve(int, int, int, int, int, int, int, int, int, int, int, int);
};' >p.d
cat >m.c <<'END'
#include "p.h"

static struct { long before[5]; int value; } global;
int values[2] = { 0, -3 };

int main(int n, char **argv)
{
	char text[] = "stored";
	int *volatile pointer = &values[1];

	global.value = -3 * n;
	if (!SHOP_SALE_ENABLED())
		return 1;
	SHOP_SALE(-3);
	SHOP_SALE(*pointer);
	SHOP_SALE(values[n]);
	SHOP_SALE(global.value);
	SHOP_MIXED(-1, 200, 4000000000U, -5000000000L, text);
	SHOP_MIXED(-n, 199 + n, 3999999999U + n, -5000000000L * n, text);
	SHOP_TWELVE(n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7, n + 8, n + 9, n + 10, -12 * n);
	return 0;
}
END
"$DTRACE" -h -s p.d && "$DTRACE" -G -s p.d
fired='sale -3
sale -3
sale -3
sale -3
mixed -1 200 4000000000 -5000000000 stored
mixed -1 200 4000000000 -5000000000 stored'

cat >commands <<'END'
break -probe-stap shop:sale
commands
printf "sale %ld\n", $_probe_arg0
continue
end
break -probe-stap shop:mixed
commands
printf "mixed %ld %ld %ld %ld %s\n", $_probe_arg0, $_probe_arg1, $_probe_arg2, $_probe_arg3, $_probe_arg4
continue
end
break -probe-stap shop:twelve
commands
printf "twelve %d %ld\n", $_probe_argc, $_probe_arg11
continue
end
run
END
script='usdt:./m:shop:sale /pid == cpid/ { printf("sale %ld\n", arg0); }
usdt:./m:shop:mixed /pid == cpid/ { printf("mixed %ld %ld %ld %ld %s\n", arg0, arg1, arg2, arg3, str(arg4)); }'

# Why bpftrace cannot trace a child here, if it cannot. A plain uprobe owes nothing to our notes.
bpftrace_obstacle() {
	has bpftrace || { echo 'no bpftrace' && return; }
	((EUID == 0)) || { echo 'bpftrace needs root' && return; }
	echo 'int main(void) { return 0; }' | gcc -xc - -o plain
	timeout 60 bpftrace -e 'uprobe:./plain:main /pid == cpid/ { printf("fired\n"); }' -c ./plain 2>&1 |
		grep -q '^fired' || echo 'bpftrace cannot trace its child on this kernel'
}
obstacle=$(bpftrace_obstacle)

for compiler in gcc clang; do
	has "$compiler" || { skip "$compiler" "no $compiler" && continue; }
	"$compiler" -O2 -Wl,--gc-sections m.c p.o -o m
	is "$compiler: readelf" "$(notes m | uniq -c | awk '{ print $1, $2, NF - 2 }')" \
		$'2 shop:mixed 5\n4 shop:sale 1\n1 shop:twelve 12'
	if has gdb; then
		is "$compiler: gdb" \
			"$(timeout 60 gdb -nx -batch -x commands ./m 2>&1 | grep -Ei '^(sale|mixed|twelve) |error|invalid')" \
			"$fired"$'\ntwelve 12 -12'
	else
		skip "$compiler: gdb" 'no gdb'
	fi
	if [[ -z $obstacle ]]; then
		is "$compiler: bpftrace" \
			"$(timeout 60 bpftrace -q -e "$script" -c ./m 2>errors | grep . | sort)" "$(sort <<<"$fired")" ||
			note "$(<errors)"
	else
		skip "$compiler: bpftrace" "$obstacle"
	fi
done
done_testing
