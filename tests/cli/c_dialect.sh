#!/usr/bin/env bash
# The C and GNU C that -C reads in headers, held to the C compiler; and headers' macros in clauses.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/tap.sh"
source "$ROOT/tests/support/layouts.sh"

# agrees NAME [DIFFERENCES]: standard input is a header.
agrees() {
	cat >header.h
	is "$1" "$(layout_differences header.h || echo failed; [[ -s asked ]] || echo 'no types')" "${2-}"
}

# prints NAME OUTPUT STATEMENTS [FLAG...]: standard input comes before the clause.
prints() {
	{
		cat
		echo "BEGIN { $3; exit(0); }"
	} >script.d
	expect "$1" 0 "$2" '' sim -Cq "${@:4}" -s script.d
}

agrees 'packed and aligned, wherever they stand' <<'END'
#define PACKED __attribute__((packed))
#define ALIGNED(n) __attribute__((__aligned__(n)))
struct after { char a; long b; } PACKED;
struct PACKED before { char a; long b; };
typedef struct { char a; int b; } PACKED ALIGNED(2) both_t;
typedef struct { char a; int b; } ignored_t PACKED;
struct members { char a; int b PACKED; char c; ALIGNED(16) char d; char e ALIGNED(sizeof(long)), f; };
struct inner { char a; struct { char b; long c; } d; union { int e; char f; }; } PACKED;
typedef unsigned long loose_t ALIGNED(4), tight_t ALIGNED(32);
typedef loose_t still_loose_t;
struct uses { char a; still_loose_t b[2]; tight_t c; char *ALIGNED(16) d; };
struct undoes { char a; tight_t b; char c; short d ALIGNED(4); } PACKED;
struct largest { char a; } __attribute__((unused, aligned, , deprecated("(")));
struct c11 { char a; _Alignas(8) char b; _Alignas(long double) char c; char d[_Alignof(tight_t)]; };
END

agrees '#pragma pack' <<'END'
#pragma pack(2)
struct two { char a; long b; int c __attribute__((aligned(8))); };
#pragma pack (push, outer, 1)
struct one { char a; long b; int c:20, d:20; };
_Pragma("pack(push, 4)")
struct four { char a; long b; char c; int :0; char d; };
#pragma pack(push)
struct still_four { char a; long b; };
#pragma pack(pop, outer)
struct two_again { char a; long b; };
#pragma pack()
struct natural { char a; long b; };
END

agrees 'bit-fields' <<'END'
enum two_bits { ZERO, THREE = 3 };
enum negative { MINUS = -2 };
struct straddles { char a:7; int b:26; short c:9; long d:50; _Bool e:1; };
struct packed { char a:3; int b:31; long c:40; char d; } __attribute__((packed));
struct unnamed { char a; long :3; char b; int :0; char c; };
struct enums { enum two_bits a:2; enum negative b:2; };
struct aligned { char a:1; int b:1 __attribute__((aligned(8))), c:31 __attribute__((packed)); };
struct wide { char a; unsigned __int128 b:60, c:70; __int128 d:5; };
typedef int loose_t __attribute__((aligned(2)));
struct whole { loose_t a:32; char b; };
union overlay { char a:2; long b:33; };
END

