#!/bin/bash
# The sysinfo provider, against workloads whose counts are known.
# shellcheck disable=SC2154 # run sets stdout and stderr
source "$(dirname "$0")/../support/kernel.sh"

marks='syscall::lseek:entry /(int)arg0 == -4242/ { self->on = arg1; }'

recorded 'calls and their bytes' '^ok.readch 600 sysexec 2 sysfork 2 sysread 3 sysvfork 1 syswrite 2 writech 30 $' "$marks"'
	BEGIN { setopt("aggsortkey"); }
	sysinfo:::sys*, sysinfo:::*ch /self->on && probename != "pswitch" && probename != "inv_swtch"/ { @[probename] = sum(arg0); }
	END { printa("%s %@d ", @); }' "$PROGRAMS/switcher count"

expect 'readch fires within its call' 0 $'ok\n100' '' trace "$marks"'
	syscall::read:entry /self->on/ { self->reads = 1; }
	sysinfo:::readch /self->reads/ { trace(args[0]); }
	syscall::read:return { self->reads = 0; }' "$PROGRAMS/switcher count"

run trace 'syscall::lseek:entry /(int)arg0 == -4242 && arg1/ { self->on = 1; all = taken = 0; }
	syscall::lseek:entry /(int)arg0 == -4242 && !arg1/ { given = all - taken; lost = taken; }
	sysinfo:::pswitch /self->on/ { all += arg0; }
	sysinfo:::inv_swtch /self->on/ { taken += arg0; }
	END { printf("%d %d", given, lost); }' "$PROGRAMS/switcher compete"
counts=$(head -1 <<<"$stdout")
is 'switches are as getrusage counts' "$status $stderr$stdout" "0 $counts"$'\nok\n'"$counts"

is_scoped 'a task outside' 'sysinfo::: /execname == "outsider" || pid == 0/ { @ = count(); }' sleep 0.01

done_testing
