#!/bin/bash
# system() pastes what the script's author wrote, and keeps every other string as text.
source "$(dirname "$0")/../support/tap.sh"

# with_text TEXT STATEMENTS [FLAGS...]: runs them with the text in a variable, and $1.
with_text() {
	"$DTRACE" -x engine=user -wq "${@:3}" -n "BEGIN { text = \$\$1; $2; exit(0); }" "$1"
}

expect 'a variable stays one word' 0 '[a; echo b]' '' \
	with_text 'a; echo b' 'system("printf [%%s] %s", text)'
expect 'within quotes too' 0 "[x'\$(echo b)\"][x'\$(echo b)\"]" '' \
	with_text "'\$(echo b)\"" "system(\"printf [%%s] 'x%s' \\\"x%s\\\"\", text, text)"
expect 'and a character' 0 'a;echo b' '' \
	with_text ';' 'system("echo a%cecho b", text[0])'
expect 'a macro argument is pasted' 0 $'a\nb' '' \
	with_text 'a; echo b' 'system("echo %s", $$1)'
expect 'and a constant' 0 $'a\nb' '' \
	with_text '' 'system("%s %d >/dev/null; %s", "echo a; echo", 1, "echo b")'
expect 'rawsystem pastes everything' 0 $'a\nb' '' \
	with_text 'a; echo b' 'system("echo %s", text)' -x rawsystem
expect_like 'arithmetic refuses text' 0 '^after$' "couldn't run system.*not a number" \
	with_text 'a[0]' 'system("echo $((%s))", text); printf("after")'
expect 'output keeps its order' 0 $'1\n2\n3' '' \
	with_text '' 'printf("1\n"); system("echo 2"); printf("3\n")'
expect_like 'it needs -w' 1 '^$' '[Dd]estructive' \
	"$DTRACE" -x engine=user -qn 'BEGIN { system("echo ran"); exit(0); }'
done_testing
