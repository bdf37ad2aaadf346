# shellcheck shell=bash disable=SC2034
# What the benchmarks share.
export LC_ALL=C

build=$(realpath "${BUILD:-build}")
runs=${RUNS:-5}

# The middle one of RUNS lines, by their first number.
median() {
	sort -g | sed -n "$(((runs + 1) / 2))p"
}
