# shellcheck shell=bash
# Helpers for the tests that trace real processes. Sourcing this drops privileges.
source "$(dirname "${BASH_SOURCE[0]}")/tap.sh"
need_live
drop_privileges

# shellcheck disable=SC2034
USER_DTRACE=("$DTRACE" -x engine=user)
# For expect_like: no message, or only notices about breakpoints.
# shellcheck disable=SC2034
NO_COMPLAINT=$'^(dtrace: pid [0-9]+: [0-9]+ probe sites? [^)]*\\) will use a slow breakpoint[a-z, ]*\n?)*$'

declare -n TRACER=USER_DTRACE
source "$ROOT/tests/support/tracing.sh"

# sample SCRIPT COMMAND: as trace, but tries again if a busy machine made dtrace skip samples.
sample() {
	local status
	for _ in 1 2 3; do
		status=0
		trace "$@" >sample.out 2>sample.err || status=$?
		grep -q 'the profile skipped samples' sample.err || break
	done
	cat sample.out
	cat sample.err >&2
	return $status
}

has_static_probes() {
	readelf -n "$1" 2>/dev/null | grep stapsdt >/dev/null
}

# Whether Yama lets -p take a process that has not asked for it.
may_attach() {
	[[ $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null) != [1-3] ]]
}
