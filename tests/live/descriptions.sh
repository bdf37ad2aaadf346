#!/bin/bash
# The names that -l shows for a real program can be typed back.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/live.sh"
source "$ROOT/tests/support/odd_names.sh"

check_odd_names

# listed FLAG...
listed() {
	"${USER_DTRACE[@]}" -l "$@" -c "$PROGRAMS/mangled" | sed -n 's/^ *[0-9]\+ \+[^ ]\+ \+[^ ]\+ \+\(.*\) entry$/\1/p'
}

listed -n 'pid$target:libstdc++.so.6::entry' | sort -u | awk 'NR % 5 == 0' >names
check 'the C++ library has names with templates, operators and hashes' \
	test "$(grep -c '<.*, ' names)" -gt 100 -a "$(grep -c operator names)" -gt 10 -a "$(grep -c '\.\.\.' names)" -gt 10
for quote in '' '"'; do
	sed "s/.*/pid\$target:libstdc++.so.6:$quote&$quote:entry {}/" names >all.d
	is "each names itself alone${quote:+, in quotes}" "$(listed -s all.d)" "$(cat names)"
done

is '-f takes a name with no provider' "$(listed -f 'shop::Cart::add(int) const' -f crate::modern)" \
	$'shop::Cart::add(int) const\ncrate::modern'
is '-m takes a module with a plus' "$(listed -m 'pid$target:libstdc++' | grep -cx 'std::terminate()')" 1

long="shop::a_name_that_goes$(printf '_on_and%.0s' {1..15})_on_to_two()"
short=$(listed -n "pid\$target:a.out:$long:entry")
like 'a long name is listed alone' "$short" '^shop::[a-z_]+\.\.\.[0-9a-f]{8}$'
expect 'and what is listed fires it' 0 "$long" '' \
	trace "pid\$target:a.out:$short:entry { printf(\"%s\\n\", probefunc); }" "$PROGRAMS/mangled"

huge=$(printf 'x%.0s' {1..2000})
echo "int f(void) __asm__(\"_ZN4shop2000${huge}Ev\"); int f(void) { return 0; } int main(void) { return f(); }" | cc -x c -o huge -
expect 'a symbol of 2,000 characters is in its namespace' 0 1 '' trace 'pid$target:a.out:shop::*:entry { trace(1); }' ./huge

done_testing
