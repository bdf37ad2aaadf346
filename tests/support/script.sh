#!/bin/bash
# Runs one file of tests/scripts on each engine, and from its DOF image.
# NAME.d must print NAME.out and end with status 0;
# err.TAG.name.d must end with status 1 and report that tag.
source "$(dirname "$0")/tap.sh"

script=$ROOT/$1
name=$(basename "$script")

# try NAME COMMAND...
try() {
	local tag
	if [[ $name == err.* ]]; then
		tag=${name#err.}
		expect_like "$1" 1 '' "\\[${tag%%.*}\\]" "${@:2}" -x errtags -s "$name"
		return
	fi
	compare "$@" -s "$name"
}

# try_kernel DIALECT LACKS: a script that uses a word which the kernel lacks must be refused.
try_kernel() {
	local lacks="curpsinfo|curlwpsinfo|curcpu|cwd|root|fds|$2"
	shim_command "$1"
	if [[ $name != err.* ]] && grep -qE "(^|[^[:alnum:]_])($lacks)([^[:alnum:]_]|$)" "$name"; then
		expect_like "dev refuses it for $1" 1 '^$' "kernel has no (variable )?($lacks)" \
			"${shim[@]}" "$DTRACE" -x engine=dev -s "$name"
	else
		try "dev for $1" "${shim[@]}" "$DTRACE" -x engine=dev
	fi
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
if [[ $name != err.* ]] && has_kernel_engine && unshare --pid --fork --mount-proc true 2>/dev/null; then
	try bpf unshare --pid --fork --mount-proc "$DTRACE" -x engine=bpf
elif [[ $name != err.* || -n ${ONLY_ENGINE-} ]]; then
	skip bpf 'it needs root, and a script that compiles'
fi
[[ -z ${ONLY_ENGINE-} ]] || done_testing
expect_like sim 0 '# 1 passed' '^$' "$DTRACE" --test "$name"
[[ $name == err.* ]] || try_image
if is_live; then try user "$DTRACE" -x engine=user; else skip user 'built without live tracing'; fi
try_kernel illumos cpu
try_kernel freebsd 'threadname|getmajor|getminor'
done_testing
