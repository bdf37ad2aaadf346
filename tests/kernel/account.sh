#!/bin/bash
# What the bpf engine could not see is in the run's account, and only if it happened.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/kernel.sh"

marked='syscall::lseek:entry /pid == $target && (int)arg0 == -4242/'

if "$PROGRAMS/lives" narrow &>/dev/null; then
	for probe in syscall::getpid:entry syscall::getpid:return; do
		expect_like "a 32-bit call beside $probe" 0 '^ok$' 'in pid [0-9]+, 32-bit system calls fired no probes' \
			trace "$probe {}" "$PROGRAMS/lives narrow"
	done
	expect 'sysinfo counts it' 0 $'ok\n12345' '' trace 'sysinfo:::writech /pid == $target && arg0 > 10000/ { printf("%d", arg0); }' \
		"$PROGRAMS/awkward narrow-write"
else
	skip 'a 32-bit call' 'this kernel takes none'
fi

both='syscall::bpf:entry, syscall::bpf:return, syscall::chdir: /progenyof($target)/ { @[probefunc, probename] = count(); }'
expect_like 'a call that seccomp denies' 0 'bpf +return +1' 'seccomp filter denied fired no entry' \
	trace "$both" "$PROGRAMS/obstruct forbid-bpf $PROGRAMS/awkward calls-bpf"
expect_like 'calls that fail under a filter' 0 'chdir +entry +2' '^$' trace "$both" "$PROGRAMS/obstruct forbid-bpf $PROGRAMS/awkward errors"

expect_like 'a stack that ends at an absent page' 0 'descend' 'a stack ended early, at a page that was not in memory' \
	trace "$marked { ustack(); }" "$PROGRAMS/awkward absent-stack"
expect_like 'a whole stack' 0 'main' '^$' trace "$marked { ustack(); }" "$PROGRAMS/awkward marks"

start sleep 1000
receiver="proc:::signal-send /args[1]->pr_pid == $started/"
for member in pr_psargs pr_argc; do
	expect_like "$member of another process" 0 '^(sleep|0)' "a clause read pr_psargs.*only the command's name" \
		trace "$receiver { trace(args[1]->$member); }" "kill -CONT $started"
done
expect "its other members, and the sender's own arguments" 0 "sleep kill -CONT $started" '' \
	trace "$receiver"' { printf("%s %s", args[1]->pr_fname, curpsinfo->pr_psargs); }' "kill -CONT $started"

# visits_seen WHEN: the first thread exits before or after dtrace attaches, and another calls visit().
visits_seen() {
	[[ $1 == after ]] || leave
	attach -n 'pid$target:a.out:visit:entry { printf("seen %d\n", arg0); }' -p "$server"
	[[ $1 == before ]] || leave
	echo 7 >&7
	wait_for grep -qs 'visited 7' server.out
	interrupt
	cat tracer.out tracer.err | grep .
}

leave() {
	echo leave >&7
	wait_for grep -qs '^State:.Z' "/proc/$server/status"
}

for when in before after; do
	serve "$PROGRAMS/awkward" serve
	like "a first thread that exits $when the start: hits are seen, or said to be missed" "$(visits_seen $when)" \
		$'^tracing\n(seen 7|dtrace: [^\n]*its first thread has exited[^\n]*)$'
	finish_server 'and the process ends well'
done

done_testing
