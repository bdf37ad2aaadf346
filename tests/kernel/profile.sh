#!/bin/bash
# profile-N and vtimestamp on the bpf engine. The workloads run until the script has what it needs.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/kernel.sh"

expect 'two rates each fire their own probe, with one pc or the other' 0 $'ok\n1 1 0' '' trace '
	BEGIN { both = 0; }
	profile-997, profile-101 /pid == $target/ { both += (arg0 != 0) == (arg1 != 0); }
	profile-997 /pid == $target/ { fast++; }
	profile-101 /pid == $target && arg1 && ++slow == 20/ { raise(SIGUSR1); }
	END { printf("%d %d %d", slow >= 20, fast > slow, both); }' "$PROGRAMS/sampled busy" -w
expect 'a sample in the kernel has its pc' 0 '1 0' '' trace '
	profile-997 /pid == $target && arg0 && !seen++/ { printf("%d %d", arg0 < 0, arg1); exit(0); }' \
	"$PROGRAMS/marker 1000000000"

for cpu in 0 $(($(nproc) - 1)); do
	expect "a process on CPU $cpu is sampled there" 0 "$cpu" '' trace '
		profile-997 /pid == $target && execname == "marker" && !seen++/ { printf("%d", cpu); exit(0); }' \
		"taskset -c $cpu $PROGRAMS/marker 1000000000"
done

marked='/pid == $target && (int)arg0 == -4242/'
expect 'vtimestamp moves within a call, and no faster than time' 0 '200 200' '' trace '
	BEGIN { moved = slower = 0; }
	syscall::lseek:entry '"$marked"' { self->v = vtimestamp; self->t = timestamp; }
	syscall::lseek:return /self->v/ {
		moved += vtimestamp > self->v; slower += vtimestamp - self->v <= timestamp - self->t; self->v = 0;
	}
	END { printf("%d %d", moved, slower); }' "$PROGRAMS/marker 200"
expect 'and stands still in a sleep' 0 '1' '' trace '
	syscall::*nanosleep:entry /pid == $target/ { self->v = vtimestamp; self->t = timestamp; }
	syscall::*nanosleep:return /self->v/ { printf("%d", vtimestamp - self->v < (timestamp - self->t) / 2); }' 'sleep 0.5'

done_testing
