#!/bin/bash
# Completion, by typing at an interactive bash that loads it through bash-completion.
# shellcheck disable=SC2016 # what is typed is not for this shell
source "$(dirname "$0")/../support/tap.sh"

loader=/usr/share/bash-completion/bash_completion
[[ -e $loader ]] || skip_all 'bash-completion is missing'

mkdir -p bin completions files/folder
ln -s "$ROOT/packaging/completion.bash" completions/dtrace
touch files/script.d
# This dtrace notes what it is asked.
printf '#!/bin/sh\necho "$*" >>"%s/asked"\nexec "%s" "$@"\n' "$SCRATCH" "$DTRACE" >bin/dtrace
chmod +x bin/dtrace
cat >bashrc <<END
source $loader
unset HISTFILE
bind -x '"\C-t": printf "%s\$" "\$READLINE_LINE" >line; READLINE_LINE='
END

# typed KEYS: the line that they leave, and a "$". Each "~" is a Tab.
typed() {
	rm -f line
	printf '%s\024' "${1//\~/$'\t'}" |
		PATH=$SCRATCH/bin:$PATH BASH_COMPLETION_USER_DIR=$SCRATCH INPUTRC=/dev/null TERM=dumb \
			setsid --wait bash --rcfile bashrc -i >screen 2>&1
	cat line
}

# completes KEYS LINE
completes() {
	is "dtrace $1" "$(typed "dtrace $1")" "dtrace $2\$"
}

completes '--dump~' '--dump-dof '
completes '-s files/s~' '-s files/script.d '
completes '--sim=files/s~' '--sim=files/script.d '
completes '-L files/~' '-L files/folder/'
completes '-c setpri~' '-c setpriv '

completes '-x aggsortr~' '-x aggsortrev '
completes '-x bufp~r~' '-x bufpolicy=ring '
completes '-qxnolib~' '-qxnolibs '
completes '-x engine=u~' '-x engine=user '
completes '-x libdir=files/~' '-x libdir=files/folder/'
completes '-x bufsize=~' '-x bufsize='
typed 'dtrace -x evaltime=p~~' >/dev/null
like 'a second Tab shows the choices' "$(<screen)" 'postinit +preinit'

completes '-n BEG~' '-n BEGIN '
completes '-P sysc~' '-P syscall '
completes '-ln sysc~~getpp~e~' '-ln syscall::getppid:entry '
completes '-f syscall::getpp~' '-f syscall::getppid '
completes '-n getppid:r~' '-n getppid:return '
completes '-n profile-99~' '-n profile-997 '
completes "-qn 'sysc~~getpp~e~" "-qn 'syscall::getppid:entry"
completes '-n "proc:::exec-s~' '-n "proc:::exec-success'
completes "-n 'BEGIN { x = 1 / 2; } END, proc:::lwp-c~" "-n 'BEGIN { x = 1 / 2; } END, proc:::lwp-create"
completes "-n 'BEGIN { sysc~" "-n 'BEGIN { sysc"
completes "-n 'BEGIN /sysc~" "-n 'BEGIN /sysc"
completes "-n 'BEGIN { x = \"-s\"; }' -x nolib~" "-n 'BEGIN { x = \"-s\"; }' -x nolibs "
completes '-n pid~' '-n pid\$target:'
completes '-n "pid~' '-n "pid\$target:'
is 'and after sudo' "$(typed 'sudo dtrace -n syscall::getpp~')" 'sudo dtrace -n syscall::getppid:$'

: >asked
for keys in "-c 'touch ran' -n 'pid\$target:libc:mall~" '-n $(>ran)BEG~' '-n "`>ran`:~' \
	'-x $(>ran)~' '-x engine=$(>ran)~' '-s $(>ran)/~' '-x libdir=$(>ran)/~' '-$(>ran)~' '-c $(>ran)~' \
	'-x cpppath=ran -C -p $(>ran) -n pid\$target:~' "-n 'pid*:~" '-n pid1~'; do
	typed "dtrace $keys" >/dev/null
done
check 'nothing on the line is run' test ! -e ran
like 'dtrace was asked' "$(<asked)" '--list-options'
is 'but of no command or process' "$(grep -E 'ran|-c |-p |-ln pid' asked)" ''

if is_live && [[ $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null) != [1-3] || $EUID == 0 ]]; then
	start sleep 600
	wait_for grep -qx sleep "/proc/$started/comm"
	completes "-p $started -n 'pid~libc~getpp~e~" "-p $started -n 'pid\$target:libc.so.6:getppid:entry"
	completes "-n pid$started:libc:getpp~" "-n pid$started:libc:getppid:"
else
	skip "a process's probes" 'this build or this user cannot attach'
fi
done_testing
