#!/bin/bash
# dtrace --test and --update.
source "$(dirname "$0")/../support/tap.sh"

mkdir -p suite/deeper suite/.hidden empty
cat >suite/reads.d <<'END'
#pragma D option quiet
syscall::read:entry { printf("%s read %d\n", $0, arg2); }
syscall::read:entry /arg2 > 100/ { if (pid) { printf("large\n"); } }
syscall::read:entry { if (arg2 > 100) { printf("large\n"); } }
END
echo '{"probe": "syscall::read:entry", "args": [0, 0, 5]}' >suite/reads.events.jsonl
echo 'BEGIN { 1 +; }' >suite/deeper/err.D_SYNTAX.plus.d
echo broken >suite/.hidden/broken.d
idle='# suite/reads.d:3: clause never fired: syscall::read:entry'

expect 'a test with no expected output fails' 1 "1..1
not ok 1 - suite/reads.d
$idle
# failed to read suite/reads.out: No such file or directory (--update writes it)
# 0 passed, 1 failed" '' "$DTRACE" --test suite/reads.d
expect_like '--update says what it wrote' 0 '# updated suite/reads.out' '^$' "$DTRACE" --test --update suite
is 'which is the output' "$(cat suite/reads.out)" 'reads.d read 5'
expect 'a folder is searched, in order' 0 "1..2
ok 1 - suite/deeper/err.D_SYNTAX.plus.d
ok 2 - suite/reads.d
$idle
# 2 passed, 0 failed" '' "$DTRACE" --test suite
mkdir linked && ln -s ../suite/deeper linked/elsewhere && ln -s . linked/loop && ln -s nowhere linked/dangling
expect 'symbolic links are followed, but not in circles' 0 '1..1
ok 1 - linked/elsewhere/err.D_SYNTAX.plus.d
# 1 passed, 0 failed' '' "$DTRACE" --test linked/

printf '\xef\xbb\xbfreads.d read 5\r\n\r\n' >suite/reads.out
expect_like 'a byte-order mark and CRLF do not count' 0 '1 passed' '^$' "$DTRACE" --test suite/reads.d
printf 'reads.d read \0336\n\n' >suite/reads.out
expect 'a difference is shown' 1 "1..1
not ok 1 - suite/reads.d
$idle
# --- suite/reads.out
# +++ actual output
# @@ -1,2 +1,2 @@
# -reads.d read \\0336
# +reads.d read 5
#  
# 0 passed, 1 failed" '' "$DTRACE" --test suite/reads.d

echo 'BEGIN { exit(1); }' >exits.d
echo kept >exits.out
expect_like 'a status other than 0 fails' 1 'not ok 1.*ended with status 1' '^$' "$DTRACE" --test --update exits.d
is 'and updates nothing' "$(cat exits.out)" kept
echo 'BEGIN { x = y; /* : [D_SYNTAX] */ }' >err.D_SYNTAX.other.d
expect_like 'another tag fails' 1 'not ok 1.*D_IDENT_UNDEF.*expected it to fail with \[D_SYNTAX\]' '^$' \
	"$DTRACE" --test err.D_SYNTAX.other.d
echo 'BEGIN { exit(0); }' >err.D_SYNTAX.none.d
expect_like 'and so does success' 1 'not ok 1.*but it succeeded' '^$' "$DTRACE" --test err.D_SYNTAX.none.d
echo '{' >suite/reads.events.jsonl
expect_like 'bad events fail the test' 1 'not ok 1.*reads.events.jsonl: line 1: bad JSON' '^$' "$DTRACE" --test suite/reads.d

echo 'BEGIN { printf("%d", N); system("touch ran"); }' >'a # SKIP.d'
echo 4 >'a # SKIP.out'
expect_like 'flags reach each test, and a name stays a name' 0 'ok 1 - a \\# SKIP.d.*would run "touch ran"' '^$' \
	"$DTRACE" --test -qwC -DN=4 'a # SKIP.d'

printf '%s\n' '#!/usr/bin/env -S dtrace -wqCs' '#pragma D option engine=user' '#define N 5' \
	'BEGIN { printf("%d %d", N, $pid); system("touch ran"); }' >own.d
echo '5 1' >own.out
expect_like 'a "#!" line gives flags' 0 '1 passed' '^$' "$DTRACE" --test own.d
check 'and no script can choose to run live' test ! -e ran
ln -s nowhere own.events.jsonl
expect_like 'events that cannot be read are not taken for none' 1 'own.events.jsonl: No such file' '^$' \
	"$DTRACE" --test --update own.d

echo 'BEGIN { printf("%d|%s|%s", $1 + 1, $$2, $$3); }' >macros.d
echo '42|-q|two words' >macros.out
printf '\xef\xbb\xbf41 -q\r\n"two words"\r\n' >macros.args
expect_like 'NAME.args holds macro arguments, and no flags' 0 '1 passed' '^$' "$DTRACE" --test -q macros.d
echo '41 -q "two words' >macros.args
expect_like 'a quote in it must close' 1 'macros.args: a quote is never closed' '^$' "$DTRACE" --test -q macros.d
printf '4\0001\0' >macros.args
expect_like 'UTF-16 is not taken for a shorter list' 1 'macros.args: it holds a NUL' '^$' "$DTRACE" --test -q macros.d
ln -sf nowhere macros.args
expect_like 'nor a file that cannot be read for none' 1 'macros.args: No such file' '^$' "$DTRACE" --test -q macros.d

expect_like 'no test is a failure' 1 '^$' 'found no test' "$DTRACE" --test empty
expect_like 'so is a missing path' 1 '^$' 'missing: No such file' "$DTRACE" --test suite missing
expect_like 'and a file that is no script' 1 '^$' 'neither a folder nor a script' "$DTRACE" --test exits.out
expect_like '--test needs a path' 2 '^$' 'one or more scripts' "$DTRACE" --test
expect_like '--update needs --test' 2 '^$' 'only with --test' "$DTRACE" --update -s exits.d
done_testing
