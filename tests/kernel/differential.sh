#!/bin/bash
# Generated programs print the same on every engine. SEEDS='FIRST LAST' picks other programs.
source "$(dirname "$0")/../support/kernel.sh"

read -r first last <<<"${SEEDS:-1 $([[ -n ${IN_GUEST-} ]] && echo 6 || echo 30)}"

# outcome ENGINE: how many drops each message counts depends on when the tracer looks, so they are summed.
outcome() {
	local ending=()
	# A full buffer would drop an exit(), so a program with a small one has none, and ends with a command.
	[[ $1 == sim ]] || grep -q exit program.d || ending=(-c true)
	timeout 60 "$DTRACE" -x engine="$1" -s program.d "${ending[@]}" 2>errors | cat -v
	echo "status ${PIPESTATUS[0]}"
	awk '$2 ~ /^[0-9]+$/ { count = $2; $2 = ""; sub(/ on CPU.*/, ""); gsub(/s( |$)/, " "); sums[$0] += count; next }
		{ print } END { for (kind in sums) print kind, sums[kind] | "sort" }' errors
}

for seed in $(seq "$first" "$last"); do
	"$PROGRAMS/generator" "$seed" >program.d
	expected=$(outcome sim)
	if [[ $expected != *'status 0'* ]]; then
		fail "seed $seed runs on sim" "$expected"
		continue
	fi
	for engine in user bpf; do
		is "seed $seed on $engine" "$(outcome $engine)" "$expected"
	done
done

done_testing
