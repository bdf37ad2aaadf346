#!/bin/bash
# ustack() is complete through optimised code with no frame pointers, from a program's first stack.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/kernel.sh"

at_call='syscall::getppid:entry /execname != "dtrace" && progenyof($target)/'

# Each stack's frames in the program's own functions, but for libc's, on one line.
own_frames() {
	sed -En 's/.*`(inner|compare|on_signal|worker|descend|through_[a-z_]*|main|_start)(\+.*)?$/\1/p' |
		uniq -c | awk '{ printf "%s%s ", $2, ($1 > 1 ? "*" $1 : "") }'
}

modes=(libc handler odd thread deep)
expected=('inner compare through_libc main _start ' 'inner on_signal through_handler main _start '
	'inner through_odd_frame main _start ' 'inner worker ' 'inner descend*500 through_recursion main _start ')
first="${at_call%/} && !seen[pid]++/"

for program in stacks stacks-static; do
	is "the kernel has the target's tables: $program" \
		"$(trace "$first { ustack(1000); }" "$PROGRAMS/$program handler" 2>&1 | own_frames)" "${expected[1]}"

	# Each copy is a new file, whose first stack the tracer must unwind.
	for mode in "${modes[@]}"; do
		cp "$PROGRAMS/$program" "$program-$mode"
		echo "./$program-$mode $mode"
	done >fresh.sh
	is "programs that start later: $program" \
		"$(trace "$first { ustack(1000); }" 'sh fresh.sh' 2>&1 | own_frames)" "$(printf %s "${expected[@]}")"
done

# A stack is printed only once the tracer has unwound it, and so has given the kernel its tables.
attach -n 'syscall::getppid:entry /execname == "stacks" && !seen[pid]++/ { ustack(1000); }' \
	-n 'syscall::getppid:entry /execname == "stacks" && calls++/ { printf("depth %d\n", ustackdepth); }' -x switchrate=50hz
"$PROGRAMS/stacks" thread >/dev/null
wait_for grep -q worker tracer.out
for mode in "${modes[@]}"; do "$PROGRAMS/stacks" "$mode" >/dev/null; done
interrupt
is 'and the kernel unwinds those that follow' "$(own_frames <tracer.out)$(cat tracer.err)" \
	"${expected[3]}$(printf %s "${expected[@]}")"
like 'with a depth' "$(tail -3 tracer.out)" 'depth 50[0-9]'

expect_like 'ucaller and ustackdepth' 0 'stacks`inner +50[0-9]$' '^$' \
	trace "$at_call"' { ufunc(ucaller); printf(" %d", ustackdepth); }' "$PROGRAMS/stacks deep"
expect_like 'a depth that cannot be known is a drop' 0 '^ok$' '^dtrace: 1 drop on CPU [0-9]+.dtrace: [a-z ]*\(drops: 1\)' \
	trace "$at_call"' { printf("%d", ustackdepth); } ERROR { printf("error"); }' 'env ./stacks-deep deep'
expect_like 'a key is completed too' 0 '^ok.*`inner.*`through_odd_frame.*`_start\+0x[0-9a-f]+[[:space:]]+1$' '^$' \
	trace "$at_call { @[execname, ustack()] = count(); }" 'env ./stacks-odd odd'
expect_like 'and a speculation' 0 '`inner.*`through_odd_frame.*`_start' '^$' \
	trace "BEGIN { held = speculation(); } $at_call { speculate(held); ustack(); } END { commit(held); }" 'env ./stacks-odd odd'
expect 'a new thread has one frame' 0 $'ok\n1' '' \
	trace 'syscall::clone*:return /pid == $target && tid != pid/ { printf("%d", ustackdepth); }' "$PROGRAMS/stacks thread"
for launcher in '' env; do
	expect_like "generated code is named from the perf map ${launcher:+after an exec}" 0 \
		'`inner.*\[jit\]`JS:hot \?loop\+0x6.*`through_generated.*`main' '^$' \
		trace "$at_call { @[jstack()] = count(); }" "$launcher $PROGRAMS/stacks generated"
	rm -f "$(grep '^/tmp/perf-' stdout)"
done

script="$at_call { ustack(); @[ufunc(ucaller)] = count(); }"
trace "$script" 'env ./stacks-odd odd' --record events >/dev/null
"$DTRACE" --sim events -qn "$script" >replayed 2>&1
is 'a recording has the whole stack' "$(own_frames <replayed)" "${expected[2]}"
is 'as the live run had' "$(cat replayed)" "$(cat traced.out)"
done_testing
