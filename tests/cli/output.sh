#!/bin/bash
# The columns of default output, the actions that change the output file, and writes that fail.
source "$(dirname "$0")/../support/tap.sh"

sim=("$DTRACE" -x engine=sim)
cd "$SCRATCH" || exit 1

run "${sim[@]}" -n 'BEGIN { trace((char)1); trace((short)2); trace(3); trace(4LL); trace("s");
	exit(0); }'
is 'each size has its column' "$stdout" "$(printf '%3s %6s %32s\n%3d %6d %32s  %3d %5d %8d %16d  %-33s' \
	CPU ID FUNCTION:NAME 0 1 :BEGIN 1 2 3 4 s)"

name=a_function_with_a_name_that_is_wider_than_its_column
echo '{"probe": "app::'$name':go", "cpu": 12}' >wide.jsonl
like 'a long name pushes the line out' "$("$DTRACE" --sim wide.jsonl -n app:::go)" \
	$'NAME\n 12 [ 0-9]{5}[0-9] '"$name:go \$"

run "${sim[@]}" -n 'BEGIN { setopt("quiet"); } BEGIN { printf("|bare"); exit(0); }'
like 'setopt() can make it quiet' "$stdout" ':BEGIN \|bare$'

export TZ=UTC
expect 'dates' 0 '2001 Sep  9 01:46:40|Sun, 09 Sep 2001 01:46:40 UTC' '' \
	"${sim[@]}" -qn 'BEGIN { t = 1000000000000000000; printf("%Y|%T", t, t); exit(0); }'

expect 'freopen() leaves and returns' 0 'before after' '' \
	"$DTRACE" -x engine=user -wqn 'BEGIN { printf("before "); freopen("file%d", 1); printf("one");
		freopen("file2"); printf("two"); freopen("file1"); printf("more");
		freopen(""); printf("after"); exit(0); }'
is 'and appends to each file' "$(cat file1) $(cat file2)" 'onemore two'
expect_like 'a file that cannot be opened is reported' 0 '^kept$' \
	"couldn't freopen\\(\\) \"missing/file\": No such file" \
	"$DTRACE" -x engine=user -wqn 'BEGIN { freopen("missing/file"); printf("kept"); exit(0); }'

run "${sim[@]}" -o log -qn 'BEGIN { printf("a long old line\n"); ftruncate(); printf("new");
	exit(0); }'
is 'ftruncate() empties the file' "$status $(cat log)" '0 new'

expect_like 'a full disk ends the run' 1 '' 'No space left on device' \
	"${sim[@]}" -o /dev/full -qn 'tick-1ms { printf("%9000d", 1); }'
expect_like 'and is noticed in the aggregations' 1 '' 'No space left on device' \
	"${sim[@]}" -o /dev/full -qn 'BEGIN { @ = count(); exit(0); }'

"${sim[@]}" -qn 'tick-1ms { printf("%9000d\n", 1); }' 2>errors | head -n 1 >/dev/null
is 'a closed pipe ends the run' "${PIPESTATUS[0]} $(grep -c 'Broken pipe' errors)" '1 1'

expect 'switchrate sets when records are read' 0 '3 3 3' '' \
	"${sim[@]}" -x switchrate=1s -qn 'tick-1ms /n++ < 3/ { @ = count();
		printf("%s", n > 1 ? " " : ""); printa("%@d", @); } tick-1ms /n == 4/ { exit(0); }'
expect 'without it they are read at once' 0 '1 2 3' '' \
	"${sim[@]}" -qn 'tick-1ms /n++ < 3/ { @ = count();
		printf("%s", n > 1 ? " " : ""); printa("%@d", @); } tick-1ms /n == 4/ { exit(0); }'
done_testing
