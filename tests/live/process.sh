#!/bin/bash
# Starting, grabbing and releasing processes, and each way in which that can fail.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/live.sh"

expect 'END runs when the command exits' 0 'end' '' trace 'END { printf("end\n"); }' /bin/true

cat >inherited <<'END'
#!/bin/sh
cut -d ' ' -f 5-7 /proc/$$/stat
grep -E '^Sig(Ign|Blk)' /proc/self/status
ls /proc/self/fd
END
chmod +x inherited
is 'a command inherits what it would from a shell' \
	"$(env --ignore-signal=HUP,CHLD "${USER_DTRACE[@]}" -qn 'END {}' -c ./inherited 5</dev/null | grep .)" \
	"$(env --ignore-signal=HUP,CHLD ./inherited 5</dev/null)"

expect 'scripts see dtrace as the parent of the command' 0 $'hello 84 36\n1 1 1 0\n1 1 1 0' '' trace '
	pid$target::greet:entry, syscall::write:entry {
		printf("%d %d %d %d\n", ppid == $pid, curpsinfo->pr_ppid == $pid, progenyof($pid),
		    progenyof(0x7fffffff));
	}' "$PROGRAMS/calls"
expect 'setenv reaches the command' 0 bar '' trace 'END {}' 'printenv FOO' -x setenv=FOO=bar

expect 'a missing command' 1 '' 'dtrace: failed to execute /no/such: No such file or directory' \
	trace 'END {}' /no/such
mkdir -m 0 closed
PATH=$PWD/closed:$PATH expect 'one that is not on a PATH with a closed directory' 1 '' \
	'dtrace: failed to execute no-such: No such file or directory' trace 'END {}' no-such
touch plain
expect 'a file that is no program' 1 '' 'dtrace: failed to execute ./plain: Permission denied' \
	trace 'END {}' ./plain

is_running() {
	grep -qsax -- "$1" /proc/[0-9]*/comm
}
cp "$(command -v sleep)" "nap$$"
expect_like 'a function that does not exist' 1 '^$' 'does not match any probes' \
	trace 'pid$target::no_such_function:entry {}' "./nap$$ 600"
check 'leaves no child' eval '! is_running nap$$'
expect 'exit() ends the command' 0 '' '' trace 'BEGIN { exit(0); }' "./nap$$ 600"
check 'and leaves no child' eval '! is_running nap$$'

grab() {
	"${USER_DTRACE[@]}" -qn "$1" -p "$server" 7>&-
}
server=$(($(cat /proc/sys/kernel/pid_max) + 1))
expect 'a pid that does not exist' 1 '' "dtrace: failed to grab pid $server: no such process" grab 'END {}'

serve "$PROGRAMS/hazards" private
expect_like 'a process that may not be traced' 1 '^$' '^dtrace: failed to grab pid [0-9]+: it is set-id or not dumpable' \
	grab 'END {}'
finish_server 'is unharmed'

serve "$PROGRAMS/hazards" sandboxed
expect_like 'a seccomp filter rules out pid probes' 1 '^$' 'seccomp filter' grab 'pid$target::work:entry {}'
finish_server 'and the process is unharmed'

serve "$PROGRAMS/hazards" uses-gs
expect_like 'so does a use of GS' 1 '^$' 'segment register' grab 'pid$target::work:entry {}'
finish_server 'and the process is unharmed'

# ask N: has the server walk its tree, and waits for the answer.
ask() {
	echo "$1" >&7
	wait_for grep -q "^$((4 * $1 + 4)) " server.out
}
serve "$PROGRAMS/calls" serve
ask 0
before=$(snapshot "$server")

attach -p "$server" -F -n 'pid$target:a.out::entry, pid$target:a.out::return { printf("%s\n", probefunc); }'
expect_like 'a second tracer is told of the first' 1 '^$' \
	"already traced by pid $(tracer_of "$server")" grab 'END {}'
is 'no memory is writable and executable' "$(grep -c ' .wx. ' "/proc/$server/maps")" 0
ask 1
check 'Ctrl-C ends dtrace with status 0' interrupt
is '-p sees the calls' "$(grep -oE '(branch|leaf)$' tracer.out | xargs)" 'branch leaf leaf leaf leaf branch'
is 'code, mappings and descriptors are as before' "$(snapshot "$server")" "$before"

attach -n "pid$server:libc::entry { @calls[probefunc] = count(); }"
ask 2
ask 3
interrupt
like 'a pid in a probe name needs no -p' "$(cat tracer.out)" $'\n +getppid +2\n'

attach -p "$server" -n 'syscall::getppid:return { @ = count(); } END { printa("%@d\n", @); }'
ask 4
interrupt
is 'syscall probes in a grabbed process' "$(grep . tracer.out)" $'tracing\n1'

attach -w -p "$server" -n 'pid$target::branch:entry { stop(); exit(0); }'
echo 5 >&7
wait "$tracer"
check 'stop() leaves the process stopped' wait_for is_stopped "$server"
attach -p "$server" -n 'pid$target::leaf:entry {}'
interrupt
check 'and so does tracing it while it is stopped' wait_for is_stopped "$server"
kill -CONT "$server"
check 'until it is continued' ask 6
is 'it is again as before' "$(snapshot "$server")" "$before"

attach -p "$server" -n 'END { printf("end\n"); }'
finish_server 'the process exits as usual'
wait "$tracer"
is 'and its exit ends the tracing' "$(grep . tracer.out)" $'tracing\nend'

done_testing
