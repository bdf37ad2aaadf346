#!/bin/bash
# A -c command keeps its terminal and job control. The keys go to an interactive bash on a pty.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"
can_make_terminal || skip_all 'it needs script(1) and /dev/pts'

# press KEYS REGEX NAME: types, and waits for the screen to show something new that matches.
press() {
	local before
	before=$(wc -c <screen)
	printf '%b' "$1" >&7
	if wait_for shows "$before" "$2"; then
		pass "$3"
	else
		fail "$3" "$(cat screen)"
		done_testing
	fi
}

shows() {
	[[ $(tail -c "+$(($1 + 1))" screen) =~ $2 ]]
}

# Typed too soon, a key would be read by the shell, or be flushed by the next Ctrl-Z.
is_reading() {
	! is_stopped "$1" && grep -qs '^State:.S' "/proc/$1/status"
}

cat >reader <<'END'
echo "reader $$ starts"
echo $$ >reader.pid
while read -r line </dev/tty; do echo "got <$line>"; done
END
cat >reads.d <<'END-OF-SCRIPT'
pid$target:libc:read:entry, syscall::read:entry { @[probeprov == "syscall"] = count(); }
END { printa("reads %d %@d\n", @); }
END-OF-SCRIPT
totals='reads 0 [0-9]+.*reads 1 [0-9]+|reads 1 [0-9]+.*reads 0 [0-9]+'
dtrace="$DTRACE -x engine=user -qs reads.d"

mkfifo keys
exec 7<>keys
: >screen
start env SHELL=/bin/bash TERM=dumb HISTFILE= script -qfec 'PS1="outer> " bash --norc -i' /dev/null \
	<keys >screen 2>&1 7>&-
terminal=$started
wait_for grep -q 'outer> ' screen

press "$dtrace -c 'bash reader'\n" 'reader [0-9]+ starts' 'a command starts on the terminal'
press 'one\n' 'got <one>' 'and reads from it'
reader=$(<reader.pid)
press '\032' 'Stopped.*outer> ' 'Ctrl-Z stops the job'
check 'and the command in it' wait_for is_stopped "$reader"
press 'echo $((6 * 7))\n' '42.*outer> ' 'the shell has the terminal meanwhile'
press 'fg\n' 'bash reader' 'fg resumes it'
wait_for is_reading "$reader"
press 'two\n' 'got <two>' 'and it reads again'
press '\003' "($totals).*outer> " 'Ctrl-C ends the tracing, with its results'
check 'and the command' wait_for has_ended "$reader"

inner="PS1=\"inn\"\"er> \" $dtrace -c 'bash --norc -i'\n"
press "$inner" 'inner> ' 'an interactive shell can be the command'
press 'bash reader\n' 'reader [0-9]+ starts' 'it starts a job'
press 'three\n' 'got <three>' 'which gets the terminal'
press '\032' 'Stopped +bash reader.*inner> ' 'Ctrl-Z stops that job alone'
press 'fg\n' 'bash reader' 'fg resumes it'
wait_for is_reading "$(<reader.pid)"
press 'four\n' 'got <four>' 'and it reads again'
press '\003' 'inner> ' 'Ctrl-C ends that job alone'
press 'exit 0\n' "($totals).*outer> " 'the results come when the shell exits'
press 'echo status $?\n' 'status 0' 'and dtrace succeeds'

printf 'exit\n' >&7
check 'the terminal closes' wait "$terminal"
done_testing
