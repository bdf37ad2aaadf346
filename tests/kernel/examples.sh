#!/bin/bash
# The tools in examples/ that root can run, on real programs.
source "$(dirname "$0")/../support/kernel.sh"
source "$ROOT/tests/support/examples.sh"

try_shared_tools
tool off-cpu.d $'\n  sleep +\n[^\n]*libc.*nanosleep.*vmlinux`[a-z_]*nanosleep[^ ]*\n.* [1-9][0-9]{4,}' "$(in_child 'sleep 0.1')"

attach -s "$ROOT/examples/opens.d"
cat unrelated 2>/dev/null
interrupt
like 'with no process named, a tool sees every one' "$(<tracer.out)" ' cat +ENOENT unrelated'

if use_disk; then
	tool disk-latency.d $', write, in microseconds:\n.*\n +80 dd +write [^\n]*/disk/data' \
		'dd if=/dev/zero of=disk/data oflag=direct bs=8k count=10 status=none'
else
	skip disk-latency.d "$NO_DISK"
fi
done_testing
