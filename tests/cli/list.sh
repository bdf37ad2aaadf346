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

is 'numbers without a name are left out of a longer list' "$(names -n 'syscall::sys*:entry')" \
	' syscall sysinfo entry; syscall syslog entry; syscall sysfs entry;'
is 'but are listed by themselves' "$(names -n 'syscall::syscall_42?:entry')" \
	"$(printf ' syscall syscall_%s entry;' 420 421 422 423)"
is 'a number stands for its call' "$(names -n syscall::syscall_452:return)" ' syscall fchmodat2 return;'
for name in syscall_ syscall_007 syscall_9x syscall_-1 syscall_4294967295 syscall_4294967296; do
	is "$name is no probe" "$(names -f "$name" 2>/dev/null)" ''
done
echo '{"probe": "syscall::syscall_999:entry"} {"probe": "syscall::syscall_452:entry"}' | sed 's/} /}\n/' >events.jsonl
expect 'events may name calls by number' 0 'syscall_999 fchmodat2 ' '' \
	"$DTRACE" --sim events.jsonl -qn 'syscall:::entry { printf("%s ", probefunc); }'

if [[ $(uname -m) == x86_64 ]]; then
	echo '#include <asm/unistd.h>' | cc -E -dM -x c - |
		sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]*\)$/\2 \1/p' | sort -n >headers
	like "the machine's headers name system calls" "$(cat headers)" '257 openat'
	is 'the table has each of them under the same number' \
		"$(names -n "$(awk '{ print "syscall::syscall_" $1 ":entry" }' headers | paste -sd,)" | tr ';' '\n' |
			awk '{ print $2 }' | diff - <(cut -d' ' -f2 headers))" ''
else
	skip "the table has the calls of the machine's headers" 'they are for another processor'
fi
done_testing
