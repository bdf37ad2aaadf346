#!/bin/bash
# An address has the name that it had when the probe fired, whatever has become of its code since.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/kernel.sh"

at_call='syscall::getppid:entry /execname != "dtrace" && progenyof($target)/'
libraries="$PROGRAMS/libfirst.so $PROGRAMS/libsecond.so"

# Each stack's count and the caller of inner(), on one line.
counts() {
	awk '/`|0x/ { frame = $1 } /^ *[0-9]+$/ { sub(/\+.*/, "", frame); print frame, $1 } /drop/' | sort | paste -sd' '
}

callers() {
	trace "$at_call { @[ustack(3)] = count(); }" "$1" 2>&1 | counts
}

expect_like 'a call that ends its function' 0 'moves`ends_in_call\+0x9' '^$' \
	trace "$at_call { ustack(); }" "$PROGRAMS/moves noreturn"
expect_like 'a signal at the start of a function is no call' 0 'moves`faulty([^+]|$)' '^$' \
	trace "$at_call { ustack(); }" "$PROGRAMS/moves trap"
is 'children that are soon gone' \
	"$(trace "$at_call { ustack(3); }" "env $PROGRAMS/moves breed" | grep -c 'moves`in_child+')" 30
like 'libraries that take turns at one address' "$(callers "$PROGRAMS/moves swap $libraries")" \
	'^libfirst.so`in_first 3 libsecond.so`in_second 3 moves`[a-z.0-9]+ 3 moves`[a-z.0-9]+ 3$'
expect_like 'keys that read alike are one key' 0 '^ok.12 moves`inner$' '^$' \
	trace "$at_call"' { @[ufunc(ucaller)] = count(); } END { printa("%@d %A\n", @); }' "$PROGRAMS/moves swap $libraries"
cp "$PROGRAMS/moves-fixed" after
is 'programs before and after an exec' "$(callers "$PROGRAMS/moves-fixed become ./after")" \
	'after`in_child 1 moves-fixed`in_child 1'
expect_like 'addresses in a program that has ended' 0 '^ok. *libc.so.6 +libc.so.6`getppid +libc.so.6`getppid\+0x[0-9a-f]+ +0x10 *$' '^$' \
	trace "$at_call"' { umod(uregs[R_PC]); usym(uregs[R_PC]); uaddr(uregs[R_PC]); uaddr(16); }' "env $PROGRAMS/moves once"

mkdir hidden jail
cp "$PROGRAMS/moves-static" jail/jailed
is 'a chroot' "$(callers 'unshare -R jail /jailed once')" 'jailed`in_child 1'

# The shell calls getppid as it starts, and then waits until that stack has been printed.
attach -n 'syscall::getppid:entry /execname == "hidden-shell"/ { ustack(100); }' -x switchrate=50hz
mkfifo gate
start unshare -m sh -c 'mount -t tmpfs none hidden && cp "$0" hidden/hidden-shell &&
	hidden/hidden-shell -c "read -r _ <gate"' "$BASH"
check 'a file that only its own mount namespace has' wait_for grep -q 'hidden-shell`main' tracer.out
echo >gate
interrupt

# dtrace is stopped, so the program and its file have both gone before it can look.
cp "$PROGRAMS/moves" fleeting
attach -n 'syscall::getppid:entry /execname == "fleeting"/ { ustack(); @[ustack()] = count(); }'
kill -STOP "$tracer"
wait_for is_stopped "$tracer"
./fleeting once >/dev/null
cp "$PROGRAMS/stacks" fleeting
kill -CONT "$tracer"
interrupt
is 'a stack through a file that has been overwritten is not shown' "$(grep -c '`\|0x' tracer.out)" 0
is 'but counted' "$(sed -n 's/ on CPU.*//p' tracer.err | sort | paste -sd,)" 'dtrace: 1 aggregation drop,dtrace: 1 drop'
done_testing
