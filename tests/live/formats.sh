#!/bin/bash
# JSON, folded stacks and flame graphs of real processes, and the writes that only a live run makes.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/live.sh"
source "$ROOT/tests/support/formats.sh"

check_formats

printf '%s\n' '#ifndef TEXT' '#pragma D option oformat=folded' '#endif' \
	'pid$target::leaf:entry { @[args[0]] = count(); }' >pragma.d
expect "a pragma's format has standard output to itself" 0 $'20 1\n21 1' 'hello 84 36' \
	"${USER_DTRACE[@]}" -Cqs pragma.d -c ./calls
expect_like 'unless it is not in force' 0 '^hello 84 36' '^$' "${USER_DTRACE[@]}" -DTEXT -Cqs pragma.d -c ./calls
expect_like 'from a pipe it comes too late, and that is said' 0 '20 1' 'too late' \
	"${USER_DTRACE[@]}" -Cqs <(cat pragma.d) -c ./calls

expect_like 'a full disk after freopen()' 1 '^before$' 'No space left' "${USER_DTRACE[@]}" -wqn \
	'BEGIN { printf("before"); freopen("/dev/full"); printf("lost"); exit(0); }'
expect_like 'also when the script turns back in time' 1 '^$' 'No space left' "${USER_DTRACE[@]}" -wqn \
	'BEGIN { freopen("/dev/full"); printf("lost"); freopen(""); exit(0); }'

endless=(-qn 'syscall::write:entry { @ = sum(arg2); }' -c 'dd if=/dev/zero of=/dev/null')
expect_like 'a recording on a full disk' 1 '' 'No space left' "${USER_DTRACE[@]}" --record /dev/full "${endless[@]}"
expect_like 'a recording whose reader leaves ends the run' 1 '' 'Broken pipe' \
	bash -c '"$@" --record >(head -c 20000 >/dev/null)' - "${USER_DTRACE[@]}" "${endless[@]}"
done_testing
