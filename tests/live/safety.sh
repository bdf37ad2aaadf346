#!/bin/bash
# The target behaves as it does untraced, whatever it does and whatever becomes of dtrace.
# ATTACHES sets how often a busy process is attached to.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"

both='pid$target::work:entry, pid$target::work:return { @[probename] = count(); }'
count="$both"' END { printa("%@d\n", @); }'

run trace "$count" "$PROGRAMS/hazards signals"
calls=${stdout%%$'\n'*}
is 'signals in mid-probe: handlers, errno and counts hold' "$stdout$stderr" \
	"$calls"$'\nok\n'"$calls"$'\n'"$calls"
expect 'longjmp from a handler leaves the probes working' 0 $'ok\nseen' '' \
	trace "$both"' pid$target::work:entry /arg0 == 777/ { printf("seen\n"); } END { trunc(@); }' \
	"$PROGRAMS/hazards jumps"
expect_like 'a moved instruction faults at its own address, and its probe fires once' 0 '^ok[[:space:]]+1$' '^$' \
	trace 'pid$target::load:entry { @ = count(); }' "$PROGRAMS/hazards fault"
expect 'a stack of 256 bytes is enough' 0 $'ok\n1\n1' '' trace "$count" "$PROGRAMS/hazards small-stack"
expect 'a target may close every descriptor' 0 $'ok\n1\n1' '' trace "$count" "$PROGRAMS/hazards no-descriptors"
expect_like 'C++ exceptions and thread cancellation' 0 $'^ok\nreturn 50\nentry 100$' "$NO_COMPLAINT" trace '
	pid$target::middle:entry, pid$target::middle:return { @[probename] = count(); }
	pid$target::thrower:, pid$target::twice: { self->calls++; }
	END { printa("%s %@d\n", @); }' "$PROGRAMS/unwind"

everything='pid$target:::entry, pid$target:::return { @ = count(); } END { printa("%@d\n", @); }'
# under_everything NAME EXPECTED COMMAND
under_everything() {
	if command -v "${3%% *}" >/dev/null; then
		expect_like "every function of $1 and its libraries" 0 "^$2"$'\n[0-9]{3,}$' "$NO_COMPLAINT" \
			trace "$everything" "$3"
	else
		skip "every function of $1 and its libraries" "$1 is not installed"
	fi
}
echo 'for i in 1 2 3; do echo $((i * i)) | cat; done | sort -r | xargs' >script.sh
echo 'import json, threading
t = threading.Thread(target=lambda: print(json.dumps([sum(range(1000))]))); t.start(); t.join()' >script.py
printf hello >blob
under_everything bash '9 4 1' 'bash script.sh'
under_everything python3 '\[499500\]' '/usr/bin/python3 script.py'
under_everything git b6fc4c620b67d95f953a5c1c1230aaab5db5a1b0 'git hash-object blob'
under_everything 'a C++ program' ok "$PROGRAMS/unwind"
under_everything 'a static program' 'hello 84 36' "$PROGRAMS/calls-static"

serve "$PROGRAMS/hazards" sleeper
attach -p "$server" -n 'pid$target:libc:: {}'
kill -WINCH "$server"
interrupt
finish_server 'epoll_wait sleeps through an attach, an ignored signal and a detach'

serve "$PROGRAMS/hazards" busy
before=$(snapshot "$server")
seen=0
for ((i = 0; i < ${ATTACHES:-8}; i++)); do
	"${USER_DTRACE[@]}" -qp "$server" -n "$both"' pid$target::work:return /timestamp % 512 < 16/ { exit(0); }' \
		7>&- | grep -q return && ((++seen))
done
is 'busy threads are traced at each attach' "$seen" "$i"
seen=0
for ((i = 0; i < 3 * ${ATTACHES:-8}; i++)); do
	"${USER_DTRACE[@]}" -qp "$server" -x nobreakpoints -n 'pid$target::hopper:entry { exit(0); }' 7>&- &&
		((++seen))
