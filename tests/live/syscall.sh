#!/bin/bash
# The syscall provider on commands that dtrace starts.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/live.sh"
source "$ROOT/tests/support/syscall_numbers.sh"

# strace starts at the execve, and counts calls as they return; dtrace starts just after it.
if command -v strace >/dev/null; then
	strace -c -S name -U name,calls -o strace.out ls /usr >/dev/null
	trace 'syscall:::entry /pid == $target && probefunc != "exit_group"/ { @[probefunc] = count(); }
		END { printa("%s %@d\n", @); }' 'ls /usr' -x evaltime=exec >/dev/null
	is 'the counts are those of strace -c' "$(grep . traced.out | sort)" \
		"$(awk '$2 ~ /^[0-9]+$/ && $1 != "execve" && $1 != "total" { print $1, $2 }' strace.out | sort)"
else
	skip 'the counts are those of strace -c' 'strace is not installed'
fi

expect_like 'by default the loader has finished' 0 $'^hello 84 36\nwrite$' '^$' \
	trace 'syscall::openat:entry, syscall::write:entry { printf("%s\n", probefunc); }' "$PROGRAMS/calls"
expect 'paths, results and errno' 0 $'ok\nhazards /no/such/file -1 2\nhazards /dev/null 3 0' '' trace '
	syscall::openat:entry { printf("%s %s", execname, copyinstr(arg1)); }
	syscall::openat:return { printf(" %d %d\n", arg0, errno); }' "$PROGRAMS/hazards no-descriptors"

count='syscall::getppid:entry { @[pid == $target] = count(); } END { printa("%d %@d\n", @); }'
expect 'threads are followed' 0 $'ok\n1 8' '' trace "$count" "$PROGRAMS/family threads"
expect 'so are fork, vfork and exec' 0 $'ok\nok\n1 1\n0 3' '' trace "$count" "$PROGRAMS/family children"
expect 'and an exec from a second thread' 0 $'ok\n1 2' '' \
	trace "$count" "$PROGRAMS/family exec-from-thread"
cp "$PROGRAMS/family" .
expect 'the command is known after the first thread has exited' 0 './family leaderless 2' '' trace '
	syscall::getppid:entry { printf("%s %d", curpsinfo->pr_psargs, curpsinfo->pr_argc); }' './family leaderless'
expect 'execname follows an exec' 0 $'ok\nenv family' '' trace '
	syscall::execve:entry { self->name = execname; }
	syscall::execve:return { printf("%s %s\n", self->name, execname); }' "env $PROGRAMS/family once"

expect 'pid and syscall probes share thread-locals, and our own calls are not seen' 0 \
	$'hello 84 36\nwrite hello' '' trace '
	pid$target::greet:entry { self->text = copyinstr(arg0); }
	syscall:::entry /self->text != NULL && probefunc != "brk" && probefunc != "getrandom" &&
	    probefunc != "newfstatat" && probefunc != "fstat" && probefunc != "exit_group"/ {
		printf("%s %s\n", probefunc, self->text);
	}' "$PROGRAMS/calls"

if "$PROGRAMS/lives" narrow &>/dev/null; then
	for patchafter in never 0; do
		expect_like "a 32-bit call is in the account, with patchafter=$patchafter" 0 '^ok$' \
			'lives \(pid [0-9]+\) made 32-bit system calls' \
			trace 'syscall::writev: { trace(probename); }' "$PROGRAMS/lives narrow" -x patchafter=$patchafter
	done
else
	skip 'a 32-bit call' 'this kernel takes none'
fi

check_syscall_numbers stops -x patchafter=never
check_syscall_numbers patches -x patchafter=0
script='syscall:::entry /(int)arg0 == -7/ { printf("%d %s\n", id, probefunc); }'
trace "$script" "$PROGRAMS/numbered 1 452 999" --record run.jsonl >live.out
like 'a recording has a call without a name' "$(cat live.out)" '^[0-9]+ fchmodat2.[0-9]+ syscall_999$'
expect 'and replays it' 0 "$(cat live.out)" '' "$DTRACE" --sim run.jsonl -qn "$script"

done_testing
