# shellcheck shell=bash
# Helpers for the tests of the bpf engine. Sourcing this starts the script again as the first process
# of a PID namespace, so that its probes see only what it starts. tools/guest sets IN_GUEST; a script
# that sets WHOLE_MACHINE first runs only there, and in the guest's first namespace.
if [[ -z ${WHOLE_MACHINE-} && $$ != 1 && $EUID == 0 ]] && unshare --pid --fork --mount-proc true 2>/dev/null; then
	exec unshare --pid --fork --mount-proc --kill-child bash "$0" "$@"
fi
source "$(dirname "${BASH_SOURCE[0]}")/tap.sh"
need_live

# shellcheck disable=SC2034
BPF_DTRACE=("$DTRACE" -x engine=bpf)

if [[ -n ${WHOLE_MACHINE-} ]]; then
	[[ -n ${IN_GUEST-} ]] || skip_all 'it needs a machine of its own: make check-vm'
elif [[ $$ != 1 ]]; then
	skip_all 'it needs root, and a PID namespace of its own'
fi
has_kernel_engine || skip_all 'this machine forbids bpf(2)'

declare -n TRACER=BPF_DTRACE
source "$ROOT/tests/support/tracing.sh"

# recorded NAME EXPECTED SCRIPT COMMAND: the script's output matches, and a recording replays to it.
recorded() {
	expect_like "$1" 0 "$2" '^$' trace "$3" "$4" --record events
	expect "$1: the replay" 0 "$(cat traced.out)" '' "$DTRACE" --sim events -qn "$3"
}

# is_scoped NAME SCRIPT COMMAND...: the script has @ count what the command does, as "outsider". It
# must see that from here, and nothing from a namespace below while the command runs at least once.
is_scoped() {
	local script="$2"' END { printa("%@d", @); }'
	rm -f rounds
	: >rounds
	cp "$(type -P "$3")" outsider
	start bash -c 'until [[ -e enough ]]; do ./outsider "$@" >/dev/null && echo >>rounds; done' loop "${@:4}"
	cat >two_rounds <<'END'
#!/bin/bash
seen=$(wc -c <rounds)
until (($(wc -c <rounds) > seen + 1)); do sleep 0.05; done
END
	chmod +x two_rounds
	expect_like "$1: in scope" 0 '^[1-9]' '^$' "${BPF_DTRACE[@]}" -qn "$script" -c ./two_rounds
	expect "$1: out of scope" 0 '' '' unshare --pid --fork --mount-proc "${BPF_DTRACE[@]}" -qn "$script" -c ./two_rounds
	touch enough
	wait "$started"
	rm enough
}

# shellcheck disable=SC2034
NO_DISK='the scratch directory is not on a disk, with ext4 or XFS'

# use_disk: makes the folder "disk", which in the guest is its empty disk. Fails if it is on none.
use_disk() {
	mkdir disk
	if [[ -n ${IN_GUEST-} ]]; then
		busybox mke2fs -F -b 4096 /dev/nvme0n1 32768 >/dev/null && mount -t ext4 /dev/nvme0n1 disk
		trap 'umount "$SCRATCH/disk"; tap_clean_up' EXIT
	fi
	[[ $(stat -f -c %T disk) =~ ^(ext|xfs) && -e /sys/dev/block/$(stat -c %Hd:%Ld disk) ]]
}
