#!/bin/bash
# What becomes of -c and -p processes on the bpf engine, and when it takes over from the user engine.
# shellcheck disable=SC2154
source "$(dirname "$0")/../support/kernel.sh"

leaf='pid$target::leaf:entry { printf("%d\n", arg0); }'

expect_like 'a command is not under ptrace, and its status is told' 0 $'^TracerPid:\t0' 'pid [0-9]+ exited with status 3' \
	"${BPF_DTRACE[@]}" -n 'pid$target::exit:entry { n++; }' -c "bash -c 'grep TracerPid /proc/\$\$/status; exit 3'"
run "${BPF_DTRACE[@]}" -qn 'tick-10ms { printf("%d", $target); exit(0); }' -c 'sleep 1000'
check 'it is killed when dtrace leaves' has_ended "$stdout"

serve "$PROGRAMS/calls" serve
start "${BPF_DTRACE[@]}" -n "BEGIN { printf(\"tracing\"); } $leaf" -p "$server" >tracer.out 2>tracer.err 7>&-
wait_for grep -qs tracing tracer.out
check 'nor is a grabbed process' is_untraced "$server"
kill -TERM "$server"
wait "$started"
like 'whose status is told too' "$(cat tracer.err)" "pid $server terminated by SIGTERM"

cp "$PROGRAMS/libplugin.so" .
plugin='pid$target:libplugin:plugin_*:entry { @[probefunc] = count(); } END { printa("%s %@d\n", @); }'
expect 'a library has its probes before its initialisers run, wherever it is loaded' 0 \
	$'ready\nplugin_start 3\nplugin_work 3' '' \
	trace "$plugin" "$PROGRAMS/plugins ./libplugin.so" -Z <<<'load unload load unload squat load'

serve "$PROGRAMS/plugins" ./libplugin.so
steps load
attach -n "$plugin" -p "$server"
steps unload load unload
cp "$PROGRAMS/libplugin-unoptimised.so" libplugin.so || exit
wait_for grep -qs 'being rewritten' tracer.err
steps load
interrupt
is 'one that is rewritten in place gets new probes' "$(grep . tracer.out)" \
	$'tracing\nplugin_start 2\nplugin_work 2'
attach -n "$plugin" -p "$server"
steps unload
touch libplugin.so
steps load
interrupt
is 'one that only has a new date keeps its probes, and gets no more' "$(grep . tracer.out)" \
	$'tracing\nplugin_start 1\nplugin_work 1'
attach -n "$plugin" -p "$server"
kill -STOP "$tracer"
check 'a stopped dtrace does not hold the loader for ever' steps unload load
kill -CONT "$tracer"
check 'and says that it was late' wait_for grep -qs 'calls may have been missed' tracer.err
interrupt
finish_server 'the process comes to no harm'

# The name that its mappings show leads us to another file, and leads nowhere from its own root.
cp "$PROGRAMS/libplugin.so" hidden.so
serve unshare --mount sh -c "mount --bind hidden.so libplugin.so && exec $PROGRAMS/plugins ./libplugin.so"
steps load jail
attach -n 'pid$target:libplugin:plugin_work:entry { printf("%d", arg0); }' -p "$server"
steps call
interrupt
is 'a library is not taken for a namesake of ours' "$(grep . tracer.out)" $'tracing\n1'
finish_server 'and comes to no harm'

# From here on, dtrace chooses the engine.
BPF_DTRACE=("$DTRACE")

# probes_server NAME SCRIPT OUTPUT: has the server "calls" make one round of calls while traced.
probes_server() {
	attach -wn "$2" -p "$server"
	echo 5 >&7
	wait_for grep -qs '^24 1$' server.out
	interrupt
	is "$1" "$(cat tracer.out tracer.err | grep .)" $'tracing\n'"$3"
	finish_server "$1: it ends well"
}

serve "$PROGRAMS/calls" serve
start "$DTRACE" -x engine=user -qn 'BEGIN { printf("holding"); }' -p "$server" >holder.out 7>&-
wait_for grep -qs holding holder.out
check 'the user engine holds a process' test "$(tracer_of "$server")" != 0
probes_server 'bpf takes over where there is another tracer' "$leaf" $'5\n6'

serve "$PROGRAMS/calls" serve
BPF_DTRACE=(env "ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0" "$PROGRAMS/obstruct" forbid "$DTRACE")
probes_server 'and where ptrace is refused' "$leaf" $'5\n6'
BPF_DTRACE=("$DTRACE")

serve "$PROGRAMS/sandbox" serve-strict
printf 1 >&7
wait_for grep -qs 'done' server.out
attach -n 'pid$target::visit:entry { printf("%s", copyinstr(arg0)); exit(0); }' -p "$server"
printf 2 >&7
wait "$tracer"
is 'and for a process in a sandbox' "$(cat tracer.out tracer.err | grep .)" $'tracing\nafter'
finish_server 'which ends well'

chmod a+rx .
cp "$PROGRAMS/calls" .
serve setpriv --reuid=65534 --regid=65534 --clear-groups ./calls serve
probes_server 'and for system() on a less privileged target' 'pid$target::leaf:entry { system("echo ran %d", arg0); }' \
	$'ran 5\nran 6'

mkdir view
serve unshare --mount sh -c 'mount -t tmpfs none view && cp calls view/hidden && exec view/hidden serve'
BPF_DTRACE=("$DTRACE" -x engine=bpf)
probes_server 'a file in another mount namespace' "$leaf" $'5\n6'

done_testing
