#!/bin/bash
# Syscall probes give the same from patched instructions as from ptrace stops. The programs say
# which of the two they are under. STRESS=1 gives the long form.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"

caller=$PROGRAMS/caller
slower='stops at each system call, which is slower, because'

# counting NAME...: a script that prints how often each has been entered, and has returned.
counting() {
	local name
	for name; do
		echo "syscall::$name:entry { @in[probefunc] = count(); }"
		echo "syscall::$name:return { @out[probefunc] = count(); }"
	done
	printf '%s' 'END { printa("%s %@d %@d\n", @in, @out); }'
}

# both NAME SCRIPT COMMAND STDOUT [CAUSE]: STDOUT is that with patches.
both() {
	expect "$1, with stops" 0 "${4//patches/stops}" '' \
		trace "$2" "$3" -x aggsortkey -x patchafter=never
	run trace "$2" "$3" -x aggsortkey -x patchafter=0
	is "$1, with patches" "$status $stdout/$(sed -E 's/^dtrace: pid [0-9]+: caller \(pid [0-9]+\) //' stderr)" \
		"0 $4/${5:+$slower $5}"
}

# alike NAME SCRIPT COMMAND PATTERN [OPTION...]: the output matches, and is the same in both modes.
alike() {
	local stops
	stops=$(trace "$2" "$3" -x patchafter=never "${@:5}" 2>stops.err)
	run trace "$2" "$3" -x patchafter=0 "${@:5}"
	is "$1" "$status $stdout$(sed -E 's/pid [0-9]+//' stderr)" "0 ${stops//stops/patches}$(sed -E 's/pid [0-9]+//' stops.err)"
	like 'and that is what it should be' "$stdout" "$4"
}

for program in caller caller-static; do
	both "$program: narrow sites, and the vDSO's" "$(counting getppid clock_gettime exit_group)" \
		"$PROGRAMS/$program plain" $'patches\nok\nclock_gettime 10 10\nexit_group 1 0\ngetppid 1021 1021'
	alike "$program: every call from the first instruction on, in order" \
		'syscall::: { printf("%s:%s %d\n", probefunc, probename, errno); }' "$PROGRAMS/$program plain" \
		'^patches.*access:return 2.getpriority:entry 2.*exit_group:entry 0$' -x evaltime=exec
	both "$program: threads, one of which exits with no stack" "$(counting getppid readv exit)" \
		"$PROGRAMS/$program threads" $'patches\nok\nexit 6 0\ngetppid 5001 5001\nreadv 1 1'
	both "$program: fork, vfork and exec" "$(counting getppid vfork execve)" "$PROGRAMS/$program children" \
		$'patches\npatches\npatches\nok\npatches\npatches\nok\nexecve 3 3\ngetppid 7003 7003\nvfork 1 1'
	both "$program: cancelled threads are unwound" "$(counting exit)" "$PROGRAMS/$program cancel" \
		$'patches\nok\nexit 40 0'
done

alike 'arguments, registers, stacks and the facts of the process' '
	syscall::access:entry { printf("%s %s %d %d\n", execname, copyinstr(arg0), pid == $target, tid == pid); }
	syscall::access:return { printf("%d %d %d %d %d\n", arg0, arg1, arg2, errno, (long)uregs[R_RAX]); }
	syscall::getpriority:entry {
		printf("%d %d %d %d %d %d\n", arg2, arg3, arg4, arg5, arg6, (long)uregs[R_RAX]);
		printf("%d %d\n", uregs[R_RCX] == uregs[R_RIP], timestamp > 0 && vtimestamp > 0);
		ustack(3);
	}
	syscall::clock_gettime:return { printf("%d %d %s %s\n", ppid == $pid, uid, cwd, fds[0].fi_name); }' \
	"$caller plain" $'caller /no/such/file 1 1\n-1 -1 0 2 -2\n3 4 5 6 0 -38\n1 1\n.*`syscall\\+.*`plain\\+.*\n1 '"$EUID /"

