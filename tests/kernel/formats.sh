#!/bin/bash
# JSON, folded stacks and flame graphs on the bpf engine.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/kernel.sh"
source "$ROOT/tests/support/formats.sh"

check_formats
# From glibc 2.41, write() leaves the system call to other functions.
expect_like "the kernel's frames stand on the program's" 0 '^[^ ]*calls`main;[^ ]*libc[^ ]*write;(libc[^;]*;)*vmlinux`[^ ]* 1$' '' \
	"${BPF_DTRACE[@]}" -x oformat=folded -c ./calls -qn 'syscall::write:entry /pid == $target/ { @[stack(), ustack()] = count(); }'
done_testing
