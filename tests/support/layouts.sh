# shellcheck shell=bash
# Holds what -C makes of a header to what the C compiler makes of it. Needs ROOT and DTRACE.

# Each macro means the same in C and in D. FIELD sets just the bits that DWARF names, and reads them.
layout_macros() {
	cat <<'END'
#define ONES(width) (-1UL >> (64 - (width)))
#define FIELD(type, path, bit, width) SHOW(( \
	test_words[(bit) / 64] = ONES(width) << (bit) % 64, \
	test_words[(bit) / 64 + 1] = ONES(width) >> 1 >> (63 - (bit) % 64), \
	test_value = (long)((type *)test_words)->path, \
	test_words[(bit) / 64] = test_words[(bit) / 64 + 1] = 0, test_value))
unsigned long test_words[2048];
long test_value;
END
}

# layout_differences HEADER [-D... | -I...]: prints a line for each size, alignment, offset, bit-field
# or enumerator on which the two disagree, or why one of them failed. Leaves what was asked in the
# file "questions". STD is the C dialect.
layout_differences() {
	local header=$1 cc=(gcc "-std=${STD:-gnu17}" -w -Wno-packed-bitfield-compat -Wno-psabi "${@:2}")

	printf '#!/bin/sh\nexec cpp -std=%s -w "$@"\n' "${STD:-gnu17}" >cpp-std
	chmod +x cpp-std
	"${cc[@]}" -gdwarf-5 -fno-eliminate-unused-debug-types -c -x c -o types.o "$header" 2>&1 || return
	readelf --debug-dump=info types.o | awk -f "$ROOT/tests/support/layouts.awk" >questions
	{
		echo "#include \"$header\""
		layout_macros
		echo '#define VALUE(value) (long)(value),'
		printf '%s\n' '#define SHOW(value) __builtin_printf("%ld\n", value);'
		grep '^#' questions
		echo 'static const long test_values[] = {'
		grep ^VALUE questions
		echo '0 }; int main(void) {'
		echo 'for (unsigned i = 0; i + 1 < sizeof(test_values) / sizeof(long); i++) SHOW(test_values[i])'
		grep ^FIELD questions
		echo '}'
	} >answers.c
	{
		echo "#include \"$header\""
		layout_macros
		echo '#define VALUE(value) SHOW((long)(value))'
		printf '%s\n' '#define SHOW(value) printf("%d\n", value);'
		grep '^#' questions
		grep '^[VF]' questions | sort -s -r -k1.1,1.1 | tee asked |
			awk 'NR % 50 == 1 { print "BEGIN {" } { print } NR % 50 == 0 { print "}" } END { if (NR % 50) print "}" }'
		echo 'BEGIN { exit(0); }'
	} >answers.d
	"${cc[@]}" -ffunction-sections -fdata-sections -Wl,--gc-sections -o answers answers.c 2>&1 || return
	./answers >from-c
	{ "$DTRACE" -x engine=sim -x cpppath=./cpp-std -x bufsize=16m -Cq "${@:2}" -s answers.d >from-d; } 2>&1 || return
	paste asked from-c <(grep . from-d) | awk -F '\t' '$2 "" != $3 "" { print $1 ": " $2 " in C, " $3 " in D" }'
}