both "the loader's calls, and a library's own" "$(counting getppid readv)"'
	syscall::openat:entry /basename(copyinstr(arg1)) == "libraw.so"/ { printf("opened\n"); }' \
	"$caller library $PROGRAMS/libraw.so" $'patches\npatches\npatches\nok\nopened\nopened\ngetppid 601 601\nreadv 2 2'
for kind in cramped bare; do
	both "a library whose call is too $kind to patch" "$(counting getppid readv)" \
		"$caller library $PROGRAMS/libraw-$kind.so" $'patches\nstops\nstops\nok\ngetppid 601 601\nreadv 2 2' \
		"not all of them can be patched in libraw-$kind.so"
done
for how in '' writable; do
	both "generated code${how:+ that is $how}" "$(counting getppid readv)" "$caller generated $how" \
		$'patches\nstops\nok\ngetppid 301 301\nreadv 1 1' "it has executable memory that is not a file's"
done
for how in '' synchronised; do
	both "a${how:+ $how} seccomp filter that forbids the agent's calls" \
		"$(counting getppid)"' syscall::access:entry { this->path = copyinstr(arg0); }' \
		"$caller sandbox $how" $'patches\nstops\nok\ngetppid 1001 1001' 'it filters its own system calls'
done

both 'a restarted call fires again' 'syscall::readv:, syscall::rt_sigreturn:entry, syscall::getpgrp:entry {
	printf("%s:%s%s\n", probefunc, probename, probename == "return" && errno == EINTR ? " EINTR" : ""); }' \
	"$caller restarts" "patches"$'\nok'"$(printf '\n%s' {,}$'readv:entry\nreadv:return EINTR\ngetpgrp:entry\nrt_sigreturn:entry')"
both 'handlers that change stacks, or never return' "$(counting getppid rt_sigreturn)" "$caller detours" \
	$'patches\npatches\npatches\nok\ngetppid 1001 1001\nrt_sigreturn 1 1'

# The second script spends most of its time in the agent.
for work in '' 'syscall::getppid: { this->time = lltostr(timestamp); this->depth = ustackdepth; }'; do
	run trace "$(counting getppid getpgrp rt_sigreturn) $work" \
		"$caller storm" -x aggsortkey -x patchafter=0
	calls=$(sed -n 2p stdout)
	is "signals at any moment${work:+ of a long firing}" "$stdout$stderr" \
		"patches"$'\n'"$calls"$'\nok\ngetpgrp 300 300\n'"getppid $((calls + 1)) $((calls + 1))"$'\nrt_sigreturn 300 300'
done

for after in 0 10; do
	run trace "$(counting getppid)" "$PROGRAMS/bustle $PROGRAMS/libraw.so" -x patchafter=$after
	calls=$(head -1 stdout)
	is "threads start, children end and a library is loaded amid forks, patched after $after" \
		"$stdout$(grep -v "$slower it was forked while" stderr)" "$calls"$'\n'"getppid $calls $calls"
done

run trace "$(counting getppid readv)" "$caller until-patched" -x aggsortkey
calls=$(sed -n 2p stdout)
is 'by default a busy process is patched, and its sleeping threads are not woken' "$stdout$stderr" \
	"patches"$'\n'"$calls"$'\nok\n'"getppid $((calls + 1)) $((calls + 1))"$'\nreadv 1 1'

for other in '-w' '-n pid$target:a.out:main:entry{}' '-n profile-1h{}' '--record events'; do
	read -ra options <<<"$other"
	expect_like "a run with $other keeps to stops" 0 $'^stops\nok\n.*getppid 1001 1001$' '^(.*from now on may kill it.*)?$' \
		trace "$(counting getppid)" "$caller once" -x patchafter=0 "${options[@]}"
done
expect_like 'so does a process with a limit on address space' 0 $'^stops\nok\ngetppid 1001 1001$' \
	"$slower it has a limit on address space" \
	trace "$(counting getppid)" "prlimit --as=4000000000 $caller once" -x patchafter=500
