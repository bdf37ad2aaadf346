#!/bin/bash
# Static probes through uprobes: operands, semaphores, late libraries, and globs across processes.
source "$(dirname "$0")/../support/kernel.sh"

marked=$PROGRAMS/marked
export LD_LIBRARY_PATH=$PROGRAMS

for program in operands{,-fixed}; do
	expect "$program: each form of operand gives its value" 0 $'sell_again -3 1\nsell -3 8' '' trace '
		shop$target:::sale { @[probefunc, arg0] = count(); } END { printa("%s %d %@d\n", @); }' "$PROGRAMS/$program"
done
expect_like 'sizes and signs; what cannot be found is a fault' 0 \
	$'^ok\n-3 253 -2 -259 65277 -259 4294967037 8589934333 -16 8589934333 8589934333 12 7$' \
	'reading arg1 of lost at 0x[0-9a-f]+ will fault.*invalid address.*invalid address \(0x8\)' trace '
	shop$target:::sizes {
		printf("%d %d %d %d %d %d %d %d %d %d %d %d ", arg0, arg1, arg2, arg3, arg4, arg5, arg6, arg7,
		    arg8, arg9, args[10], args[11]);
	}
	shop$target:::lost { trace(arg0); } shop$target:::lost { trace(arg1); } shop$target:::lost { trace(arg2); }' "$marked written"
expect 'a library has its probes and semaphores from its initialiser on, each time' 0 $'ok\nlibmarked.so 1\nlibmarked.so 1' '' \
	trace 'shop$target:::opened { printf("%s %d\n", probemod, arg0); }' "$marked load" -Z
expect_like 'a semaphore that is not in the file gets a notice' 0 'unraised$' 'cannot raise a semaphore in .bss' \
	trace 'shop$target::: { trace(probename); }' "$PROGRAMS/unsteppable"

# Counts hits by their text, and by whether the provider bears the pid of the process that fired it.
# The child that shares its parent's memory is not held, so it may or may not have its probes in time.
tally=':::made-offer /copyinstr(arg0) != "sharer" || probeprov != strjoin("shop", lltostr(pid))/ { @[copyinstr(arg0), probeprov == strjoin("shop", lltostr(pid))] = count(); }
	END { printa("%s %d %@d\n", @); }'
expect 'a glob misses nothing in the descendants of a command' 0 $'ok\nchild 1 20\ngrandchild 1 20\nparent 1 21' '' \
	trace "shop*$tally" "sh -c '$marked family; :'" -Z
expect 'a pid follows an exec, but no fork' 0 $'ok\nparent 1 21' '' trace "shop\$target$tally" "env $marked family" -Z

serve "$marked" serve
before=$(snapshot "$server")
BPF_DTRACE=("$DTRACE")
attach -n "shop*$tally"
is 'a glob needs no -p, and raises the semaphore' "$(say milk) $(tracer_of "$server")" '1 0'
interrupt
is 'the probe fires' "$(cat tracer.out tracer.err | grep .)" $'tracing\nmilk 1 1'
is 'the semaphore and the code are restored' "$(say honey) $(snapshot "$server")" "0 $before"

attach -n "shop*$tally"
kill -KILL "$tracer"
wait "$tracer" 2>/dev/null
is 'so they are when dtrace is killed' "$(say lemon) $(snapshot "$server")" "0 $before"

mkfifo inner.in
start unshare --pid --fork --mount-proc --kill-child "$DTRACE" -qn 'BEGIN { printf("tracing\n"); }'"shop*$tally" \
	-c "$marked serve" <>inner.in >inner.out 7>&-
wait_for grep -qs ready inner.out
is 'a process outside the namespace is left alone' "$(say sugar)" 0
kill -KILL "$started"
wait "$started" 2>/dev/null
finish_server 'the server ends well'

attach -Zn "shop*$tally"
serve "$marked" serve
check 'a process that starts later gets its probes' wait_for has_probe
say cream >/dev/null
interrupt
is 'under its own pid' "$(grep cream tracer.out)" 'cream 1 1'
finish_server 'and ends well'

listed() {
	"$DTRACE" -ln "shop$server:::" | awk 'NR > 1 { print $3, $5 }'
}
cp "$PROGRAMS/libmarked.so" .
serve env "LD_PRELOAD=$PWD/libmarked.so" "$PROGRAMS/plugins" unused
steps jail
is 'a pid in the name finds a library from before a chroot' "$(listed)" 'libmarked.so opened'
mkdir -p ".$PWD"
cp "$PROGRAMS/libplugin.so" ".$PWD/libmarked.so"
is 'and not its namesake in the jail' "$(listed)" 'libmarked.so opened'
rm libmarked.so
cp "$PROGRAMS/libplugin.so" libmarked.so
is 'nor the file that has replaced it' "$(listed)" 'libmarked.so opened'
finish_server 'that process ends well'

done_testing
