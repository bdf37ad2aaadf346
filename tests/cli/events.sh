#!/bin/bash
# Event files as people save them, bad ones, and the recordings of each released version.
source "$(dirname "$0")/../support/tap.sh"

sim() {
	"$DTRACE" --sim events.jsonl -qn 'BEGIN { printf("|"); } read:entry { printf("%u ", arg0); }' "$@"
}

# accepts NAME OUTPUT FORMAT
accepts() {
	# shellcheck disable=SC2059
	printf "$3" >events.jsonl
	expect "$1" 0 "|$2" '' sim
}

# refuses CAUSE LINE: the line comes third, and nothing may run.
refuses() {
	printf '%s\n' '{"probe": "read:entry", "timestamp": 5}' '' "$2" >events.jsonl
	expect_like "$1" 1 '^$' "^dtrace: failed to read events: events.jsonl: line 3: $1" sim
}

one='{"probe": "read:entry", "args": [1]}'
accepts 'an empty file' '' ''
accepts 'blank lines' '1 1 ' "\n$one\n  \n\t\n$one\n\n"
accepts CRLF '1 1 ' "$one\r\n\r\n$one\r\n"
accepts 'a byte-order mark' '1 ' "\xef\xbb\xbf$one\n"
accepts 'no final newline' '1 ' "$one"
accepts 'keys in any order' '1 ' '{"args": [1], "pid": 3, "probe": "read:entry"}'
accepts 'the whole 64-bit range' '18446744073709551615 9223372036854775808 ' \
	'{"probe": "read:entry", "args": [18446744073709551615], "timestamp": 18446744073709551614}
	{"probe": "read:entry", "args": [-9223372036854775808], "timestamp": 18446744073709551615}'

refuses 'bad JSON at column' '{"probe": "read:entry"'
refuses 'bad JSON at column' "$one $one"
accepts 'text beyond ASCII' '1 ' '{"probe": "read:entry", "args": [1], "execname": "Größe €"}'
refuses 'bad JSON at column 44' '{"execname": "é", "probe": "read:entry",  }'
refuses 'bad JSON at column 1[56]: invalid utf-8' $'{"execname": "\xe9t", "probe": "read:entry"}'
refuses 'expected an object, not an array' '[1]'
refuses 'the event has no "probe"' '{"pid": 1}'
refuses 'unknown key "execnam".*execname' '{"probe": "read:entry", "execnam": "a"}'
refuses 'args: argument 0: bufinfo_t has no member "b_count".*b_bcount' '{"probe": "io:::start", "args": [{"b_count": 1}]}'
refuses 'args: argument 0: b_flags: 4294967296 does not fit in 32 bits' '{"probe": "io:::start", "args": [{"b_flags": 4294967296}]}'
refuses 'args: argument 0: the probe declares no struct' '{"probe": "read:entry", "args": [{"a": 1}]}'
refuses 'args: argument 2: expected an integer, not a string' '{"probe": "proc:::signal-send", "args": [{}, {}, "SIGKILL"]}'
refuses "probe: a probe's name cannot hold a control" '{"probe": "a\u001b:b:c:d"}'
refuses 'pid: expected an integer, not a string' '{"probe": "read:entry", "pid": "42"}'
refuses 'args: argument 0: expected an integer, not a number with a fraction' '{"probe": "read:entry", "args": [1.5]}'
refuses 'the number at column 34 does not fit in 64 bits' '{"probe": "read:entry", "args": [18446744073709551616]}'
refuses 'cpu: 1024 is not between 0 and 1023' '{"probe": "read:entry", "cpu": 1024}'
refuses 'time runs backwards: timestamp 4 follows 5' '{"probe": "read:entry", "timestamp": 4}'
refuses 'probe: more than one probe has this name' '{"probe": "entry"}'
refuses 'probe: expected the name of one probe' '{"probe": "syscall::read:*"}'
refuses 'ustack: frame 0: expected an address' '{"probe": "read:entry", "ustack": ["main"]}'
refuses 'only the first line may be a header' '{"version": 1}'
refuses 'it is longer than the limit of 4 MiB' "$(head -c 4200000 /dev/zero | tr '\0' ' ')$one"

echo "$one" | iconv -t UTF-16 >events.jsonl
expect_like UTF-16 1 '^$' 'line 1: .*UTF-16' sim
echo '{"version": 2, "novelty": 1}' >events.jsonl
expect_like 'a later version' 1 '^$' "format version is 2, and only 1 can be read" sim
rm events.jsonl
expect_like 'a missing file' 1 '^$' 'events.jsonl: No such file' sim
expect 'a pipe' 0 7 '' "$DTRACE" --sim <(echo '{"probe": "read:entry", "pid": 7}') -qn 'read:entry { trace(pid); }'
echo "$one" >events.jsonl
expect_like 'another engine' 2 '^$' 'only the sim engine runs a file of events' sim -x engine=user
echo '{"probe": "syscall::raed:entry"}' >events.jsonl
expect_like 'a misspelt standard probe' 0 '' 'syscall::raed:entry, which is not one of' sim
expect_like 'a command' 1 '^$' 'runs no commands' sim -c true
expect_like '--record with --sim' 2 '^$' 'only with tracing live' sim --record out

expect_like 'the recordings of every version replay' 0 '# 1 passed, 0 failed$' '^$' \
	"$DTRACE" --test "$ROOT/tests/recordings"
expect_like 'what was not recorded is a fault' 0 '' 'value not in the recording in action #1' \
	"$DTRACE" --sim "$ROOT/tests/recordings/version-1.events.jsonl" -qn 'pid$target::leaf:entry { trace(uid); }'
done_testing
