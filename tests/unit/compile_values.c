/*
 * What D's expressions, declarations and statements mean: each row is compiled, run and compared.
 */
#include <stdlib.h>
#include <string.h>

#include "tests/support/simulate.h"
#include "tests/support/suite.h"

struct row {
	const char *declarations;
	const char *statements;
	const char *integer; /* an expression, printed last */
	const char *expected;
};

#define POINT "struct point { char tag; long x; short y; };"
#define PAIR                                                                                       \
	"struct pair { int sum; string text; char code[4]; int unset; };"                          \
	"translator struct pair < int n > { sum = n + n; text = lltostr(n); code = \"abc\"; };"
#define NEW(type) "p = (" type " *)alloca(sizeof(" type "));"

static const struct row rows[] = {
	/* Constants */
	{ "", "", "1 + 2 * 3 - 4 / 2", "5" },
	{ "", "", "010 + 0x10 + 10", "34" },
	{ "", "", "'a' + '\\n' + '\\x01' + '\\101'", "173" },
	{ "", "", "'ab'", "24930" },
	{ "", "", "sizeof(1) + sizeof(1L) + sizeof(0xffffffff) + sizeof(4294967295)", "24" },
	{ "", "", "-1U", "4294967295" },
	{ "", "", "sizeof(\"a\\tb\")", "4" },
	{ "", "printf(\"%s|\", \"a\\\nb\\q\\x41\\102\");", "0", "ab\\qAB|0" },
	{ "", "", "1 ^^ 2", "0" },
	{ "", "", "(-9223372036854775807 - 1) / -1", "-9223372036854775808" },
	/* Signs */
	{ "", "a = -9; b = 4;", "a / b * 100 + a % b", "-201" },
	{ "", "a = 17; b = -5;", "a % b", "2" },
	{ "", "a = -8;", "(a >> 1) * 100 + (-8 >> 1)", "-404" },
	{ "", "a = -1; b = 1U;", "(a < 1) * 10 + (a < b)", "10" },
	{ "", "a = -1;", "(uint8_t)a + (long)(int8_t)200", "199" },
	{ "", "a = (int16_t)-2;", "(long)(uint32_t)a", "4294967294" },
	/* Where D is not C: no promotion to int, and no narrowing on the way. */
	{ "char c;", "c = 1;", "sizeof(c + c)", "1" },
	{ "", "a = 0x7fffffff;", "(a + a) / 2", "2147483647" },
	{ "uint8_t small;", "big = 0x1ff; small = big;", "small == 0x1ff", "1" },
	{ "uint8_t small;", "small = 0x1ff;", "small == 0xff", "1" },
	/* Order and short circuits */
	{ "", "a = 0; b = 0 && a++; b = 1 || a++; b = 1 && a++;", "a", "1" },
	{ "", "a = 5; b = a++; c = --a;", "a * 100 + b * 10 + c", "555" },
	{ "", "a = 3; a <<= 2; a |= 1; a -= 3; a *= 3; a /= 4; a %= 4; a ^= 6; a &= 13;", "a",
	  "5" },
	{ "", "a = (b = 2, b + 1);", "a ? (a > 5 ? 1 : 2) : 3", "2" },
	{ "", "k = 0; n[0] = 10; n[k++] += 5;", "n[0] * 10 + k", "151" },
	/* Variables */
	{ "", "x = 1; self->x = 2; this->x = 3;", "x * 100 + self->x * 10 + this->x", "123" },
	{ "", "fresh++;", "sizeof(fresh)", "8" },
	{ "", "n[\"a\", 1] = 4; n[\"a\", 2] = 5; self->n[1] = 6;",
	  "n[\"a\", 1] * 100 + n[\"b\", 1] + self->n[1]", "406" },
	{ "", "n[1] = 2; n[2] = 3; m[3, 2] = 9;", "m[n[n[1]], n[1]]", "9" },
	{ "", "n[1, 2, 3, 4, 5, 6, 7, 8] = 9;", "n[1, 2, 3, 4, 5, 6, 7, 8]", "9" },
	{ "int n[char];", "k = 0x101; n[k] = 7;", "n[1]", "7" },
	{ "", "s[1] = \"one\"; printf(\"[%s]\", s[2]);", "s[2] == \"\"", "[]1" },
	{ "", "a = size_t = 3; off_t[1] = 4;", "a + off_t[1]", "7" },
	{ "", "provider = 1; probe = 2; counter = 3;", "provider + probe + counter", "6" },
	/* Strings */
	{ "", "s = \"abc\";", "(s == \"abc\") + (s < \"abd\") + (s != NULL) + (s > \"b\")", "3" },
	{ "", "s = \"abc\"; s[1] = 'X'; printf(\"%s %s \", s, s + 2);", "s[0]", "aXc c 97" },
	{ "char text[8];", "text[0] = 'h'; text[1] = 'i'; s = text; printf(\"%s\", s);",
	  "text == \"hi\"", "hi1" },
	{ "", "p = (char *)\"word\"; printf(\"%s\", stringof(p));", "strlen(p)", "word4" },
	{ "\n#pragma D option strsize=4\n", "s = \"abcdef\";", "sizeof(s)", "4" },
	/* Types */
	{ POINT, "", "sizeof(struct point) * 100 + offsetof(struct point, y)", "2416" },
	{ "union u { char c[9]; int i; };", "", "sizeof(union u)", "12" },
	{ "struct s { int a; union { int b; struct { char c, d; }; }; } v;", "v.b = 0x0201;",
	  "v.d * 10 + offsetof(struct s, d)", "25" },
	{ "enum e { A, B = 5, C, D = C * 2, };", "", "A + B + C + D + sizeof(enum e)", "27" },
	{ "typedef long pair_t[2]; typedef pair_t *ref_t;", "", "sizeof(pair_t) + sizeof(ref_t)",
	  "24" },
	{ "typedef int n_t; struct s { n_t n_t; } v;", "v.n_t = 2;",
	  "v.n_t + offsetof(struct s, n_t)", "2" },
	{ "typedef char off_t;", "", "sizeof(off_t)", "1" },
	{ POINT, "", "sizeof(struct D`point) + sizeof(D`int)", "28" },
	{ "struct bits { int a:4; uint_t b:12; long c:40; } v;",
	  "v.a = 9; v.b = 0x1fff; v.c = -2; v.b++;", "v.a * 100 + v.b * 10 + v.c", "-702" },
	{ "struct bits { int a:1; int b:9; char c:2; };", "", "sizeof(struct bits)", "5" },
	/* Memory */
	{ "int grid[2][3];", "grid[1][2] = 7; p = &grid[0][0];", "p[5] + (&grid[1][1] - p)", "11" },
	{ "long a[3];", "p = a; p++; *p = 4; p += 1; *p-- = 5; (*p)++;", "a[1] * 10 + a[2]", "55" },
	{ POINT, NEW("struct point") "p->y = -3; p->x = 1L << 40; p->y--;", "p->y + (p->x >> 40)",
	  "-3" },
	{ POINT "struct point a, b;", "a.x = 5; b = a; a.x = 6;", "b.x", "5" },
	{ POINT "struct line { struct point from, to; } l; struct point a;",
	  "a.y = 9; l.to = a; l.from = l.to;", "l.from.y", "9" },
	{ "struct named { string name; int n; } v;",
	  "v.n = 1; v.name = \"zed\"; printf(\"%s\", v.name);", "v.n", "zed1" },
	{ POINT "struct point at[int]; self struct point here;", "at[3].x = 4; self->here.y = 5;",
	  "at[3].x * 10 + self->here.y + at[9].x", "45" },
	{ POINT "struct point a, b;", "a.x = b.x = 1; n[a] = 8;", "n[b]", "8" },
	{ "", "a = *(int *)8;", "0", "<invalid address>" },
	{ "", "a = 0; a = 1 / a;", "0", "<divide-by-zero>" },
	/* Inlines and translators */
	{ "inline int TWO = 2; int a[TWO * 2];", "", "sizeof(a)", "16" },
	{ "inline char low[int v] = v; inline int twice[int v] = low[v] + low[v];", "",
	  "twice[0x103]", "6" },
	{ "inline int ratio[int d] = d ? 10 / d : -1;", "", "ratio[0] + ratio[5]", "1" },
	{ "int v; inline int next = ++v;", "a = next; a = next;", "a", "2" },
	{ PAIR, "a = 4;", "xlate<struct pair>(a++).sum * 10 + a", "85" },
	{ PAIR, "printf(\"%s\", xlate<struct pair *>(7)->text);", "(*xlate<struct pair *>(1)).sum",
	  "72" },
	{ PAIR, "v = xlate<struct pair>(21); printf(\"%s %s \", v.text, v.code);",
	  "v.sum + v.unset", "21 abc 42" },
	{ PAIR "translator struct pair < string s > { sum = strlen(s); }; inline struct pair "
	       "*of[string s] = xlate<struct pair *>(s);",
	  "", "of[\"four\"]->sum", "4" },
	{ PAIR "struct outer { struct pair in; }; translator struct outer < int n > { in = "
	       "xlate<struct pair>(n + 1); };",
	  "a = 1; v = xlate<struct outer>(a);", "xlate<struct outer>(a).in.sum * 10 + v.in.sum",
	  "44" },
	{ "", "", "ENOENT * 100 + SIGKILL * 10 + O_WRONLY + AF_INET", "293" },
	/* if and else */
	{ "",
	  "a = 2; if (a == 1) b = 10; else if (a == 2) { b = 20; a = 1; } else b = 30; if (a == 2) "
	  "b++;",
	  "b", "20" },
	{ "", "a = 0; if (1) if (0) a = 1; else a = 2;", "a", "2" },
	{ "", "a = 0; if (0) {} else {} if (1) ; else a = 1;", "a", "0" },
	{ "", "a = 0; if (1) { printf(\"in\"); a = 1 / a; } else printf(\"else\");", "0",
	  "<divide-by-zero>" },
};

