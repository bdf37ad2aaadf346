#!/bin/bash
# A recording replays to the same bytes, whatever the threads and the consumer were doing.
# shellcheck disable=SC2154
source "$(dirname "$0")/../support/live.sh"

# same_replay NAME SCRIPT: after a recorded run whose output is in live.out.
same_replay() {
	run "$DTRACE" --sim run.jsonl -n "$2"
	if ((status == 0)) && [[ $(wc -l <live.out) -gt 3 ]] && cmp -s live.out stdout; then
		pass "$1"
	else
		fail "$1" "status $status" "$stderr" "$(diff -a live.out stdout | head -n 20)"
	fi
}

# replays NAME SCRIPT COMMAND
replays() {
	rm -f live.out
	run "$DTRACE" --record run.jsonl -o live.out -n "$2" -c "$3"
	if ((status != 0)) || [[ $stderr == *drop* ]]; then
		fail "$1" "status $status" "$stderr"
	else
		same_replay "$1" "$2"
	fi
}

replays 'arguments, memory, stacks and the process' '
	BEGIN { printf("%d %d %d %d", $target, rand(), $pid, $uid); }
	pid$target:a.out::entry { printf("%d %d %s %d", id, arg0, execname, walltimestamp); ustack(); }
	pid$target::greet:entry { trace(copyinstr(arg0)); trace(curpsinfo->pr_psargs); trace(vtimestamp); }
	pid$target::eight:entry { trace(arg7); trace(uregs[R_RDI]); @[ufunc(ucaller)] = count(); }
	ERROR { trace(arg4); }
	pid$target::leaf:entry { trace(copyinstr(8)); }
	syscall::write:return { trace(errno); trace(fds[1].fi_pathname); }
	END { trace(timestamp); }' "$PROGRAMS/calls"
expect_like 'an edited script may read what was read' 0 '^[0-9]+$' '^$' \
	"$DTRACE" --sim run.jsonl -qn 'pid$target::eight:entry { trace(arg7 + arg0); }'
expect_like 'but nothing else' 0 '^$' 'value not in the recording' \
	"$DTRACE" --sim run.jsonl -qn 'pid$target::greet:entry { trace(copyin(arg0 + 64, 1) != NULL); }'

# tested SCRIPT: --update, with the last recording.
tested() {
	rm -rf suite && mkdir suite && cp run.jsonl suite/t.events.jsonl && echo "$1" >suite/t.d
	"$DTRACE" --test --update "${@:2}" suite
}

# has_gap NAME MESSAGE SCRIPT [FLAG...]
has_gap() {
	expect_like "--test fails $1" 1 "not ok 1 .*$2" '^$' tested "${@:3}"
	check 'and saves no output' test ! -e suite/t.out
}

"$DTRACE" --record run.jsonl -o live.out -c "$PROGRAMS/calls" -qn '
	pid$target:a.out:eight:entry { trace(arg0); ustack(1); usym(arg0); }
	pid$target:a.out:g*:entry, syscall::write:entry, syscall::mlock:entry {}' >/dev/null
expect_like '--test passes a script that asks for less' 0 '1 passed' '^$' tested '
	BEGIN { n = $target; } pid$target:a.out:eight:entry { @ = sum(arg0); usym(arg0); }
	pid$target:a.out:gre*:entry, pid$target:calls:eight:entry, syscall::mlock:entry {} END { printa(@); }'
has_gap 'a new argument' 'read a value that is not in the recording' 'syscall::write:entry { @ = sum(arg2); }'
has_gap 'one that ERROR hides' 'read a value' 'syscall::write:entry /arg2/ {} ERROR { exit(0); }'
has_gap 'new memory' 'read a value' 'pid$target:a.out:eight:entry { trace(copyinstr(4096)); }'
has_gap 'a new END that reads the clock' 'read a value' 'END { trace(walltimestamp); }'
has_gap 'a new probe' 'without all the probes of syscall::read:entry' 'syscall::read:entry {}'
has_gap 'a new tick' 'probes of :::tick-1ms' 'tick-1ms {}'
has_gap 'a wider glob' 'probes of syscall::write.:entry' 'syscall::write*:entry {}'
has_gap 'a wider glob in a process' 'probes of pid[0-9]+:a.out::entry' 'pid$target:a.out::entry {}'
has_gap 'a new probe under -Z' 'probes of pid[0-9]+:a.out:leaf:entry' 'pid$target:a.out:leaf:entry {}' -Z
has_gap 'a new address' 'whose name is not in the recording' 'pid$target:a.out:eight:entry { ustack(2); }'

replays 'flow' '#pragma D option flowindent
	pid$target:a.out::entry, pid$target:a.out::return {}' "$PROGRAMS/calls"
replays 'variables that threads share' '
	pid$target::work:entry { order[tid] = ++calls; printf("%d %d %d", tid, calls, rand()); @[cpu] = sum(calls); }
	syscall:::entry { printf("%d %d", ++calls, self->mine++); }' "$PROGRAMS/hazards crowd"
replays 'threads that run while records are drained' 'pid$target::work:entry { printf("%d %d", calls++, this->n++); }' \
	"$PROGRAMS/hazards relay"
replays 'more records than a buffer holds' '#pragma D option bufsize=16k
	pid$target::work:entry { trace(calls++); tracemem(alloca(256), 256); }' "$PROGRAMS/hazards relay"
replays 'printa() and trunc() at ticks' '#pragma D option switchrate=10hz
	#pragma D option aggrate=1s
	syscall:::entry { @[probefunc, ustack()] = count(); } pid$target:libc:malloc:entry { @[probefunc, ustack()] = count(); }
	tick-1ms { printa(@); trunc(@); }' 'ls -lR /usr/include/linux'

script='pid$target::leaf:entry { trace(arg0); @ = count(); } BEGIN { printf("tracing\n"); }'
serve "$PROGRAMS/calls" serve
rm -f live.out
start "$DTRACE" --record run.jsonl -o live.out -n "$script" -p "$server" 2>tracer.err 7>&-
tracer=$started
wait_for grep -qs tracing live.out
echo 5 >&7
wait_for grep -qs '^24 ' server.out
interrupt
same_replay 'a run that Ctrl-C ends' "$script"
finish_server 'and its target goes on'

run "$DTRACE" --record run.jsonl -qn 'pid$target::leaf:entry { tracemem(alloca(512), 512); }
	pid$target::main:entry { trace(1); }' -c "$PROGRAMS/calls" -b 200
like 'drops are reported' "$stderr" 'drop'
expect_like 'and marked' 0 '' 'the recording is marked with [0-9]+ drop' "$DTRACE" --sim run.jsonl -qn BEGIN
has_gap 'a recording with drops' 'marked with' 'BEGIN {}'

expect_like 'a file that cannot be written stops the run before it starts' 1 '^$' \
	'failed to write /dev/full: No space' "$DTRACE" --record /dev/full -qn 'BEGIN { trace(1); }' -c "$PROGRAMS/calls"
expect_like 'the simulator does not record' 1 '^$' 'only the user and bpf engines can record' \
	"$DTRACE" --record run.jsonl -x engine=sim -n BEGIN
done_testing
