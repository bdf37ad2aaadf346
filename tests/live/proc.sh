#!/bin/bash
# The proc provider on commands that dtrace starts, and on their descendants.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/live.sh"

counts='proc:::[cel]*, proc:::start, proc:::signal-[sh]* { @[probename] = count(); } END { printa("%s=%@d ", @); }'
expect 'threads' 0 $'ok\nexit=1 lwp-create=8 lwp-start=8 lwp-exit=9 ' '' \
	trace "$counts" "$PROGRAMS/family threads"
expect 'fork, vfork and exec' 0 \
	$'ok\nok\nexec=1 exec-success=1 create=2 lwp-create=2 lwp-start=2 start=2 exit=3 lwp-exit=3 ' '' \
	trace "$counts" "$PROGRAMS/family children"
expect 'an exec from a second thread' 0 \
	$'ok\nexec=1 exec-success=1 exit=1 lwp-create=1 lwp-start=1 lwp-exit=2 ' '' \
	trace "$counts" "$PROGRAMS/family exec-from-thread"
expect 'a child is followed past its exec without system call stops' 0 $'ok\nok\n0 exe\n0 family\n1 family' '' \
	trace 'proc:::exit { printf("%d %s\n", pid == $target, execname); }' "$PROGRAMS/family children"

expect 'create describes the child, in the parent' 0 $'ok\nok\n1 1 family\n1\n1 1 family\n1' '' trace '
	proc:::create {
		child = args[0]->pr_pid;
		printf("%d %d %s\n", pid == $target, args[0]->pr_ppid == pid, args[0]->pr_fname);
	}
	proc:::start { printf("%d\n", pid == child); }' "$PROGRAMS/family children"
expect 'lwp-create describes the thread' 0 $'ok\n8' '' trace '
	proc:::lwp-create /args[1]->pr_pid == pid && tid == pid/ { born[args[0]->pr_lwpid] = 1; }
	proc:::lwp-exit /born[tid]/ { @ = count(); } END { printa("%@d", @); }' "$PROGRAMS/family threads"
expect 'exec gives the path, and its failure the code' 0 \
	$'ok\nlives /no/such/file 2\nlives /dev/null 13\nlives /bin/echo echo ok' '' trace '
	proc:::exec { printf("%s %s ", execname, args[0]); }
	proc:::exec-failure { printf("%d\n", args[0]); }
	proc:::exec-success { printf("%s\n", curpsinfo->pr_psargs); }' "$PROGRAMS/lives execs"

expect 'signals that are sent to someone' 0 $'ok\n10 10 10 12 28 10 ' '' trace '
	proc:::signal-send /args[1]->pr_pid == pid && args[0]->pr_lwpid == tid/ { printf("%d ", args[2]); }
	proc:::signal-send /args[1]->pr_pid != pid/ { printf("stray "); }' "$PROGRAMS/lives signals"
expect 'signals that are handled, with their codes and their handler' 0 \
	$'ok\n10 0 lives`on_signal\n10 -6 lives`on_signal\n10 -1 lives`on_signal\n10 -6 lives`on_signal' '' trace '
	proc:::signal-handle { printf("%d %d %A\n", args[0], args[1]->si_code, arg2); }' "$PROGRAMS/lives signals"
expect 'signals that kill, one of them sent to a group' 0 \
	$'ok\nexit 1 1\nsend 9 1\nhandle 15 2\nsend 15 2\nexit 2 3' '' trace '
	proc:::signal-send /args[1]->pr_ppid == pid/ { @["send", args[2]] = count(); }
	proc:::signal-handle /arg1 == 0 && arg2 == 0/ { @["handle", args[0]] = count(); }
	proc:::exit { @["exit", args[0]] = count(); } END { printa("%s %d %@d\n", @); }' "$PROGRAMS/lives deaths"
expect_like 'signals and exits in the middle of pid probes fire once' 0 \
	$'^ok\nexit=1 lwp-create=4 lwp-start=4 lwp-exit=5 signal-handle=40 signal-send=40 $' "$NO_COMPLAINT" \
	trace "$counts"' pid$target::work:entry { self->n++; }' "$PROGRAMS/lives busy"

expect_like 'a signal whose sender is not seen is in the account' 0 '^$' \
	'signal-send missed signal 13 to yes .*came from the kernel' trace 'proc:::signal-send {}' "sh -c 'yes | :'"
if unshare -Urpf true 2>/dev/null; then
	expect_like 'and so is one whose receiver is not' 0 '^$' 'signal-send missed signal 28 from sh .*PID namespace' \
		trace 'proc:::signal-send {}' "unshare -Urpf sh -c 'kill -WINCH 1'"
else
	skip 'a signal within another PID namespace' 'this user cannot make one'
fi

expect_like 'a probe that only the simulator has is refused by name' 1 '^$' 'cannot fire probe proc:::fault' \
	trace 'proc:::exit, proc:::fault {}' "$PROGRAMS/family once"
expect_like 'a process is needed' 1 '^$' 'needs a process' "${USER_DTRACE[@]}" -qn 'proc::: {}'

script='proc::: { printf("%d %s %x %x %x %d", pid, execname, arg0, arg1, arg2, ++self->n); }
	proc:::exec { trace(args[0]); } proc:::create { trace(args[0]->pr_psargs); }
	proc:::lwp-create, proc:::signal-send { trace(args[0]->pr_lwpid); trace(args[1]->pr_pid); }
	proc:::signal-handle /arg1/ { trace(args[1]->si_code); }'
"$DTRACE" --record run.jsonl -o live.out -n "$script" >/dev/null 2>&1 \
	-c "sh -c '$PROGRAMS/lives execs; $PROGRAMS/lives signals; $PROGRAMS/lives deaths'"
like 'a recording has the events' "$(cat live.out)" '/no/such/file.*signal-handle'
"$DTRACE" --sim run.jsonl -o replay.out -n "$script" 2>/dev/null
is 'and replays to the same bytes' "$(diff live.out replay.out 2>&1)" ''
done_testing
