#!/bin/bash
# The json and folded formats, strings on a terminal, and writes that fail.
source "$(dirname "$0")/../support/tap.sh"

json() { "$DTRACE" -x engine="${engine:-sim}" -x oformat=json -qn "BEGIN { $1; exit(0); }" "${@:2}"; }
# What is particular to each line, with every digit as it was written.
bodies() { json "$@" 2>/dev/null | sed -E 's/,"firing":.*"name":"BEGIN"//'; }

for engine in sim $(is_live && echo user); do
	is "$engine: records" "$(bodies 'trace(-1); trace(18446744073709551615ULL); printf("%s=%d\n", "a", 7)')" \
		'{"type":"trace","value":-1}
{"type":"trace","value":18446744073709551615}
{"type":"printf","text":"a=7\n","args":["a",7]}'
done
engine=sim
is 'strings' "$(bodies 'trace("\"\033\377\\377\\n\302\233é")')" \
	'{"type":"trace","value":"\"\u001b\\377\\134377\\n\u009bé"}'
like 'print and tracemem' "$(sim -x oformat=json -qn 'struct s { int a[2]; char c[4]; };
	BEGIN { p = (struct s *)alloca(12); p->a[1] = -2; p->c[0] = 65; print(*p); tracemem(&p->a[1], 2); exit(0); }')" \
	'"ctype":"struct s","value":\{"a":\[0,-2\],"c":"A"\}\}.*"value":\{"bytes":"feff"\}'
fields='enum plain { A, B, C, D }; enum sided { LOW = -2, HIGH = 1 };
	struct s { int i : 3; unsigned u : 3; char c : 2; long l : 64; enum plain p : 2; enum sided e : 2; } s;
	BEGIN { s.i = s.u = s.c = s.l = -2; s.p = D; s.e = LOW; }'
like 'bit-fields have their signs' "$(sim -x oformat=json -qn "$fields BEGIN { print(s); exit(0); }")" \
	'"value":\{"i":-2,"u":6,"c":-2,"l":-2,"p":3,"e":-2\}'
expect 'as they do in printf()' 0 '-2 6 -2 -2 3 -2' '' \
	sim -qn "$fields"' BEGIN { printf("%d %d %d %d %d %d", s.i, s.u, s.c, s.l, s.p, s.e); exit(0); }'
is 'aggregations' "$(bodies '@a["k", -1] = sum(5); @q = quantize(5); @q = quantize(-5); @q = quantize(-1);
	@l = lquantize(-3, 0, 10, 5); @l = lquantize(7, 0, 10, 5); @l = lquantize(10, 0, 10, 5)')" \
	'{"type":"aggregation","aggregation":"a","keys":["k",-1],"statistic":"sum","value":5}
{"type":"aggregation","aggregation":"q","keys":[],"statistic":"quantize","buckets":[{"min":-7,"max":-4,"count":1},{"min":-1,"max":-1,"count":1},{"min":4,"max":7,"count":1}]}
{"type":"aggregation","aggregation":"l","keys":[],"statistic":"lquantize","buckets":[{"min":null,"max":-1,"count":1},{"min":5,"max":9,"count":1},{"min":10,"max":null,"count":1}]}'
like 'the default action' "$(sim -x oformat=json -qn "BEGIN {} BEGIN { exit(0); }")" '^\{"type":"probe","firing":[0-9]+,"timestamp":[0-9]+,"cpu":0,"id":1,"provider":"dtrace"'
like 'a fault' "$(json 'trace(*(int *)8); } BEGIN {' 2>/dev/null)" '\{"type":"error",.*"address":8,"message":"invalid address'
like 'a drop' "$(json 'speculation(); speculation(); } BEGIN {' 2>/dev/null)" \
	'\{"type":"drop","kind":"DTRACEDROP_SPECUNAVAIL","count":1,"total":1\}'
like 'the format cannot change in a run' "$(bodies 'setopt("oformat", "text"); trace(1)')" '"type":"error".*\{"type":"trace","value":1\}'
if command -v python3 >/dev/null; then
	json "$(printf 'trace("\\%03o");' {1..255})" >bytes.jsonl
	is 'every byte gives valid JSON, and its own string' "$(python3 -c 'import json
print(len({json.loads(line)["value"] for line in open("bytes.jsonl", encoding="utf-8")}))')" 255
else
	skip 'every byte gives valid JSON' 'no python3'
fi
if is_live; then
	expect 'what commands print goes to standard error' 0 '' $'said\nsaid' "$DTRACE" -x engine=user \
		-x oformat=json -wqn 'BEGIN { system("echo said"); }' -c 'echo said'
fi

