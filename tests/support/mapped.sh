# shellcheck shell=bash disable=SC2016,SC2154
# What both engines must do for code that is not simply a library on disk.

cp "$PROGRAMS/libmovable.so" "$PROGRAMS/libfirst.so" .
remap=("$PROGRAMS/remap" ./libmovable.so)
stacks='{ @stacks[ustack(5)] = count(); }'
everything='pid$target::movable_*:entry, pid$target::movable_local:return, shop$target:::moved
	{ @[probefunc, probename] = count(); } pid$target:a.out:inner:entry '"$stacks"'
	END { printa("%s:%s %@d\n", @); }'

# summary: the counts of that script, and then how often each chain of functions was seen.
summary() {
	awk '/^(ready|tracing)$/ { next }
		/`|^ *0x/ { sub(/\+0x.*/, "", $1); sub(/0x[0-9a-f]*$/, "?", $1); chain = chain $1 " "; next }
		/^ *[0-9]+$/ { seen[chain] += $1; chain = ""; next }
		NF { print }
		END { for (chain in seen) print chain seen[chain] }' "$@" | LC_ALL=C sort
}

# chain MODULE COUNT: the line of a summary for calls through the library.
chain() {
	echo "remap\`inner $1\`movable_local $1\`movable_outer remap\`call remap\`main $2"
}

# all_seen COUNT [MODULE]: the summary of so many calls.
all_seen() {
	printf "%s $1\n" movable_local:entry movable_local:moved movable_local:return movable_outer:entry
	chain "${2-libmovable.so}" "$1"
}

# launched STEPS [SCRIPT]: the summary, and any complaint, of a run with -c.
launched() {
	trace "${2-$everything}" "${remap[*]}" -Z <<<"$1" 2>&1 | grep -v 'slow breakpoint' | summary
}

# attached STEPS [SCRIPT]: likewise for the server, which takes the steps and then ends.
attached() {
	attach -Zn "${2-$everything}" -p "$server"
	steps "$1"
	exec 7>&-
	wait "$server" || echo "the server's status is $?"
	wait "$tracer"
	grep -hv 'slow breakpoint' tracer.out tracer.err | summary
}

# check_attached NAME EXPECTED STEPS [SCRIPT]
check_attached() {
	attached "${@:3}" >attached.out
	is "$1" "$(cat attached.out)" "$2"
}

# The summary of one call, where only what the library exports has a name.
# shellcheck disable=SC2034
exported_chain='remap`inner libmovable.so`? libmovable.so`movable_outer remap`call remap`main 1'

# serve_overwritten FLAGS: a server, under unshare, whose library on overlayfs has other contents by now.
serve_overwritten() {
	mkdir -p layers
	serve unshare "$1" sh -c 'mount -t tmpfs none layers && cd layers && mkdir lower upper work merged &&
		cp ../libmovable.so lower && mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged &&
		exec "$0" merged/libmovable.so' "${remap[0]}"
	steps load
	cp libfirst.so "/proc/$server/cwd/merged/libmovable.so"
}

for way in code whole protect namespace; do
	is "a second mapping ($way)" "$(launched "load call $way call call")" "$(all_seen 3)"
	serve "${remap[@]}"
	steps load $way
	check_attached "one from before the attach, and one from after ($way)" "$(all_seen 3)" "call $way call call"
done
is 'a mapping that takes the place of another' "$(launched 'load code call over call')" "$(all_seen 2)"

is 'an IFUNC that chooses an exported function' "$(launched 'choose choose' 'pid$target::chosen:entry { @ = count(); }
	END { printa("chosen %@d\n", @); }')" 'chosen 2'

is 'a memfd' "$(launched 'memfd call close call')" "$(all_seen 2 memfd:movable)"
for state in '' close; do
	serve "${remap[@]}"
	steps memfd $state
	check_attached "a memfd from before the attach${state:+, and closed}" "$(all_seen 1 memfd:movable)" call
done

serve "${remap[@]}"
steps load code
cp libfirst.so upgrade.so
mv upgrade.so libmovable.so
check_attached 'a library that has been replaced on disk' "$(all_seen 2)" 'call load call'
cp "$PROGRAMS/libmovable.so" .

generated='pid$target:a.out:inner:entry { @stacks[ustack(3)] = count(); }'
named='remap`inner [jit]`generated remap`call 1'

# has_map_open: whether dtrace or its supervisor holds the server's perf map.
has_map_open() {
	local pid
	for pid in "$tracer" "$(tracer_of "$server")"; do
		[[ $(readlink /proc/"$pid"/fd/* 2>/dev/null) != *perf-$server.map* ]] || return 0
	done
	return 1
}

serve "${remap[@]}"
attach -n "$generated" -p "$server"
steps load code generate call
wait_for has_map_open
steps delete
finish_server 'a process may delete its perf map'
wait "$tracer"
is 'its generated code keeps its names, even beside a second mapping' "$(summary tracer.out tracer.err)" "$named"
