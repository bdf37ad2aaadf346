#!/bin/bash
# The last line of advice that a newcomer's slip gets.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/tap.sh"

# advises NAME LAST_LINE ARGUMENT...
advises() {
	run "$DTRACE" -x engine=sim "${@:3}"
	is "$1" "$status ${stderr##*$'\n'}" "1 $2"
}

echo 'BEGIN { exit($1); }' >tool.d
advises 'no program' "give a script with -s, or a clause with -n, as in -n 'syscall:::entry { @[probefunc] = count(); }'" ls
advises 'a script with no -s' 'a script is run with -s: dtrace -s tool.d' tool.d
advises 'a script after -n' 'a script is run with -s: dtrace -s tool.d' -n tool.d
advises 'a clause after -s' '-s takes a file; a clause goes after -n' -s 'BEGIN { exit(0); }'
advises 'a file that is only missing' 'dtrace: failed to open absent.d: No such file or directory' -s absent.d
advises 'a command with no -c' 'a command to trace goes after -c, in quotes, and a pid after -p' -n BEGIN -- ls
missing='$1, $2 and so on are the arguments that follow dtrace'\''s options'
advises 'a missing argument' "$missing" -s tool.d
advises 'one in a description' "$missing" -n 'syscall::$1:entry'
advises 'a value that is not among the choices' 'write it as -x oformat=text|json|folded|flamegraph' -x oformat=svg
advises 'a value of the wrong kind' 'write it as -x bufsize=SIZE' -x bufsize=big
for short in syscall:openat:entry syscall::openat syscall:openat; do
	advises "too few colons in $short" "did you mean 'syscall::openat:entry'?" -n $short
done
advises 'too few colons in syscall:return' "did you mean 'syscall:::return'?" -n syscall:return
advises 'double quotes' "did you mean 'pid\$target'? A shell removes \$target unless it is in single quotes" -n pid:libc:malloc:entry
advises 'an address for %s' 'a string in the traced program is fetched with copyinstr()' -n 'BEGIN { printf("%s", arg1); }'
advises "bpftrace's name for a variable" "did you mean 'execname'?" -n 'BEGIN { trace(comm); }'

expect 'a picture with no format' 0 '' 'dtrace: cpu.svg will hold text: for a flame graph, add -x oformat=flamegraph' \
	"$DTRACE" -x engine=sim -o cpu.svg -qn 'BEGIN { exit(0); }'

expect 'a clause after -e' 0 '' 'dtrace: -e only compiles what -s or -n gives it; a clause goes after -n' \
	"$DTRACE" -x engine=sim -e 'BEGIN { exit(0); }'

if is_live; then
	user=(-x engine=user)
	advises 'too few colons with a pid' "did you mean 'pid\$target::malloc:entry'?" "${user[@]}" -n 'pid$target::malloc' -c true
	advises 'a command without its quotes' "quote a command together with its arguments, as in -c 'ls /usr'" "${user[@]}" -n BEGIN -c ls /usr
	advises 'a library without its lib' "did you mean 'pid\$target:libc:malloc:entry'?" "${user[@]}" -n 'pid$target:c:malloc:entry' -c true
	advises 'a command that is here' "did you mean './tool.d'?" "${user[@]}" -n BEGIN -c tool.d
	advises 'a tilde' '-c runs no shell, so ~ is not expanded' "${user[@]}" -n BEGIN -c \~/tool
	advises 'a variable before a command' '-c runs no shell: set a variable with -x setenv=NAME=VALUE' "${user[@]}" -n BEGIN -c 'A=1 ls'
	expect_like 'a pipeline is warned of, and run as it was given' 0 '^a \| wc$' "^dtrace: -c runs no shell, so '\\|' is an argument" \
		"$DTRACE" "${user[@]}" -qn 'END {}' -c 'echo a | wc'
	expect 'but not a quoted one' 0 '| > a>b' '' "$DTRACE" "${user[@]}" -qn 'END {}' -c 'echo "|" \> a>b'
fi
done_testing
