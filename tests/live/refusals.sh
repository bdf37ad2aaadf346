#!/bin/bash
# Programs that cannot be traced: each gets one message, with the cause and the remedy.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"

grab() {
	"${USER_DTRACE[@]}" -qn 'END {}' -p "$server" 7>&-
}

# Says "ready", reads its input and exits.
cat >narrow.s <<'END'
	.globl _start
_start:	mov $4, %eax; mov $1, %ebx; mov $ready, %ecx; mov $6, %edx; int $0x80
	mov $3, %eax; xor %ebx, %ebx; mov %esp, %ecx; mov $1, %edx; int $0x80
	mov $1, %eax; int $0x80
ready:	.ascii "ready\n"
END
if as --32 -o narrow.o narrow.s && ld -m elf_i386 -o narrow narrow.o && ./narrow </dev/null &>/dev/null; then
	cause='it is a 32-bit program; trace a 64-bit build of it'
	expect 'a 32-bit command' 1 '' "dtrace: failed to execute ./narrow: $cause" trace 'END {}' ./narrow
	serve ./narrow
	expect 'a 32-bit process' 1 '' "dtrace: failed to grab pid $server: $cause" grab
	finish_server 'is unharmed'
	expect_like 'one that a traced process runs is reported, and fires no wrong probes' 0 '^ready$' \
		'^dtrace: pid [0-9]+: narrow \(pid [0-9]+\) is a 32-bit program, whose system calls fire no probes$' \
		trace 'syscall:::entry /execname == "narrow"/ { trace(probefunc); }' 'env ./narrow' </dev/null
else
	skip 'a 32-bit program' 'this system cannot build or run one'
fi

serve "$PROGRAMS/sandbox" serve-filter
start "$PROGRAMS/obstruct" trace "$server" >obstruct.out 7>&-
if wait_for grep -qs . obstruct.out && [[ $(tracer_of "$server") == "$started" ]]; then
	expect 'a process that another program traces' 1 '' \
		"dtrace: failed to grab pid $server: it is already traced by pid $started; detach that first" grab
else
	skip 'a process that another program traces' 'only children may be traced here'
fi
kill "$started"
wait "$started"

no_leak_check
expect_like 'a seccomp filter that forbids ptrace to dtrace' 1 '^$' \
	'^dtrace: failed to execute true: ptrace is refused, and dtrace runs under a seccomp filter; allow[^:]*$' \
	"$PROGRAMS/obstruct" forbid "${USER_DTRACE[@]}" -qn 'END {}' -c true

done_testing
