#!/bin/bash
# copyout() and copyoutstr() change what a process is about to write.
source "$(dirname "$0")/../support/kernel.sh"

on_write='syscall::write:entry /pid == $target && arg0 == 1/'
dots=$(printf '%0600d' 0 | tr 0 .)
long=$(printf '%0500d' 7)
printf %s "$dots" >dots

# rewritten ACTIONS [OPTION...]: what dd writes, with its NULs shown, and then any fault.
rewritten() {
	trace "$on_write { $1 } ERROR { printf(\" fault %d at %d\", arg4, arg5); }" \
		'dd if=dots bs=600 status=none' -w "${@:2}" | tr '\0' @
}

refusal='need CAP_SYS_ADMIN and a kernel that is not locked down'
attempt=("${BPF_DTRACE[@]}" -wqn 'BEGIN { exit(0); } END /pid == 0/ { copyout("a", 8, 1); }')
expect_like 'without CAP_SYS_ADMIN, it says so' 1 '^$' "$refusal" setpriv --bounding-set=-sys_admin "${attempt[@]}"
if [[ -z ${IN_GUEST-} ]] && "${attempt[@]}" 2>&1 | grep -q "$refusal"; then
	skip_all 'this kernel is locked down: make check-vm'
fi

expect 'copyout writes so many bytes' 0 ".abc${dots:4}" '' rewritten 'copyout("abcdef", arg1 + 1, 3);'
expect 'copyoutstr adds a NUL if there is room' 0 "abc@${dots:4}" '' rewritten 'copyoutstr("abc", arg1, 9);'
expect 'and none if there is not' 0 "abc${dots:3}" '' rewritten 'copyoutstr("abc", arg1, 3);'
expect 'a size of 0 writes nothing' 0 "$dots" '' rewritten 'copyoutstr("abc", arg1, 0); copyout("a", 0, 0);'
expect 'long bytes' 0 "...$long${dots:503}" '' rewritten "copyout(\"$long\", arg1 + 3, 500);" -x strsize=1k
expect 'a long string' 0 "...$long@${dots:504}" '' rewritten "copyoutstr(\"$long\", arg1 + 3, 590);" -x strsize=1k
expect_like 'a bad destination is a fault' 0 '^\.* fault 1 at 8$' 'invalid address' rewritten 'copyout("a", 8, 1);'
expect_like 'a bad source is a fault' 0 '^\.* fault 1 at 16$' 'invalid address' rewritten 'copyoutstr((char *)16, arg1, 1);'

done_testing
