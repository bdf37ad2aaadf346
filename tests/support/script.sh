#!/bin/bash
# Runs one file of tests/scripts on each engine. NAME.d must print NAME.out and end with status 0;
# err.TAG.name.d must end with status 1 and report that tag.
source "$(dirname "$0")/tap.sh"

script=$ROOT/$1
name=$(basename "$script")

try_engine() {
	local tag command=("$DTRACE" -x "engine=$1")
	if [[ $name == err.* ]]; then
		tag=${name#err.}
		expect_like "$1" 1 '' "\\[${tag%%.*}\\]" "${command[@]}" -x errtags -s "$name"
		return
	fi
	run "${command[@]}" -s "$name"
	if ((status == 0)) && cmp -s "${script%.d}.out" "$SCRATCH/stdout"; then
		pass "$1"
	else
		fail "$1" "status $status" "$stderr" \
			"$(diff -au --label expected --label actual "${script%.d}.out" "$SCRATCH/stdout" 2>&1)"
	fi
}

cd "$(dirname "$script")" || exit 1
try_engine sim
if is_live; then try_engine user; else skip user 'built without live tracing'; fi
done_testing
