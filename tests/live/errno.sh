#!/bin/bash
# errno is that of the thread's last system call, in every kind of probe of the user engine.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/live.sh"
ulimit -c 0

verdict='{ @[errno == (int)arg0 ? "right" : "wrong"] = count(); } END { printa("%s %@d\n", @); }'
in_function='pid$target::expect:entry '$verdict

# agrees NAME COUNT SCRIPT COMMAND [FLAGS...]
agrees() {
	expect_like "$1" 0 $'^ok\nright '"$2\$" "$NO_COMPLAINT" trace "${@:3}"
}

agrees 'in a pid probe' 4 "$in_function" "$PROGRAMS/failing plain"
agrees 'when it is interpreted' 4 "$in_function" "$PROGRAMS/failing plain" -x nojit
agrees 'in a static probe' 4 'shop$target:::expect '"$verdict" "$PROGRAMS/failing plain"
agrees 'of a descendant too' 4 'shop*:::expect '"$verdict" "sh -c '$PROGRAMS/failing plain; true'" -Z
agrees 'in a static program' 4 "$in_function" "$PROGRAMS/failing-static plain"
agrees 'each thread has its own' 4000 "$in_function" "$PROGRAMS/failing threads"
agrees 'after a signal handler' 4 "$in_function" "$PROGRAMS/failing signals"
agrees 'the calls that probes make leave it alone' 4 \
	'pid$target::expect:entry { self->n = uid + vtimestamp + strlen(fds[99].fi_name) + ustackdepth; } '"$in_function" \
	"$PROGRAMS/failing plain"
expect_like "at the return of libc's wrapper" 0 $'^ok\n2$' "$NO_COMPLAINT" \
	trace 'pid$target:libc:open:return /(int)arg1 == -1/ { trace(errno); }' "$PROGRAMS/failing plain"
if command -v go >/dev/null && GOCACHE=$PWD/cache go build -o gopher "$ROOT/tests/programs/failing.go"; then
	expect_like 'in Go' 0 '^9 0 $' "$NO_COMPLAINT" \
		trace 'pid$target::main.checked:entry { printf("%d ", errno); }' ./gopher
else
	skip 'in Go' 'go is not installed'
fi

for patchafter in never 0; do
	expect_like "in proc probes, with patchafter=$patchafter" 0 $'^create 2\nexit 0\nexit 9$' '' \
		trace 'proc:::create, proc:::exit { printf("%s %d\n", probename, errno); }' \
		"$PROGRAMS/failing events" -x patchafter=$patchafter
	expect_like "at the entry of the next call, with patchafter=$patchafter" 0 '^2$' '' \
		trace 'syscall::fork:entry { trace(errno); }' "$PROGRAMS/failing events" -x patchafter=$patchafter
done
expect 'in a program that has just been executed' 0 $'ok\n0' '' \
	trace 'proc:::exec-success { trace(errno); }' "env PATH=/no/such:$PROGRAMS failing plain"
expect 'in a profile' 0 $'ok\n2' '' trace '
	int samples; profile-997 /errno == ENOENT && ++samples == 50/ { trace(errno); raise(SIGUSR1); }' \
	"$PROGRAMS/failing spinning" -w

expect_like 'a script that reads it elsewhere stops no call' 0 '^ok' "$NO_COMPLAINT" \
	trace 'int calls; pid$target::spin:entry /++calls == 1000/ { raise(SIGUSR1); } END { trace(errno); }' \
	"$PROGRAMS/sampled unstopped" -w
done_testing
