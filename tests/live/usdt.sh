#!/bin/bash
# Tracing static probes, from notes as other tools write them.
source "$(dirname "$0")/../support/live.sh"

for program in operands{,-fixed,-unoptimised,-intel}; do
	expect_like "$program: each form of operand gives its value" 0 $'^sell_again -3 1\nsell -3 8$' "$NO_COMPLAINT" trace '
		shop$target:::sale { @[probefunc, arg0] = count(); }
		END { printa("%s %d %@d\n", @); }' "$PROGRAMS/$program"
done

expect_like 'sizes and signs' 0 \
	$'^ok\n-3 253 -2 -259 65277 -259 4294967037 8589934333 -16 8589934333 8589934333 12 0$' "$NO_COMPLAINT" trace '
	shop$target:::sizes {
		printf("%d %d %d %d %d %d %d %d %d %d %d %d %d", arg0, arg1, arg2, arg3, arg4, arg5, arg6, arg7,
		    arg8, arg9, args[10], args[11], errno);
	}' "$PROGRAMS/marked written"
expect_like 'an argument that cannot be found is a fault, and no guess' 0 $'^ok\n7$' \
	'reading arg1 of lost at 0x[0-9a-f]+ will fault.*invalid address.*invalid address \(0x8\)' trace '
	shop$target:::lost { trace(arg0); }
	shop$target:::lost { trace(arg1); }
	shop$target:::lost { trace(arg2); }' "$PROGRAMS/marked written"

expect_like '-l lists them, with hyphens' 0 ' shop[0-9]+ +marked +offer made-offer$' '^$' \
	"${USER_DTRACE[@]}" -l -n 'shop$target:::made*' -c "$PROGRAMS/marked written"
expect_like 'so does -l alone' 0 ' offer made-offer' '^$' "${USER_DTRACE[@]}" -l -c "$PROGRAMS/marked written"
expect_like '-lv gives types by size' 0 $'args\\[0\\]: int8_t\n\t\targs\\[1\\]: uint8_t' '^$' \
	"${USER_DTRACE[@]}" -lv -n 'shop$target:::sizes' -c "$PROGRAMS/marked written"
expect_like 'underscores get a hint' 1 '^$' 'written as a hyphen' trace 'shop$target:::made__offer {}' "$PROGRAMS/marked written"
expect_like 'so does a provider that is not there' 1 '^$' 'no such provider .*; it has shop' \
	trace 'mall$target::: {}' "$PROGRAMS/marked written"

for description in 'shop$target:a.out:offer:made-offer' 'shop*:::made-offer' 'made-offer'; do
	expect_like "$description counts each hit of 4 threads" 0 $'^ok\ntea 40000$' "$NO_COMPLAINT" \
		trace "$description"' { @[copyinstr(arg0)] = count(); } END { printa("%s %@d", @); }' "$PROGRAMS/marked threads"
done

LD_LIBRARY_PATH=$PROGRAMS expect_like 'a library has its probes and semaphores each time that it is loaded' 0 \
	$'^ok\nlibmarked.so 1\nlibmarked.so 1$' "$NO_COMPLAINT" \
	trace 'shop$target:::opened { printf("%s %d\n", probemod, arg0); }' "$PROGRAMS/marked load" -Z

expect_like 'malformed notes are skipped, with a warning' 0 '^sound$' \
	'skipping 6 malformed USDT notes in malformed: for one, its site is not a nop.*within\) cannot be patched' \
	trace 'shop$target::: { trace(probename); }' "$PROGRAMS/malformed"

expect_like 'a recording holds arguments' 0 $'^ok\n-3 12$' "$NO_COMPLAINT" \
	trace 'shop$target:::sizes { printf("%d %d", args[0], args[11]); }' "$PROGRAMS/marked written" --record events
expect 'and their types' 0 '-3 1' '' \
	"$DTRACE" --sim events -qn 'shop$target:::sizes { printf("%d %d", args[0], sizeof(args[0])); }'

serve "$PROGRAMS/marked" serve
first=$server
before=$(snapshot "$server")
attach -n "shop$server"':::made-offer { printf("%s\n", copyinstr(arg0)); }'
is 'a pid in the name needs no -p, and raises the semaphore' "$(say milk)" 1
interrupt
is 'the probe fires' "$(grep . tracer.out)" $'tracing\nmilk'
is 'the semaphore is lowered again' "$(say honey)" 0
is 'and the code restored' "$(snapshot "$server")" "$before"

attach -n 'shop$target:::made-offer {}' -p "$server"
kill -KILL "$tracer"
wait "$tracer" 2>/dev/null
wait_for is_untraced "$server"
is 'so it is when dtrace is killed' "$(say lemon)" 0

expect_like 'a name that only ends like a pid grabs nothing' 0 '^0$' 'never matched' "${USER_DTRACE[@]}" -Zwqn "nfsv$server::: {}
	BEGIN { system(\"awk '/TracerPid/ { print \$2 }' /proc/$server/status\"); exit(0); }"

attach -n 'shop*:::made-offer { @[pid == '"$first"', probeprov == strjoin("shop", lltostr(pid))] = count(); }
	END { printa("%d %d %@d\n", @); }' -p "$server" -c "$PROGRAMS/marked threads"
wait_for grep -qs ok tracer.out
say sugar >/dev/null
interrupt
is 'a wildcard spans the processes' "$(grep '^[01]' tracer.out)" $'1 1 1\n0 1 40000'
finish_server 'the server ends well'

done_testing
