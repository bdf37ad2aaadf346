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
