#!/bin/bash
# The command on the dev engine, against a stand-in for each dialect's kernel.
# shellcheck disable=SC2016,SC2317 # $target is D's, and tap.sh calls the functions
source "$(dirname "$0")/../support/tap.sh"

export SHIM_LOG=$SCRATCH/requests
# The simulator behind the stand-in stops when it has no tick to come.
forever='tick-1h {}'

dtrace() {
	: >"$SHIM_LOG"
	"${shim[@]}" "$DTRACE" "$@"
}

# refused NAME MESSAGE ARGUMENTS...: nothing runs.
refused() {
	expect_like "$dialect: $1" 1 '^$' "$2" dtrace "${@:3}"
}

# prints NAME OUTPUT ARGUMENTS...
prints() {
	expect "$dialect: $1" 0 "$2" '' dtrace -q "${@:3}"
}

is_tracing() {
	grep -q ^GO "$SHIM_LOG"
}

test_choice() {
	local hello='BEGIN { printf("hello\n"); exit(0); }' other=illumos
	[[ $dialect == freebsd ]] || other=freebsd

	prints 'the device is used because it exists' hello -n "$hello"
	check "$dialect: and it did the tracing" is_tracing
	expect_like "$dialect: a description with no probes is in the account" 0 '^hello$' \
		'^dtrace: probe description :::nothing matched nothing' dtrace -Zqn "nothing {} $hello"
	prints 'another engine can still be chosen' hello -x engine=sim -n "$hello"
	is "$dialect: and the device is left alone" "$(<"$SHIM_LOG")" ''
	prints 'the dialect can be given' hello -x "dialect=$dialect" -n "$hello"
	is "$dialect: and no other is tried" "$(grep -c rejected "$SHIM_LOG")" 0
	refused 'the wrong dialect' 'does not answer as the DTrace device of' \
		-x "dialect=$other" -n "$hello"
	SHIM_DEVICE=/elsewhere shim_command "$dialect"
	prints 'a path chooses the engine' hello -x device=/elsewhere -n "$hello"
	check "$dialect: and that device did the tracing" is_tracing
	shim_command "$dialect"
}

test_requests() {
	prints 'a program that needs most requests' $'1 7 x\n3' -n '
		syscall::read:entry { trace(arg0); }
		BEGIN { printf("%d %d %s\n", 1, strtoll("7"), json("{\"k\":\"x\"}", "k"));
			@ = sum(3); printa("%@d\n", @); exit(0); }'
	is "$dialect: the requests" "$(grep -v rejected "$SHIM_LOG" | cut -d' ' -f1 | sort -u | xargs)" \
		'AGGDESC AGGSNAP BUFSNAP CONF DOFGET ENABLE EPROBE FORMAT GO PROBEMATCH PROBES PROVIDER STATUS STOP'
	is "$dialect: only the question about the dialect is rejected" "$(grep rejected "$SHIM_LOG")" \
		"$([[ $dialect == illumos ]] || echo 'rejected 0x6474720a')"
	expect "$dialect: a listing" 0 "$("$DTRACE" -x engine=sim -lv -n 'syscall::read*:')" '' \
		dtrace -lv -n 'syscall::read*:'
	check "$dialect: and it asks for the arguments" grep -q ^PROBEARG "$SHIM_LOG"
	expect_like "$dialect: the count of matches" 0 '' 'matched 3 probes' \
		dtrace -n 'BEGIN, syscall::read: { exit(0); }'
	prints 'a probe given by its id' BEGIN -i '1 { trace(probename); exit(0); }'
	expect "$dialect: the status of exit()" 3 '' '' dtrace -qn 'tick-10ms { exit(3); }'
	expect_like "$dialect: a fault" 0 '' 'invalid address \(0x0\) in action #1' \
		dtrace -qn 'BEGIN { trace(*(int *)0); } BEGIN { exit(0); }'
	expect_like "$dialect: drops" 0 '' '1 drop on CPU 0' \
		dtrace -b 128 -qn 'BEGIN { trace(probename); } BEGIN { exit(0); }'
	refused 'a destructive action' 'destructive actions not allowed' -qn 'BEGIN { system("true"); }'
}

