#!/bin/bash
# Nothing stays in the kernel after dtrace is killed.
WHOLE_MACHINE=1
source "$(dirname "$0")/../support/kernel.sh"

is_kernel_empty() {
	[[ $("$PROGRAMS/census") == '0 programs, 0 maps, 0 links, '* ]]
}

check 'the kernel starts with nothing' wait_for is_kernel_empty
attach -n 'syscall::lseek:, profile-97, tick-10ms { self->n = 1; @[execname] = count(); }'
like 'a tracer holds programs and maps' "$("$PROGRAMS/census")" '^[1-9][0-9]* programs, [1-9][0-9]* maps'
kill -KILL "$tracer"
wait "$tracer" 2>/dev/null
check 'and they go when it is killed' wait_for is_kernel_empty

done_testing
