#!/bin/bash
# ustack() is complete through optimised code with no frame pointers, wherever the probe is.
source "$(dirname "$0")/../support/live.sh"

# stack PROBE COMMAND: the program's own functions on the first stack, but for libc's, on one line.
stack() {
	trace "$1 /!seen++/ { ustack(1000); }" "$2" |
		sed -En 's/.*`(inner|compare|on_signal|worker|descend|through_[a-z_]*|main|_start)(\+.*)?$/\1/p' |
		uniq -c | awk '{ printf "%s%s ", $2, ($1 > 1 ? "*" $1 : "") }'
}

for program in stacks stacks-static; do
	for probe in 'pid$target::inner:entry' 'pid$target::inner:return' syscall::getppid:entry; do
		while read -r mode expected; do
			is "$program $mode at $probe" "$(stack "$probe" "$PROGRAMS/$program $mode")" "$expected "
		done <<-END
			libc inner compare through_libc main _start
			handler inner on_signal through_handler main _start
			odd inner through_odd_frame main _start
			thread inner worker
			deep inner descend*500 through_recursion main _start
		END
	done
done

expect_like 'ucaller and ustackdepth' 0 'stacks`descend +50[0-9]$' "$NO_COMPLAINT" \
	trace 'pid$target::inner:entry { ufunc(ucaller); printf(" %d", ustackdepth); }' "$PROGRAMS/stacks deep"
is 'every instruction of a function that realigns its stack has the same callers' \
	"$(trace 'pid$target::through_odd_frame: { printf("%d\n", ustackdepth); }' "$PROGRAMS/stacks odd" 2>/dev/null |
		grep . | sort -u | paste -sd' ')" '5 ok'
is 'its creator has a whole stack' "$(stack proc:::lwp-create "$PROGRAMS/stacks thread")" 'through_thread main _start '
expect 'a new thread has one frame' 0 $'ok\n1' '' \
	trace 'proc:::lwp-start { printf("%d", ustackdepth); }' "$PROGRAMS/stacks thread"
is 'a process that has called exec has tables of its own' \
	"$(stack 'syscall:::entry { depth = ustackdepth; } syscall::getppid:entry' "env $PROGRAMS/stacks libc")" \
	'inner compare through_libc main _start '
expect_like 'generated code is named from the perf map' 0 \
	'`inner.*\[jit\]`JS:hot \?loop\+0x6.*`through_generated.*`main' "$NO_COMPLAINT" \
	trace 'pid$target::inner:entry { @[jstack()] = count(); }' "$PROGRAMS/stacks generated"
rm -f "$(grep '^/tmp/perf-' stdout)"
done_testing
