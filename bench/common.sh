# shellcheck shell=bash disable=SC2034
# What the benchmarks share.
export LC_ALL=C

build=$(realpath "${BUILD:-build}")
runs=${RUNS:-5}

# The middle one of RUNS lines, by their first number.
median() {
	sort -g | sed -n "$(((runs + 1) / 2))p"
}

# compare_sizes TITLE NAME USAGE NAME USAGE: a usage is milliseconds and kilobytes.
compare_sizes() {
	printf '\n%-36s %10s %12s\n' "$1" 'ms' 'peak MB'
	awk -v small_name="$2" -v small="$3" -v large_name="$4" -v large="$5" 'BEGIN {
		split(small, a); split(large, b)
		printf "%-36s %10.1f %12.1f\n", small_name, a[1], a[2] / 1024
		printf "%-36s %10.1f %12.1f\n", large_name, b[1], b[2] / 1024
		printf "%-36s %9.1fx %11.1fx\n", "ratio", b[1] / a[1], b[2] / a[2]
	}'
}

no_peer=
((EUID == 0)) || no_peer='it needs root'
command -v bpftrace >/dev/null || no_peer='it is not installed'

# measure COUNT_PATTERN EXPECTED COMMAND...: the median of the times that the program prints. The
# numbers at the ends of the lines that match the pattern must add up to EXPECTED in every run.
measure() {
	local output count i
	for ((i = 0; i < runs; i++)); do
		if ! output=$("${@:3}" 2>&1); then
			echo "$output" >&2
			exit 1
		fi
		count=$(awk -v pattern="$1" '$0 ~ pattern { n += $NF } END { printf "%d", n }' <<<"$output")
		if ((count != $2)); then
			echo "bench: counted $count, not $2, with: ${*:3}"$'\n'"$output" >&2
			exit 1
		fi
		awk '$1 == "ns" { print $2 }' <<<"$output"
	done | median
}

# print_cost NAME OURS PEER: nanoseconds, less those in untraced. PEER may be empty.
print_cost() {
	awk -v name="$1" -v ours="$2" -v peer="$3" -v base="${untraced:?}" 'BEGIN {
		printf "%-36s %10.1f", name, ours - base
		if (peer == "")
			printf " %12s %8s\n", "-", "-"
		else
			printf " %12.1f %7.1fx\n", peer - base, (peer - base) / (ours - base)
	}'
}

# A tracepoint costs bpftrace up to twice as much on CPU 0, where it opens its perf event. So that chance
# does not decide a comparison, this puts a command on the last CPU that we may use.
on_last_cpu=(taskset -c "$(awk -F '[-,\t]' '/^Cpus_allowed_list/ { print $NF }' /proc/self/status)")

# bpftrace needs it for tracepoints. The script starts again, in a mount namespace of its own.
need_tracefs() {
	# shellcheck disable=SC2016
	[[ -n ${HAS_TRACEFS-} ]] || HAS_TRACEFS=1 exec unshare --mount sh -c \
		'mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing; exec "$0"' "$0"
}
