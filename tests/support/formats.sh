# shellcheck shell=bash disable=SC2016,SC2154
# What the formats must do with a real process, on whichever engine TRACER names.

check_formats() {
	local leaf='pid$target::leaf:entry' branch start
	cp "$PROGRAMS/calls" .

	expect_like 'JSON, with the command apart' 0 \
		'^\{"type":"printf",[^{]*"function":"greet"[^{]*"args":\["hello",18446744073709551615\]\}
\{"type":"aggregation","aggregation":"","keys":\[\["calls`leaf","calls`branch\+0x[0-9a-f]+"\],20\],"statistic":"count","value":1\}$' \
		'hello 84 36' "${TRACER[@]}" -x oformat=json -c ./calls -qn "$leaf"' /arg0 == 20/ { @[ustack(2), arg0] = count(); }
		pid$target::greet:entry { printf("%s %u", copyinstr(arg0), -1ULL); }'
	expect_like 'folded stacks' 0 '^calls;[^ ]*;calls`main;calls`branch;calls`leaf 2$' 'hello 84 36' \
		"${TRACER[@]}" -x oformat=folded -c ./calls -qn "$leaf { @[execname, ustack()] = count(); }"
	run "${TRACER[@]}" -x oformat=flamegraph -o calls.svg -c ./calls -qn "$leaf { @[ustack()] = count(); }"
	check 'a flame graph' grep -q '<title>calls`leaf (2, 100.00%)' calls.svg

	if ! command -v objcopy >/dev/null; then
		skip 'a function with no name' 'no objcopy'
		return
	fi
	# Its two calls of leaf() return to different addresses in branch(), which has lost its name.
	objcopy --strip-all --keep-symbol=leaf calls bare
	branch=$(nm calls | awk '$3 == "branch" { print $1 }')
	printf -v start '%x' "0x$branch"
	expect_like 'a function with no name is one frame' 0 "^bare\`\\[0x$start\\];bare\`leaf 2\$" '' \
		"${TRACER[@]}" -x oformat=folded --record bare.jsonl -c ./bare -qn "$leaf { @[ustack(2)] = count(); }"
	expect 'and in the replay' 0 "$stdout" '' \
		"$DTRACE" --sim bare.jsonl -x oformat=folded -qn "$leaf { @[ustack(2)] = count(); }"
}
