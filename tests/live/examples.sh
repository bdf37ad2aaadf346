#!/bin/bash
# The tools in examples/ that need no privilege, on real programs. usdt_debian.sh has PostgreSQL's.
source "$(dirname "$0")/../support/live.sh"
source "$ROOT/tests/support/examples.sh"

try_shared_tools
tool latency.d $'FUNCTION\n +250 +[0-9]+ +[0-9]+ write$' 'dd if=/dev/zero of=/dev/null count=250 status=none' libc write
tool allocations.d $'^12[0-9]{6} bytes from\n +libc[^\n]*\n +dd`.*bytes in all' \
	'dd if=/dev/zero of=/dev/null bs=12345678 count=1 status=none' 1

cc -o nested -xc - <<'END'
#include <setjmp.h>
jmp_buf out;
int inner(int n) { if (n == 0) longjmp(out, 1); return n + 1; }
int outer(int n) { return setjmp(out) ? 2 * n : inner(0); }
int main(void) { outer(8); return inner(1) + inner(2) != 5; }
END
# Neither loses its place when a call does not return.
tool flow.d $'^ *[0-9]+ -> outer\n *[0-9]+   -> inner\n *[0-9]+ <- outer = 0x10, [0-9]+ us$' ./nested a.out outer
tool latency.d $'FUNCTION\n +2 +[0-9]+ +[0-9]+ inner$' ./nested a.out inner

if need_python_calls python-calls.d; then
	printf '%s\n' 'def brew(): pass' 'for _ in range(70): brew()' >tea.py
	tool python-calls.d ' 70 tea.py:brew' '/usr/bin/python3 tea.py'
fi
done_testing
