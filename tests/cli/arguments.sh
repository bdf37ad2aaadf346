#!/bin/bash
# The command line: usage, macro arguments, interpreter files, output files and exit statuses.
# shellcheck disable=SC2016 # the dollar signs are D's
source "$(dirname "$0")/../support/tap.sh"

hello='BEGIN { printf("hello\n"); exit(0); }'

expect 'hello' 0 hello '' sim -qn "$hello"
expect 'default output' 0 $'CPU     ID                    FUNCTION:NAME\n  0      1                           :BEGIN         7' \
	"dtrace: description 'BEGIN ' matched 1 probe" sim -n 'BEGIN { trace(7); exit(0); }'
expect 'exit() gives the status' 42 '' '' sim -qn 'BEGIN { exit(42); }'
expect 'programs share variables' 0 5 '' sim -qn 'BEGIN { x = 5; }' -n 'BEGIN { trace(x); exit(0); }'
expect '-e runs nothing' 0 '' '' sim -en 'BEGIN { printf("ran"); exit(3); }'
expect '-n can declare a string' 0 text '' sim -qn 'string s; BEGIN { s = "text"; trace(s); exit(0); }'
expect '-64 changes nothing' 0 hello '' sim -64 -qn "$hello"
expect_like '-V' 0 '^dtrace: Sun D 1\.14$' '^$' sim -V
expect_like '--help' 0 '^Usage: dtrace' '^$' sim --help
expect_like 'no arguments' 2 '^$' '^Usage: dtrace' "$DTRACE"
expect_like 'an unknown flag' 2 '^$' '^dtrace: illegal option -- y' sim -y
expect_like 'an unknown long flag' 2 '^$' '^dtrace: illegal option -- --nothing' sim --nothing
expect_like 'a missing value' 2 '^$' '^dtrace: option requires an argument -- n' sim -n
expect_like 'two modes' 2 '^$' '^dtrace: only one of' sim -l -V
for flag in -a -A -B -32; do
	expect_like "$flag is refused by name" 2 '^$' "^dtrace: $flag is not supported: " sim "$flag" -n BEGIN
done
expect_like 'no program' 1 '^$' '^dtrace: no probes specified' sim -q
expect 'a missing script' 1 '' 'dtrace: failed to open none.d: No such file or directory' sim -s none.d
expect_like 'a directory as a script' 1 '^$' 'Is a directory$' sim -s .
expect 'a bad pid' 1 '' 'dtrace: invalid pid: 12x' sim -p 12x -n BEGIN
expect 'an open quote in -c' 1 '' "dtrace: failed to execute 'a \"b': a quote is never closed" sim -c 'a "b' -n BEGIN
expect 'a misspelt option' 1 '' $'dtrace: failed to set -x bufsiz: Invalid option name\ndid you mean \'bufsize\'?' \
	sim -x bufsiz=1m -n BEGIN
expect 'an error in a clause' 1 '' 'dtrace: invalid probe specifier BEGIN { y; }: in action list: failed to resolve y: Unknown variable name
BEGIN { y; }
        ^' sim -n 'BEGIN { y; }'
printf 'BEGIN\n{\n\tx = "a" + "b";\n}\n' >wrong.d
expect 'an error in a script' 1 '' $'dtrace: failed to compile script wrong.d: line 3: operands have incompatible types: "string" + "string"\n\tx = "a" + "b";\n\t        ^' \
	sim -s wrong.d
printf 'BEGIN { exit(0);\0 }' >nul.d
expect_like 'a NUL byte' 1 '^$' 'line 1: source contains a NUL byte' sim -s nul.d
iconv -t UTF-16LE <<<"$hello" >wide.d
expect_like 'UTF-16 without a mark' 1 '^$' 'encoded as UTF-16' sim -C -s wide.d
expect 'an endless script' 1 '' 'dtrace: failed to compile script /dev/zero: source exceeds the limit of 64 MiB' sim -s /dev/zero
expect_like '-Z allows a description that matches nothing' 0 hello 'never matched' sim -Zqn nothing -n "$hello"

expect 'macro arguments' 0 '-16 0x10 a b c 1' '' \
	sim -qn 'BEGIN { printf("%d %s %s %s %d", $1, $$2, $3, $$4, $5); exit(0); }' -- -0x10 0x10 'a b' '"c"' id
expect 'a macro in a description' 0 BEGIN '' sim -qn 'dtrace:::$1 { printf("%s", probename); exit(0); }' BEGIN
expect 'flags may follow operands' 0 3 '' sim 3 -qn 'BEGIN { trace($1); exit(0); }'
expect 'defaultargs' 0 '0[]' '' sim -x defaultargs -qn 'BEGIN { printf("%d[%s]", $1, $$2); exit(0); }'
expect_like 'an unused argument' 1 '^$' "extraneous argument 'spare' \\(\\\$1 is not referenced\\)" sim -n "$hello" spare
expect 'each operand may be used by another program' 0 bahello '' \
	sim -qn 'BEGIN { trace($$2); }' -n 'BEGIN { trace($$1); }' -n "$hello" a b
expect_like 'one that none of them uses' 1 '^$' "extraneous argument 'b' \\(\\\$2 " \
	sim -qn 'BEGIN { trace($$3); }' -n 'BEGIN { trace($$1); }' -n "$hello" a b c
expect 'argref' 0 hello '' sim -x argref -qn "$hello" spare
echo '{"version": 1, "$uid": 77}' >user.jsonl
expect '$uid' 0 77 '' "$DTRACE" --sim user.jsonl -qn 'BEGIN { trace($uid); exit(0); }'
expect_like '$target needs a process' 1 '^$' '\$target.* -c or -p' sim -n 'BEGIN { trace($target); }'

expect 'a script on standard input' 0 hello '' sim -qs - <<<"$hello"
ln -s "$DTRACE" dtrace
for ending in $'\n' $'\r\n'; do
	printf '%s' "#!$SCRATCH/dtrace -x engine=sim -qs" "$ending" 'BEGIN { printf("%s %d", $0, $1); exit(0); }' >tool.d
	chmod +x tool.d
	expect "an interpreter file with line ends of ${#ending} bytes" 0 './tool.d 9' '' ./tool.d 9
done

echo before >log
expect '-o takes the output' 0 '' '' sim -o log -qn "$hello"
is '-o appends' "$(<log)" $'before\nhello'
expect_like 'a full disk' 1 '^$' '^dtrace: [^'$'\n'']*No space left on device$' sim -o /dev/full -qn "$hello"

expect_like '-v reports stability' 0 \
	$'Stability attributes for description dtrace:::BEGIN :\n\n\tMinimum Probe Description Attributes\n\t\tIdentifier Names: Stable.*Minimum Statement Attributes\n\t\tIdentifier Names: Evolving' \
	'^$' sim -ven 'dtrace:::BEGIN { trace(htons(1)); }'
done_testing
