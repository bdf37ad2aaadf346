#!/bin/bash
# Each kind of drop is counted and reported, on both engines.
source "$(dirname "$0")/../support/tap.sh"

# drops COUNT TAG OPTIONS PROGRAM
drops() {
	local option options=()
	for option in $3; do options+=(-x "$option"); done
	expect_like "$2 on $engine" 0 '' "\\[DTRACEDROP_$2\\] $1 " \
		"$DTRACE" -x "engine=$engine" -x droptags "${options[@]}" -qn "$4 BEGIN { exit(0); }"
}

for engine in sim user; do
	drops 2 PRINCIPAL bufsize=128 'BEGIN, BEGIN { trace(probename); }'
	drops 2 AGGREGATION aggsize=64 'BEGIN { @[1] = count(); @[2] = count(); @[3] = count();
		@[4] = count(); }'
	drops 2 DYNAMIC dynvarsize=1 'BEGIN { a[1] = 1; a[2] = 1; a[3] = 1; a[1] = 2; }'
	drops 1 SPEC specsize=64 'BEGIN { speculate(speculation()); trace(probename); }'
	drops 3 SPECUNAVAIL nspec=1 'BEGIN, BEGIN, BEGIN, BEGIN { id_ = speculation(); }'
	drops 1 DBLERROR '' 'BEGIN, ERROR { trace(*(int *)0); }'
done
done_testing
