#!/bin/bash
# Root traces a process of another user, which cannot open our memory by name and is not trusted.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/tap.sh"
need_live
((EUID == 0)) || skip_all 'it needs root'

chmod a+rx .
cp "$PROGRAMS/calls" "$(ldd "$PROGRAMS/calls" | awk '$1 == "libc.so.6" { print $3 }')" .
mkfifo input
exec 7<>input
start setpriv --reuid=65534 --regid=65534 --clear-groups env LD_LIBRARY_PATH=. ./calls serve \
	<input >output 7>&-
server=$started
wait_for grep -q ready output
descriptors=$(ls "/proc/$server/fd")

rm libc.so.6
if head -c 1 "/proc/$server/map_files/$(awk 'NR == 1 { print $1 }' "/proc/$server/maps")" &>/dev/null; then
	expect_like 'a library that has been deleted has its probes' 0 'libc.so.6 +getppid entry' '^$' \
		"$DTRACE" -x engine=user -lp "$server" -n 'pid$target:libc:getppid:entry'
else
	skip 'a library that has been deleted has its probes' 'map_files is closed to us'
fi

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
