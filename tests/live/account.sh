#!/bin/bash
# When a run ends it says what it could not see, even under -q. A whole run says nothing.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"

calls=$PROGRAMS/calls
never='^dtrace: probe description pid[0-9]+'

expect 'a whole run' 0 'hello 84 36' '' trace 'pid$target:libc:malloc:entry { n++; }' "$calls"
expect 'a command that fails is whole too' 0 '' '' trace 'END {}' false
expect_like 'a module that never came' 0 '^hello' \
	"$never:lbic:f:entry never matched: the process loaded no such module; did you mean 'libc'\\?\$" \
	trace 'pid$target:lbic:f:entry { a++; } pid$target:lbic:f:entry { b++; }' "$calls" -Z
expect_like 'a function that never came' 0 '^hello' "$never:a.out:laef:entry never matched: .*did you mean 'leaf'" \
	trace 'pid$target:a.out:laef:entry {}' "$calls" -Z
expect_like 'a provider that never came' 0 '^hello' 'shop[0-9]+:::sale never matched: pid [0-9]+ has no such provider' \
	trace 'shop$target:::sale {}' "$calls" -Z
expect_like 'a library that came later is no shortfall' 0 'fired' '^$' \
	trace 'pid$target:libfirst:in_first:entry { printf("fired"); }' "$PROGRAMS/moves load $PROGRAMS/libfirst.so" -Z
expect_like 'probes of a glob that need another engine' 0 '' \
	'^dtrace: probe description proc::: matched [0-9] probes .* the user engine cannot fire; the bpf engine can' \
	trace 'proc::: { n++; }' true

crash='sh -c "kill -SEGV $$"'
ulimit -c 0
expect_like 'a command that dies of a signal' 0 '^$' '^dtrace: pid [0-9]+ terminated by SIGSEGV$' trace 'END {}' "$crash"
run "${USER_DTRACE[@]}" -n 'END {}' -c "$crash"
is 'which is said once without -q' "$(grep -c SIGSEGV stderr)" 1

"${USER_DTRACE[@]}" -Zqn 'pid$target:lbic:f:entry {} END { @ = count(); }' -c "$crash" >both 2>&1
like 'the account comes after the results' "$(<both)" $'^\n+ +1\ndtrace: [^\n]*SIGSEGV\ndtrace: [^\n]*never matched'

run "${USER_DTRACE[@]}" -x oformat=json -Zqn 'pid$target:lbic:f:entry {}' -c "$crash"
is 'JSON has the same lines' "$(sed -nE 's/^\{"type":"shortfall",.*"message":"(.*)"\}$/dtrace: \1/p' stdout)" "$stderr"
like 'with the pid and the signal' "$stdout" '^\{"type":"shortfall","pid":[0-9]+,"signal":11,"message":"[^"]*"\}'$'\n''\{'

start setsid "${USER_DTRACE[@]}" -qn 'END {}' -c 'sh -c "echo >ready; exec sleep 60"' 2>tracer.err
wait_for test -e ready
kill -INT -- "-$started"
wait "$started"
is 'Ctrl-C, which the command gets too, is no shortfall' "$? $(<tracer.err)" '0 '

# switched NAME SCRIPT REMEDY WITHOUT WITH: the remedy is named only for the command that lacks the switch.
switched() {
	expect_like "$1 without its switch" 0 '' "did not fire: $3" trace "$2 { @ = count(); }" "$4" -Z
	run trace "$2 { @ = count(); }" "$5" -Z
	like "$1 with it" "$(grep -c 'did not fire' stderr) $stdout" $'^0 \n+ +[1-9]'
	run trace "$2 /0/ { @ = count(); }" "$5" -Z
	is "$1 with it, and a predicate that is never true" "$(grep -c 'did not fire' stderr)" 0
}

if has_static_probes "$(type -P php)"; then
	echo '<?php function pour() {} pour();' >pour.php
	switched PHP 'php$target:::function-entry' 'PHP needs USE_ZEND_DTRACE=1' \
		'php -n pour.php' 'env USE_ZEND_DTRACE=1 php -n pour.php'
else
	skip PHP 'it is not installed, or has no probes'
fi
if type -P java >/dev/null; then
	switched 'the JVM' 'hotspot$target:::object-alloc' 'the JVM needs -XX:\+DTraceAllocProbes' \
		'java -version' 'java -XX:+DTraceAllocProbes -version'
else
	skip 'the JVM' 'it is not installed'
fi
if type -P node >/dev/null; then
	echo 'function spin() { let t = 0; for (let i = 0; i < 3e8; i++) t ^= i; return t; } spin();' >spin.js
	profile='profile-997 { @[ustack(1)] = count(); }'
	expect_like 'Node.js without a perf map' 0 '0x' 'generated code has no names: .*--perf-basic-prof' \
		trace "$profile" 'node spin.js'
	run trace "$profile"' END { printf("pid %d\n", $target); }' 'node --perf-basic-prof spin.js'
	rm -f "/tmp/perf-$(sed -n 's/^pid //p' stdout).map"
	like 'Node.js with one' "$(grep -c 'no names' stderr) $stdout" '^0 .*\[jit\]`[^ ]*spin'
else
	skip Node.js 'it is not installed'
fi
done_testing
