#!/bin/bash
# Where the names of functions come from: debug files, and the demangling of C++ and Rust.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"

greet() {
	trace 'pid$target:a.out:greet:entry { printf("%s", probefunc); ufunc(ucaller); }' ./bare "$@"
}
found=$'\ngreet +bare`main'

objcopy --only-keep-debug "$PROGRAMS/calls" bare.debug
objcopy --strip-all --add-gnu-debuglink=bare.debug "$PROGRAMS/calls" bare
expect_like 'a debuglink leads to a file beside the program' 0 "$found" '^$' greet
mkdir .debug
mv bare.debug .debug
expect_like 'or in .debug' 0 "$found" '^$' greet
echo >>.debug/bare.debug
expect_like 'but not to one with another checksum' 1 '^$' 'bare is stripped' greet

id=$(readelf -n bare | awk '/Build ID/ { print $3 }')
by_id=tree/.build-id/${id:0:2}/${id:2}.debug
mkdir -p "${by_id%/*}"
mv .debug/bare.debug "$by_id"
expect_like 'a build id leads into the tree of debug files' 0 "$found" '^$' greet -x debugdir=tree
objcopy --only-keep-debug "$PROGRAMS/calls-unoptimised" "$by_id"
expect_like 'but not to another build' 1 '^$' 'bare is stripped' greet -x debugdir=tree

# fires PATTERN NAMES
fires() {
	run trace "pid\$target:a.out:$1:entry { printf(\"%s\\n\", probefunc); }" "$PROGRAMS/mangled"
	is "${1:0:40} matches" "$status $stdout" "0 $2"
}
long=a_name_that_goes$(printf '_on_and%.0s' {1..15})_on_to_
fires 'shop??Cart??add' $'shop::Cart::add(int) const\nshop::Cart::add(char const*) const'
fires 'shop??Cart??add?int??const' 'shop::Cart::add(int) const'
fires _ZNK4shop4Cart3addEPKc 'shop::Cart::add(char const*) const'
fires 'shop??label' 'shop::label[abi:cxx11]()'
fires 'shop??twice?int?' 'shop::twice<int>(int)'
fires 'crate??*' $'crate::legacy\ncrate::modern'
fires _RNvCs1234_5crate6modern crate::modern
fires "shop??${long}two" "shop::${long}two()"
fires "_ZN4shop$((${#long} + 3))${long}oneEv" "shop::${long}one()"

run "${USER_DTRACE[@]}" -ln 'pid$target:a.out:shop??a_name*:entry' -c "$PROGRAMS/mangled"
is 'long names are listed short, and distinct' \
	"$(awk 'NR > 1 && !seen[$4]++ { print length($4) }' stdout)" $'127\n127'

script='pid$target:a.out:shop??*:entry, pid$target:a.out:_RNvCs1234_5crate6modern:return,
	pid$target:a.out:shop??Cart??add:return { trace(probefunc); ustack(1); }'
run "$DTRACE" --record run.jsonl -o live.out -n "$script" -c "$PROGRAMS/mangled"
like 'stacks are demangled' "$(cat live.out)" 'mangled`shop::Cart::add\(int\) const'
run "$DTRACE" --sim run.jsonl -n "$script"
is 'and a recording replays' "$stdout" "$(cat live.out)"
done_testing
