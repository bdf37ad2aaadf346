#!/bin/bash
# Root traces a process of another user, which cannot open our memory by name and is not trusted.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/tap.sh"
need_live
((EUID == 0)) || skip_all 'it needs root'

chmod a+rx .
cp "$PROGRAMS/calls" .
mkfifo input
exec 7<>input
start setpriv --reuid=65534 --regid=65534 --clear-groups ./calls serve <input >output 7>&-
server=$started
wait_for grep -q ready output
descriptors=$(ls "/proc/$server/fd")

start "$DTRACE" -x engine=user -wqp "$server" -n 'BEGIN { printf("tracing\n"); }
	pid$target::branch:entry { printf("%d %d\n", uid, arg0); }
	pid$target::branch:return { system("touch ran"); }' >traced 2>errors 7>&-
wait_for grep -q tracing traced
is 'no descriptor stays open in it' "$(ls "/proc/$server/fd")" "$descriptors"
echo 9 >&7
exec 7>&-
wait "$started"
is 'its probes fire' "$(grep . traced)" $'tracing\n65534 9'
check 'it cannot make dtrace run a command' test ! -e ran
like 'which is reported' "$(cat errors)" 'drop'

done_testing
