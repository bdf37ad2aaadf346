#!/bin/bash
# The object of dtrace -G, and the programs that are linked with it.
source "$(dirname "$0")/../support/tap.sh"
source "$ROOT/tests/support/usdt.sh"

has jq || skip_all 'no jq'
(($(getconf LONG_BIT) == 64)) || skip_all 'only the notes of 64-bit programs are read'

write_shop
"$DTRACE" -h -s p.d
gcc -O2 -fPIC -ffunction-sections -c m.c
cp m.o before.o
expect '-G' 0 '' '' "$DTRACE" -G -s p.d m.o
check 'its input is unchanged' cmp m.o before.o
mkdir elsewhere
(cd elsewhere && "$DTRACE" -G -s "$SCRATCH/p.d" -o q.o)
check 'it is the same from elsewhere, and without objects' cmp p.o elsewhere/q.o
like 'it defines the semaphore' "$(readelf -sW p.o)" ' 2 OBJECT +GLOBAL DEFAULT +[0-9]+ shop_sale_semaphore'
is 'it has the probe, with no sites' "$(sites p.o)" 'shop::sale 0'

# is_sound FILE: its note names the sections that are there, and the loader has nothing odd to do.
is_sound() {
	local sections base semaphore
	sections=$(readelf -SW "$1")
	read -r base semaphore < <(readelf -n "$1" | sed -n 's/.*Base: 0x\(.*\), Semaphore: 0x/\1 /p')
	[[ $sections =~ \.stapsdt\.base\ +PROGBITS\ +$base && $sections =~ \.probes\ +PROGBITS ]] &&
		nm "$1" | grep -q "^$semaphore . shop_sale_semaphore" &&
		readelf -lW "$1" | grep -q 'GNU_STACK.* RW ' && ! readelf -d "$1" | grep -q TEXTREL
}

for linker in bfd gold lld; do
	has "ld.$linker" || { skip "$linker" "no ld.$linker" && continue; }
	for kind in -pie -no-pie -static -shared; do
		link=(gcc "-fuse-ld=$linker" "$kind" '-Wl,--gc-sections,--fatal-warnings' m.o p.o)
		if [[ $kind == -shared ]]; then
			expect "$linker $kind" 0 '' '' "${link[@]}" -o m
		else
			builds "$linker $kind" m "${link[@]}"
		fi
		check '... is sound' is_sound m
		is '... and lists its site' "$(sites m)" 'shop:main:sale 1'
	done
done

echo '#include "p.h"
void unused(int n) { SHOP_SALE(n); }' >unused.c
for compiler in gcc clang; do
	for linker in bfd gold lld; do
		if ! has "$compiler" || ! has "ld.$linker"; then
			skip "$compiler and $linker" 'one is missing'
			continue
		fi
		builds "$compiler and $linker: a site that nothing calls" m "$compiler" -O2 \
			"-fuse-ld=$linker" -ffunction-sections -Wl,--gc-sections m.c unused.c p.o
		is '... keeps its code' "$(sites m | sort)" $'shop:main:sale 1\nshop:unused:sale 1'
	done
done

gcc m.o p.o -o m
is 'the site is where the note says' \
	"$("$DTRACE" --dump-dof m -x oformat=json | jq '.images[0].providers[0].probes[0] | .address + .offsets[0]')" \
	"$(($(readelf -n m | sed -n 's/.*Location: \([^,]*\),.*/\1/p')))"
expect_like 'as text' 0 'Provider shop.*Probe sale\(int\) in main.*call sites: 0x' '^$' "$DTRACE" --dump-dof m
strip m
is 'strip leaves all but the name of the function' "$(sites m)" 'shop::sale 1'
builds 'the same provider twice' m gcc m.o p.o elsewhere/q.o
is '... is there once' "$(sites m)" 'shop:main:sale 1'
ar rcs libshop.a p.o
builds 'from an archive' m gcc -fuse-ld=bfd m.o libshop.a
is '... it is drawn in' "$(sites m)" 'shop:main:sale 1'
gcc -O2 -flto -c m.c -o lto.o
"$DTRACE" -G -s p.d lto.o
builds 'with LTO' m gcc -O2 -flto lto.o p.o
is '... the site is listed' "$(sites m)" 'shop:main:sale 1'

# machine FILE
machine() {
	readelf -h "$1" | sed -nE 's/(.*Data:.*) endian/\1/; s/.*(Class|Data|Machine):.* //p' | xargs
}

if [[ $(uname -m) == x86_64 ]]; then
	like 'it keeps control-flow protection on' "$(readelf -n p.o)" 'IBT, SHSTK'
	"$DTRACE" -32 -G -s p.d -o 32.o
	is '-32' "$(machine 32.o)" 'ELF32 little 80386'
	gcc -m32 -fno-pic -c m.c -o m32.o
	expect '... links' 0 '' '' ld -m elf_i386 -e main m32.o 32.o -o m32
	like '... and its sites are dumped' "$("$DTRACE" --dump-dof m32)" 'Probe sale\(int\) in main.*call sites: 0x'
	CC=gcc CFLAGS='-O2 -m32 -MD' "$DTRACE" -G -s p.d -o flags.o
	check 'CC and CFLAGS choose the machine' cmp flags.o 32.o
	expect 'a model that the objects are not of' 1 '' \
		'dtrace: failed to link script p.d: m.o is a 64-bit object, not a 32-bit one' \
		"$DTRACE" -32 -G -s p.d m.o
	expect 'objects for two machines' 1 '' \
		'dtrace: failed to link script p.d: m.o and m32.o are for different machines' \
		"$DTRACE" -G -s p.d m.o m32.o
fi
while read -r target expected; do
	if ! has clang || ! has ld.lld; then
		skip "$target" 'no clang or no lld'
		continue
	fi
	clang "--target=$target-linux-gnu" -O2 -c m.c -o cross.o
	"$DTRACE" -G -s p.d cross.o -o cross-p.o
	is "for $target" "$(machine cross-p.o)" "$expected"
	expect '... it links' 0 '' '' ld.lld --gc-sections -e main cross.o cross-p.o -o cross
	like '... and keeps its DOF' "$(sites cross)" '^shop:(main)?:sale'
done <<'END'
aarch64 ELF64 little AArch64
powerpc64 ELF64 big PowerPC64
END

cat >t.d <<'END'
typedef struct { int id; } orderinfo_t;
provider shop {
	probe order__placed(struct order *o, char *who, int n) : (int n, string who, orderinfo_t *o);
	probe hidden(int) : ();
};
#pragma D attributes Evolving/Evolving/Common provider shop args
END
cat >t.c <<'END'
#include "t.h"
static void first(void) { SHOP_ORDER_PLACED(0, "a", 1); SHOP_ORDER_PLACED(0, "b", 2); }
int main(void) { first(); SHOP_ORDER_PLACED(0, "c", 3); return 0; }
END
"$DTRACE" -h -s t.d && "$DTRACE" -G -s t.d
builds 'a provider with translations' t gcc t.c t.o
is 'sites are listed by function' "$(sites t)" \
	$'shop:first:order-placed 2\nshop:main:order-placed 1\nshop::hidden 0'
is 'types, mappings and attributes' \
	"$("$DTRACE" --dump-dof t.o -x oformat=json | jq -c '.images[0].providers[0] | .attributes.args,
		(.probes[] | [.native_types, .translated_types, .mapping])')" \
	'"Evolving/Evolving/Common"
[["struct order *","char *","int"],["int","string","orderinfo_t *"],[2,1,0]]
[["int"],[],[]]'
done_testing
