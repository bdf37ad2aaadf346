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

serve_overwritten -m
attach -n "pid\$target:a.out:inner:entry $stacks" -p "$server"
steps call
interrupt
is 'a library that has been overwritten on overlayfs lends no wrong names' "$(summary tracer.out tracer.err)" "$exported_chain"
finish_server 'and its process ends well'
done_testing