cat >events.jsonl <<'EOF'
{"probe": "profile:::profile-97", "execname": "app", "ustack": ["app`f+0x1", "app`main+0x8"], "stack": ["k`read"]}
{"probe": "profile:::profile-97", "ustack": ["app`f+0x2", "app`main+0x8"], "stack": ["k`read"]}
{"probe": "profile:::profile-97", "pid": 2, "execname": "a;b\nc 5", "ustack": ["app`main"]}
EOF
folded() { "$DTRACE" --sim events.jsonl -x oformat=folded -qn "profile-97 $1"; }
# shellcheck disable=SC2016
{
	expect 'folded: offsets merge, the kernel is last, and no frame is forged' 0 \
		'a\073b\012c\0405;app`main 1
app;app`main;app`f;k`read 2' '' folded '{ @[execname, stack(), ustack()] = count(); }'
	expect 'folded: paths merge before they are normalized' 0 'app`main;app`f 1' '' \
		folded '{ @[ustack()] = count(); } END { normalize(@, 2); }'
	expect 'folded: several aggregations, and other output' 0 '@a;app`main;app`f 3
@b;app`main;app`f 2' 'dtrace: done' folded '/pid == 1/ { n++; n++; @a[ustack()] = avg(n);
		@b[ustack()] = quantize(n); } END { printf("done\n"); }'
}

printf '%s\n' '{"symbol": 4096, "pid": 1, "module": "app", "size": 4096}' \
	'{"probe": "profile:::profile-97", "ustack": [4100, 77]}' \
	'{"probe": "profile:::profile-97", "ustack": [4200, 78]}' >nameless.jsonl
expect 'folded: code with no name merges by module' 0 '[unknown];app`[unknown] 2' '' \
	"$DTRACE" --sim nameless.jsonl -x oformat=folded -qn 'profile-97 { @[ustack()] = count(); }'

echo "{\"probe\": \"profile:::profile-97\", \"ustack\": [$(printf '"a`f%d", ' {1..59}) \"a\`main\"]}" >deep.jsonl
deep() { "$DTRACE" --sim deep.jsonl "$@" -x oformat=folded -qn 'profile-97 { @[ustack()] = count(); }'; }
like 'folded: a deep stack keeps its root' "$(deep)" '^a`main;a`f59;'
is 'unless a depth is given' "$(deep -x ustackframes=1)" 'a`f1 1'

mkdir case
cp events.jsonl case/depth.events.jsonl
printf '%s\n' '#pragma D option oformat=folded' 'profile-97 /pid == 2/ { @[pid] = count(); }' >case/depth.d
echo '2 1' >case/depth.out
expect_like 'a format under --test' 0 'ok 1' '' "$DTRACE" --test case

flame() { "$DTRACE" --sim events.jsonl -x oformat=flamegraph -qn "profile-97 { @[ustack()] = count(); $1 }" "${@:2}"; }
flame '' -o cpu.svg && flame '' -o cpu.svg
is 'a flame graph replaces the last' "$(<cpu.svg)" "$(flame '')"
flame 'exit(1);' -o cpu.svg
is 'unless its run fails' "$(<cpu.svg)" "$(flame '')"
like 'a value that printa() shows twice is drawn once' "$(flame 'printa(@); printa(@);')" '>all \(3, '
like 'what was shown before clear() is kept' "$(flame 'printa(@); clear(@);')" '>all \(3, '
expect_like 'an empty picture is remarked on' 0 'No stacks' 'the flame graph is empty' flame 'trunc(@);'
expect_like 'a picture with nowhere to go' 1 '^$' 'failed to open output' flame '' -o absent/cpu.svg

printf '%s\n' '{"probe": "p:m:f\u009b1m:n", "execname": "\u001b[2J\u009b\r"}' >hostile.jsonl
cat >hostile.d <<'EOF'
p::: { printf("\033[0m%s %c", execname, execname[0]); trace(execname); @a[execname] = count(); @b[execname] = count(); }
END { printa("%s %@d\n", @a); }
EOF
if can_make_terminal; then
	for flags in '' -F -l; do
		script -qec "'$DTRACE' --sim hostile.jsonl -s hostile.d $flags" /dev/null </dev/null >shown
		check "a terminal shows escapes as text $flags" grep -qF 'f\302\2331m' shown
		is "and obeys only the script's $flags" "$(grep -ao $'\033...\\|\x9b' shown)" \
			"$([[ $flags == -l ]] || printf '\033[0m')"
	done
	echo 'p::: { printf("<%s>", execname); @ = count(); trace(*(int *)8); } p::: { printf("<%s>", execname); }' >aside.d
	script -qec "'$DTRACE' --sim hostile.jsonl -x oformat=folded -s aside.d >/dev/null" /dev/null </dev/null >shown
	check 'so does a fault on standard error' grep -qF 'p:m:f\302\2331m:n): invalid address' shown
	check 'and what is printed there' grep -qF '<\033[2J\302\233\015>' shown
	is 'with no control character left' "$(grep -ac $'\033\\|\x9b' shown)" 0
else
	skip 'a terminal' 'it needs script(1) and /dev/pts'
fi
"$DTRACE" --sim hostile.jsonl -qs hostile.d >piped
check 'a file gets the bytes' grep -qF $'\033[2J\xc2\x9b\r' piped

to_full_disk() { "$@" >/dev/full; }
mkfifo pipe
# shellcheck disable=SC2094
to_closed_pipe() (exec 3<>pipe >pipe 3<&- && "$@")
for way in to_full_disk to_closed_pipe; do
	for flags in -xoformat={text,json,folded,flamegraph} -l; do
		# shellcheck disable=SC2086
		expect_like "$way $flags" 1 '^$' 'failed to write' $way "$DTRACE" --sim events.jsonl \
			-n 'profile-97 { @[ustack()] = count(); }' $flags
	done
	expect_like "$way --help" 1 '^$' 'failed to write' $way "$DTRACE" --help
done
expect_like 'a flame graph on a full disk' 1 '^$' 'No space' flame '' -o /dev/full
done_testing
