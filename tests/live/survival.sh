#!/bin/bash
# Sleeping calls and queued signals are undisturbed, and the supervisor may be killed at any moment.
# STRESS=1 gives the long form.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"

count='pid$target::work:entry { @calls = count(); }'
visit() {
	"${USER_DTRACE[@]}" -qp "$server" -n "$count"' BEGIN { exit(0); }' >/dev/null 7>&-
}

serve "$PROGRAMS/survivor" transfers
visit
echo >&7
wait_for grep -q 'drained\|survivor.c' server.out
attach -p "$server" -n "$count" -n 'syscall::write:entry { @writes = count(); }'
echo >&7
wait_for grep -q 'drained 524288\|survivor.c' server.out
interrupt
visit
finish_server 'writes and receives that are partly done finish in full, unless a handler runs'

serve "$PROGRAMS/survivor" transfers
attach -p "$server" -n "$count"
finish_server 'and likewise while dtrace is still there'
wait "$tracer"

serve "$PROGRAMS/cancelled"
visit
finish_server 'threads that are cancelled after a detach run their destructors'

expires_under_visits() {
	visit
	grep -q 'expired\|survivor.c' server.out
}
serve "$PROGRAMS/survivor" timeouts
check 'timeouts expire under one attach after another' wait_for expires_under_visits
finish_server 'and not early'

run trace "$count"' END { printa("%@d\n", @calls); }' "$PROGRAMS/survivor queued"
calls=${stdout##*$'\n'}
is 'queued signals keep their order, values and masks' "$stdout$stderr" "1200 $calls"$'\nok\n'"$calls"
run trace 'pid$target::work:entry { self->time = timestamp; @calls = count(); }
	END { printa("%@d\n", @calls); }' "$PROGRAMS/survivor queued"
calls=${stdout##*$'\n'}
is 'also when they find a probe reading the clock' "$stdout$stderr" "1200 $calls"$'\nok\n'"$calls"
run trace "$count"' proc:::signal-handle /args[0] == 34/ { @handled = count(); }
	END { printa("%@d\n", @handled); printa("%@d\n", @calls); }' "$PROGRAMS/survivor queued"
calls=${stdout##*$'\n'}
is 'and each fires signal-handle once' "$stdout$stderr" "1200 $calls"$'\nok\n1200\n'"$calls"

serve "$PROGRAMS/calls" serve
attach -p "$server" -n 'pid$target::leaf:entry { @["leaf"] = count(); } END { printf("the end\n"); }'
echo 1 >&7
wait_for grep -q '^8 ' server.out
kill -KILL "$(tracer_of "$server")"
wait "$tracer"
like 'without its supervisor, dtrace prints what it has and says why' "$? $(cat tracer.out tracer.err)" \
	'^1 .*the end.*leaf +[1-9].*tracing has ended: the supervising process has been killed$'
finish_server 'and the target goes on'

has_stopped_job() {
	! grep -qs '^State:.[^tTZ]' "/proc/$server"/task/*/status
}
serve "$PROGRAMS/survivor" churn
for _ in 1 2 3; do
	attach -p "$server" -n "$count"' pid$target::work:entry /!told/ { told = 1; printf("fired\n"); }'
	wait_for grep -q fired tracer.out
	kill -STOP "$server"
	wait_for has_stopped_job
	interrupt
	check 'a job that is stopped in mid-probe stays stopped after a detach' \
		wait_for grep -q '^State:.T' "/proc/$server/status"
	kill -CONT "$server"
done
finish_server 'and goes on unharmed'

if [[ ${STRESS-} ]]; then rounds=1500; else rounds=${KILLS:-40}; fi
modes=(churn cramped)
harmed=()
struck=0
for ((round = 0; round < rounds; round++)); do
	serve "$PROGRAMS/survivor" "${modes[round % 2]}"
	start "$PROGRAMS/assassin" "$server" "$RANDOM" "${USER_DTRACE[@]}" -qp "$server" -x nobreakpoints \
		-n 'pid$target:a.out:work: { @ = count(); } tick-20ms { exit(0); }' >/dev/null 2>&1 7>&-
	wait "$started" && ((++struck))
	exec 7>&-
	wait_for has_ended "$server" || kill -KILL "$server"
	wait "$server" || harmed+=("round $round: status $? $(cat server.out)")
done
is "the target survives $rounds kills of dtrace and its supervisor at random moments" "${harmed[*]}" ''
check "of which $struck struck in time" test "$struck" -gt 0

done_testing
