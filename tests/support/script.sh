#!/bin/bash
# Runs one file of tests/scripts on each engine, and from its DOF image.
# NAME.d must print NAME.out and end with status 0;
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
	compare "$1" "${command[@]}" -s "$name"
}

# compare NAME COMMAND...
compare() {
	run "${@:2}"
	if ((status == 0)) && cmp -s "${script%.d}.out" "$SCRATCH/stdout"; then
		pass "$1"
	else
		fail "$1" "status $status" "$stderr" \
			"$(diff -au --label expected --label actual "${script%.d}.out" "$SCRATCH/stdout" 2>&1)"
	fi
}

# Its DOF image must print the same.
try_image() {
	"$DTRACE" --emit-dof "$SCRATCH/image" -s "$name"
	compare image "$DTRACE" -x engine=sim --load-dof "$SCRATCH/image"
}

cd "$(dirname "$script")" || exit 1
try_engine sim
[[ $name == err.* ]] || try_image
if is_live; then try_engine user; else skip user 'built without live tracing'; fi
done_testing