START_TEST(row_gives_its_value)
{
	const struct row *row = &rows[_i];
	char *source;

	ck_assert_int_ge(asprintf(&source,
				  "%s BEGIN { %s printf(\"%%d\", %s); } BEGIN { exit(0); }",
				  row->declarations, row->statements, row->integer),
			 0);

	char *output = output_of(source);

	ck_assert_msg(strcmp(output, row->expected) == 0, "%s\ngave '%s', not '%s'", source, output,
		      row->expected);
	free(output);
	free(source);
}

static const char *const programs[][2] = {
	{ "BEGIN /x++ == 0/ { trace(x); } BEGIN /y == 0/ { y = 2; trace(y); exit(0); }", "12" },
	{ "BEGIN /6 / 2 == 3/ /* comment */ { trace(1); } BEGIN /0/ // comment\n { trace(2); } END "
	  "{ trace(3); }",
	  "13" },
	{ "int*p;uint_t*q;BEGIN{trace(sizeof(*p)+sizeof(*q));exit(0)}", "8" },
	{ "BEGIN, END { printf(\"%s \", probename); } BEG*, ?ND { trace(1); } BEGIN { exit(0); }",
	  "BEGIN 1END 1" },
	{ "1 { printf(\"%s\", probename); exit(0); }", "BEGIN" },
	{ "BEGIN { trace(late); exit(0); } short late;", "0" },
	{ "\xef\xbb\xbf#!/bin/dtrace -s\r\n#pragma D option strsize=8\r\n/* \xc3\xa9 */ "
	  "BEGIN\r\n{\r\n"
	  "printf(\"\xc3\xa9%d\", sizeof(string)); exit(0);\r\n}",
	  "\xc3\xa9"
	  "8" },
	/* A fault leaves its part's number behind, and the next firing must not act on that. */
	{ "int n; tick-1ms /++n == 1/ { if (n == 1) trace(1 / (n - 1)); } tick-1ms /n == 3/ { "
	  "exit(0); }",
	  "<divide-by-zero>" },
	{ "provider shop { probe sale(int, char *); probe open(void); probe swap(int a, long b) : "
	  "(long b, int a); };"
	  "BEGIN { trace(1); exit(0); }",
	  "1" },
	{ "\n#pragma D option version=1.0\nint substr; BEGIN { substr = 4; trace(substr); exit(0); "
	  "}",
	  "4" },
};

START_TEST(program_gives_its_output)
{
	char *output = output_of(programs[_i][0]);

	ck_assert_str_eq(output, programs[_i][1]);
	free(output);
}

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, row_gives_its_value, rows);
	ADD_ROWS(tests, program_gives_its_output, programs);
}
