#!/bin/bash
# When a pid probe description matches nothing and the cause is known, the message gives it.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"

# refused NAME CAUSE DESCRIPTION ARGUMENT...
refused() {
	expect_like "$1" 1 '^$' "does not match any probes$2("$'\n|$)' \
		"${USER_DTRACE[@]}" -qn "$3 {}" "${@:4}"
}

strip -o bare "$PROGRAMS/calls"
stripped=': bare is stripped, so only the functions that it exports have probes'
refused 'a stripped program' "$stripped" 'pid$target:a.out:main:entry' -c ./bare
refused 'with an empty module too' "$stripped" 'pid$target::leaf:entry' -c ./bare
refused 'the vDSO' ': the vDSO has no probes of its own[a-z,: ]*' 'pid$target:[vdso]:clock_gettime:entry' -c ./bare
refused 'a misspelt function has no such cause' '' 'pid$target::laef:entry' -c "$PROGRAMS/calls"
expect_like '-Z lets it pass, and gives the cause at the end' 0 '^hello 84 36$' "never matched$stripped\$" \
	trace 'pid$target:a.out:main:entry {}' ./bare -Z

early=': no library is mapped yet under evaltime=exec'
refused 'libc under evaltime=exec' "$early" 'pid$target:libc:malloc:entry' -x evaltime=exec -c "$PROGRAMS/calls"
refused 'which is not why the program lacks a function' '' 'pid$target:a.out:puts:entry' \
	-x evaltime=exec -c "$PROGRAMS/calls"

done_testing
