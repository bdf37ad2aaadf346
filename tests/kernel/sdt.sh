#!/bin/bash
# The kernel's tracepoints as sdt probes, and what it takes to list them and fbt's.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/kernel.sh"

marked='sdt:vmlinux::sys_enter /(int)args[0]->di == -4242/'
script="$marked"' { printf("%d %d ", args[1], args[0]->si); }
	sched_process_exec /args[0] == curthread/ { printf("%s ", stringof(args[2]->filename)); }'
cp "$PROGRAMS/marker" insider
expect 'arguments have their types' 0 './insider 8 2 8 1 ' '' trace "$script" "sh -c './insider 2'" --record events
expect 'and a recording keeps them' 0 './insider 8 2 8 1 ' '' "$DTRACE" --sim events -qn "$script"
expect 'an int is the same in argN and args[]' 0 '10 10 1' '' trace 'sdt:::signal_generate /arg0 == SIGUSR1/ {
	printf("%d %d %d", arg0, args[0], args[2]->pid == curthread->pid); }' "bash -c 'trap : USR1; kill -USR1 \$\$'"

is_scoped 'a process outside' 'sdt:::sys_enter /(int)args[0]->di == -4242/ { @ = count(); }' "$PROGRAMS/marker" 1

expect_like 'without privilege, the message has the remedy' 1 '^$' 'cannot fire probe sdt:vmlinux::sys_enter.*run dtrace as root' \
	setpriv --bounding-set -all "$DTRACE" -qn sdt:::sys_enter

"$DTRACE" -l >listing
check 'dtrace -l has tracepoints' grep -q ' sdt  *vmlinux  *sched_switch$' listing
check 'and functions' grep -q ' fbt  *vmlinux  *vfs_read return$' listing
is 'but none that would recur, is gone or never returns' \
	"$(grep -c ' fbt .* \(copy_from_kernel_nofault\|start_kernel\|do_syscall_64\|_printk\) \| do_exit return' listing)" 0
is 'a description that matches other probes leaves these out' \
	"$("$DTRACE" -ln sdt:::sys_exit -n ':::*exit' | awk '$NF ~ /exit$/ { print $2 }' | uniq | tr '\n' ' ')" 'sdt proc '

done_testing