test_refusals() {
	local variable
	for variable in 'curpsinfo->pr_pid' 'curlwpsinfo->pr_lwpid' 'curcpu->cpu_id' cwd root; do
		refused "$variable" "line 1: the .* kernel has no variable ${variable%%-*}" \
			-n "BEGIN { trace($variable); }"
	done
	refused 'fds[]' 'kernel has no fds\[\]' -n 'BEGIN /fds[0].fi_offset/ {}'
	refused 'pid probes' 'no pid probes' -n 'pid$target:::entry' -c true
	refused 'pid probes under -Z' 'no pid probes' -Z -n 'pid123:::entry'
	refused 'a variable over the limit' 'size of variable big is 20000.* limit is 16384' \
		-n 'struct s { char c[20000]; } big; BEGIN { big.c[0] = 1; }'
	SHIM_OPTIONS=28 refused 'an option that an older kernel lacks' 'has no option agghist' \
		-x agghist -qn BEGIN
	if is_live; then
		refused "the user engine's option" 'dev engine has no option evaltime' \
			-x evaltime=main -n BEGIN
		refused 'the same, set first' 'dev engine has no option nobreakpoints' \
			-x engine=sim -x nobreakpoints -x engine=dev -n BEGIN
	fi
}

# Where a kernel runs a program differently from our own engines.
test_semantics() {
	local long frames option
	long=$(printf 'x%.0s' {1..300})
	prints 'keys that differ after 256 bytes' '1 2' -x strsize=1k -n 'BEGIN {
		a[$$1] = 1; a[$$2] = 2; printf("%d %d", a[$$1], a[$$2]); exit(0); }' "${long}a" "${long}b"
	prints 'a predicate whose low half is 0' 'ab' -n 'BEGIN { x = 1L << 32; }
		BEGIN /x/ { printf("a"); } BEGIN /x - x/ { printf("?"); }
		BEGIN /1L << 40/ { if (x) printf("b"); } BEGIN { exit(0); }'

	frames=$(seq -s, 4097 4196)
	echo "{\"probe\": \"syscall::read:entry\", \"stack\": [$frames], \"ustack\": [$frames]}" >stacks
	for option in stack ustack jstack; do
		is "$dialect: ${option}frames" "$(SHIM_EVENTS=stacks dtrace -x "${option}frames=70" \
			-qn "syscall::read:entry { $option(); }" | grep -c 0x)" 70
	done

	printf '{"probe": "syscall::read:entry", "cpu": %d, "args": [%d]}\n' 0 1 511 2 >cpus
	SHIM_EVENTS=cpus prints 'a CPU that the host lacks' '1 2 3' -n '
		syscall::read:entry { printf("%d ", arg0); @ = sum(arg0); } END { printa("%@d", @); }'
	dtrace -qn 'tick-50ms { exit(0); }'
	check "$dialect: one with no buffer is asked about once" \
		test "$(grep -c ^BUFSNAP "$SHIM_LOG")" -lt 2048

	refused 'alloca() across an if' 'line 1: p keeps a pointer from alloca.* across an if' \
		-n 'BEGIN { this->p = (int *)alloca(8); if (pid) trace(*this->p); }'
	refused 'a pointer that is worked out from it' 'q keeps a pointer' -n 'BEGIN {
		this->p = (char *)copyin(arg0, 8); this->q = pid ? this->p + 1 : NULL;
		if (pid) x = 1; trace(*this->q); }'
	refused 'one in a struct' 'a struct or an array keeps a pointer' -n 'struct s { int *p; } s;
		BEGIN { s.p = alloca(4); if (pid) trace(*s.p); }'
	prints 'copies, and scratch that stays in one part' '7 ab 2 8' -n 'BEGIN {
		this->p = (int *)alloca(4); *this->p = 7; this->n = *this->p;
		this->s = strjoin("a", "b"); this->length = strlen(strjoin("a", "b"));
		if (this->n) { this->p = (int *)alloca(4); *this->p = 8;
			printf("%d %s %d %d", this->n, this->s, this->length, *this->p); }
		exit(0); }'
}

test_constants() {
	local -A values=([illumos]='16 89 0x100 26' [freebsd]='30 78 0x200 28')
	local show='BEGIN { printf("%d %d %#x %d", SIGUSR1, ENOSYS, O_CREAT, AF_INET6); exit(0); }'

	prints "the kernel's constants" "${values[$dialect]}" -n "$show"
	prints 'also where a pragma chooses the engine' "${values[$dialect]}" -x engine=sim \
		-n "#pragma D option engine=dev
		$show"
	prints "but not a script's own" 5 -n 'inline int SIGUSR1 = 5; BEGIN { trace(SIGUSR1); exit(0); }'
	prints 'inet_ntop()' '::' -n 'BEGIN { p = alloca(16); trace(inet_ntop(AF_INET6, p)); exit(0); }'
	dtrace -wqn 'BEGIN { raise(SIGUSR1); exit(0); }'
	is "$dialect: raise()" "$(($(sed -n 's/^signal //p' "$SHIM_LOG")))" "${values[$dialect]%% *}"
	refused 'a constant that it lacks' "O_TMPFILE has no value on $dialect" -n 'BEGIN { trace(O_TMPFILE); }'

	"$DTRACE" --emit-dof image -qn "$show"
	refused "an image with Linux's" "of linux, but it is to trace $dialect" --load-dof image
	"$DTRACE" --emit-dof image -x "constants=$dialect" -qn "$show"
	prints 'one with its own' "${values[$dialect]}" --load-dof image
	refused 'which no other engine runs' 'to trace linux' -x engine=sim --load-dof image
}

