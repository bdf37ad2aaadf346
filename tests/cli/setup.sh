#!/bin/bash
# "make setup" and configure on a system that is not Debian: one with no apt, and with things absent or old.
source "$(dirname "$0")/../support/tap.sh"

mkdir bin
for name in as autoconf bison clang dirname flex g++ gcc gdb jq ld mktemp objcopy pkg-config rm sed sort strace uname; do
	! type -P "$name" >/dev/null || ln -s "$(type -P "$name")" bin
done
[[ -e bin/autoconf ]] || ln -s "$(type -P true)" bin/autoconf
flags=()
is_live || flags=(--disable-live)

setup() {
	PATH=$SCRATCH/bin CC=gcc "$ROOT/tools/setup" "${flags[@]}"
}

# names NAME LINE...: setup fails, and names just those.
names() {
	expect "$1" 1 '' "$(printf '%s\n' "setup: these are missing, or too old. Install them from your system's packages:" "${@:2}")" setup
}

expect 'with everything there, it says nothing' 0 '' '' setup

mv bin/{flex,bison} .
printf '#!/bin/sh\necho "bison (GNU Bison) 3.0.4"\n' >bin/bison
chmod +x bin/bison
names 'a program that is absent, and one that is old' 'flex (Debian: flex)' 'bison 3.6 or later (Debian: bison)'
sed -i s/3.0.4/3.10/ bin/bison
names 'versions compare as numbers' 'flex (Debian: flex)'
mv flex bison bin

mv bin/gcc .
names 'without a compiler, the libraries are not blamed' 'gcc (Debian: gcc)'
mv gcc bin

mkdir -p old/json-c
echo 'long json_object_get_int64(void *object);' >old/json-c/json.h
CPPFLAGS=-I$SCRATCH/old names 'a library that is old' 'json-c 0.14 or later (Debian: libjson-c-dev)'
expect_like 'stops configure too' 1 '' $'too old:\njson-c 0.14 or later \\(Debian: libjson-c-dev\\)\nOn Debian' \
	"$ROOT/configure" "${flags[@]}" CC=gcc CPPFLAGS="-I$SCRATCH/old"

# The system's headers, but for libiberty's, which are where Red Hat has them or nowhere.
mkdir include
ln -s /usr/include/* include
rm -f include/{libiberty,demangle.h}
headers="-nostdinc -isystem $(gcc -print-file-name=include) -isystem $SCRATCH/include"
headers+=" -isystem $SCRATCH/include/$(gcc -print-multiarch)"
CPPFLAGS=$headers names 'a header that is absent' 'libiberty, of binutils 2.34 or later (Debian: libiberty-dev)'
cp -n "$(find /usr/include/ -maxdepth 2 -name demangle.h -printf %h -quit)"/{ansidecl,demangle,libiberty}.h include 2>/dev/null
CPPFLAGS=$headers expect "demangle.h is found in Red Hat's place" 0 '' '' setup
# shellcheck disable=SC2086 # a word for each flag
expect 'by the source too' 0 '' '' gcc -D_GNU_SOURCE $headers -I"$ROOT" -fsyntax-only "$ROOT/object/demangle.c"
done_testing