agrees 'enums, and constants as C computes them' <<'END'
enum sign { TOP = 1 << 31, ALL = ~0 };
enum natural { UTOP = 1U << 31, UALL = ~0U, WRAPS = UTOP * 2 };
enum wide { BELOW = 0xffffffffL, ABOVE, HUGE = 0xffffffffffffffff };
enum mixed { LOW = -1, HIGH = 0x80000000 };
enum __attribute__((packed)) small { SMALL = 200 };
enum medium { MEDIUM __attribute__((deprecated)) = -200, } __attribute__((packed));
struct point { char a; struct { int x, y[4]; } b; };
extern long table[7];
enum computed {
	CONVERTS = -1 < 0U, PROMOTES = sizeof((char)1 + (char)1), NARROWS = (unsigned char)-1 + 1,
	SKIPS = 0 && 1 / 0, CHOOSES = 1 ? 2 : 1 / 0, BALANCES = (1 ? -1 : 0U) > 0, SHIFTS = -1U >> 28,
	CHARACTER = '\xff', BINARY = 0b101, TRUTH = (_Bool)4, TEXT = sizeof("ab" "c"),
	OFFSET = __builtin_offsetof(struct point, b.y[2]), OLD = (unsigned long)&((struct point *)0)->b.y[1],
	MEMBER = sizeof(((struct point *)0)->b), LENGTH = sizeof(table) / sizeof(table[0]),
	SWAPPED = __builtin_bswap16(0x1234), NOTHING = sizeof(struct {}),
};
END

agrees 'types that D lacks' <<'END'
typedef int word_t __attribute__((mode(__word__)));
typedef unsigned __attribute__((mode(QI))) byte_t;
typedef float quad_t __attribute__((vector_size(16)));
typedef struct { char a[2]; } pair_t;
struct all {
	char a; __int128 b; char c; __uint128_t d; char e; float _Complex f; char g; _Complex long double h;
	char i; _Float128 j; char k; _Float32 l; _Float64x m; char n; quad_t o; char p; __builtin_va_list q;
	char r; _Atomic pair_t s; char t; _Atomic(_Complex float) u; int *_Atomic v; byte_t w; word_t x;
	__typeof__(1 + 1L) y; typeof(short[3]) z;
};
struct atomic_arrays {
	char a; _Atomic _Complex float b[2]; char c; _Atomic pair_t d[2][3]; char e[2]; _Atomic pair_t (f)[1], g;
};
typedef _Atomic pair_t atomic_pairs_t[2];
struct empty {};
struct tails { char a; struct empty b; int c[0]; long d[]; };
struct nothing { struct tag_only { int a; }; enum { INSIDE }; pair_t; char b;; };
END

agrees 'what makes no type' <<'END'
_Static_assert(sizeof(int) == 4, "; ) }");
__extension__ extern __inline__ __attribute__((gnu_inline)) int twice(int self) { return self * 2.0 + '}'; };
inline int plain(void) { return L'a'; }
extern int renamed(int n, char a[static n][*], struct local { int b; } *__restrict) __asm__("" "other");
extern _Noreturn void (*handler(int, void (*)(int)))(int);
extern __thread int counter;
static const struct { const char *a; double b; } pairs[] = { { "a,;", 1.5 }, [3].b = 2 }, *first = pairs;
static int pid, unsized[];
__asm__(".text");
struct last { _Static_assert(1, ""); int a; };
END

agrees "D's words as C's names, of which a script keeps D's type and variable" 'VALUE(sizeof(string)): 8 in C, 256 in D
VALUE(__alignof__(string)): 8 in C, 1 in D
VALUE(sizeof(id)): 2 in C, 4 in D' <<'END'
typedef char *string;
typedef struct stack { int depth; } stack;
typedef short id, provider;
enum { count = 3, translator, this };
struct xlate { int self, this, stringof:3, xlate, offsetof, userland[count], probe, translator, import, size_t; };
struct uses { string a; stack b; id c; provider d; char e[translator + this]; const id *const uint8_t; };
int self(int this), (stringof)(void), xlate(string string);
END

cat >c23.h <<'END'
[[deprecated("]]"), gnu::unused]] typedef unsigned char byte [[maybe_unused]];
enum small : byte { SMALL = 255 };
enum later : long;
struct [[gnu::packed]] packed { bool a; enum small b; enum later c; enum small : 3; alignas(4) char d; };
enum : unsigned long { BIG = 1'000'000'000'000, YES = true, ALIGNMENT = alignof(typeof_unqual(1L)) };
typedef typeof(nullptr) null_t;
constexpr int LIMIT = 1 << 4;
static const unsigned MASK = -1;
extern thread_local char name[LIMIT];
static_assert(LIMIT == 16);
END
prints 'C23' '16 1 12 8 1000000000000 1 8 16 4294967295 1' 'printf("%d %d %d %d %d %d %d %d %d %d",
	sizeof(struct packed), sizeof(enum small), offsetof(struct packed, d), sizeof(null_t), BIG, YES, ALIGNMENT,
	LIMIT, MASK, !false)' <<<'#include "c23.h"'