test_processes() {
	printf '%s\n' '#!/bin/sh' 'grep -c ^GO "$SHIM_LOG" >held' 'echo $$ >pid' 'exit 5' >program
	chmod +x program
	run dtrace -c ./program -n "syscall::read:entry /pid == \$target/ {} $forever
		END { printf(\"[%d]\", \$target); }"
	like "$dialect: \$target is the command" "$status $stdout" "^0 .*\\[$(<pid)\\]"
	like "$dialect: its exit is noticed" "$stderr" "pid $(<pid) exited with status 5"
	is "$dialect: it is held until tracing is on" "$(<held)" 1
	rm pid
	refused 'a failure before tracing' 'no variable cwd' -c ./program -n 'BEGIN { trace(cwd); }'
	check "$dialect: and the command never ran" test ! -e pid
	refused 'a missing command' 'failed to execute no-such-command: No such file' \
		-c no-such-command -n BEGIN
	printf '\1\2\3' >garbage
	chmod +x garbage
	expect_like "$dialect: a command that is no program" 1 '' 'Exec format error' \
		dtrace -c ./garbage -qn "$forever"

	run dtrace -c 'sleep 1000' -qn 'tick-10ms { printf("%d", $target); exit(0); }'
	like "$dialect: exit() while the command runs" "$status $stdout" '^0 [0-9]+$'
	check "$dialect: and the command is killed" has_ended "$stdout"

	"$DTRACE" --emit-dof image -qn "END { printf(\"%d\", \$target); } $forever"
	start sleep 1000
	local sleeper=$started
	: >"$SHIM_LOG"
	start "${shim[@]}" "$DTRACE" -p "$sleeper" --load-dof image >grabbed
	wait_for is_tracing
	kill "$sleeper"
	wait "$started"
	is "$dialect: -p binds an image, and ends with the process" "$? $(<grabbed)" "0 $sleeper"
	wait "$sleeper"
	refused 'a pid that is gone' "failed to grab pid $sleeper" -p "$sleeper" -n BEGIN

	: >"$SHIM_LOG"
	start "${shim[@]}" "$DTRACE" -qn "END { printf(\"end\"); } $forever" >interrupted
	wait_for grep -q ^STATUS "$SHIM_LOG"
	kill -INT "$started"
	wait "$started"
	is "$dialect: an interrupt" "$? $(<interrupted)" $'0 \nend'
}

for dialect in illumos freebsd; do
	shim_command "$dialect"
	test_choice
	test_requests
	test_refusals
	test_semantics
	test_constants
	test_processes
done

prints 'cpu is renumbered' 0 -n 'BEGIN { trace(cpu); exit(0); }'
refused 'threadname' 'FreeBSD kernel has no variable threadname' -n 'BEGIN { trace(threadname); }'
refused 'getmajor()' 'FreeBSD kernel has no getmajor' -n 'BEGIN { trace(getmajor(1)); }'
refused 'vmregs[]' 'FreeBSD kernel has no vmregs' -n 'BEGIN { trace(vmregs[0]); }'
dialect=illumos
shim_command illumos
prints 'threadname' dtrace -n 'BEGIN { trace(threadname); exit(0); }'
refused 'cpu' 'illumos kernel has no variable cpu' -n 'BEGIN { trace(cpu); }'

touch file
expect_like 'a missing device' 1 '^$' 'cannot open the DTrace device missing: No such file' \
	"$DTRACE" -x device=missing -n BEGIN
expect_like 'a file that is no device' 1 '^$' 'cannot use file: .* illumos or FreeBSD' \
	"$DTRACE" -x device=file -n BEGIN
expect_like 'an unknown dialect' 1 '^$' "no dialect 'apple'" "$DTRACE" -x dialect=apple -n BEGIN
done_testing
