#!/bin/bash
# Static probes in the descendants of a traced process, and in that process after an exec.
source "$(dirname "$0")/../support/live.sh"

marked=$PROGRAMS/marked
# Counts hits by their text, and by whether the provider bears the pid of the process that fired it.
tally=':::made-offer { @[copyinstr(arg0), probeprov == strjoin("shop", lltostr(pid))] = count(); }
	END { printa("%s %d %@d\n", @); }'

expect_like 'a wildcard covers children and grandchildren' 0 $'^ok\nchild 1 20\ngrandchild 1 20\nparent 1 21$' "$NO_COMPLAINT" \
	trace "shop*$tally" "$marked family"
expect_like 'a pid does not' 0 $'^ok\nparent 1 21$' "$NO_COMPLAINT" trace "shop\$target$tally" "$marked family"
expect_like 'nor do pid probes, beside a wildcard' 0 $'^ok\n61 21$' "$NO_COMPLAINT" trace '
	shop*:::made-offer { @all = count(); } pid$target::offer:entry { @own = count(); }
	END { printa("%@d %@d", @all, @own); }' "$marked family"
expect_like 'it covers the commands of a shell, with their threads' 0 $'^ok\nok\nok\ntea 1 120000$' "$NO_COMPLAINT" \
	trace "shop*$tally" "sh -c '$marked threads & $marked threads; wait; $marked threads'" -Z
expect_like 'and does so beside syscall probes' 0 $'^ok\nok\n80000 3$' "$NO_COMPLAINT" trace '
	shop*:::made-offer { @hits = count(); } syscall::exit_group:entry { @exits = count(); }
	END { printa("%@d %@d", @hits, @exits); }' "sh -c '$marked threads; $marked threads; exit'" -Z
LD_LIBRARY_PATH=$PROGRAMS expect_like 'and the libraries that they load' 0 $'^ok\nok\n4$' "$NO_COMPLAINT" \
	trace 'shop*:::opened /arg0/ { @ = count(); } END { printa("%@d", @); }' "sh -c '$marked load; $marked load'" -Z
expect_like 'their stacks have names' 0 $'^ok\nmarked`offer 40000$' "$NO_COMPLAINT" \
	trace 'shop*:::made-offer { @[ufunc(uregs[R_PC])] = count(); } END { printa("%A %@d", @); }' "sh -c '$marked threads; :'" -Z
expect_like 'children that are killed as they start cause no message' 0 $'^ok\nparent 1 100$' "$NO_COMPLAINT" \
	trace "shop*$tally" "$marked cull"
expect_like 'a descendant with a seccomp filter comes to no harm' 0 $'^ok\nok\ntea 1 40000$' "$NO_COMPLAINT" \
	trace "shop*$tally" "sh -c '$PROGRAMS/sandbox strict && $marked threads'" -Z

for provider in 'shop*' 'shop$target'; do
	expect_like "$provider follows an exec" 0 $'^ok\ntea 1 40000$' "$NO_COMPLAINT" trace "$provider$tally" "env $marked threads" -Z
	expect_like "$provider follows one of the same program" 0 $'^ok\ntea 1 40001$' "$NO_COMPLAINT" trace "$provider$tally" "$marked again"
done

# Attaches to a new server. Sets before to a snapshot of it.
attach_to_parent() {
	serve "$marked" hand-over
	before=$(snapshot "$server")
	attach -p "$server" -n "shop*$tally"
}

fork_child() {
	echo >&7
	wait_for grep -qs ^child server.out
	child=$(sed -n 's/^child //p' server.out)
}

attach_to_parent
fork_child
is "a child's semaphore is raised once" "$(say milk)" 1
interrupt
is 'its probe fires' "$(grep ^milk tracer.out)" 'milk 1 1'
is 'its semaphore is lowered at the detach' "$(say honey)" 0
is 'and nothing of ours is left in it' "$(snapshot "$child")" "$before"
finish_server 'it ends well'

attach_to_parent
fork_child
kill -KILL "$tracer"
wait "$tracer" 2>/dev/null
wait_for is_untraced "$child"
is 'so it is when dtrace is killed' "$(say lemon) $(snapshot "$child")" "0 $before"
finish_server 'it ends well'

attach_to_parent
fork_child
kill -KILL "$(tracer_of "$child")"
wait "$tracer"
like 'a child runs on through its patches when the supervisor is killed' "$(say cream)" '^[01]$'
finish_server 'it ends well'

attach_to_parent
kill -STOP "$tracer"
fork_child
is 'a child goes on without probes while dtrace is stopped' "$(say sugar)" 0
kill -CONT "$tracer"
check 'and gets them afterwards' wait_for has_probe
interrupt
like 'dtrace says so' "$(cat tracer.err)" 'a new process waited 5 seconds'
finish_server 'it ends well'

done_testing
