#!/bin/bash
# A dtrace that runs in a chroot gives paths as it would write them itself.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/kernel.sh"

has_disk=
use_disk && has_disk=1

# The jail is a folder within a mount, and has that mount's disk under another name.
mkdir mounted
mount -t tmpfs none mounted
jail=$PWD/mounted/jail
mkdir -p "$jail"/{proc,sys,dev,data,inner,work}
cp "$DTRACE" "$PROGRAMS"/{holder,awkward,marker} "$(type -P dd)" "$(type -P readlink)" "$jail"
for program in dtrace awkward dd readlink; do LD_TRACE_LOADED_OBJECTS=1 "$jail/$program"; done |
	grep -o '/[^ ]*\.so[^ :]*' | sort -u | while read -r library; do
	mkdir -p "$jail${library%/*}" && cp -L "$library" "$jail$library"
done
mount -t proc proc "$jail/proc"
mount --rbind /sys "$jail/sys"
mount --rbind /dev "$jail/dev"
mount -t tmpfs none "$jail/inner"
mount --bind disk "$jail/data"
BPF_DTRACE=(unshare --root "$jail" /dtrace -x engine=bpf)

marked='syscall::lseek:entry /pid == $target && (int)arg0 == -4242/'
paths="$marked"' { printf("%s %s %s %s %s\n", cwd, root, fds[arg1].fi_pathname, fds[arg1].fi_mount, fds[arg1].fi_fs); }'
for engine in user bpf; do
	expect "$engine: a mount in the jail" 0 '/inner /inner /inner/inmost /inner tmpfs' '' \
		unshare --root "$jail" /dtrace -x engine=$engine -qn "$paths" -c '/holder jailed /inner'
done
expect "the jail's own mount" 0 '/work /work /work/inmost / tmpfs' '' "${BPF_DTRACE[@]}" -qn "$paths" -c '/holder jailed /work'
expect 'dtrace itself' 0 '/ /' '' "${BPF_DTRACE[@]}" -qn 'BEGIN { printf("%s %s", cwd, root); exit(0); }'

attach -n 'syscall::lseek:entry /(int)arg0 == -4242/ { printf("%s\n", cwd); exit(0); }'
"$PROGRAMS/marker" 1
wait "$tracer"
is 'a path outside the jail starts at the top, as in /proc' "$(grep / tracer.out)" \
	"$(unshare --root "$jail" /readlink /proc/$$/cwd)"

# dtrace is stopped until the process has ended, so it has only the path to open.
attach -n 'syscall::lseek:entry /(int)arg0 == -4242/ { ustack(); exit(0); }'
kill -STOP "$tracer"
unshare --root "$jail" /awkward marks >/dev/null
kill -CONT "$tracer"
wait "$tracer"
like 'the files of a stack are found' "$(cat tracer.out tracer.err)" 'awkward`main'
expect 'and those of uprobes' 0 $'ok\n5' '' "${BPF_DTRACE[@]}" -c '/awkward errors' \
	-qn 'pid$target::visit:entry { @ = count(); } END { printa("%@d", @); }'

if [[ -n $has_disk ]]; then
	named='io:::start /args[2]->fi_name == "program"/ { @[args[2]->fi_pathname] = count(); } END { printa("%s", @); }'
	cp "$PROGRAMS/marker" disk/program
	sync disk/program
	expect 'io, for an open file' 0 /data/program '' \
		"${BPF_DTRACE[@]}" -qn "$named" -c '/dd if=/data/program of=/dev/null iflag=direct status=none bs=4k count=1'
	dd if=disk/program iflag=nocache count=0 status=none
	attach -n "$named"
	disk/program 1
	interrupt
	is 'and for a page, which knows no mount' "$(cat tracer.out tracer.err | grep .)" $'tracing\n/data/program'
else
	skip 'io' "$NO_DISK"
fi

umount -l mounted
done_testing
