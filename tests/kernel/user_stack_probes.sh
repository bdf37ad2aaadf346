#!/bin/bash
# User stacks at the probes that are no system calls: in a function, an interrupt and the scheduler.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/kernel.sh"

expect_like 'at the entry and the return of a function' 0 \
	'^ok(.*`inner[^`]*`on_signal.*`through_handler[^`]*`main.*`_start){2}' '^$' \
	trace 'pid$target::inner:entry, pid$target::inner:return { ustack(); }' "$PROGRAMS/stacks handler"
is 'every instruction of a function that realigns its stack has the same callers' \
	"$(trace 'pid$target::through_odd_frame: { printf("%d\n", ustackdepth); }' "$PROGRAMS/stacks odd" 2>&1 |
		grep . | sort -u | paste -sd' ')" '5 ok'
is 'ucaller, in libraries that take turns at one address' "$(
	trace 'pid$target:a.out:inner:entry { @[umod(ucaller)] = count(); } END { printa("%@d %A\n", @); }' \
	"$PROGRAMS/moves swap $PROGRAMS/libfirst.so $PROGRAMS/libsecond.so" 2>&1 | grep . | sort | paste -sd,
)" '3 libfirst.so,3 libsecond.so,6 moves,ok'

# The shell is sampled anywhere: in PLT entries, in epilogues, and in the kernel.
trace 'syscall::chdir:entry /pid == $target/ { is_busy = 1; }
	profile-197 /pid == $target && is_busy && samples < 100/ { ustack(100); samples++; }
	profile-197 /samples == 100/ { exit(0); }' "bash -c 'cd .; while :; do : >/dev/null; done'" >samples 2>&1
is 'each sample reaches main' "$(grep -c 'bash`main+' samples)" 100

expect_like 'a thread that comes back to a CPU' 0 'clock_nanosleep.*`__libc_start_main' '^$' \
	trace 'sched:::off-cpu /pid == $target/ { self->left = timestamp; }
		sched:::on-cpu /self->left/ { @[ustack()] = sum(timestamp - self->left); }' 'sleep 0.1'
done_testing
