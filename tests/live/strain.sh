#!/bin/bash
# Crowds of threads and processes, a hostile target, and a closed pipe. STRESS=1 gives the long forms.
# shellcheck disable=SC2154
source "$(dirname "$0")/../support/live.sh"

if [[ ${STRESS-} ]]; then live=1000 passing=10000; else live=200 passing=300; fi
count='pid$target::work:entry { @ = count(); } END { printa("%@d\n", @); }'

# strain AMOUNT SCRIPT MODE [FLAGS...]
strain() {
	AMOUNT=$1 trace "$2" "$PROGRAMS/strain $3" "${@:4}"
}

expect 'vector registers survive clauses that copy, format and walk stacks' 0 $'ok\n1000' '' strain 1000 "$count"'
	pid$target::blend: { self->text = strjoin(execname, lltostr(timestamp)); depth = ustackdepth; }' vectors
expect "$live threads at once" 0 $'ok\n'$live '' strain $live "$count" together
expect "$passing threads in turn" 0 $'ok\n'$passing '' strain $passing "$count" threads
expect "$passing processes in turn" 0 $'ok\n'$passing '' strain $passing \
	'pid$target::work:entry, syscall::getppid:entry { @ = count(); } END { printa("%@d\n", @); }' processes

# The run may end early or report nonsense, as the target has forged its state.
run strain $passing 'pid$target::work:entry { printf("%d\n", arg0); @[arg0 % 7] = quantize(arg0); seen[arg0 % 5] = 1; }' scribble
like 'a target that scribbles on the shared memory neither crashes nor hangs dtrace' "$status" '^[01]$'

serve "$PROGRAMS/hazards" busy
before=$(snapshot "$server")
"${USER_DTRACE[@]}" -qp "$server" -n 'pid$target::work:entry { printf("%d\n", arg0); }' 2>tracer.err 7>&- | head -n 1 >/dev/null
like 'a closed pipe ends dtrace' "${PIPESTATUS[0]} $(cat tracer.err)" '^1 .*Broken pipe'
is 'which has restored the target' "$(snapshot "$server")" "$before"
finish_server 'and that is unharmed'

if command -v go >/dev/null; then
	GOCACHE=$SCRATCH/cache GOPATH=$SCRATCH/go go build -o growth "$ROOT/tests/programs/growth.go"
	expect_like "Go's stacks grow and move under entry and return probes" 0 $'^ok\n8004$' "$NO_COMPLAINT" trace '
		pid$target::main.descend:return { @ = count(); } pid$target::main.descend:entry { self->calls++; }
		END { printa("%@d\n", @); }' ./growth
else
	skip "Go's stacks grow and move" 'go is not installed'
fi

if [[ ${STRESS-} ]]; then
	kilobytes() {
		cat "/proc/$tracer/status" "/proc/$server/status" "/proc/$(tracer_of "$server")/status" |
			awk '$1 == "VmRSS:" { total += $2 } END { print total }'
	}
	seconds=${SOAK_SECONDS:-1200}
	serve env AMOUNT=$((seconds + 10)) "$PROGRAMS/strain" soak
	attach -p "$server" -n 'pid$target::work:entry { self->start = timestamp; @calls[arg0] = count(); }
		pid$target::work:return /self->start/ { @time = quantize(timestamp - self->start); self->start = 0; }
		tick-1s { printa(@time); trunc(@time); }'
	sleep $((seconds / 10))
	early=$(kilobytes)
	sleep $((seconds * 9 / 10))
	late=$(kilobytes)
	check "memory stays flat for $seconds s: $early KB, then $late KB" test "$late" -le $((early + early / 10))
	wait "$tracer"
	is 'and nothing is dropped' "$? $(cat tracer.err)" '0 '
	finish_server 'and the target is unharmed'
fi
done_testing
