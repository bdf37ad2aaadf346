#!/bin/bash
# Probes on the kernel's functions.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/kernel.sh"

run "${BPF_DTRACE[@]}" -qn 'fbt::vfs_read:entry {} BEGIN { exit(0); }'
if [[ -z ${IN_GUEST-} && -s stderr ]]; then
	like 'a kernel that forbids them gets one message' "$(cat stderr)" '^dtrace: [^
]*fbt:vmlinux:vfs_read:entry: this kernel does not allow [^
]*$'
	done_testing
	exit
fi

cp "$PROGRAMS/marker" insider
echo -n 12345 >five
# dd reads 5 bytes, and then none.
expect_like 'typed arguments, values, globs, callers and stacks' 0 \
	'^five 77 77 vmlinux`ksys_read 5 5 0 vmlinux`ksys_read five 77 77 vmlinux`ksys_read 0 0 0 vmlinux`ksys_read +vmlinux`ksys_read\+0x[0-9a-f]+ +2 *$' '^$' \
	bash -c '"$@" | tr "\n" " " | sed "s/\(ksys_read\)+0x[0-9a-f]*;/\1/g"' - "${BPF_DTRACE[@]}" -qn '
	fbt:genunix:vfs_rea[d]:entry /pid == $target && args[2] == 77/ {
		printf("%s %d %d %a; ", stringof(args[0]->f_path.dentry->d_name.name), args[2], arg2, caller);
		@[stack(1)] = count();
		self->is_in = 1;
	}
	vfs_read:return /self->is_in/ { printf("%d %d %d %a; ", args[1], arg1, arg0, caller); self->is_in = 0; }' \
	-c 'dd if=five of=/dev/null bs=77 status=none'

run "${BPF_DTRACE[@]}" -Fn 'fbt::ksys_read:entry /pid == $target && arg2 == 77/ { self->is_in = 1; }
	fbt::ksys_read:, fbt::vfs_read: /self->is_in/ {}
	fbt::ksys_read:return /self->is_in/ { self->is_in = 0; }' -c 'dd if=five of=/dev/null bs=77 count=1 status=none'
is '-F indents' "$(sed -n 's/^ *[0-9][0-9]*\( .*read\) *$/\1/p' stdout)" '  -> ksys_read
    -> vfs_read
    <- vfs_read
  <- ksys_read'

below='fbt::ksys_read:entry, fbt::vfs_read:entry /pid == $target && arg2 == 77/ { printf("%d %a", stackdepth, caller); stack(); }'
plain=$(trace "$below" 'dd if=five of=/dev/null bs=77 count=1 status=none')
like 'a stack has the callers' "$plain" 'ksys_read.*do_syscall_64'
expect 'and is the same under their return probes' 0 "$plain" '' \
	trace "fbt::__x64_sys_read:return, fbt::ksys_read:return {} $below" 'dd if=five of=/dev/null bs=77 count=1 status=none'

expect 'END does not wait for the probes to be removed' 0 2 '' "${BPF_DTRACE[@]}" -wqn 'fbt::vfs_read: {} BEGIN { exit(0); }
	END { system("ls -l /proc/%d/fd | grep -c bpf_link", $pid); }'

is_scoped 'a process outside' 'fbt::__x64_sys_lseek:entry /(int)args[0]->di == -4242/ { @ = count(); }' "$PROGRAMS/marker" 1

expect_like 'every function at once gets one message' 1 '^$' 'matches [0-9]{5,} fbt probes, and the limit is 2000.*narrower glob' \
	"${BPF_DTRACE[@]}" -qn 'fbt:::entry { @ = count(); }'

if [[ -n ${IN_GUEST-} ]]; then
	# beside_lseek FUNCTION
	beside_lseek() {
		trace "fbt::$1:entry, fbt::__x64_sys_lseek:entry"' /execname == "insider"/ { @[probefunc] = count(); }
			END { printa("%s %@d;", @); }' 'env ./insider 3'
	}
	# The kernel's lib/ is built without hooks.
	expect_like 'a function that cannot be hooked is left out, with a notice' 0 '^__x64_sys_lseek 3;$' \
		'1 of 2 fbt and sdt probes will not fire.*strlen.*cannot hook' beside_lseek strlen
	if [[ $(</proc/sys/kernel/osrelease) == 6.1.* ]]; then
		expect_like 'so is one with more than six arguments' 0 '^__x64_sys_lseek 3;$' \
			'1 of 2 fbt and sdt probes will not fire.*do_mmap.*more arguments' beside_lseek do_mmap
	else
		expect_like 'one with more than six arguments is hooked' 0 'do_mmap [1-9]' '^$' beside_lseek do_mmap
	fi

	[[ -e /dev/loop0 ]] || busybox insmod /loop.ko
	# LOOP_GET_STATUS64 on a device with no file fails with ENXIO, and returns an int.
	expect_like "a module's functions, types and symbols" 0 'loop 0 loop`lo_ioctl -6 -6 $' '' trace '
		fbt:loop:lo_ioctl:entry { printf("%s %d %a ", probemod, ((struct loop`loop_device *)args[0]->bd_disk->private_data)->lo_number, loop`lo_ioctl); }
		fbt:loop:lo_ioctl:return { printf("%d %d ", args[1], arg1); }' 'busybox losetup /dev/loop0'
fi

done_testing
