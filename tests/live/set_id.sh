#!/bin/bash
# An ordinary user meets programs that are set-uid to another ordinary user. Only root can make them.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/tap.sh"
need_live
((EUID == 0)) || skip_all 'it needs root'

user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
chgrp 65534 .
chmod 750 .
cp -R "$BUILD/bin" "$BUILD/lib" .
chmod -R a+rX bin lib
install -o 65533 -m 4755 "$(command -v id)" readable
install -o 65533 -m 4711 "$(command -v id)" unreadable
install -o 65534 -m 4755 "$(command -v id)" own
install -o 65533 -m 4755 "$PROGRAMS/calls" calls
[[ $("${user[@]}" ./readable -u) == 65533 ]] || skip_all 'set-uid has no effect here'
dtrace=("${user[@]}" bin/dtrace -x engine=user -q)

for program in readable unreadable; do
	notice="^dtrace: pid [0-9]+: $program \(pid [0-9]+\) is set-id or unreadable, and gains no privilege"
	notice+=' while it is traced; run dtrace as root$'
	expect_like "a set-uid exec is reported: $program" 0 '^65534$' "$notice" \
		"${dtrace[@]}" -n 'END {}' -c "env ./$program -u"
	expect_like "so is a child's: $program" 0 '^65534$' "$notice" \
		"${dtrace[@]}" -n 'proc:::exit {}' -c "sh -c './$program -u; :'"
	expect_like "and a command's: $program" 0 '^65534$' "$notice" "${dtrace[@]}" -n 'END {}' -c "./$program -u"
done
expect_like 'pid probes in one that is unreadable' 1 '^$' 'set-id or unreadable.*; run dtrace as root' \
	"${dtrace[@]}" -n 'pid$target::main:entry {}' -c './unreadable -u'
expect "one that is the user's own loses nothing" 0 65534 '' "${dtrace[@]}" -n 'END {}' -c './own -u'
expect 'nor does any under root' 0 65533 '' "$DTRACE" -x engine=user -qn 'END {}' -c './readable -u'

mkfifo input
exec 7<>input
start "${user[@]}" ./calls serve <input >output 7>&-
wait_for grep -qs ready output
expect 'a set-uid process' 1 '' \
	"dtrace: failed to grab pid $started: it is set-id or not dumpable; run dtrace as root" \
	"${dtrace[@]}" -n 'END {}' -p "$started"
exec 7>&-
check 'is unharmed' wait "$started"

done_testing
