#!/bin/bash
# -h and -G as real builds call them, and provider files both loose and wrong.
source "$(dirname "$0")/../support/tap.sh"
source "$ROOT/tests/support/usdt.sh"
drop_privileges

# call ARGUMENT...: dtrace succeeds in silence.
call() {
	expect "$project: $*" 0 '' '' "$DTRACE" "$@"
}

# uses HEADER STATEMENTS: writes conftest.c and compiles it.
uses() {
	printf '#include "%s"\nint main(void) { %s; return 0; }\n' "$1" "$2" >conftest.c
	check "$project: compiles" gcc -Wall -Wextra -Werror -fPIC -c conftest.c
}

write_shop
mkdir include sub

project=PostgreSQL
printf '%s\n' '#define bool char' '#define Oid unsigned int' \
	'provider postgresql { probe sort__done(bool, Oid, const char *); };' >probes.d
call -C -h -s probes.d -o probes.h.tmp
sed 's/POSTGRESQL_/TRACE_POSTGRESQL_/g' probes.h.tmp >probes.h
uses probes.h 'if (TRACE_POSTGRESQL_SORT_DONE_ENABLED()) TRACE_POSTGRESQL_SORT_DONE(1, 2, "")'
call -C -G -s probes.d conftest.o -o probes.o
builds "$project: links" a gcc conftest.o probes.o
is "$project: its macros set the sizes" "$(notes a)" 'postgresql:sort__done -1 4 8'

project=CPython
echo 'provider python { probe gc__start(int); };' >pydtrace.d
export CC='gcc -pthread' CFLAGS='-O2 -DNAME="a b"'
call -o include/pydtrace_probes.h -h -s pydtrace.d
check "$project: the guard" grep -q '^#ifndef .*PYDTRACE_PROBES_H' include/pydtrace_probes.h
sed -i 's/PYTHON_/PyDTrace_/' include/pydtrace_probes.h
uses include/pydtrace_probes.h 'if (PyDTrace_GC_START_ENABLED()) PyDTrace_GC_START(2)'
call -o pydtrace.o -G -s pydtrace.d conftest.o
builds "$project: links" a gcc conftest.o pydtrace.o
for text in 'BEGIN{}' BEGIN; do
	echo "$text" >conftest.d
	call -G -s conftest.d -o empty.o
	builds "$project: $text gives an object" a gcc conftest.o empty.o
done
unset CC CFLAGS
expect "$project: -q prints no banner" 0 '' '' "$DTRACE" -x engine=sim -q -n 'BEGIN { exit(0); }'

project=Ruby
call -h -s p.d
mv p.h plain.h
call -xnolibs -h -s p.d
check "$project: the same header" cmp p.h plain.h
call -x nolibs -h -s p.d
check "$project: the same header" cmp p.h plain.h
uses p.h 'SHOP_SALE(-3)'
cp conftest.o conftest.oo
call -G -s p.d conftest.o
check "$project: the object is not rewritten" cmp conftest.o conftest.oo
builds "$project: links" a gcc conftest.o p.o
echo '#define COUNT short' >include/types.h
printf '%s\n' '#include "types.h"' 'provider ruby { probe raise(COUNT); };' >ruby.d
call -h -C -I include -s ruby.d
uses ruby.h 'RUBY_RAISE(1)'
is "$project: the included type" "$(notes conftest.o)" 'ruby:raise -2'

project=Erlang
cp ruby.d erlang_dtrace.d
uses ruby.h 'if (RUBY_RAISE_ENABLED()) return 1'
call -G -C -I include -o erlang.o -s erlang_dtrace.d conftest.o
builds "$project: links" a gcc conftest.o erlang.o

project=QEMU
echo 'provider qemu { probe load(void * self, bool this, const char * string, uint64_t xlate); };' >trace.dtrace
call -DSTAP_SDT_V2 -o trace.h -h -s trace.dtrace
call -DSTAP_SDT_V2 -o trace.o -G -s trace.dtrace
uses trace.h 'if (QEMU_LOAD_ENABLED()) QEMU_LOAD(0, (_Bool)1, "", 1)'
builds "$project: links" a gcc -rdynamic conftest.o trace.o
like "$project: its semaphores are exported" "$(nm -D a)" ' D qemu_load_semaphore'

