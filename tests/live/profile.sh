#!/bin/bash
# profile-N on the user engine. A spinning target runs until the script has had its samples.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"

enough='profile-997 /++samples == 100/ { raise(SIGUSR1); }'
hottest='int samples;
	profile-997 /samples < 100/ { @[pid == $target, tid == pid, arg0, arg1 == uregs[R_PC], ufunc(arg1)] = count(); }
	END { trunc(@, 1); printa("%d %d %d %d %A\n", @); }'
sampled='profile-4999 { samples++; } END { printf("%d", samples > 0); }'

# either_way NAME
either_way() {
	expect "$1: samples show where the time goes" 0 $'ok\n1 1 0 1 sampled`spin' '' \
		sample "$hottest $enough" "$PROGRAMS/sampled busy" -w
	expect "$1: in a thread of a descendant too" 0 $'ok\nok\n0 0 0 1 sampled`spin' '' \
		sample "$hottest $enough" "$PROGRAMS/sampled descendant" -w
	expect_like "$1: and beside pid probes" 0 $'^ok\n1 1 0 1 sampled`spin$' "$NO_COMPLAINT" \
		sample "$hottest $enough"' pid$target::spin:entry { self->n++; }' "$PROGRAMS/sampled busy" -w
	expect "$1: each sample stands for an interval on a CPU" 0 $'ok\n1 1' '' sample "$enough"'
		profile-997 /samples == 100/ { paid = vtimestamp >= 99 * (1000000000 / 997); }
		profile-10ms { slow++; } END { printf("%d %d", paid, slow > 0 && slow < samples); }' \
		"$PROGRAMS/sampled busy" -w
	expect "$1: a thread that works for 50 ticks and sleeps for 300 is charged for 50" 0 $'ok\n1' '' \
		sample 'profile-997 { samples++; } END { printf("%d", samples >= 40 && samples < 150); }' \
		"$PROGRAMS/sampled drowsy"
	expect "$1: no system call is cut short, lost or made twice" 0 $'ok\n1 20000 20000' '' sample "$sampled"'
		syscall::read:entry { entries++; } syscall::read:return { returns++; }
		END { printf(" %d %d", entries, returns); }' "$PROGRAMS/sampled transfers"
	expect_like "$1: the vDSO has a name, and callers" 0 '\[vdso\]`[^`]*libc.so.6`[_a-z]*clock_gettime' '^$' \
		sample "$enough"' profile-997 { @[ustack(3)] = count(); }' "$PROGRAMS/sampled clocks" -w
	expect_like "$1: stacks are whole" 0 '`spin[^`]*sampled`.*`_start' '^$' \
		sample "$enough"' profile-997 { @[ustack()] = count(); } END { trunc(@, 1); }' "$PROGRAMS/sampled busy" -w
}

if "$PROGRAMS/sampled" has-perf >/dev/null 2>&1; then
	either_way 'perf events'
	expect 'the target is never stopped' 0 ok '' sample "$enough" "$PROGRAMS/sampled unstopped" -w
	expect 'a filter of its own is no obstacle' 0 $'ok\n1' '' sample "$sampled" "$PROGRAMS/sampled filtered"
	run trace 'profile-1000 { @[ustack()] = count(); samples++; } END { trunc(@); printf("%d", samples); }' \
		"$PROGRAMS/sampled unheard"
	skipped=$(sed -n 's/.*skipped samples.*(\([0-9]*\) drops); use a lower rate.*/\1/p' stderr)
	total=$((skipped + $(tail -n 1 stdout)))
	is 'samples that find no room are counted in the account' "$((skipped > 0)) $((total > 540 && total < 750))" '1 1'
	run trace 'profile-997 /++samples % 20 == 0/ { ustack(2); raise(SIGUSR1); }' \
		"$PROGRAMS/moves swap-busily $PROGRAMS/libfirst.so $PROGRAMS/libsecond.so" -w
	like 'a sample is named from the library of its time' "$stdout" 'in_first.*in_second.*in_first.*in_second'
else
	skip 'perf events' 'the kernel forbids them to this user'
fi

expect 'a filter that kills for perf events does no harm' 0 $'ok\n1' '' \
	"$PROGRAMS/sampled" perf-kills "${USER_DTRACE[@]}" -qn "$sampled" -c "$PROGRAMS/sampled transfers"
USER_DTRACE=("$PROGRAMS/sampled" perf-fails "${USER_DTRACE[@]}")
either_way stops
expect_like 'a process with a filter of its own is left alone' 0 '^ok' 'seccomp filter of its own, and is not profiled' \
	trace "$sampled" "$PROGRAMS/sampled filtered"

run trace 'pid$target::cramped:entry { hits++; } profile-4999 { ufunc(arg1); }' "$PROGRAMS/sampled trapping"
like 'a thread at breakpoints is sampled' "$stdout" 'dtrace\]|cramped|trapping'
is 'no sample stands just past a breakpoint' "$status $(grep -c after_cramped stdout) $(grep -c 'slow breakpoint' stderr)" '0 0 1'
expect_like 'the number of rates is limited' 1 '^$' 'at most 16 profile-N probes' \
	trace "$(seq -s, -f 'profile-%g' 17) {}" "$PROGRAMS/family once"
expect_like 'a process is needed' 1 '^$' 'needs a process' "${USER_DTRACE[@]}" -qn 'profile-97 {}'

script="$enough"' profile-997 { printf("%d %x", tid, arg1); @[ustack()] = count(); }'
"$DTRACE" --record run.jsonl -o live.out -wn "$script" -c "$PROGRAMS/sampled thread" >/dev/null 2>&1
like 'a recording has the samples' "$(cat live.out)" 'profile-997.*sampled`spin'
"$DTRACE" --sim run.jsonl -o replay.out -wn "$script" 2>/dev/null
is 'and replays to the same bytes' "$(diff live.out replay.out 2>&1)" ''
done_testing
