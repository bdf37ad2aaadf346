#!/bin/bash
# A process outside dtrace's PID namespace fires no probe, and gets no destructive action. The
# outsider is our own, so this starts dtrace in a namespace below the test's.
source "$(dirname "$0")/../support/kernel.sh"

inner=(unshare --pid --fork --mount-proc "${BPF_DTRACE[@]}")
cp "$PROGRAMS/marker" outsider
cp "$PROGRAMS/marker" insider
start ./outsider forever >outsider.out
outsider=$started
wait_for test -s outsider.out

# The insider ends only once the outsider has made more calls, so there were some to miss.
cat >both <<'END'
#!/bin/bash
./insider 5
seen=$(wc -c <outsider.out)
until (($(wc -c <outsider.out) > seen + 10)); do sleep 0.02; done
END
chmod +x both
marked='syscall::lseek:entry /(int)arg0 == -4242/'

expect 'a process outside fires nothing' 0 'insider 5' '' \
	"${inner[@]}" -qn "$marked"' { @[execname] = count(); } END { printa("%s %@d", @); }' -c ./both
expect_like 'from the namespace above, the same script sees it' 0 'outsider [1-9]' '^$' \
	"${BPF_DTRACE[@]}" -qn "$marked"' { @[execname] = count(); } END { printa("%s %@d\n", @); }' -c ./both

expect_like 'raise() kills the insider' 0 '^$' 'Killed' "${inner[@]}" -wqn "$marked"' { raise(SIGKILL); }' -c ./both
check 'and not the outsider' kill -0 "$outsider"

expect 'pids are those of the namespace' 0 '1 1 1' '' "${inner[@]}" -qn "$marked"' {
	printf("%d %d %d", pid == $target, tid == pid, pid < 10); }' -c './insider 1'
expect_like 'a namespace below is in scope, under our numbers' 0 '^insider 1 3$' '^$' "${inner[@]}" -qn "$marked"' {
	@[execname, pid > $target && pid < 10] = count(); } END { printa("%s %d %@d", @); }' \
	-c 'unshare --pid --fork ./insider 3'
expect_like "another namespace's /proc gets a message" 1 '^$' 'mount one, as unshare --mount-proc does$' \
	timeout -s KILL 60 unshare --pid --fork --kill-child "${BPF_DTRACE[@]}" -qn "$marked {}" -c './insider 1'

done_testing