prints "a script's own structs" '5 6 3 1' 'printf("%d %d %d %d", sizeof(struct a), sizeof(struct b), sizeof(struct c), sizeof(struct d))' <<'END'
struct a { char a; int b; } __attribute__((packed));
struct c { char a:1, b:1, c:1; };
#pragma pack(2)
struct b { char a; int b; };
#pragma pack(1)
struct d { char a:1, b:1, c:1; };
END

cat >own.h <<'END'
#include <errno.h>
#include <stdlib.h>
typedef char *string;
self int depth;
int total;
inline int failed = errno != 0;
#define ROOM alloca(8)
END
prints "a header of D, and D's names after headers that have them too" 'b 0 /b 0 3 1 1 abc 1' '
	self->errno = errno; @errno = count(); name = strjoin("ab", "c"); total = ++self->depth + 2;
	printf("%s %d %s %d %d %d %d %s ", basename("a/b"), self->errno, strchr("a/b", 47), failed, total, ROOM != NULL,
		arg0 == NULL, name); printa("%@d", @errno)' -D_GNU_SOURCE <<'END'
#include "own.h"
#include <libgen.h>
#include <string.h>
#ifndef ENOENT
#error errno.h was not read
#endif
string name;
END

prints 'macros that expand to GNU C' '1 0 ::1 3412 3412 2 7' '
	this->a = (struct in6_addr *)alloca(16); this->a->s6_addr[15] = 1; x = 0x1234;
	printf("%d %d %s %x %x %d %" PRId64, IN6_IS_ADDR_LOOPBACK(this->a), IN6_IS_ADDR_V4MAPPED(this->a),
		inet_ntoa6(this->a), be16toh(x), __swab16(x), offsetof(struct sockaddr_in, sin_port),
		({ int once = ++y + 2; once + once + y; }))' <<'END'
#include <endian.h>
#include <inttypes.h>
#include <stddef.h>
#include <netinet/in.h>
#include <linux/swab.h>
END

prints "C23's words stay free for a script" '3' 'bool = 1; true = 2; printf("%d", bool + true)' </dev/null

echo 'struct sizes { char größe, 幅, a$b, 𝑥; };' >names.h
prints 'names beyond ASCII' '0 1 2 3 \U000000e9' 'printf("%d %d %d %d \\U000000e9", s.größe, offsetof(struct sizes, 幅),
	offsetof(struct sizes, a$b), offsetof(struct sizes, "𝑥"))' <<<$'#include "names.h"\nstruct sizes s;'

echo 'struct point { int x; }; typedef struct { enum { A } a; } item_t;' >twice.h
expect 'two programs include one header' 0 '4' '' sim -Cq -n $'#include "twice.h"\nstruct point p;' \
	-n $'#include "twice.h"\nBEGIN { q = p; trace(sizeof(item_t)); exit(0); }'

# refused NAME MESSAGE HEADER
refused() {
	echo "$3" >bad.h
	expect_like "$1" 1 '^$' "\"bad.h\", line 1: $2" sim -Ces - <<<'#include "bad.h"'
}
refused 'two bodies for one tag' 'type redeclared: struct a' 'struct a { int x; }; struct a { long x; };'
refused 'an odd alignment' 'an alignment .* power of two' 'struct a { int x __attribute__((aligned(3))); };'
refused 'a layout that is not known' '.*ms_struct' 'struct a { int x:1; } __attribute__((ms_struct));'
refused 'an attribute that does not end' 'syntax error' 'int a __attribute__((aligned(8'

done_testing
