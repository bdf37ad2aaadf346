#!/bin/bash
# A run that is recorded on the bpf engine replays to the same bytes, on the simulator.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/kernel.sh"

marked='syscall::lseek:entry /(int)arg0 == -4242/'

# replays NAME EXPECTED SCRIPT COMMAND [FLAG...]: EXPECTED is a regular expression for the live run.
replays() {
	expect_like "$1" 0 "$2" '^$' trace "$3" "$4" --record events "${@:5}"
	"$DTRACE" --sim events -qn "$3" "${@:5}" >replayed 2>&1
	is "$1: the replay" "$(cat replayed)" "$(cat traced.out)"
}

echo text >file
replays 'arguments, strings and the process' '^text.cat 1 1 file 0.3 0.\.$' '
	syscall::openat:entry /pid == $target && copyinstr(arg1) == "file"/ {
		printf("%s %d %d %s %d\n", execname, tid == pid, walltimestamp > 0, copyinstr(arg1), arg2);
		self->is_ours = 1;
	}
	syscall::openat:return /self->is_ours/ { printf("%d %d\n", arg0, errno); self->is_ours = 0; }
	END { printf(".") }' 'cat file'

replays 'variables that processes share' '^6000 6000$' "$marked"' { total++; @ = count(); }
	END { printa("%@d ", @); printf("%d", total); }' "sh -c '$PROGRAMS/marker 3000 & $PROGRAMS/marker 3000; wait'"

replays 'printa() and trunc() see the aggregation as it then was' '^100 100 100 $' "$marked"' { @ = count(); }
	syscall::lseek:entry /(int)arg0 == -4242 && arg1 % 100 == 1/ { printa("%@d ", @); trunc(@); }' "$PROGRAMS/marker 300"

replays 'more records than a buffer holds' '^2000 1999 .* 2 1 $' "$marked"' { printf("%d ", arg1); }' "$PROGRAMS/marker 2000" -b 4k

replays 'rand() takes the same branches' '^([0-9]+ )+$' 'syscall::lseek:entry /(int)arg0 == -4242 && rand() % 2/ { printf("%d ", arg1); }' "$PROGRAMS/marker 100"

replays 'ticks, and exit()' '^1 2 3 $' 'tick-10ms { printf("%d ", ++ticks); } tick-10ms /ticks == 3/ { exit(0); }
	syscall::getpriority:entry /0/ {}' 'sleep 600'

replays "the kernel's memory" '^1 1$' "$marked"' {
	this->copy = alloca(4096);
	bcopy((void *)(uintptr_t)curthread, this->copy, 4096);
	printf("%d %d", (uintptr_t)curthread != 0, *(uint8_t *)(uintptr_t)curthread == *(uint8_t *)this->copy);
}' "$PROGRAMS/marker 1"

replays 'a stack of one frame' '`' "$marked"' { ustack(1); }' "$PROGRAMS/marker 1"
expect_like 'has no second in a replay' 0 '`' 'more frames than the recording has' \
	"$DTRACE" --sim events -qn "$marked"' { ustack(2); }'

expect_like 'a bad address is a fault live' 0 '^$' 'invalid address \(0x8\)' \
	trace "$marked"' { trace(copyinstr(8)); }' "$PROGRAMS/marker 1" --record events
expect_like 'and in the replay' 0 '^$' 'invalid address \(0x8\)' "$DTRACE" --sim events -qn "$marked"' { trace(copyinstr(8)); }'

# Each of its six steps reads more than a firing can save, some time after the one before.
greedy=$(seq -f 'pid$target:a.out:step:entry { this->p = copyin(uregs[R_SP] - %g, 4000); }' 4000 4015)
run trace "$greedy" "$PROGRAMS/renaming" --record events
is 'the account has the total of dropped firings, once' "$(grep -o '[0-9]* firings* dropped from the recording' <<<"$stderr")" \
	'6 firings dropped from the recording'

done_testing
