#!/bin/bash
# dtrace -l, and the flags that narrow it.
source "$(dirname "$0")/../support/tap.sh"

list() {
	"$DTRACE" -x engine=sim -l "$@"
}

# The provider, function and name of each probe listed.
names() {
	list "$@" | awk 'NR > 1 { $1 = ""; printf "%s;", $0 }'
}

heading='   ID   PROVIDER            MODULE                          FUNCTION NAME'
expect '-P' 0 "$heading
    1     dtrace                                                     BEGIN
    2     dtrace                                                     END
    3     dtrace                                                     ERROR" '' list -P dtrace
like 'with no description, every provider' "$(list | awk '{ print $2 }' | sort -u | xargs)" 'dtrace.* profile.* syscall'
is '-f' "$(names -f openat)" ' syscall openat entry; syscall openat return;'
is '-n with a glob' "$(names -n 'syscall::get[gu]id:e*')" ' syscall getuid entry; syscall getgid entry;'
is '-m' "$(names -m dtrace:)" ' dtrace BEGIN; dtrace END; dtrace ERROR;'
is '-i' "$(names -i 2)" ' dtrace END;'
is 'several descriptions' "$(names -n END -n 'BEGIN, ERROR { trace(1); trace(2); }')" ' dtrace END; dtrace BEGIN; dtrace ERROR;'
is 'a probe that is made on demand' "$(names -n tick-7ms)" ' profile tick-7ms;'
expect 'no match' 1 "$heading" 'dtrace: failed to match :::nothing: No probe matches description' list -n nothing
expect_like 'no match is no failure with -Z' 0 PROVIDER 'failed to match' list -Zn nothing
expect_like '-v' 0 $'BEGIN\n\n\tProbe Description Attributes\n\t\tIdentifier Names: Stable.*\tArgument Types\n\t\tNone$' '^$' \
	list -vn BEGIN
done_testing
