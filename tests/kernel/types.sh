#!/bin/bash
# The kernel's types and variables in scripts, and the engine and the kernel that they then need.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/kernel.sh"

marked='syscall::lseek:entry /(int)arg0 == -4242/'
has_symbol() { grep -q " $1\$" /proc/kallsyms; }

expect 'members, through pointers and unnamed unions, with any scope' 0 'marker marker 1 1 16 3 3 3 1 4 2' '' trace "$marked"' {
	this->task = (struct task_struct *)(uintptr_t)curthread;
	printf("%s %s %d ", curthread->comm, stringof(this->task->mm->exe_file->f_path.dentry->d_name.name),
	    curthread->group_leader == curthread);
	printf("%d %d ", curthread->tasks.next->prev == &curthread->tasks, sizeof (struct `list_head));
	printf("%d %d %d ", PIDTYPE_SID, `PIDTYPE_SID, vmlinux`PIDTYPE_SID);
	printf("%d %d %d", (u8)257, sizeof (`atomic_t), sizeof (genunix`u16));
}' "$PROGRAMS/marker 1"
expect_like 'print() shows a struct' 0 'struct rlimit \{[^}]* rlim_cur = 0x7b[^}]* rlim_max = 0x1c8' '^$' \
	bash -c 'ulimit -Sn 123 && ulimit -Hn 456 && exec "$@"' - "${BPF_DTRACE[@]}" -qn 'BEGIN { print(curthread->signal->rlim[7]); exit(0); }'

comm='BEGIN { printf("%s", curthread->comm); exit(0); }'
expect 'such a script gets the bpf engine by itself' 0 dtrace '' "$DTRACE" -qn "$comm"
expect_like 'or a message, without privilege' 1 '^$' "cannot use the kernel's types.*run dtrace as root" \
	setpriv --bounding-set -all "$DTRACE" -qn "$comm"
expect_like 'or on another engine' 1 '^$' "kernel's types and variables need the bpf engine" "$DTRACE" -x engine=user -qn "$comm"
expect 'one that can do without keeps its own meanings, and needs no privilege' 0 '5 1' '' setpriv --bounding-set -all "$DTRACE" -qn '
	BEGIN /PIDTYPE_SID == 0/ { PIDTYPE_SID = 5; this->p = (struct inode *)8; printf("%d %d", PIDTYPE_SID, curthread != NULL); exit(0); }'
expect "a script's own struct hides the kernel's" 0 '1 dtrace' '' "${BPF_DTRACE[@]}" -qn '
	struct inode { char c; }; BEGIN { printf("%d %s", sizeof (struct inode), curthread->comm); exit(0); }'

"$DTRACE" -qn "$comm" --emit-dof image
expect 'an image gets the bpf engine too' 0 dtrace '' "$DTRACE" --load-dof image
sed 's/vmlinux:[0-9a-f]\{16\}/vmlinux:0123456789abcdef/' image >foreign
expect_like 'and refuses another kernel' 1 '^$' 'another build of vmlinux: compile it again' "$DTRACE" --load-dof foreign

script='BEGIN { printf("%s %a %a", curthread->comm, `vfs_read, &vmlinux`vfs_write); exit(0); }'
expect "a function's address" 0 'dtrace vmlinux`vfs_read vmlinux`vfs_write' '' "$DTRACE" --record events -qn "$script"
expect 'a recording holds the types and addresses' 0 'dtrace vmlinux`vfs_read vmlinux`vfs_write' '' "$DTRACE" --sim events -qn "$script"

if has_symbol jiffies; then
	expect 'variables: bare, declared, cast and per-CPU' 0 '1 1 swapper/0 1' '' "$DTRACE" -qn 'extern int pid_max_min;
		BEGIN { printf("%d %d ", `jiffies > 0 && `jiffies_64 - `jiffies < 1000, sizeof (`pid_max_min) == 4 && `pid_max_min == 301);
		printf("%s %d", ((struct task_struct *)&`init_task)->comm, `runqueues.cpu == cpu && `runqueues.idle->pid == 0); exit(0); }' \
		-x cpu=$(($(nproc) - 1))
else
	expect_like 'a kernel that lists no variables gets that cause alone' 1 '^$' '\^.this kernel lists only its functions.*CONFIG_KALLSYMS_ALL$' \
		"$DTRACE" -qn 'BEGIN { trace(`jiffies); }'
fi
for engine in user sim; do
	expect_like "the $engine engine has no variables, and says so once" 1 '^$' "\^.the kernel's types and variables need the bpf engine$" \
		"$DTRACE" -x engine=$engine -qn 'BEGIN { trace(vmlinux`jiffies); }'
done
expect_like "a program's symbol gets other advice" 1 '^$' "\^.a program's symbols must be declared extern$" "$DTRACE" -qn 'BEGIN { trace(``environ); }'

# Whatever opens a FIFO that has no writer waits for ever.
mkfifo fifo
never_opening() {
	unshare --mount bash -c 'for file in $1; do mount --bind fifo "$file" || exit; done; exec timeout 60 "${@:2}"' - "$@"
}
plain='BEGIN, tick-1s, read:entry, :::entry /(struct inode *)arg0 != NULL && curthread != NULL/ { n++; } BEGIN { exit(0); }'
expect 'other scripts compile without reading BTF or symbols' 0 '' '' never_opening '/proc/kallsyms /sys/kernel/btf/vmlinux' "$DTRACE" -eqn "$plain"
expect 'and run without symbols' 0 '' '' never_opening /proc/kallsyms "${BPF_DTRACE[@]}" -qn "$plain"

without_files() {
	unshare --mount bash -c 'mount -t tmpfs none /sys/kernel/btf && mount --bind /dev/null /proc/kallsyms && exec "$@"' - "$@"
}
expect_like 'no BTF gets a message' 1 '^$' CONFIG_DEBUG_INFO_BTF without_files "$DTRACE" -qn "$comm"
expect_like 'also for fbt' 1 '^$' CONFIG_DEBUG_INFO_BTF without_files "$DTRACE" -qn fbt::vfs_read:entry

done_testing
