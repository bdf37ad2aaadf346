#!/bin/bash
# In any probe, errno is that of the thread's last system call.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/kernel.sh"

errors="$PROGRAMS/awkward errors"

recorded 'pid probes, in two threads and after a signal handler' '1:2 2:0 3:9 4:20 6:4 $' \
	'pid$target::visit:entry { printf("%d:%d ", arg0, errno); }' "$errors"
expect 'the entry of the next call, and its return' 0 $'ok\n20 9' '' trace '
	syscall::lseek:entry /pid == $target && (int)arg0 == -4242/ { printf("%d ", errno); self->in = 1; }
	syscall::lseek:return /self->in/ { printf("%d", errno); self->in = 0; }' "$errors"
expect 'profile probes' 0 $'ok\n20 20' '' trace '
	pid$target::spin:entry { self->in = 1; }
	pid$target::spin:return { self->in = 0; }
	profile-997 /self->in/ { @low = min(errno); @high = max(errno); }
	END { printa("%@d %@d", @low, @high); }' "$errors"
expect 'proc probes; a new thread and BEGIN have made no call' 0 $'ok\n0 0 4' '' trace '
	BEGIN { printf("%d", errno); }
	proc:::lwp-start, proc:::signal-handle /pid == $target/ { printf(" %d", errno); }' "$errors"

# programs_for SCRIPT: how many BPF links a dtrace holds for it.
programs_for() {
	attach -n "$1"
	find "/proc/$tracer/fd" -lname '*bpf?link*' | wc -l
	interrupt
}
is "a script that reads it only at a call's return pays nothing" "$(programs_for 'syscall::chdir:return /errno/ {} END /errno/ {}')" 1

done_testing
