# shellcheck shell=bash
# Helpers for the tests of the bpf engine. Sourcing this starts the script again as the first process
# of a PID namespace, so that its probes see only what it starts. tools/guest sets IN_GUEST; a script
# that sets WHOLE_MACHINE first runs only there, and in the guest's first namespace.
if [[ -z ${WHOLE_MACHINE-} && $$ != 1 && $EUID == 0 ]] && unshare --pid --fork true 2>/dev/null; then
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