expect_like 'patchafter takes a number' 1 '^$' 'patchafter must be a number of system calls, or never' \
	trace "$(counting getppid)" "$caller once" -x patchafter=soon

if command -v go >/dev/null; then
	for flags in '' '-s -w'; do
		GOCACHE=$SCRATCH/cache GOPATH=$SCRATCH/go go build -ldflags="$flags" -o gopher "$ROOT/tests/programs/caller.go"
		both "Go${flags:+, stripped}" "$(counting getppid execve)" ./gopher $'patches\nexecve 1 1\ngetppid 8000 8000'
	done
else
	skip 'Go' 'go is not installed'
fi

serve "$caller" serve
say start >/dev/null
before=$(snapshot "$server")
modes=
for round in 1 2 3 4 5; do
	attach -p "$server" -x patchafter=0 -n "$(counting getppid)"
	modes+=$(say "during$round")
	interrupt
	modes+=" $(grep getppid tracer.out)$(cat tracer.err), "
done
is 'one attach after another counts exactly' "$modes" "$(printf 'patches getppid 1000 1000, %.0s' 1 2 3 4 5)"
is 'and leaves code, mappings and descriptors as they were' "$(snapshot "$server")" "$before"

attach -p "$server" -x patchafter=0 -n "$(counting getppid)"
kill -STOP "$tracer"
is 'a process is patched while dtrace is stopped' "$(say stopped)" patches
{ kill -KILL "$tracer" && wait "$tracer"; } 2>/dev/null
wait_for is_untraced "$server"
is 'and restored if dtrace is killed' "$(snapshot "$server")" "$before"

attach -p "$server" -x patchafter=0 -n "$(counting getppid)"
say again >/dev/null
kill -KILL "$(tracer_of "$server")"
wait "$tracer"
attach -p "$server" -x patchafter=0 -n "$(counting getppid)"
modes=$(say leftovers)
interrupt
is "among a killed supervisor's patches, calls are counted by stops" "$modes $(grep getppid tracer.out)" \
	'stops getppid 1000 1000'
finish_server 'and the process goes on'

serve "$caller" serve busily
say start >/dev/null
before=$(snapshot "$server")
if [[ ${STRESS-} ]]; then rounds=300; else rounds=10; fi
for ((round = 0; round < rounds; round++)); do
	attach -p "$server" -x patchafter=0 -n 'syscall::: { @ = count(); }'
	say "round$round" >/dev/null
	interrupt
done
is "$rounds detaches from busy threads leave nothing" "$(snapshot "$server")" "$before"

attach -p "$server" -x patchafter=0 -n "$(counting getsid)"
for round in 1 2 3; do
	say "job$round" >/dev/null
	kill -STOP "$server"
	wait_for is_stopped "$server"
	((round == 3)) || kill -CONT "$server"
done
interrupt
is 'job control loses no calls' "$(grep getsid tracer.out)" 'getsid 300 300'
check 'and a job stays stopped after a detach' wait_for grep -q '^State:.T' "/proc/$server/status"
kill -CONT "$server"
finish_server 'and none of that does harm'

harmed=()
for ((round = 0; round < 2 * rounds; round++)); do
	serve "$caller" serve busily
	attach -p "$server" -x patchafter=0 -n 'syscall::: { @[probefunc] = count(); }'
	((round % 2)) || say "round$round" >/dev/null
	sleep "0.0$((RANDOM % 10))"
	kill -KILL "$tracer" "$(tracer_of "$server")"
	wait "$tracer" 2>/dev/null
	exec 7>&-
	wait_for has_ended "$server" || kill -KILL "$server"
	wait "$server" || harmed+=("round $round: status $? $(cat server.out)")
done
is "the target survives $((2 * rounds)) kills of dtrace and its supervisor" "${harmed[*]}" ''

done_testing
