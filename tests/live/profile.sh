#!/bin/bash
# profile-N on the user engine. A spinning target runs until the script has had its samples.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/live.sh"

enough='profile-997 /++samples == 100/ { raise(SIGUSR1); }'
hottest='int samples;
	profile-997 /samples < 100/ { @[pid == $target, tid == pid, arg0, arg1 == uregs[R_PC], ufunc(arg1)] = count(); }
	END { trunc(@, 1); printa("%d %d %d %d %A\n", @); }'
expect 'samples show where the time goes' 0 $'ok\n1 1 0 1 sampled`spin' '' \
	trace "$hottest $enough" "$PROGRAMS/sampled busy" -w
expect 'in a thread of a descendant too' 0 $'ok\nok\n0 0 0 1 sampled`spin' '' \
	trace "$hottest $enough" "$PROGRAMS/sampled descendant" -w
expect_like 'and beside pid probes' 0 $'^ok\n1 1 0 1 sampled`spin$' "$NO_COMPLAINT" \
	trace "$hottest $enough"' pid$target::spin:entry { self->n++; }' "$PROGRAMS/sampled busy" -w
expect 'each sample stands for an interval on a CPU' 0 $'ok\n1 1' '' trace "$enough"'
	profile-997 /samples == 100/ { paid = vtimestamp >= 99 * (1000000000 / 997); }
	profile-10ms { slow++; } END { printf("%d %d", paid, slow > 0 && slow < samples); }' \
	"$PROGRAMS/sampled busy" -w
expect 'a thread that sleeps through 300 ticks is not charged for them' 0 1 '' \
	trace 'profile-997 { samples++; } END { printf("%d", samples < 100); }' 'sleep 0.3'

sampled='profile-4999 { samples++; } END { printf("%d", samples > 0); }'
expect 'no system call is cut short, lost or made twice' 0 $'ok\n1 20000 20000' '' trace "$sampled"'
	syscall::read:entry { entries++; } syscall::read:return { returns++; }
	END { printf(" %d %d", entries, returns); }' "$PROGRAMS/sampled transfers"
expect 'nor under a seccomp filter that dtrace has too' 0 $'ok\n1' '' \
	"$PROGRAMS/sampled" under-filter "${USER_DTRACE[@]}" -qn "$sampled" -c "$PROGRAMS/sampled transfers"
expect_like 'a process with a filter of its own is left alone' 0 '^ok' 'seccomp filter of its own, and is not profiled' \
	trace "$sampled" "$PROGRAMS/sampled filtered"

expect_like 'the number of rates is limited' 1 '^$' 'at most 16 profile-N probes' \
	trace "$(seq -s, -f 'profile-%g' 17) {}" "$PROGRAMS/family once"
expect_like 'a process is needed' 1 '^$' 'needs a process' "${USER_DTRACE[@]}" -qn 'profile-97 {}'

script="$enough"' profile-997 { printf("%d %x", tid, arg1); @[ustack()] = count(); }'
"$DTRACE" --record run.jsonl -o live.out -wn "$script" -c "$PROGRAMS/sampled thread" >/dev/null 2>&1
like 'a recording has the samples' "$(cat live.out)" 'profile-997.*sampled`spin'
"$DTRACE" --sim run.jsonl -o replay.out -wn "$script" 2>/dev/null
is 'and replays to the same bytes' "$(diff live.out replay.out 2>&1)" ''
done_testing
