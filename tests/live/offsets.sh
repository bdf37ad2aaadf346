#!/bin/bash
# Probes on single instructions.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"

program=$PROGRAMS/offsets
names='{ printf("%s ", probename); }'

expect 'an offset fires before its instruction' 0 $'ok\n2 1 0 ' '' \
	trace 'pid$target::count_down:8 { printf("%d ", uregs[R_RDI]); }' "$program"
expect 'however its number is written' 0 $'ok\na ' '' \
	trace "pid\$target::count_down:00A $names" "$program"
expect_like 'an empty name takes every instruction, in order' 0 \
	$'^ok\nentry 0 5 8 0 5 8 0 5 8 a f return $' "$NO_COMPLAINT" \
	trace "pid\$target::count_down: $names" "$program"
expect_like 'but not with a glob of functions' 0 $'^ok\nentry return $' "$NO_COMPLAINT" \
	trace "pid\$target:a.out:count_d*: $names" "$program"
expect_like 'the middle of an instruction has no probe' 1 '^$' 'an offset must be' \
	trace 'pid$target::count_down:1 {}' "$program"
expect_like 'data within a function is left alone' 0 $'^ok\nentry 0 7 return $' \
	'8 probe sites \(one is in above_data\) cannot be patched' \
	trace "pid\$target::above_data: $names" "$program"
expect_like 'so is a function that sets the direction flag' 0 $'^ok\nentry return $' "$NO_COMPLAINT" \
	trace "pid\$target::backwards: $names" "$program"
expect_like 'the caller is known at each instruction' 0 $'\n +libc.so.6`[a-z_0-9]+ +[0-9]+$' "$NO_COMPLAINT" \
	trace 'pid$target:a.out:main: { @[ufunc(ucaller)] = count(); } END { printa(" %A %@d\n", @); }' \
	"$PROGRAMS/calls"
is 'and is always the same' "$(grep -c . traced.out)" 1

expect_like 'a shell runs with every instruction of malloc and free probed' 0 $'^55\n[0-9]{4,}$' '' \
	trace 'pid$target:libc:malloc:, pid$target:libc:free: { @ = count(); } END { printa("%@d", @); }' \
	"bash -c 'for i in {1..10}; do ((sum += i)); done; echo \$sum'"
done_testing
