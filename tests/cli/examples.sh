#!/bin/bash
# The tools in examples/, on the simulator. tests/live and tests/kernel run them on real programs.
source "$(dirname "$0")/../support/tap.sh"

cd "$ROOT" || exit 1
tools=(examples/*.d)

# Any comment but the last would be a fault, a drop, or a clause that no event reaches.
expect_like 'each prints what it should' 0 "^1\\.\\.${#tools[@]}"$'(\nok [^\n]*)+\n# [0-9]+ passed, 0 failed$' '^$' \
	"$DTRACE" --test examples

is_complete() {
	[[ -x $1 && -s ${1%.d}.events.jsonl ]] && grep -q '^ \* Privilege: ' "$1" &&
		grep -qF "dtrace -s ${1#*/} " "$1" && grep -qF "(${1#*/})" examples/README.md &&
		grep -qF -e "tool ${1#*/} " -e "$1" tests/{live,kernel,support}/*.sh
}

for tool in "${tools[@]}"; do
	check "$tool has events, its usage and privilege, a row in the index and a live test" is_complete "$tool"
done
done_testing
