#!/bin/bash
# What pid probes map into the target, and how that sits with the target's own limits.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"

count='pid$target::work:entry { @ = count(); } END { printa("%@d\n", @); }'

expect 'a target that limits itself to 1 GB can allocate half of it' 0 $'ok\n4' '' \
	trace "$count" "$PROGRAMS/hazards limited"

run trace "$count" "$PROGRAMS/hazards limited-crowd"
like 'so it can with 100 threads, some of which get no buffers' "$status $stdout $stderr" \
	$'^0 ok\n[0-9]+ .*dtrace: pid [0-9]+: the pid probes of some threads will be dropped'
is 'and each hit is counted or reported as a drop' \
	"$(awk -v n="${stdout#ok?}" '$3 ~ /^drops?$/ { n += $2 } END { print n }' <<<"$stderr")" 100

if "$PROGRAMS/hazards" locked >/dev/null 2>&1 && [[ $(ulimit -l) == unlimited || $(ulimit -l) -ge 8192 ]]; then
	expect 'mlockall works with small buffers' 0 $'ok\n4' '' \
		trace "$count" "$PROGRAMS/hazards locked" -b 64k -x aggsize=64k
else
	skip 'mlockall works with small buffers' 'less than 8 MB may be locked'
fi

expect '100 live threads each get buffers' 0 $'ok\n100' '' trace "$count" "$PROGRAMS/hazards crowd"
expect 'their mapping fires no syscall probes' 0 $'ok\n100' '' \
	trace "$count"' syscall::mremap:entry, syscall::munlock:entry { @ = count(); }' "$PROGRAMS/hazards crowd"
expect_like 'a seccomp filter that comes later is not provoked' 0 $'^ok\n1$' \
	'^dtrace: pid [0-9]+: some threads fire no pid probes: a new seccomp filter[a-z ]*$' \
	trace "$count" "$PROGRAMS/hazards sandboxed-later"

megabytes() {
	awk '$1 == "VmSize:" { print int($2 / 1024) }' "/proc/$1/status"
}
serve "$PROGRAMS/hazards" crowd-on-request
before=$(megabytes "$server")
attach -p "$server" -n "$count"
check 'one thread costs less than 40 MB of address space' test $(($(megabytes "$server") - before)) -lt 40
echo >&7
wait_for grep -q 'done' server.out
interrupt
is 'threads that start after the attach fire' "$(grep . tracer.out)" $'tracing\n100'
is 'and their buffers go with the rest' "$(grep -c dtrace- "/proc/$server/maps")" 0
finish_server 'the target is unharmed'

# The grabbed process takes nine slots, so those of the command's threads lie beyond a gap.
serve "$PROGRAMS/hazards" busy
expect 'two processes share the slots' 0 $'ok\n100' '' \
	trace "pid$server::main:entry {} $count" "$PROGRAMS/hazards crowd"
finish_server 'and both are unharmed'

done_testing
