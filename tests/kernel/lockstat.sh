#!/bin/bash
# The lockstat provider. One thread keeps a mutex and a semaphore for 50 ms, while two others wait.
source "$(dirname "$0")/../support/kernel.sh"

[[ -z $("$PROGRAMS/contender") ]] || skip_all 'this kernel has no userfaultfd'

long='arg1 >= 50000000 && arg1 <= timestamp - began'

recorded 'a wait for a mutex' '^contender 1 1$' 'BEGIN { began = timestamp; }
	lockstat:::adaptive-block /threadname == "seeker" && '"$long"'/ { @[execname, (int64_t)arg0 < 0] = count(); }
	END { printa("%s %d %@d", @); }' "$PROGRAMS/contender"

expect 'it spins before it sleeps' 0 '1' '' trace '
	lockstat:::adaptive-spin /threadname == "seeker" && arg1 > 0/ { self->lock = arg0; }
	lockstat:::adaptive-block /threadname == "seeker" && arg1 >= 50000000/ { trace(self->lock == arg0); }' "$PROGRAMS/contender"

expect 'a wait for a semaphore that a writer holds' 0 '1 1 0' '' trace 'BEGIN { began = timestamp; }
	syscall::pwrite*:entry { self->writes = 1; }
	syscall::pwrite*:return { self->writes = 0; }
	lockstat:::rw-block /self->writes && '"$long"'/ { printf("%d %d %d", args[2] == RW_WRITER, args[3], arg4); }' "$PROGRAMS/contender"

if (($(nproc) > 1)); then
	expect 'a wait for a spin lock' 0 '1' '' trace 'BEGIN { began = timestamp; }
		syscall::setpgid:entry { self->locks = 1; }
		lockstat:::spin-spin /self->locks && !seen++/ { trace(arg1 > 0 && arg1 < timestamp - began); exit(0); }
		tick-60s { exit(1); }' "$PROGRAMS/contender fight"
else
	skip 'a wait for a spin lock' 'it needs two CPUs'
fi

is_scoped 'a task outside' 'lockstat::: /execname == "outsider" || pid == 0/ { @ = count(); }' "$PROGRAMS/contender"

done_testing
