# shellcheck shell=bash disable=SC2016,SC2154
# Which symbols have probes, and how often a call fires them. It is the same on both live engines.

# calls FUNCTION COMMAND: the entries and returns of each function that matches, and the last value.
calls() {
	trace "pid\$target:a.out:$1:entry { @in[probefunc] = count(); }
		pid\$target:a.out:$1:return { @out[probefunc] = count(); @value[probefunc] = max((int)arg1); }
		END { printa(\"%s %@d %@d %@x\\n\", @in, @out, @value); }" "${2:-$PROGRAMS/labels}" -x aggsortkey
}

expect 'a function with no size' 0 'unsized 3 3 102' '' calls unsized
expect 'one that starts inside another' 0 'inner_entry 3 3 203' '' calls inner_entry
expect 'a global label with no type' 0 'untyped 3 3 304' '' calls untyped
expect 'a name that only contains .cold' 0 'brew.coldStart 3 3 6' '' calls brew.coldStart
expect_like 'a stub of the C runtime' 0 '^frame_dummy 1 1 ' '^$' calls frame_dummy
run calls '*'
is 'a glob takes labels only where they are known to be functions' \
	"$status $(grep -oE '^(unsized|untyped|described|constants|brew\S*|pour\S*) [0-9]+' stdout | paste -sd' ')" \
	'0 brew.coldStart 3 described 3 pour.cold 3 unsized 3'
expect_like 'a function with no size names its addresses' 0 'labels`unsized\+0x8' '^$' \
	trace 'pid$target:a.out:unsized:return { uaddr(uregs[R_PC]); }' "$PROGRAMS/labels"

# copies FUNCTIONS: how many entries the program's 20 copies and 10 comparisons fire.
copies() {
	trace "pid\$target:libc:$1:entry /arg2 == 7777 || arg2 == 7779/ { @[arg2] = count(); }
		END { printa(\"%@d \", @); }" "$PROGRAMS/labels" -x aggsortkey "${@:2}"
}

expect_like 'a glob counts a call of shared code once' 0 '^20 10 $' '' copies 'mem*'
expect_like 'even if it matches the implementations too' 0 '^20 10 $' '' copies '*mem[cm][pom][yvp]*'
expect_like 'a name beside a glob still fires' 0 '^20 10 20$' 'share code' copies 'mem*' \
	-n 'pid$target:libc:memmove:entry /arg2 == 7777/ { moves++; } END { printf("%d", moves); }'
expect_like 'a name alone says whose calls it counts too' 0 '^20 $' \
	'^dtrace: pid [0-9]+: the functions memcpy and memmove share code' copies memcpy
expect 'unless its code is its own' 0 '10 ' '' copies memcmp

if ! type -P go >/dev/null; then
	skip 'Go functions named cold' 'go is not installed'
else
	HOME=$SCRATCH GOFLAGS='' go build -o cold "$ROOT/tests/programs/cold.go"
	expect_like 'Go functions named cold' 0 $'^main.cold 1 1 3\nmain.coldStart 1 1 2\nmain.kettle.cold 1 1 4$' '' \
		calls 'main.*cold*' ./cold
fi

if need_python_calls "Python's function-entry fires by itself"; then
	printf 'def pour(): pass\nfor _ in range(77): pour()\n' >pour.py
	for name in entry return; do
		expect_like "Python's function-$name fires by itself" 0 '^77$' '' trace \
			"python\$target:::function-$name"' /copyinstr(arg1) == "pour"/ { @ = count(); } END { printa("%@d", @); }' \
			'/usr/bin/python3 -S pour.py'
	done
fi