project=GLib
echo 'provider glib { probe mem__alloc(size_t, uintmax_t); };' >sub/glib_probes.d
call -h -s sub/glib_probes.d -o glib.h
call -G -s sub/glib_probes.d -o glib.o
uses glib.h 'GLIB_MEM_ALLOC(1, 2UL)'
builds "$project: links" a gcc conftest.o glib.o
is "$project: the sizes" "$(notes a)" 'glib:mem__alloc 8 8'

project='as SystemTap allows'
call -fPIC -G -s sub/glib_probes.d
check "$project: the output is in the current folder" cmp glib_probes.o glib.o
printf '%s\n' 'provider db2 {' '	# file: a.c' '	probe return(char * const p); // why' '}' \
	'provider db2 { probe later(); }' >loose.d
call -h -s loose.d
uses loose.h 'DB2_RETURN(0); DB2_LATER()'
is "$project: both probes" "$(notes conftest.o)" $'db2:later\ndb2:return 8'
cp ruby.d include
call -C -h -s include/ruby.d -o beside.h
printf '\357\273\277provider shop {\r\n\tprobe sale(int);\r\n};' >p.d
call -h -s p.d
check 'a byte-order mark and CRLF change nothing' cmp p.h plain.h

# wrong NAME CAUSE TEXT: line 2 is at fault.
wrong() {
	local mode
	printf 'provider shop {\n%s\n};\n' "$3" >bad.d
	for mode in -h -G; do
		expect_like "$mode: $1" 1 '^$' "^dtrace: failed to compile script bad.d: line 2: $2" \
			"$DTRACE" "$mode" -s bad.d -o out/new
		"$DTRACE" "$mode" -s bad.d -o out/old 2>/dev/null
	done
	is '... and nothing is written' "$(ls out) $(cat out/old)" 'old kept'
}

mkdir out
echo kept >out/old
wrong 'a syntax error' 'syntax error near ";"' 'probe a(int;'
wrong 'a misspelt keyword' 'syntax error near "prob"' 'prob a(int);'
wrong 'a hyphen' 'syntax error near "-"' 'probe a-b(int);'
wrong 'a repeat' 'probe redeclared: shop:a' 'probe a(); probe a(int);'
wrong '13 arguments' 'probe a has 13 arguments' "probe a($(printf 'int, %.0s' {1..12}) int);"
wrong 'a clash of macros' 'probes a__b and a_b would both define the macro SHOP_A_B' 'probe a__b(); probe a_b();'
wrong 'a clash with _ENABLED' 'probes a and a_enabled would' 'probe a(); probe a_enabled();'
wrong 'varargs' 'probe input prototype may not use a variable' 'probe a(int, ...);'
wrong 'a mapping from nothing' 'parameter is not declared' 'probe a(int x) : (int y);'
wrong 'a misspelt provider' '(syntax error|expected predicate)' '}; provder a { probe b();'
wrong 'cpp without -C' 'invalid control directive: #ifdef' '#ifdef X'

printf 'provider shop { probe a(); };\nstray\n' >bad.d
expect_like 'a stray word' 1 '^$' 'bad.d: line 2: expected predicate' "$DTRACE" -h -s bad.d -o out/old
expect 'a missing object' 1 '' \
	'dtrace: failed to link script p.d: failed to open none.o: No such file or directory' \
	"$DTRACE" -G -s p.d none.o -o out/old
expect_like 'an output that is an object' 1 '^$' 'would replace the object conftest.o' \
	"$DTRACE" -G -s conftest.d conftest.o
expect_like 'an output that is the script' 2 '^$' 'one of the scripts' "$DTRACE" -h -s p.d -o p.d
for mode in -h -G; do
	expect_like "$mode with no file" 2 '^$' "^dtrace: $mode requires a provider file" "$DTRACE" "$mode"
	expect_like "$mode to a full disk" 1 '^$' 'No space left on device$' "$DTRACE" "$mode" -s p.d -o /dev/full
	expect_like "$mode to a missing folder" 1 '^$' 'no/out: No such file' "$DTRACE" "$mode" -s p.d -o no/out
done
is 'the old output is still there' "$(ls out) $(cat out/old)" 'old kept'
done_testing
