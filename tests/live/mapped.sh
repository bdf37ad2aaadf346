#!/bin/bash
# Code is probed and named wherever it is mapped, without privilege.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"
may_attach || skip_all 'Yama forbids -p'
source "$ROOT/tests/support/mapped.sh"

at_calls='syscall::getppid:entry { @stacks[ustack(6)] = count(); }'
is 'names in a second mapping need no pid probe' "$(launched 'load code call' "$at_calls")" \
	"libc.so.6\`getppid $(chain libmovable.so 1)"
like 'a shared mapping cannot be patched, and dtrace says so' "$(launched 'load call shared call')" \
	'libmovable.so.* did not fire.*movable_outer:entry 1'

is 'a library that is seen half loaded gets its semaphores' "$(launched 'load slowly' 'shop$target:::counted {}')" 'semaphore 1'

cp "$PROGRAMS/libbulky.so" libmovable.so
is 'a copy of patched code, in anonymous memory' "$(launched 'load call copy call load copy call')" "$(all_seen 3)"
is 'patched code that is away while it moves to anonymous memory' "$(launched 'load call move call')" "$(all_seen 2)"
serve "${remap[@]}"
steps load copy
check_attached 'one from before the attach' "$(all_seen 1)" call
serve "${remap[@]}"
attach -Zn "$everything" -p "$server"
steps load copy call
interrupt
steps call
finish_server 'it runs on after the detach'
cp "$PROGRAMS/libmovable.so" .

serve "${remap[@]}"
steps load code
rm libmovable.so
before=$(snapshot "$server")
attach -n "$everything" -p "$server"
interrupt
is 'reading a deleted file leaves the process as it was' "$(snapshot "$server")" "$before"
check_attached 'its names come from memory, without probes too' "libc.so.6\`getppid $exported_chain" call "$at_calls"

# With locked memory, only what is loaded can be read.
id=$(readelf -n "$PROGRAMS/libmovable.so" | awk '/Build ID/ { print $3 }')
for build in libmovable libmovable-merged; do
	cp "$PROGRAMS/$build.so" libmovable.so
	serve "${remap[@]}"
	steps load lock
	rm libmovable.so
	attached call 'pid$target:libmovable::entry { @[probefunc] = count(); } END { printa("%s %@d\n", @); }' >attached.out
	like "a file that is rebuilt from memory has what it exports ($build)" "$(cat attached.out)" \
		$'^dtrace: [^\n]*libmovable.so[^\n]* only the functions that it exports[^\n]*\nmovable_outer 1$'
done
mkdir -p "debug/.build-id/${id:0:2}"
objcopy --only-keep-debug "$PROGRAMS/libmovable.so" "debug/.build-id/${id:0:2}/${id:2}.debug"
cp "$PROGRAMS/libmovable.so" .
serve "${remap[@]}"
steps load lock
rm libmovable.so
check_attached 'and the rest from its debug file' "$(all_seen 1)" call "#pragma D option debugdir=$PWD/debug
	$everything"
cp "$PROGRAMS/libmovable.so" .

if unshare -Urm true 2>/dev/null; then
	serve_overwritten -Urm
	check_attached 'a library that has been overwritten on overlayfs' "$(all_seen 1)" call
	serve_overwritten -Urm
	check_attached 'its names alone' "libc.so.6\`getppid $exported_chain" call "$at_calls"
else
	skip 'overlayfs' 'this user may not make namespaces'
fi

if unshare -Urmpf true 2>/dev/null; then
	is 'a perf map in a container that has gone' \
		"$(trace 'syscall::getppid:entry { @stacks[ustack(3)] = count(); }' "unshare -Urmpf ${remap[*]}" \
			<<<'hide generate call delete' 2>&1 | summary)" 'libc.so.6`getppid remap`inner [jit]`generated 1'
else
	skip 'a perf map in a container' 'this user may not make namespaces'
fi

# Debian's nodejs has no symbols for these. The tests above map code in both the ways that V8 does.
if type -P node >/dev/null && grep -qs Builtins_NumberParseFloat "$(type -P node)"; then
	echo 'let t = 0; for (let i = 0; i < 1000; i++) t += parseFloat("1.5" + i % 10);' >floats.js
	expect_like "V8's built-in functions" 0 '^1000$' "$NO_COMPLAINT" \
		trace 'pid$target:a.out:Builtins_NumberParseFloat:entry { @ = count(); } END { printa("%@d", @); }' 'node floats.js'
fi
done_testing
