#!/bin/bash
# Compiling from the command line: listings, DOF files, the preprocessor and libraries.
# shellcheck disable=SC2016 # the dollar signs are D's
source "$(dirname "$0")/../support/tap.sh"

echo 'pid$target:a.out::entry /pid == $target/ { self->n++; }' >flow.d
expect_like '-S lists the DIF' 0 '^$' 'OFF OPCODE.*ldgs.*setx.*ret.*\$target.*ldts.*add.*stts' sim -S -e -s flow.d
expect '--emit-dof needs no process' 0 '' '' sim --emit-dof flow.dof -s flow.d -n 'END { printf("the end"); }'
is 'the image is DOF' "$(head -c 4 flow.dof)" $'\x7fDOF'
check 'the image holds every program' grep -qa 'the end' flow.dof
check 'the image leaves $target open' grep -qaF 'pid$target' flow.dof
cp flow.dof before.dof
expect_like 'a failed compilation' 1 '^$' 'syntax error' sim --emit-dof flow.dof -n 'END {'
check 'leaves the old image' cmp -s flow.dof before.dof
expect 'an image that cannot be written' 1 '' 'dtrace: failed to write none/x.dof: No such file or directory' \
	sim --emit-dof none/x.dof -n BEGIN

mkdir include
echo 'struct flags { unsigned a:3, b:7; char c; };' >include/flags.h
cat >macros.d <<'END'
#!/usr/bin/dtrace -Cs
#include <flags.h>
#define TWICE(x) ((x) * 2)
#pragma D option quiet
struct flags f;
BEGIN
/TWICE(N) == 6/
{
#if defined(GONE) || !__SUNW_D
	printf("wrong ");
#endif
	f.b = 127;
	printf("%d %d %d %d", sizeof(f), offsetof(struct flags, c), f.a, $1);
	exit(0);
}
END
expect '-C with -D, -U and -I; a header keeps C layout' 0 '4 2 0 8' '' sim -C -DN=3 -DGONE -UGONE -I include -s macros.d 8
sed 's/$/\r/; 1s/^/\xef\xbb\xbf/' macros.d >windows.d
expect '-C with CRLF and a byte-order mark' 0 '4 2 0 8' '' sim -C -DN=3 -I include -s windows.d 8
expect_like '-H names the headers' 0 '' 'include/flags.h' sim -CHe -DN=3 -I include -s macros.d 8
expect_like 'lines are the script'"'"'s own after -C' 1 '^$' 'macros.d: line 7: failed to resolve N' sim -C -I include -s macros.d 8
echo 'int int x;' >include/bad.h
expect_like 'an error in a header names it' 1 '^$' '"include/bad.h", line 1: invalid type combination' \
	sim -C -I include -s - <<<'#include <bad.h>'
expect_like 'the preprocessor fails' 1 '^$' 'Preprocessor failed to process input program' sim -C -s - <<<'#if'
expect_like 'the preprocessor is missing' 1 '^$' 'Preprocessor not found: /none/cpp' sim -C -x cpppath=/none/cpp -s flow.d
expect_like '-X takes only its letters' 1 '^$' 'failed to set -X q' sim -X q -s flow.d
for header in stddef stdarg stdio stdlib stdint string signal time fcntl pthread unistd dirent errno netdb termios \
	sys/types sys/stat sys/socket sys/uio sys/mman sys/epoll sys/un sys/wait netinet/in netinet/tcp linux/fs; do
	echo "#include <$header.h>"
done >system.d
echo 'BEGIN { printf("%d %d %d %d", sizeof(struct sockaddr_in), sizeof(struct iovec), S_IFDIR, errno + EIO); exit(0); }' >>system.d
expect "the system's headers compile" 0 '16 16 16384 5' '' sim -Cqs system.d

mkdir library
printf 'inline int A = Z + EPERM;\n#pragma D depends_on library z.d\n' >library/a.d
printf '#pragma D depends_on library errno.d\n#pragma D depends_on provider syscall\ninline int Z = 40;\n' >library/z.d
printf '#pragma D depends_on provider nobody\ninline int SKIPPED = 1;\n' >library/m.d
expect '-L loads in the order of depends_on' 0 41 '' sim -L library -qn 'BEGIN { trace(A); exit(0); }'
expect_like 'a library with an unmet dependency is skipped' 1 '^$' 'failed to resolve SKIPPED' sim -L library -n 'BEGIN { SKIPPED; }'
expect_like 'nolibs' 1 '^$' 'failed to resolve EPERM' sim -x nolibs -n 'BEGIN { EPERM; }'
echo 'inline int B = ;' >library/b.d
expect_like 'an error in a library names it' 1 '^$' '"library/b.d", line 1: syntax error' sim -L library -n BEGIN
done_testing
