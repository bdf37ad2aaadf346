#!/bin/bash
# CPUs and kernel modules that come while dtrace runs.
# shellcheck disable=SC2016
WHOLE_MACHINE=1
source "$(dirname "$0")/../support/kernel.sh"

switch=/sys/devices/system/cpu/cpu1/online

# profiles_second_cpu NAME: brings that CPU online, where a sample ends the run.
profiles_second_cpu() {
	attach -n 'profile-97 /cpu == 1 && execname == "marker"/ { exit(0); } tick-120s { exit(1); }'
	echo 0 >$switch
	echo 1 >$switch
	start taskset -c 1 "$PROGRAMS/marker" forever >/dev/null
	check "$1" wait "$tracer"
	like 'and the gap is in the account' "$(cat tracer.err)" 'profile-97 missed CPU 1 for a moment'
	kill "$started"
}

profiles_second_cpu 'a CPU that goes offline and comes back is sampled'
echo 0 >$switch
profiles_second_cpu 'and so is one that was offline at the start'

busybox rmmod loop 2>/dev/null
attach -n 'BEGIN { func(0xffffffffc0000000); printf("\n"); }
	syscall::lseek:entry /(int)arg0 == -4242/ { func(arg1); exit(0); }'
busybox insmod /loop.ko
"$PROGRAMS/awkward" mark-address "$(awk '$3 == "loop_queue_rq" { print $1 }' /proc/kallsyms)" >/dev/null
wait "$tracer"
like 'a module that is loaded later has names' "$(cat tracer.out)" 'loop`loop_queue_rq'

done_testing