done
is 'likewise through a hop, between whose jumps none is left' "$seen" "$i"
is 'and code and mappings end as they began' "$(snapshot "$server")" "$before"

attach -p "$server" -n "$both"
kill -KILL "$tracer"
wait "$tracer" 2>/dev/null
check 'a killed dtrace lets go' wait_for is_untraced "$server"
is 'and has restored the target' "$(snapshot "$server")" "$before"

attach -p "$server" -n "$both"
kill -KILL "$tracer"
wait "$tracer" 2>/dev/null
expect 'a new dtrace waits for the departing supervisor' 0 fired '' "${USER_DTRACE[@]}" -qp "$server" \
	-n 'pid$target::work:entry { exit(0); } END { printf("fired"); }'

attach -p "$server" -n "$both"
kill -KILL "$tracer" "$(tracer_of "$server")"
wait "$tracer" 2>/dev/null
wait_for is_untraced "$server"
finish_server 'the target survives the death of dtrace and its supervisor together'

serve "$PROGRAMS/hazards" busy
attach -p "$server" -n "$both"
kill -STOP "$tracer"
exec 7>&-
check 'a stopped dtrace holds nothing up' wait_for grep -q ok server.out
kill -CONT "$tracer"
check 'and carries on when continued' wait "$tracer"

serve "$PROGRAMS/hazards" busy
attach -p "$server" -n "$both"' pid$target::work:return /!told/ { told = 1; printf("fired\n"); }'
wait_for grep -q fired tracer.out
kill -KILL "$server"
wait "$server" 2>/dev/null
wait "$tracer"
like 'a target killed in mid-probe leaves its counts' "$? $(cat tracer.out)" '^0 .*entry +[0-9]+'

serve "$PROGRAMS/calls" serve
attach -p "$server" -n 'pid$target::leaf:entry {}'
kill -KILL "$(tracer_of "$server")"
wait "$tracer"
like 'dtrace reports the death of its supervisor' "$? $(cat tracer.err)" '^1 .*supervising process'
wait_for is_untraced "$server"
expect_like 'the patches that it left make a new dtrace fail' 1 '^$' \
	'no probe site could be patched, because an earlier dtrace left its patches' \
	"${USER_DTRACE[@]}" -qp "$server" -n 'pid$target::leaf:entry {}'
attach -p "$server" -n 'pid$target::leaf:entry, pid$target::leaf:return, pid$target::branch:entry { printf("%s\n", probefunc); }'
echo 1 >&7
wait_for grep -q '^8 ' server.out
interrupt
is 'other functions can still be traced' "$(grep . tracer.out)" $'tracing\nbranch'
like 'but nothing close to an old patch' "$(cat tracer.err)" '2 probe sites will not fire, because an earlier dtrace'
echo 1 >&7
finish_server 'and the target goes on'

exec 7<>server.in
trace "$both" "$PROGRAMS/family orphan" <server.in >orphan.out 7>&-
exec 7>&-
check 'a child that outlives the tracing is restored' wait_for grep -q ok orphan.out
for probe in 'pid$target::work:entry' 'syscall::getppid:entry'; do
	expect "the child of a thread that is killed in mid-fork runs, under $probe" 0 ok '' \
		timeout 60 "${USER_DTRACE[@]}" -qn "$probe /0/ {}" -c "$PROGRAMS/family killed-in-fork"
done
# The target's own children may be killed before they start.
expect 'and is announced once' 0 $'ok\n0' '' timeout 60 "${USER_DTRACE[@]}" -c "$PROGRAMS/family killed-in-fork" \
	-qn 'proc:::create /pid == $target/ { doomed[args[0]->pr_pid] = 1; } proc:::create /pid != $target/ { @ = sum(1); }
	proc:::start /!doomed[pid]/ { @ = sum(-1); } END { printa("%@d", @); }'

done_testing
