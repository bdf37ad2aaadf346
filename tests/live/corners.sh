#!/bin/bash
# Corners in which other tracers have gone wrong.
source "$(dirname "$0")/../support/live.sh"

printf '/no/such/file\0' >name
for probe in 'pid$target::mention:entry' 'syscall::access:entry'; do
	expect "$probe reads text in a page that was never touched" 0 $'ok\n/no/such/file' '' \
		trace "$probe"' { printf("%s", copyinstr(arg0)); }' "$PROGRAMS/corners untouched"
done

expect 'a name covers all its versions' 0 $'ok\n0 1 ' '' \
	trace 'pid$target:libc:realpath:entry { printf("%d ", arg1 != 0); }' "$PROGRAMS/corners versions"

expect 'vtimestamp counts work, and not rest' 0 $'ok\nwork 1 rest 1' '' trace '
	pid$target::work:entry, pid$target::rest:entry { self->v = vtimestamp; self->t = timestamp; }
	pid$target::work:return { printf("work %d ", vtimestamp - self->v >= 20000000); }
	pid$target::rest:return {
		printf("rest %d", timestamp - self->t - (vtimestamp - self->v) > 100000000);
	}' "$PROGRAMS/corners time"

for program in lookalikes lookalikes-fixed; do
	for function in load_constant trap_once; do
		expect_like "no patch goes in what only looks like padding, in $function of $program" 0 \
			$'^ok\nhit$' "$NO_COMPLAINT" trace "pid\$target::$function:entry { printf(\"hit\"); }" "$PROGRAMS/$program"
	done
done

expect 'with aggrate quicker than switchrate, printa() sees what came between their turns' 0 1 '' \
	"${USER_DTRACE[@]}" -x aggrate=400ms -x switchrate=500ms -qn 'tick-450ms /!ticks++/ { @ = count(); printa("%@d", @); }
	tick-700ms { exit(0); }'

expect '-c splits words as a shell does' 0 '[a b][c "d" $e \x][][fg][h][*]' '' \
	trace 'END {}' $'printf \'[%s]\' a\\ b "c \\"d\\" \\$e \\x" \'\' \'f\'"g" \\\nh *'

cp "$PROGRAMS/calls" program
serve ./program serve
cp "$PROGRAMS/corners" upgrade
mv upgrade program
attach -n 'pid$target:program:leaf:entry { printf("%d\n", arg0); ustack(2); }' -p "$server"
echo 5 >&7
wait_for grep -qs '^24 1$' server.out
interrupt
like 'a program that was replaced on disk has its own probes and names' "$(grep . tracer.out)" \
	$'^tracing\n5\n +program`leaf\n +program`branch\\+0x[0-9a-f]+\n6\n'
finish_server 'and is unharmed'

if unshare --map-root-user --pid --fork --mount-proc true 2>/dev/null; then
	USER_DTRACE=(unshare --map-root-user --pid --fork --mount-proc "${USER_DTRACE[@]}")
	expect_like 'in a PID namespace, pids and names are right' 0 \
		$'^hello 84 36\n1 1 calls`greet\n1 1 libc.so.6`_*write\\+0x[0-9a-f]+$' '' trace '
		pid$target::greet:entry, syscall::write:entry {
			printf("%d %d %A\n", pid == $target, pid < 100, uregs[R_PC]);
		}' "$PROGRAMS/calls"
else
	skip 'in a PID namespace' 'this user may not make namespaces'
fi

done_testing
