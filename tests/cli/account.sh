#!/bin/bash
# The parts of a run's account that need no process.
source "$(dirname "$0")/../support/tap.sh"

expect 'a description that never matched' 0 '' \
	'dtrace: probe description syscall::opne:entry never matched: check it against the probes that dtrace -l lists' \
	sim -Zqn 'syscall::opne:entry {} BEGIN { exit(0); }'
expect 'drops, in all and with the remedy' 0 '' 'dtrace: 2 dynamic variable drops
dtrace: the results are incomplete (dynamic variable drops: 2); raise dynvarsize, and assign 0 to variables that are no longer needed' \
	sim -x dynvarsize=1 -qn 'BEGIN { a[1] = 1; a[2] = 1; a[3] = 1; exit(0); }'

run sim -Zqn "$(printf 'none%d:::here {}\n' {1..130}) BEGIN { exit(0); }"
is 'a long account is cut, and says so' "$(wc -l <stderr) $(tail -n 1 stderr)" \
	'101 dtrace: the account has no room for 30 more lines'
done_testing
