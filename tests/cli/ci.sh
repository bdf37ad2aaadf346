#!/bin/bash
# How CI judges a stage: by its status, its counts, and the list of skips that it allows.
source "$(dirname "$0")/../support/tap.sh"

printf '%s\n' '# here a: *' 'here|there a: *: no disk' 'linux-* b: *' >list

# judged NAME VERDICT STAGE STATUS LINE...
judged() {
	printf '%s\n' "${@:5}" >log
	expect "$1" 0 "$2" '' "$ROOT/.ci/judge" "$3" "$4" list log
}

judged 'the counts of several runs add up' '5 0 0' here 0 '2 passed, 0 failed, 0 skipped' '3 passed, 0 failed, 0 skipped'
judged 'a listed skip is allowed' '1 0 1' there 0 'SKIP a: t: no disk' '1 passed, 0 failed, 1 skipped'
judged 'but not for another reason' $'FAIL here: list does not allow: SKIP a: t: no jq\n1 1 0' \
	here 0 'SKIP a: t: no jq' '1 passed, 0 failed, 1 skipped'
judged 'nor in another stage' $'FAIL linux-6.1: list does not allow: SKIP a: t: no disk\n0 1 1' \
	linux-6.1 0 'SKIP a: t: no disk' 'SKIP b: t: any' '0 passed, 0 failed, 2 skipped'
judged 'a stage that fails with no test is one failure' $'FAIL here: exit status 2\n0 1 0' here 2 'make: *** Error 1'
judged 'failed tests count once' $'FAIL here: exit status 2\n4 3 0' here 2 '4 passed, 3 failed, 0 skipped'
expect_like 'a stage must exist' 2 '^$' 'there is no stage lunt. There are: .* lint ' "$ROOT/.ci/run" lunt
done_testing
