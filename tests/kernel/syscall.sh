#!/bin/bash
# The syscall provider on the bpf engine, and when that engine is chosen.
source "$(dirname "$0")/../support/kernel.sh"
source "$ROOT/tests/support/syscall_numbers.sh"

counts='syscall:::entry, syscall:::return /pid == $target/ { @[probefunc, probename] = count(); }'
by_ptrace=$("$DTRACE" -x engine=user -qn "$counts" -c "$PROGRAMS/marker 1000")
like 'the user engine counts the calls' "$by_ptrace" 'lseek +entry +1000'
expect 'and this one counts the same' 0 "$by_ptrace" '' trace "$counts" "$PROGRAMS/marker 1000"

handled='syscall::rt_sigreturn:return /pid == $target/ { printf("%d %d\n", arg0, errno); }'
by_ptrace=$("$DTRACE" -x engine=user -o handled.out -qn "$handled" -c "$PROGRAMS/lives signals"; cat handled.out)
is 'it sees four handlers return' "$(grep -c ' ' <<<"$by_ptrace")" 4
expect 'and so does this one, though the kernel forgets which call that was' 0 "$by_ptrace" '' trace "$handled" "$PROGRAMS/lives signals"

if "$PROGRAMS/lives" narrow &>/dev/null; then
	expect 'a 32-bit call in a 64-bit program passes for no other' 0 ok '' trace '
		syscall::writev: /pid == $target/ { trace(probename); }' "$PROGRAMS/lives narrow"
else
	skip 'a 32-bit call' 'this kernel takes none'
fi

check_syscall_numbers numbers

if unshare --time true 2>/dev/null; then
	before=$EPOCHSECONDS
	seen=$(unshare --time --monotonic 100000 --fork "${BPF_DTRACE[@]}" -qn 'BEGIN { trace(walltimestamp / 1000000000); exit(0); }')
	check 'walltimestamp is right in a time namespace' test $((before <= seen && seen <= EPOCHSECONDS + 1)) = 1
else
	skip 'walltimestamp in a time namespace' 'this kernel has none'
fi

echo text >file
expect_like 'paths, results and errno' 0 $'^text\nfile 3 3 0\nabsent -1 -1 2$' 'No such file' trace '
	syscall::openat:entry /pid == $target && index(copyinstr(arg1), "/") < 0/ { self->path = copyinstr(arg1); }
	syscall::openat:return /self->path != NULL/ {
		printf("%s %d %d %d\n", self->path, arg0, arg1, errno);
		self->path = NULL;
	}' 'cat file absent'

expect 'clauses on one probe run in program order' 0 '1 2 3 1 2 3 ' '' trace '
	syscall::lseek:entry /(int)arg0 == -4242/ { printf("1 "); this->n = 2; }
	syscall::l*:entry /(int)arg0 == -4242/ { printf("%d ", this->n++); }
	syscall:::entry /(int)arg0 == -4242/ { printf("%d ", this->n); }' "$PROGRAMS/marker 2"

expect_like 'ERROR fires between two clauses' 0 '^1 error 2 $' 'invalid address \(0x8\)' trace '
	ERROR { printf("error "); }
	syscall::lseek:entry /(int)arg0 == -4242/ { printf("1 "); }
	syscall::lseek:entry /(int)arg0 == -4242/ { trace(*(int *)8); }
	syscall::lseek:entry /(int)arg0 == -4242/ { printf("2 "); }' "$PROGRAMS/marker 1"

expect 'counts are exact when processes outnumber CPUs' 0 '16000 16008000' '' trace '
	syscall::lseek:entry /(int)arg0 == -4242/ { self->n = arg1; }
	syscall::lseek:return /self->n/ { @calls = count(); @total = sum(self->n); self->n = 0; }
	END { printa("%@d %@d", @calls, @total); }' "sh -c 'for i in 1 2 3 4 5 6 7 8; do $PROGRAMS/marker 2000 & done; wait'"

start "$PROGRAMS/marker" forever >/dev/null
expect 'with privilege and no engine named, it sees processes that it was not given' 0 marker '' \
	"$DTRACE" -qn 'syscall::lseek:entry /(int)arg0 == -4242 && !seen++/ { printf("%s", execname); exit(0); }'

cp "$DTRACE" dtrace
chmod -R a+rX "$SCRATCH"
expect_like 'without, one message gives both remedies' 1 '^$' 'name one with -c or -p, or run dtrace as root to trace them all$' \
	setpriv --reuid=65534 --regid=65534 --clear-groups ./dtrace -qn 'syscall::lseek:entry {}'

done_testing
