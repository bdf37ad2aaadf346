#!/bin/bash
# tests/run and the helpers of tap.sh, tried on a small tree of tests that go wrong in each way.
source "$(dirname "$0")/../support/tap.sh"

mkdir -p tests/cli
cp -R "$ROOT/tests/run" "$ROOT/tests/support" tests

# verdict NAME STATUS OUTPUT BODY: runs a test that has that body.
verdict() {
	# shellcheck disable=SC2016 # for the inner script to expand
	printf '%s\n' 'source "$(dirname "$0")/../support/tap.sh"' "$4" >tests/cli/t.sh
	expect_like "$1" "$2" "$3\$" '^$' env BUILD=build tests/run tests/cli
}

one_failed='0 passed, 1 failed, 0 skipped'

verdict 'a pass' 0 '^1 passed, 0 failed, 0 skipped' "expect t 0 a '' echo a; done_testing"
verdict 'a skip gives its reason' 0 'no disk.0 passed, 0 failed, 1 skipped' "skip_all 'no disk'"
verdict 'wrong output' 1 "-a.*\\+b.*$one_failed" "expect t 0 a '' echo b; done_testing"
verdict 'wrong status' 1 "$one_failed" "expect_like t 0 '' '' false; done_testing"
verdict 'no match' 1 "$one_failed" 'like t abc ^b; done_testing'
verdict 'a failed check' 1 "$one_failed" 'check t false; done_testing'
verdict 'no plan' 1 'no plan.*1 passed, 1 failed, 0 skipped' 'pass t'
verdict 'a short run' 1 "planned 2 tests but ran 0.$one_failed" 'echo 1..2'
verdict 'a bad status' 1 'exit status 3.*1 failed, 0 skipped' 'pass t; echo 1..1; exit 3'
# shellcheck disable=SC2016 # for the inner script to expand
verdict 'a missing command' 1 'not found.*no_such_tool.*1 passed, 1 failed, 0 skipped' 'is t "$(no_such_tool)" ""; done_testing'
verdict 'a crash' 1 "signal 9.*last words.*$one_failed" \
	'echo last words; tap_clean_up; kill -KILL $$'
TEST_TIMEOUT=0.5 verdict 'a hang' 1 "timed out.*$one_failed" 'sleep 600'
# shellcheck disable=SC2016 # for the inner script to expand
verdict 'dropping privileges' 0 '^1 passed, 0 failed, 0 skipped' \
	'drop_privileges; check t test "$EUID" != 0 -a -r "$ROOT/tests/run" -a -w .; done_testing'
done_testing
