#!/usr/bin/env bash
# Any name that dtrace shows can be typed back, in a description or as a member.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/tap.sh"

cat >names <<'END'
main.(*Cart).Add
main.(*BigCart).Add
net/http.(*Server).Serve
net/http.Get
gopkg.in/yaml%2ev3.Marshal
main.Map[go.shape.int,go.shape.*uint8]
main.(*Stack[go.shape.struct { A int; b string }]).Push
main.F[int]
main.Fn
main.Größe·dwrap·1
type:.eq.[2]interface {}
type:.eq.struct { A int "json:\"a\""; b string }
shop::total
shop::Cart::add(char*)
shop::Cart::add(char**)
shop::Cart::~Cart()
shop::label[abi:cxx11]() const &
(anonymous namespace)::step(std::pair<int, long>) [clone .isra.0]
main::{lambda(int)#1}::operator()(int) const
main::$_0::operator()() const
operator new[](unsigned long)
operator,(A, A)
operator/(A, A)
operator""_km(unsigned long long)
A::operator<< <int>(int)
A::operator<=<int>(int)
A::operator->()
A::operator char const*() const
non-virtual thunk to A::f()
<&[u8] as core::fmt::Debug>::fmt
<fn() -> T as app::Job>::run::{closure#0}
app::main::{{closure}}
FnOnce::call_once{{vtable.shim}}
END
printf 'std::vector<%s>::clear(char*)\n' "$(printf 'std::pair<int, long>, %.0s' {1..7})int" >>names
sed 's/["\\]/\\&/g' names >escaped
sed 's/.*/{"probe": ["pid7", "libstdc++.so.6", "&", "entry"]}/' escaped >events.jsonl

body='{ printf("%s\n", probefunc); }'
# each_fires NAME FILE BEFORE AFTER: a clause for each line of the file must fire once, for that name.
each_fires() {
	while IFS= read -r name; do
		printf '%s\n' "$3$name$4$body"
	done <"$2" >each.d
	expect "$1" 0 "$(cat names)" '' "$DTRACE" --sim events.jsonl -qs each.d
}
each_fires 'before a predicate' names 'pid7:libstdc++.so.6:' ':entry/pid?1:1/'
each_fires 'in a list' names 'ERROR,pid7::' ':entry,ERROR'
each_fires 'in quotes' escaped 'pid7:"libstdc++.so.6":"' '":entry '
"$DTRACE" --sim events.jsonl -lP pid7 | sed -n 's/^.*\.so\.6 *\(.*\) entry$/\1/p' >listed
check '-l shortens the long name' grep -q '\.\.\.[0-9a-f]\{8\}$' listed
each_fires 'as -l shows them' listed 'pid7::' ':entry '
"$DTRACE" -x engine=sim -Ze --emit-dof each.dof -s each.d
expect 'from an image' 0 "$(cat names)" '' "$DTRACE" --sim events.jsonl -q --load-dof each.dof

flags=()
while IFS= read -r name; do
	flags+=(-f "pid7::$name $body")
done <names
expect 'after -f' 0 "$(cat names)" '' "$DTRACE" --sim events.jsonl -q "${flags[@]}"

# fires FLAG DESCRIPTION NAME...
fires() {
	expect "$1 $2" 0 "$(printf '%s\n' "${@:3}")" '' "$DTRACE" --sim events.jsonl -q "$1" "$2 $body"
}
fires -f shop::total shop::total
fires -f 'shop::Cart::add(char*)' 'shop::Cart::add(char*)'
fires -n 'main.(*Cart).*:entry' 'main.(*Cart).Add'
fires -n 'pid7::shop::Cart::add(*:entry' 'shop::Cart::add(char*)' 'shop::Cart::add(char**)'
fires -n 'pid7::"shop::Cart::add(char**"*:entry' 'shop::Cart::add(char**)'
fires -n 'pid7::main.F[mn]:entry' main.Fn
fires -n 'pid7::shop??total:entry' shop::total
fires -n 'pid7::net/http.G?t:entry' net/http.Get
expect_like 'a message gives the whole description' 0 '' "description 'pid7::net/http.Get:entry ' matched 1 probe" \
	"$DTRACE" --sim events.jsonl -n 'pid7::net/http.Get:entry /pid/ {}'

stem=$(printf 'long%.0s' {1..70})
printf '{"probe": "pid7:app:%s:entry"}\n' "${stem}one" "${stem}two" >events.jsonl
run "$DTRACE" --sim events.jsonl -qn 'pid7:::entry { @[probefunc] = count(); } END { printa("%s\n", @); }'
is 'names that are longer than a string stay distinct' "$(awk 'NF { print length }' stdout)" $'255\n255'
shown=$(head -n 1 stdout)
expect 'and can be typed back' 0 "$shown" '' "$DTRACE" --sim events.jsonl -qn "pid7::$shown:entry $body"

cat >events.jsonl <<'END'
{"probe": "pid7:memfd:jit:shop::Cart::add(int):entry"}
{"probe": "pid7:[vdso]:time:entry"}
{"probe": "pid7:v:other:entry"}
{"probe": ["pid7", "a:b", "step$1", "entry"]}
END
fires -n 'pid7:memfd:jit:shop::Cart::add(int):entry' 'shop::Cart::add(int)'
fires -m 'pid7:memfd:jit' 'shop::Cart::add(int)'
fires -m 'memfd:jit' 'shop::Cart::add(int)'
fires -m '[vdso]' time
fires -n 'pid7:"a:b":"step$1":entry' 'step$1'

# What follows a description with no blank between still does.
expect 'predicates, lists and bodies' 0 '12345' '' sim -qn 'struct s { int a; } s; int x;
	BEGIN/x?0:1/{trace(1)}:::BEGIN/x/2==0/{trace(2)}dtrace:::BEGIN,ERROR{trace(3)}
	dtrace:::BEGIN/s.a?0:1/ // a remark
	{trace(4)}dtrace::*:BEGIN/*a:b*/{trace(5);exit(0)}'
expect_like 'a missing comma' 1 '^$' 'syntax error near "syscall::write:entry"' sim -en 'syscall::read:entry syscall::write:entry {}'
expect_like 'a field too many' 1 '^$' 'Overspecified' sim -en 'a:b:c:d:e {}'
expect_like 'a misspelt macro' 1 '^$' 'Undefined macro variable' sim -en 'pid$tagret::f:entry {}'

expect 'keywords and types as members' 0 '1 2 3 4 12 7 8' '' sim -qn '
	struct call { int self, this, xlate, size_t; } c;
	translator struct call < int n > { self = n; size_t = n + 1; };
	BEGIN {
		c.self = 1; c.this = 2; c.xlate = 3; c."size_t" = 4; p = (struct call *)alloca(16); *p = c;
		printf("%d %d %d %d %d ", p->self, p->this, p->xlate, p->size_t, offsetof(struct call, size_t));
		printf("%d %d", xlate <struct call>(7).self, xlate <struct call *>(7)->size_t);
		exit(0);
	}'

done_testing
