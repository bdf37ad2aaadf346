#!/bin/bash
# Code is probed and named wherever it is mapped, on the bpf engine.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/kernel.sh"
source "$ROOT/tests/support/mapped.sh"

serve unshare -m "${remap[@]}"
attach -n "$generated" -p "$server"
steps load call hide generate call
wait_for has_map_open
finish_server 'a process may have a /tmp of its own'
wait "$tracer"
like 'its generated code keeps its names once it has gone' "$(summary tracer.out tracer.err)" '^remap`inner \[jit\]`generated remap`call 1'

for way in shared writable; do
	line="calls in a $way mapping of [^ ]*/libmovable.so may have been missed"
	serve "${remap[@]}"
	steps load $way
	attached call >attached.out
	is "the account names a $way mapping" "$(grep -c "$line" attached.out)" 1
	serve "${remap[@]}"
	steps load
	attach -n "$everything" -p "$server"
	steps $way call
	interrupt
	is 'and one from after the attach' "$(grep -c "$line" tracer.err)" 1
	finish_server 'whose process ends well'
done
serve "${remap[@]}"
steps load
attach -n "$everything" -p "$server"
steps shared call
wait_for grep -q 'in a shared mapping' tracer.err
like 'it is found while the run goes on' "$(cat tracer.err)" 'in a shared mapping'
finish_server 'and that process ends well'
wait "$tracer"

serve_overwritten -m
attach -n "pid\$target:a.out:inner:entry $stacks" -p "$server"
steps call
interrupt
is 'a library that has been overwritten on overlayfs lends no wrong names' "$(summary tracer.out tracer.err)" "$exported_chain"
finish_server 'and its process ends well'
done_testing
