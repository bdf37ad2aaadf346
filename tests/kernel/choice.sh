#!/bin/bash
# With privilege and no engine named, either engine stands in for the other where it can.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/kernel.sh"

marked='(int)arg0 == -4242'
total='{ @ = count(); } END { printa("%@d", @); }'
narrower='^dtrace: .*probes fired only in the processes that -c or -p named'

# in_place_of FILE SOURCE COMMAND...: runs the command with one file or folder mounted over another.
in_place_of() {
	unshare -m sh -c 'mount --bind "$1" "$0" && shift && exec "$@"' "$@"
}

# falls_back NAME CAUSE PREFIX...: the prefix keeps dtrace from the bpf engine.
falls_back() {
	expect_like "$1: the user engine serves, and says how far" 0 '^3$' "$narrower.*$2" \
		"${@:3}" "$DTRACE" -qn "syscall::lseek:entry /$marked/ $total" -c "$PROGRAMS/marker 3"
}

mkdir empty
falls_back 'an old kernel' 'Linux 6.1' "$PROGRAMS/obstruct" old
falls_back 'a seccomp filter' 'bpf\(2\) is forbidden' "$PROGRAMS/obstruct" forbid-bpf
falls_back 'no BTF' 'btf/vmlinux cannot be read' in_place_of /sys/kernel/btf empty

without_bpf=("$PROGRAMS/obstruct" forbid-bpf "$DTRACE")
for predicate in 'pid == $target && MARKED' 'MARKED && progenyof($target)' '!($target != pid || !(MARKED))'; do
	expect "nothing is lost to /$predicate/" 0 3 '' "${without_bpf[@]}" -c "$PROGRAMS/marker 3" -qn "
		syscall::lseek:entry /${predicate/MARKED/"$marked"}/ { self->in = 1; }
		syscall::lseek:return /self->in/ { self->in = 0; @ = count(); } END { printa(\"%@d\", @); }"
done
for predicate in 'pid == $target || MARKED' 'pid != $target' '!self->in' 'pid == 1'; do
	expect_like "other processes could pass /$predicate/" 0 '' "$narrower" "${without_bpf[@]}" -c "$PROGRAMS/marker 3" -qn "
		syscall::lseek:return /pid == \$target/ { self->in = 1; } syscall::lseek:entry /${predicate/MARKED/"$marked"}/ {}"
done
expect_like 'a glob of static probes keeps to the command' 0 $'\n1$' "$narrower" \
	"${without_bpf[@]}" -qn "shop*:::made-offer $total" -c "$PROGRAMS/marked serve" <<<milk
expect_like 'with no process there is nothing to fall back on' 1 '^$' 'bpf\(2\) is forbidden' \
	"${without_bpf[@]}" -qn "syscall::lseek:entry $total"
expect_like 'nor for a probe that only the kernel has' 1 '^$' 'bpf\(2\) is forbidden' \
	"${without_bpf[@]}" -qn "sched:::off-cpu $total" -c true

# The name of one member is changed, and nothing moves.
LC_ALL=C sed 's/\x00f_pos\x00/\x00f_poz\x00/' /sys/kernel/btf/vmlinux >renamed
expect_like 'a member that the kernel lacks is an error' 1 '^$' 'this kernel has no file\.f_pos' \
	in_place_of /sys/kernel/btf/vmlinux renamed "${BPF_DTRACE[@]}" -qn 'BEGIN { trace(fds[0].fi_offset); exit(0); }'
expect 'but only for a script that needs it' 0 dtrace '' \
	in_place_of /sys/kernel/btf/vmlinux renamed "${BPF_DTRACE[@]}" -qn 'BEGIN { printf("%s", execname); exit(0); }'

expect 'a command that may not map code gets uprobes' 0 $'ok\n5' '' "$PROGRAMS/obstruct" forbid-code "$DTRACE" \
	-qn "pid\$target::visit:entry $total" -c "$PROGRAMS/awkward errors"

BPF_DTRACE=("$DTRACE")
for mode in locked segment no-new-code serve; do
	serve "$PROGRAMS/awkward" $mode
	attach -n 'pid$target:a.out:visit:entry { printf("%d\n", arg0); exit(0); }' -p "$server"
	[[ $mode != serve ]] || check 'a process that the user engine can patch stays with it' test "$(tracer_of "$server")" != 0
	echo 7 >&7
	wait "$tracer"
	is "a running process is probed: $mode" "$(cat tracer.out tracer.err | grep .)" $'tracing\n7'
	finish_server 'and ends well'
done

done_testing
