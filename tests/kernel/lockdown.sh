#!/bin/bash
# A kernel in confidentiality mode lets no program read its memory. That lasts until it is booted
# again, so make check-vm gives this a guest of its own.
source "$(dirname "$0")/../support/tap.sh"
need_live

if [[ -z ${IN_GUEST-} ]] || ! grep -qF '[confidentiality]' /sys/kernel/security/lockdown; then
	skip_all 'it needs a guest that is locked down: make check-vm'
fi

message=$'^dtrace: [^\n]*the kernel is locked down[^\n]*-x engine=user$'
calls='syscall::lseek:entry /(int)arg0 == -4242/ { @[execname] = count(); } END { printa("%s %@d", @); }'

expect_like 'one message gives the cause and the remedy' 1 '^$' "$message" "$DTRACE" -qn "$calls"
expect_like 'a command is traced by the user engine' 0 '^marker 3$' 'only in the processes.*locked down' \
	"$DTRACE" -qn "$calls" -c "$PROGRAMS/marker 3"
expect 'and the remedy works' 0 'marker 3' '' "$DTRACE" -x engine=user -qn "$calls" -c "$PROGRAMS/marker 3"
expect_like 'also for a probe that takes a kprobe' 1 '^$' "$message" "$DTRACE" -qn 'sched:::on-cpu { @[execname] = count(); }'
expect 'a script that needs no kernel probe runs' 0 '' '' "$DTRACE" -qn 'BEGIN { exit(0); }'
umount /sys/kernel/security
expect_like 'the cause is found without securityfs' 1 '^$' "$message" "$DTRACE" -qn "$calls"
expect_like 'and within a PID namespace' 1 '^$' "$message" \
	unshare --pid --fork --mount-proc "$DTRACE" -qn "$calls"

done_testing
