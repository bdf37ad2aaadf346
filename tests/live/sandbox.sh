#!/bin/bash
# Targets that install a seccomp filter while they are traced. The filter kills for any system call
# that a probe or the supervisor might make.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"

"$PROGRAMS/sandbox" prctl &>/dev/null || skip_all 'a seccomp filter cannot be installed here'

SLOWER='^dtrace: pid [0-9]+: it has installed a seccomp filter, so its probes now wait[a-z, ]*$'
texts='pid$target:a.out:greet:entry { printf("%s\n", copyinstr(arg0)); }'
# Each firing shows its text, its callers, and whether the kernel's answers are right.
everything='BEGIN { began = timestamp; wall = walltimestamp; }
	pid$target:a.out:greet:entry {
		printf("%s %d %d %d %s", copyinstr(arg0), ppid == $pid && uid == $uid,
		    timestamp > began && walltimestamp > wall, ustackdepth > 3, curpsinfo->pr_fname);
		ufunc(ucaller); printf("\n");
	}'

# survives NAME PROGRAM MODE [OPTION...]
survives() {
	expect_like "$1" 0 "^ok"$'\n'"before 1 1 1 $2 +$2.visit *"$'\n'"after 1 1 1 $2 +$2.visit *\$" "$SLOWER" \
		trace "$everything" "$PROGRAMS/$2 $3" "${@:4}"
}
survives 'a filter from prctl' sandbox prctl
survives 'from syscall' sandbox syscall
survives "from the program's own instruction" sandbox instruction
survives 'from its own wrapper for any call' sandbox wrapper
survives 'from a call that is the target of a jump' sandbox jump
survives 'in a static program' sandbox-static syscall
survives 'from a library that comes after the probes' sandbox prctl -x evaltime=exec
if "$PROGRAMS/sandbox" strict &>/dev/null; then
	survives 'strict mode, which also forbids the clock' sandbox strict
	modes=(filter strict)
else
	skip 'strict mode' 'it cannot follow the filter that this test runs under'
	modes=(filter)
fi

expect_like 'a call with no room for a guard is reported' 0 $'^ok\nbefore\nafter$' \
	'may kill it, because one of its system calls cannot be patched$' \
	trace "$texts" "$PROGRAMS/sandbox-cramped never"
expect 'asking what seccomp supports changes nothing' 0 $'ok\nbefore\nafter' '' \
	trace "$texts" "$PROGRAMS/sandbox never"
expect "nor does a child's filter" 0 $'ok\nbefore\nafter' '' trace "$texts" "$PROGRAMS/sandbox child"
expect 'nor a filter, where no clause needs the kernel' 0 $'ok\n2' '' \
	trace 'pid$target::greet:entry { @ = count(); } END { printa("%@d\n", @); }' "$PROGRAMS/sandbox prctl"

expect_like 'a bad address is still a fault' 0 '^ok$' 'invalid address \(0x8\).*invalid address \(0x8\)' \
	trace 'pid$target::greet:entry { trace(copyinstr(8)); }' "$PROGRAMS/sandbox prctl"
expect_like 'so is any, once the process has made itself private' 0 $'^ok\nbefore$' 'invalid address' \
	trace "$texts" "$PROGRAMS/sandbox private"
expect_like 'raise() and copyout() work' 0 $'^ok\n7$' "$SLOWER" trace '
	pid$target::greet:entry /copyinstr(arg0) == "after"/ {
		this->byte = (char *)alloca(1);
		*this->byte = 7;
		copyout(this->byte, uregs[R_SP] - 1024, 1);
		printf("%d\n", *(char *)copyin(uregs[R_SP] - 1024, 1));
		raise(10);
	}' "$PROGRAMS/sandbox raise" -w

after='pid$target::greet:entry /copyinstr(arg0) == "after"/ { @ = count(); } END { printa("%@d\n", @); }'
expect_like 'a filter for all threads, while they fire' 0 $'^ok\n800$' "$SLOWER" \
	trace "$after" "$PROGRAMS/sandbox threads"
expect_like 'signals that come in mid-firing are delivered' 0 $'^ok\n[0-9]+$' "$SLOWER" \
	trace "$after" "$PROGRAMS/sandbox timer"
expect_like 'so are real-time ones' 0 $'^ok\n[0-9]+$' "$SLOWER" trace "$after" "$PROGRAMS/sandbox queued"
expect_like 'and those of a process that has made itself private' 0 '^ok$' "$SLOWER" \
	trace 'pid$target::greet:entry { this->parent = ppid; }' "$PROGRAMS/sandbox private-timer"
expect_like 'syscall probes still see only its own calls' 0 $'^ok\nexit\nwrite$' "$SLOWER" trace '
	pid$target::greet:entry /copyinstr(arg0) == "after"/ { confined = 1; }
	syscall:::entry /confined && probefunc != "rt_sigreturn"/ { @[probefunc] = max(1); }
	END { printa("%s\n", @); }' "$PROGRAMS/sandbox timer"
expect_like 'probes on the functions that install it' 0 $'^ok\n[0-9]+$' 'has installed a seccomp filter' trace '
	pid$target::prctl:, pid$target::syscall: { @ = count(); }
	pid$target::greet:entry { this->text = copyinstr(arg0); }
	END { printa("%@d\n", @); }' "$PROGRAMS/sandbox syscall"

if command -v go >/dev/null && GOCACHE=$PWD/cache go build -o gopher "$ROOT/tests/programs/sandbox.go"; then
	expect_like 'a Go program' 0 $'^11 0\n1\n1$' 'has installed a seccomp filter' \
		trace 'pid$target::main.greet:entry { printf("%d\n", *(long *)copyin(uregs[R_SP], 8) != 0); }' ./gopher
else
	skip 'a Go program' 'there is no Go compiler'
fi

# ask N: has the server call greet(), for the Nth time.
ask() {
	printf x >&7
	wait_for has_answered "$1"
}
has_answered() {
	[[ $(grep -c 'done' server.out) == "$1" ]] || has_ended "$server"
}
code() {
	snapshot "$server" | grep -E '^[0-9]+ [0-9]+$'
}
for mode in "${modes[@]}"; do
	serve "$PROGRAMS/sandbox" "serve-$mode"
	before=$(code)
	attach -p "$server" -n "$texts"
	ask 1
	interrupt
	is "a grabbed process, in $mode mode" "$(grep . tracer.out)" $'tracing\nafter'
	is 'has its code restored' "$(code)" "$before"
	expect_like 'and is then refused, with a remedy' 1 '^$' \
		'^dtrace: .*its seccomp filter could kill it.*; start it with -c, or use syscall probes[a-z, ]*$' \
		"${USER_DTRACE[@]}" -qn "$texts" -p "$server"
	ask 2
	finish_server 'and is unharmed'
done

serve "$PROGRAMS/hazards" sandboxed-loader
attach -Zp "$server" -n 'pid$target:libm::entry {}'
printf x >&7
check 'a library that is loaded under a filter is reported' \
	wait_for grep -q 'get no probes: .*seccomp filter' tracer.err
interrupt
finish_server 'and the loader is unharmed'

serve "$PROGRAMS/sandbox" serve-private
attach -p "$server" -n "$texts"
ask 1
interrupt
ask 2
is 'code is restored in a private process too' "$(cat server.out)" $'ready\ndone: patched\ndone: original'
finish_server 'which is unharmed'

serve "$PROGRAMS/sandbox" serve-filter
attach -p "$server" -n "$texts"
ask 1
kill -KILL "$(tracer_of "$server")"
wait_for is_untraced "$server"
ask 2
finish_server 'it outlives its supervisor'

done_testing
