#!/bin/bash
# dtrace --dump-dof, as text and as JSON.
# shellcheck disable=SC2016 # the dollar signs are D's
source "$(dirname "$0")/../support/tap.sh"

# query FILE FILTER
query() {
	"$DTRACE" --dump-dof "$1" -x oformat=json | jq -c "$2"
}

"$BUILD/tests/tools/dof_samples"

run "$DTRACE" --dump-dof narrow.macho
is 'shows where an image is' "$(head -n 5 stdout)" 'Mach-O file with 1 DOF image

Image 0: Mach-O section 2 (__TEXT,__dof_demo012345)
  DOF version 3, LP64, big-endian, 1013 bytes, 1013 loadable
  offset 247, address 0x4000, machine 0x12'
like 'shows its sections' "$stdout" ' 5 PROVIDER +0xf +668 +44 +4 +0 yes'
is 'shows a provider' "$(sed -n '/^Provider demo/,/^$/p' stdout)" 'Provider demo
  attributes Evolving/Evolving/Common provider
  attributes Private/Private/Unknown module
  attributes Private/Obsolete/Unknown function
  attributes Stable/Standard/ISA name
  attributes Unstable/External/Platform args
  Probe request-done(int, struct request *) in serve
    args[0]: conninfo_t *, from argument 1
    args[1]: int, from argument 0
    args[2]: string, from argument 1
    address: 0xfffffffffffffff1, SETX relocation against $dtrace.serve, addend 8
    call sites: 0x10, 0x2b from the address
    is-enabled sites: 0x4 from the address
  Probe request-done(char *) in main
    args[0]: char *, from argument 0
    address: 0x0
    call sites: -0x100 from the image
    is-enabled sites: -0x200, 0x8 from the image'

is 'JSON has an image for each slice' "$(query fat.macho '[.container, (.images[].providers[].name)]')" \
	'["fat Mach-O","demo","bare","demo","bare"]'
is 'offsets are unsigned before version 3' \
	"$(query wide.elf '.images[0].providers[0].probes[1] | [.offsets_from, .offsets]')" '["address",[4294967040]]'
is 'JSON keeps the characters of a name' "$(query little.dof '.images[0].providers[1].probes[0] | [.function, .name]')" \
	'["café","\"start\"\u001b[0m\n"]'
expect_like 'JSON keeps all 64 bits' 0 '"address":18446744073709551601,' '^$' \
	"$DTRACE" -x oformat=json --dump-dof little.dof

"$DTRACE" -x engine=sim -x nspec=3 -x encoding=ascii --emit-dof count.dof \
	-n 'pid$target:a.out::entry /pid == $target/ { @calls[probefunc] = count(); printf("%d\n", self->n++); }'
expect_like 'shows a program' 0 'nspec = 3.*encoding = ascii.*Enabling 0: pid\$target:a.out::entry, line 1
  Predicate.* ldgs DT_VAR\(278\).*user relocation: DT_INTEGER\[0\] is \$target.*COUNT into @calls, keys 2.*PRINTF "%d\\n".*variable n: id 1280, thread scalar, read, written' \
	'^$' "$DTRACE" --dump-dof count.dof
is 'JSON shows a program' \
	"$(query count.dof '.images[0].enablings[0] | [.provider, .predicate.relocations[0].symbol,
		(.predicate.instructions[-1].text | .[:3]), (.actions[] | .aggregation // .format // .name)]')" \
	'["pid$target","$target","ret","DIFEXPR","DIFEXPR","calls","%d\n"]'

objcopy --add-section .one=little.dof --add-section .two=count.dof "$BUILD/obj/base/error.o" real.o
is "finds DOF in a compiler's object" "$(query real.o '[.images[].section] | sort')" '[".one",".two"]'
expect 'an object with no DOF' 0 'ELF file with 0 DOF images' '' "$DTRACE" --dump-dof "$DTRACE"
is 'reads standard input' "$(query - .container <wide.macho)" '"Mach-O"'
expect '-o names the output' 0 '' '' "$DTRACE" --dump-dof big.dof -o out.txt
like 'which has the dump' "$(<out.txt)" 'Provider bare'

head -c 1200 wide.elf >cut.elf
expect 'a truncated file' 1 '' \
	'dtrace: failed to dump cut.elf: ELF section 2 (.SUNW_dof): it runs past the end of the object' \
	"$DTRACE" --dump-dof cut.elf -x oformat=json
expect 'an endless file' 1 '' 'dtrace: failed to dump /dev/zero: not DOF, ELF or Mach-O: the magic number is wrong' \
	"$DTRACE" --dump-dof /dev/zero
expect 'a directory' 1 '' 'dtrace: failed to dump .: failed to read it: Is a directory' "$DTRACE" --dump-dof .
expect 'a missing file' 1 '' 'dtrace: failed to open none: No such file or directory' "$DTRACE" --dump-dof none
expect_like 'a full disk' 1 '^$' 'No space left' "$DTRACE" --dump-dof big.dof -o /dev/full
expect_like 'another format' 2 '^$' 'oformat=text or' "$DTRACE" --dump-dof big.dof -x oformat=folded
expect_like 'a second file' 2 '^$' 'takes one file' "$DTRACE" --dump-dof big.dof little.dof

done_testing
