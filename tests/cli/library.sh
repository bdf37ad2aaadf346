#!/bin/bash
# The library as other programs meet it: its headers, exports, manual and example.
source "$(dirname "$0")/../support/tap.sh"

setting() {
	sed -n "s/^$1 = //p" "$BUILD/config.mk"
}

read -ra cc <<<"$(setting CC) $(setting SANITIZE) -Wall -Wextra -Werror"
headers=("$ROOT"/include/*.h "$ROOT"/include/*/*.h)

for header in "${headers[@]}"; do
	name=${header#"$ROOT"/include/}
	flags=(-I"$ROOT/include" -pedantic -fsyntax-only -)
	expect "<$name> stands alone in C99" 0 '' '' \
		"${cc[@]}" -std=c99 -x c "${flags[@]}" <<<"#include <$name>"
	if command -v g++ >/dev/null; then
		expect "<$name> stands alone in C++" 0 '' '' \
			g++ -Wall -Wextra -std=c++11 -x c++ "${flags[@]}" <<<"#include <$name>"
	else
		skip "<$name> stands alone in C++" 'g++ is missing'
	fi
done

# Each function and variable, from the declarations that are left once the typedefs have gone.
declared=$(printf '#include "%s"\n' "${headers[@]}" | "${cc[@]}" -I"$ROOT/include" -E -P -x c - |
	tr '\n;' ' \n' | grep -v typedef | grep -oP '\b_dtrace_\w+|\bdtrace_\w+(?=\()' | sort -u)

# AddressSanitizer adds a marker for each variable.
defined() {
	nm --defined-only --format=just-symbols "$@" | grep -v '^__odr_asan' | sort
}

like 'the headers declare something' "$declared" dtrace_open
is 'the export list is what they declare' \
	"$(grep '^[a-z_]' "$ROOT/libdtrace/exports.txt" | sort)" "$declared"
is 'so is the shared library' "$(defined --dynamic "$BUILD/lib/libdtrace.so")" "$declared"
is 'and the static one' "$(defined --extern-only "$BUILD/lib/libdtrace.a")" "$declared"
is 'the manual names each' \
	"$(sed -nE 's/^\.Nm (_?dtrace_\w+).*/\1/p' "$ROOT"/docs/man/*.3 | sort |
		comm -13 - <(echo "$declared"))" ''

export PKG_CONFIG_PATH=$BUILD/lib/pkgconfig
read -ra shared < <(pkg-config --cflags --libs dtrace)
read -ra static < <(pkg-config --cflags --libs --static dtrace | sed 's/-ldtrace/-l:libdtrace.a/')
program='BEGIN { printf("hi\n"); @["b"] = sum(7); @["a"] = sum(2); @["a"] = sum(3); exit(0); }'

check 'the example links to the shared library' \
	"${cc[@]}" -o shared "$ROOT/examples/consumer.c" "${shared[@]}"
check 'and to the static one' "${cc[@]}" -o static "$ROOT/examples/consumer.c" "${static[@]}"
like 'the first needs the soname' "$(readelf -d shared)" 'NEEDED.*\[libdtrace\.so\.1\]'
is 'the second does not' "$(readelf -d static | grep -c 'NEEDED.*libdtrace')" 0
for kind in shared static; do
	expect "the $kind one runs" 0 $'hi\na: 5\nb: 7' '' "./$kind" "$program" sim
done
expect_like 'it reports a bad program' 1 '^$' '^consumer: .*nosuch' \
	./shared 'BEGIN { trace(nosuch); }' sim
done_testing
