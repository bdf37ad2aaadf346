#!/bin/bash
# Probes go in the very file that a process has mapped, whichever others share its name or number.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/kernel.sh"

mkdir own lower upper merged
mkfifo idle.in
alone='mount -t tmpfs none own && cp "$0" own/server && exec own/server "$1"'
start unshare -m sh -c "$alone" "$PROGRAMS/plugins" unused <>idle.in >idle.out
idler=$started
wait_for grep -qs ready idle.out
serve unshare -m sh -c "$alone" "$PROGRAMS/marked" serve
is 'two containers have programs of one name and number' "$(stat -Lc %i "/proc/$idler/exe")" "$(stat -Lc %i "/proc/$server/exe")"
attach -n "pid$idler::main:entry {} shop$server"':::made-offer { printf("%s\n", copyinstr(arg0)); }'
say milk >/dev/null
interrupt
is 'each has its own probes' "$(cat tracer.out tracer.err | grep .)" $'tracing\nmilk'
finish_server 'and is unharmed'

# calls_seen: has the server call its library twice, and prints what dtrace says of that.
calls_seen() {
	attach -n "pid$server:libplugin.so:plugin_work:entry"' { @ = count(); } END { printa("%@d\n", @); }'
	steps call call
	interrupt
	cat tracer.out tracer.err | grep -vx 'tracing\|'
}

# Either capability opens /proc/PID/map_files, which leads to any mapped file.
without_admin() {
	local BPF_DTRACE=(setpriv --bounding-set '-sys_admin,-checkpoint_restore' "${BPF_DTRACE[@]}")
	"$@"
}

fires_without_admin() {
	if [[ -n ${IN_GUEST-} ]]; then skip "$1" 'uprobes need CAP_SYS_ADMIN here'; else is "$1" "$(without_admin calls_seen)" 2; fi
}

listed() {
	"${BPF_DTRACE[@]}" -ln "pid$server:libplugin.so::entry" 2>&1
}

cp "$PROGRAMS/libplugin.so" .
mkdir -p ".$PWD" "jail$PWD/own"
cp "$PROGRAMS/libfirst.so" ".$PWD/libplugin.so"
serve "$PROGRAMS/plugins" "$PWD/libplugin.so"
steps load jail
is 'a library from before a chroot, with a namesake in the jail' "$(calls_seen)" 2
fires_without_admin 'also without CAP_SYS_ADMIN'
finish_server 'that process ends well'

cp "$PROGRAMS/libfirst.so" "jail$PWD/own/libplugin.so"
serve unshare -m sh -c 'mount -t tmpfs none own && cp libplugin.so own && cd jail && exec "$0" "$OLDPWD/own/libplugin.so"' "$PROGRAMS/plugins"
steps load jail
like 'a namesake does not stand in for a file that is out of reach' "$(without_admin listed)" 'libplugin.so +plugin_work'
finish_server 'and that one'

mount -t tmpfs none own
cp libplugin.so own
serve "$PROGRAMS/plugins" "$PWD/own/libplugin.so"
steps load
mount -t tmpfs none own
cp "$PROGRAMS/libfirst.so" own/libplugin.so
attach -x engine=user -p "$server" -n 'pid$target::plugin_work:entry { ufunc(uregs[R_PC]); }'
steps call
interrupt
like 'nor does one of the same number lend its names' "$(cat tracer.out)" 'libplugin.so`plugin_work'
finish_server 'the third ends well'
umount own own

mount -t tmpfs none lower
mount -t tmpfs none upper
mkdir upper/files upper/work
cp libplugin.so lower
if mount -t overlay -o lowerdir=lower,upperdir=upper/files,workdir=upper/work,xino=off none merged 2>/dev/null; then
	serve "$PROGRAMS/plugins" "$PWD/merged/libplugin.so"
	steps load
	fires_without_admin 'a library on overlayfs, where stat() gives another device'
	chmod 700 merged/libplugin.so
	like 'uprobes that go in a copy of it get a notice' "$(calls_seen)" '1 probe site .* will not fire: .*overlayfs'
	cp "$PROGRAMS/libfirst.so" merged/libplugin.so
	like 'and other contents are not taken for those in memory' "$(listed)" 'libplugin.so +plugin_work'
	finish_server 'and the last'
	umount merged
else
	skip 'a library on overlayfs' 'this kernel has none'
fi
umount lower upper

done_testing
