#!/bin/bash
# The proc provider on the bpf engine, with the answers that tests/live/proc.sh has on the user engine.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/kernel.sh"

cp "$PROGRAMS"/{family,lives,holder} .
ours='progenyof($target)'
counts="proc::: /$ours"' && !(probename >= "signal-" && probename < "start" && arg2 == SIGCHLD)/ { @[probename] = count(); } END { printa("%s=%@d ", @); }'
expect 'threads' 0 $'ok\nexit=1 lwp-create=8 lwp-start=8 lwp-exit=9 ' '' trace "$counts" './family threads'
expect 'fork, vfork and exec' 0 \
	$'ok\nok\nexec=1 exec-success=1 create=2 lwp-create=2 lwp-start=2 start=2 exit=3 lwp-exit=3 ' '' \
	trace "$counts" './family children'
expect 'threads that an exit ends' 0 $'ok\nexit=1 lwp-create=4 lwp-start=4 lwp-exit=5 signal-handle=40 signal-send=40 ' '' \
	trace "$counts" './lives busy'

expect 'create describes the child, in the parent' 0 $'ok\nok\n1 1 ./family children 2' '' trace '
	proc:::create /pid == $target/ { about[args[0]->pr_pid] = args[0]->pr_ppid == pid; command = stringof(args[0]->pr_psargs); }
	proc:::start /'"$ours"'/ { @[about[pid], ppid == $target, command] = count(); }
	END { printa("%d %d %s %@d", @); }' './family children'
expect 'lwp-create describes the thread' 0 $'ok\n8' '' trace '
	proc:::lwp-create /args[1]->pr_pid == $target && args[0]->pr_sname == '"'R'"'/ { born[args[0]->pr_lwpid] = 1; }
	proc:::lwp-exit /born[tid]/ { @ = count(); } END { printa("%@d", @); }' './family threads'

execs='proc:::exec /pid == $target/ { printf("%s %s ", execname, args[0]); }
	proc:::exec-failure /pid == $target/ { printf("%d\n", args[0]); }
	proc:::exec-success /pid == $target/ { printf("%s\n", curpsinfo->pr_psargs); }'
wanted=$'ok\nlives /no/such/file 2\nlives /dev/null 13\nlives /bin/echo echo ok'
expect 'exec gives the path, and its failure the code' 0 "$wanted" '' trace "$execs" './lives execs'
expect 'also in a run that is recorded' 0 "$wanted" '' trace "$execs" './lives execs' --record events
expect 'and in its replay' 0 "${wanted#ok?}" '' "$DTRACE" --sim events -qn "$execs"
printf /no/such/file >missing
printf /bin/true >present
expect 'a path that is not in memory yet' 0 $'holder /no/such/file 2\nholder /bin/true true' '' \
	trace "$execs" './holder exec missing present'

# The kernel discards nothing for a process under ptrace, as a -c command is.
attach -n 'proc:::signal-send /args[1]->pr_fname == "lives" && args[0]->pr_lwpid == tid/ { printf("%d\n", args[2]); }
	proc:::signal-discard /execname == "lives" && args[1]->pr_pid == pid/ { printf("-%d\n", args[2]); }'
./lives signals >/dev/null
interrupt
is 'signals that are sent, and those that are thrown away' "$(grep . tracer.out | paste -sd ' ')" 'tracing 10 10 10 12 -12 28 -28 10'
expect 'signals that are handled, with their codes' 0 $'ok\n10 0 1\n10 -6 1\n10 -1 1\n10 -6 1' '' trace '
	proc:::signal-handle /pid == $target/ { printf("%d %d %d\n", args[0], args[1]->si_code, arg2 > 1); }' './lives signals'
expect 'signals that kill, one of them sent to a group' 0 \
	$'ok\nexit 1 1\nsend 9 1\nhandle 15 2\nsend 15 2\nexit 2 3' '' trace '
	proc:::signal-send /pid == $target && args[1]->pr_ppid == pid/ { @["send", args[2]] = count(); }
	proc:::signal-handle /'"$ours"' && arg1 == 0 && arg2 == 0/ { @["handle", args[0]] = count(); }
	proc:::exit /'"$ours"'/ { @["exit", args[0]] = count(); } END { printa("%s %d %@d\n", @); }' './lives deaths'
expect_like 'a fault' 0 '^fault 6 11 1 signal-handle 11 $' '' trace '
	proc:::fault /pid == $target/ { printf("fault %d %d %d ", args[0], args[1]->si_signo, args[1]->si_code); }
	proc:::signal-handle /pid == $target/ { printf("%s %d ", probename, args[0]); }' './holder fault'

attach -wn 'proc:::exec-success /execname == "family"/ { stop(); } proc:::exec-success /execname == "lives"/ { raise(SIGTERM); }'
start ./family once >once.out
check 'stop() holds a new program' wait_for is_stopped "$started"
is 'before it has done anything' "$(cat once.out)" ''
kill -CONT "$started"
wait "$started"
is 'and it goes on when told to' "$(cat once.out)" ok
{ ./lives signals; } >lives.out 2>/dev/null
is 'raise() kills one' "$? $(cat lives.out)" '143 '
interrupt

# The tracer is in a namespace below, and its command ends once the outsider has lived again.
cp lives outsider
start bash -c 'while :; do ./outsider deaths; done' >outsider.out
cat >await <<'END'
seen=$(wc -l <outsider.out)
until (($(wc -l <outsider.out) > seen + 1)); do sleep 0.02; done
END
expect 'a process outside fires nothing, and a parent outside has no pid' 0 'bash 0' '' \
	unshare --pid --fork --mount-proc "${BPF_DTRACE[@]}" -qc 'bash await' -n 'BEGIN { parent = ppid + curpsinfo->pr_ppid; }
	proc:::exit, proc:::signal-handle, proc:::signal-send /execname == "outsider" || (pid == 0 && probename != "signal-send")/ { printf("stray "); }
	proc:::exit /pid == $target/ { printf("%s %d", execname, parent); }'
kill "$started"

done_testing
