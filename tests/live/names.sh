#!/bin/bash
# An address has the name that it had when the probe fired, whatever has become of its code since.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/live.sh"

# callers PROBE COMMAND: each stack's count and the caller of inner(), on one line.
callers() {
	trace "$1 { @[ustack($([[ $1 == syscall* ]] && echo 3 || echo 2))] = count(); }" "${@:2}" 2>/dev/null |
		awk '/`|0x/ { frame = $1 } /^ *[0-9]+$/ { sub(/\+.*/, "", frame); print frame, $1 }' |
		sort | paste -sd' '
}
in_agent='pid$target:a.out:inner:entry'
in_supervisor=syscall::getppid:entry
libraries="$PROGRAMS/libfirst.so $PROGRAMS/libsecond.so"

expect_like 'a call that ends its function' 0 'moves`ends_in_call\+0x9' '^$' \
	trace "$in_agent { ustack(); }" "$PROGRAMS/moves noreturn"
expect_like 'ucaller is such a call too' 0 'moves`ends_in_call +moves`ends_in_call\+0x9.*ends_in_call 1.moves`innocent 1$' '^$' \
	trace 'pid$target:a.out:leave:entry { ufunc(ucaller); uaddr(ucaller); @[ufunc(ucaller)] = count(); }
		pid$target:a.out:leave:entry { this->next = ucaller; @[ufunc(this->next)] = count(); }
		END { printa("%A %@d\n", @); }' "$PROGRAMS/moves noreturn" -x aggsortkey
expect_like 'a signal at the start of a function is no call' 0 'moves`faulty([^+]|$)' '^$' \
	trace "$in_agent { ustack(); }" "$PROGRAMS/moves trap"
is 'children that are soon gone' \
	"$(trace "$in_supervisor { ustack(3); }" "$PROGRAMS/moves breed" | grep -c 'moves`in_child+')" 30

for probe in "$in_agent" "$in_supervisor"; do
	like "libraries that take turns at one address, at $probe" "$(callers "$probe" "$PROGRAMS/moves swap $libraries")" \
		'^libfirst.so`in_first 3 libsecond.so`in_second 3 moves`[a-z.0-9]+ 3 moves`[a-z.0-9]+ 3$'
done
expect_like "%A names code that has been unloaded" 0 '^ok.libfirst.so`in_first' '^$' \
	trace "$in_agent"' { at = ucaller; } END { printf("%A", at); }' "$PROGRAMS/moves load $PROGRAMS/libfirst.so"
expect_like 'but gives no name where libraries have taken turns' 0 '^ok.0x[0-9a-f]+$' 'different code.*uaddr' \
	trace "$in_agent"' /!first/ { first = ucaller; } END { printf("%A", first); }' "$PROGRAMS/moves swap $libraries"
expect_like 'keys that read alike are one key' 0 '^ok.6 moves.3 libfirst.so.3 libsecond.so$' '^$' \
	trace "$in_agent"' { @[umod(ucaller)] = count(); } END { printa("%@d %A\n", @); }' \
	"$PROGRAMS/moves swap $libraries" -x aggsortkey
cp "$PROGRAMS/moves-fixed" after
is 'programs before and after an exec' "$(callers "$in_supervisor" "$PROGRAMS/moves-fixed become ./after")" \
	'after`in_child 1 moves-fixed`in_child 1'

script="$in_agent { ustack(2); @[ufunc(ucaller)] = count(); }"
"$DTRACE" --record run.jsonl -o live.out -qn "$script" -c "$PROGRAMS/moves swap $libraries" >/dev/null
"$DTRACE" --sim run.jsonl -o replay.out -qn "$script" 2>replay.err
is 'a replay has the same names' "$(grep -c in_second replay.out) $(diff live.out replay.out)$(cat replay.err)" '4 '

cp "$PROGRAMS/libplugin.so" .
serve "$PROGRAMS/plugins" ./libplugin.so
steps load
attach -n 'pid$target::plugin_work:entry { @[uaddr(uregs[R_PC])] = count(); }' -p "$server"
steps call unload
cp "$PROGRAMS/libplugin-unoptimised.so" libplugin.so
interrupt
like 'a file that is overwritten lends no wrong names' "$(cat tracer.out tracer.err)" \
	'^tracing[[:space:]]+0x[0-9a-f]+ +1.*libplugin.so have no names'
finish_server 'and its process ends well'

mkdir hidden jail
cp "$PROGRAMS/moves-static" jail/jailed
if unshare -Urm mount -t tmpfs none hidden 2>/dev/null; then
	hide="mount -t tmpfs none hidden && cp $PROGRAMS/moves $PROGRAMS/libfirst.so jail/jailed hidden"
	is 'files of a mount namespace that has gone' \
		"$(callers "$in_supervisor /execname == \"moves\"/" "unshare -Urm sh -c '$hide && hidden/moves load hidden/libfirst.so'")" \
		'libfirst.so`in_first 1'
	for root in jail hidden; do
		is "a chroot into $root" \
			"$(callers "$in_supervisor /execname == \"jailed\"/" "unshare -Urm sh -c '$hide && unshare -R $root /jailed once'")" \
			'jailed`in_child 1'
	done
else
	skip 'other mount namespaces' 'this user may not make them'
fi

loader=/lib64/ld-linux-x86-64.so.2
for program in moves moves-fixed; do
	expect_like "$program is a.out when the loader is told to run it" 0 "$program.inner.*$program.in_child.*$program._start" '^$' \
		trace "$in_agent { ustack(); }" "$loader $PROGRAMS/$program once"
done
expect_like 'it can be held at its main' 0 'main' '^$' \
	trace 'pid$target:a.out:main:entry { trace(probefunc); }' "$loader $PROGRAMS/moves once" -x evaltime=main
expect_like 'it is not there yet under evaltime=exec' 1 '^$' 'the command is the loader.*-Z' \
	trace "$in_agent {}" "$loader $PROGRAMS/moves once" -x evaltime=exec
expect_like "a static program's dlopen is followed" 0 'libfirst.so`in_first.*moves-static`_start' '^$' \
	trace 'pid$target:libfirst:in_first:entry { ustack(); }' "$PROGRAMS/moves-static load $PROGRAMS/libfirst.so" -Z
strip -o stripped "$PROGRAMS/moves-static"
expect_like "and so is a stripped one's" 0 '^ok.*libfirst.so`in_first.*stripped`0x.*stripped`0x' '^$' \
	trace 'pid$target:libfirst:in_first:return { ustack(); }' "./stripped load $PROGRAMS/libfirst.so" -Z
expect_like 'a library with text relocations is left alone' 0 '^ok$' 'text relocations' \
	trace 'pid$target:librelocated:in_first:entry { printf("fired"); }' "$PROGRAMS/moves load $PROGRAMS/librelocated.so" -Z
done_testing
