#!/bin/bash
# Libraries that are loaded and unloaded while a process is traced.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"

cp "$PROGRAMS/libplugin.so" .
host=("$PROGRAMS/plugins" ./libplugin.so)
count='pid$target:libplugin:plugin_*:entry { @[probefunc] = count(); } END { printa("%s %@d\n", @); }'

# counts N: what that script prints after N loads.
counts() {
	printf 'plugin_start %d\nplugin_work %d' "$1" "$1"
}

expect 'probes are in before the initialisers run' 0 $'ready\n'"$(counts 1)" '' \
	trace "$count" "${host[*]}" -Z <<<load
expect 'each time, and wherever it is loaded' 0 $'ready\n'"$(counts 4)" '' \
	trace "$count" "${host[*]}" -Z <<<'load unload load unload squat load unload load'
expect 'an empty module takes new libraries too' 0 $'ready\nplugins\nlibplugin.so' '' \
	trace 'pid$target::main:entry, pid$target::plugin_work:entry { printf("%s\n", probemod); }' \
	"${host[*]}" -Z <<<load
expect 'evaltime=exec sees the libraries come' 0 $'ready\nlibc.so.6' '' \
	trace 'pid$target:libc:puts:entry { printf("%s\n", probemod); }' "${host[*]}" \
	-Z -x evaltime=exec </dev/null
expect_like 'nobreakpoints holds for them' 0 '^ready$' 'would need a breakpoint' \
	trace 'pid$target:libplugin:cramped:entry {}' "${host[*]}" -Z -x nobreakpoints <<<load
run "$DTRACE" --record run.jsonl -Zqn "$count" -c "${host[*]}" <<<'load unload load'
expect 'a recording replays' 0 "$(counts 2)" '' "$DTRACE" --sim run.jsonl -Zqn "$count"

serve "${host[@]}"
steps load
before=$(snapshot "$server" | grep -v '^[0-9a-f]*-')
attach -n "$count" -p "$server"
steps unload load
size=$(grep VmSize "/proc/$server/status")
for _ in {1..20}; do steps unload load; done
is 'reloading does not grow the process' "$(grep VmSize "/proc/$server/status")" "$size"
steps unload
"${CC:-gcc}" -O0 -shared -fPIC -I"$ROOT" -o rebuilt.so "$ROOT/tests/programs/libplugin.c"
cp rebuilt.so libplugin.so
steps load unload
cp "$PROGRAMS/libplugin.so" .
steps load
interrupt
is 'a library that was there, and is rewritten, keeps its probes' "$(cat tracer.out tracer.err | grep .)" \
	$'tracing\n'"$(counts 23)"
is 'all code is restored' "$(snapshot "$server" | grep -v '^[0-9a-f]*-' | sort)" "$(sort <<<"$before")"
attach -n 'pid$target:libplugin:cramped:entry {}' -p "$server"
steps unload squat
interrupt
finish_server 'nothing is written where a library used to be'

serve "${host[@]}"
start yes 'load unload' >&7
for _ in {1..20}; do
	"${USER_DTRACE[@]}" -Zqn 'pid$target:libplugin:plugin_work:entry { exit(0); }' -p "$server" 7>&- ||
		echo failed
done >busy.out 2>&1
kill "$started"
wait "$started"
is 'a library may come and go while dtrace attaches' "$(grep . busy.out)" ''
finish_server 'and while it detaches'

serve "${host[@]}"
attach -Zn "$count" -p "$server"
kill -STOP "$tracer"
check 'a stopped dtrace does not hold the loader for ever' steps load unload load
kill -CONT "$tracer"
check 'and says that it was late' wait_for grep -qs 'calls may have been missed' tracer.err
steps unload load
supervisor=$(tracer_of "$server")
kill -STOP "$tracer"
echo unload >&7
wait_for grep -qs futex "/proc/$server/wchan"
{
	kill -KILL "$supervisor" "$tracer"
	wait "$tracer"
} 2>/dev/null
check 'a waiting loader outlives all our processes' steps load unload load
finish_server 'and its process ends well'
done_testing
