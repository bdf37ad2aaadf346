/*
 * Prints the D program that a seed stands for. Its output depends on no clock, address or process,
 * so it must be the same on every engine. A second argument is the probe to use, which should fire
 * a few times; or "sites", for a program that favours a site's own code, at the probes of "feeder".
 */
#include <stdbool.h>
#include <stdint.h>

#include "tests/programs/target.h"

enum { DEPTH_MAX = 3 };

/*
 * A rule's choices are separated by backquotes, and in them $x stands for rule x. Once expressions
 * are nested deeply enough, a rule in lower case gives way to the one in upper case.
 */
/* NOLINTBEGIN(bugprone-suspicious-missing-comma): long rules go over several lines */
static const char *const rules[128] = {
	['T'] = "int8_t`uint8_t`int16_t`uint16_t`int32_t`uint32_t`int64_t`uint64_t`char`long",
	['C'] = "0`1`2`3`7`-1`-2`31`32`63`64`127`128`255`-128`32767`65535`0x7fffffff`0x80000000`"
		"0xffffffff`(-0x7fffffff - 1)`0x100000000`0x7fffffffffffffff`0xffffffffffffffff`"
		"(-0x7fffffffffffffff - 1)`1000000007`'a'`5u`-9LL",
	['N'] = "0`1`2`3`4`5`-1`-2`-3`9`n`-n`n % 3",
	['K'] = "0`1`2`3",
	['V'] = "i8`u8`i16`u16`i32`u32`i64`u64`self->i`self->b`this->i`this->h`pair.a`pair.b`pair."
		"c`"
		"pair.d[$K]`row[$K]`this->pair.b`this->p->b`this->p->d[$K]`this->q[$K]`*this->q",
	['I'] = "$C`$N`$V`$V`n`epid`ints[$K]`pairs[$K].b`self->pair.c`self->ints[$K, $L]",
	['o'] = "+`-`*`&`|`^`<`<=`>`>=`==`!=`&&`||`^^`<<`>>",
	['r'] = "<`<=`>`>=`==`!=",
	['b'] = "2`8`10`16`16`36`7`zero + $N",
	['h'] = "'/'`'a'`'.'`'b'`0`'\\351'",
	['i'] = "$I`$I`($i $o $i)`($i $o $i)`($i $o $i)`($T)$i`($T)$i`-($i)`~$i`!$i`($i ? $i : $i)`"
		"($i / ($T)(zero + $i))`($i % ($T)(zero + $i))`($s $r $s)`ints[$i]`named[$s]`"
		"strlen($s)`index($s, $s)`index($s, $L, $N)`rindex($s, $s)`rindex($s, $L, $N)`"
		"index($P, $P, $C)`strtoll($s)`strtoll($D, $b)`htons($i)`ntohl($i)`htonll($i)`"
		"getmajor($i)`getminor($i)`($m == NULL)`this->bytes[$K]",

	['w'] = "a`b`ab`aab`abab`.`..`/`/`//`/../`/./` `,`Z`\\351`x.y`",
	['L'] = "\"$w\"`\"$w\"`\"$w$w\"",
	['P'] = "\"$w$w$w\"`\"$w$w$w$w$w$w\"`\"$w/$w/$w/$w/$w$w$w$w$w$w$w$w$w$w\"",
	['d'] = "0`1`7`9`f`F`z`x`0x`-`+` `\\t`123456789`",
	['D'] = "\"$d$d$d\"`\"$d$d$d$d$d$d\"",
	['k'] = "a`a`b`ab`0`\\\\n",
	['J'] = "1`-20`3.5e+2`1E9`true`false`null`\\\"a]\\\"`\\\"\\\\u00e9\\\\\\\"\\\"`[]`{}`$B",
	['B'] = "1.`-`tru`nulls`\\\"\\\\x\\\"`\\\"\\\\u12\\\"`]`2`2`2`2`2",
	['j'] = "$J`[$j]`[$j, $j,$j]`{\\\"$k\\\":$j}`{ \\\"$k\\\" : $j,\\n\\\"$k\\\":$j }",
	['e'] = "a`b`ab`0`1`[0]`[1]`[2]`\\\\n`",
	['m'] = "strchr($s, $h)`strrchr($s, $h)`strstr($s, $L)`strtok($s, $L)`strtok(NULL, $L)`$q",
	['q'] = "json(\"{\\\"a\\\":$j,\\\"b\\\":$j}\", \"$e\")`json(\"[$j,$j]\", \"$e.$e\")`"
		"json(\"$j\", \"$e\")",
	['W'] = "text`other`self->text`this->text`texts[$K]",
	['S'] = "$L`$P`$P`$D`text`other`this->text`this->text`probename`$Y",
	['Y'] = "self->text`texts[$K]`$P`$P",
	['s'] = "$S`$S`$S`strjoin($s, $L)`strjoin($s, $s)`substr($s, $N)`substr($s, $N, $N)`"
		"substr($s, $i, $C)`toupper($s)`tolower($s)`basename($s)`dirname($s)`cleanpath($s)`"
		"cleanpath($P)`lltostr($i)`lltostr($i, $b)`($i ? $s : $s)`$m`"
		"inet_ntoa((ipaddr_t *)this->bytes)`inet_ntoa6((in6_addr_t *)this->bytes)`"
		"inet_ntop($f, this->bytes)",
	['f'] = "AF_INET`AF_INET6`AF_INET6`26`zero",

	['y'] = "0`0`0`1`0xffff`0xabc",
	['u'] = "=`=`=`+=`-=`*=`&=`|=`^=`<<=`>>=",
	['E'] = "$V $u $i;`$V $u $i;`$V++;`--$V;`$V /= ($T)(zero + $i);`$W = $s;`$W = $s;`"
		"ints[$i] $u $i;`ints[$K] = 0;`named[$s] $u $i;`self->ints[$K, $L] = $i;`"
		"texts[$K] = NULL;`pairs[$K] = pair;`self->pair = *this->p;`this->pair = pair;`"
		"pair = this->pair;`*this->p = pair;`bcopy(this->p, this->q, 16);`"
		"bcopy(\"abcd\", this->bytes + $K, $K);`this->bytes[$K] = $i;`"
		"((uint16_t *)this->bytes)[$K * 2] = $y; ((uint16_t *)this->bytes)[$K * 2 + 1] = "
		"$y;`"
		"((uint16_t *)this->bytes)[5] = 0xffff;",
	['F'] = "i32 = *(int *)(uintptr_t)(zero + $K);`i64 /= zero;`text = stringof((char *)8);`"
		"bcopy(text, (void *)other, 1);`this->q = alloca(zero - 1);`u8 = *(char "
		"*)copyin(8, 1);`"
		"other = copyinstr(zero);",
	['R'] = "printf(\"%d\\n\", $i);`printf(\"%d %x %u\\n\", $i, $i, $i);`printf(\"[%s]\\n\", "
		"$s);`"
		"printf(\"[%S] %d\\n\", $s, $i);`printf(\"%s|%s\\n\", $s, "
		"$s);`trace($i);`trace($s);`"
		"printf(\"<%s>\\n\", (this->found = $m) != NULL ? this->found : \"none\");`"
		"printf(\"<%s>\\n\", (this->found = $q) != NULL ? this->found : \"none\");`"
		"print(pair);`tracemem(this->bytes, 16);`tracemem(this->p, 16, $N);",
	['A'] = "@count[$i] = count();`@sum[$s] = sum($i);`@min[$K, $L] = min($i);`@max = max($i);`"
		"@avg[$K] = avg($i);`@deviation = stddev((int)$i);`@powers[$K] = quantize($i);`"
		"@weighed = quantize($i, $N);`@linear = lquantize($i, -10, 100, 7);`"
		"@decades[$L] = llquantize($i, 10, 0, 6, 20);`@total = count();",
	['x'] = "$E`$E`$E`$E`$R`$R`$R`$R`$A`$A`$A`$z",
	['z'] = "$F`$E`if ($i) { $E $R } else { $A }",
	['p'] = "``/($i) != 0/`/n % 2/`/$s != $s/",
	['c'] = "$@ $p {\n\t$x\n\t$x\n\t$x\n}\n`$@ $p {\n\t$x\n\t$x\n\t$x\n\t$x\n\t$x\n\t$x\n}\n`"
		"$@ { $R }\n$@ { $R }\n$@ { $R }\n$@ { $R }\n`$@ { $E }\n$@ { $A }\n$@ { $A }\n`$g",
	['g'] = "$@ /!guess/ { guess = speculation(); }\n"
		"$@ $p { speculate(guess); $R $R }\n$@ { speculate(guess); $R }\n"
		"$@ /($i)/ { $G; guess = 0; }\n",
	['G'] = "commit(guess)`commit(guess)`discard(guess)`commit(guess + 40)",

	['O'] = "#pragma D option strsize=$Z\n#pragma D option nspec=$M\n$U",
	['Z'] = "12`16`31`64`256`256`256`1000`5000",
	['M'] = "1`2`40",
	['U'] = "```#pragma D option specsize=600\n`#pragma D option aggsize=2k\n",
	['Q'] = "#pragma D option strsize=32\n#pragma D option bufsize=$X\n"
		"#pragma D option bufpolicy=$H\n",
	['X'] = "1000`1504`3k",
	['H'] = "switch`fill`ring",
};

/* These take the place of the above at a process's sites, and favour what is compiled for them. */
static const char *const site_rules[128] = {
	['a'] = "arg0`arg1`arg1`arg2`arg3`arg4`arg5`arg6`arg7",
	['V'] = "i8`u8`i16`u16`i32`u32`i64`u64`self->i`self->b`this->i`this->h",
	['I'] = "$C`$N`$V`$a`$a`$a`epid`(pid - tid)`(timestamp - timestamp)`(probename == "
		"\"entry\")`"
		"(probefunc $r \"mix\")",
	['i'] = "$I`$I`($i $o $i)`($i $o $i)`($i $o $i)`($T)$i`($T)$i`-($i)`~$i`!$i`($i ? $i : $i)`"
		"($i / ($T)(zero + $a))`($i % ($T)($a | $K))`($V $u $i)",
	['A'] = "@count[$i] = count();`@sum[probename] = sum($i);`@min[$i & 3, $i & 1] = min($i);`"
		"@max = max($i);`@avg[$i & 7] = avg($i);`@deviation[$K] = stddev($i);`"
		"@powers[$K] = quantize($i);`@linear = lquantize($i, -10, 100, 7);`"
		"@lowest = lquantize($i, -2147483648, -2147483000, 100);`@total = count();`"
		"@weighed = quantize($i, $N);`"
		"@steps = lquantize($a, -10, 100, 7); @spread = stddev($a); @sizes = quantize($a);",
	['n'] = "$V $u $i;`$V = $i;`$V++;`$A`$A`$A`$A`if ($i) { $A } else { $V = $i; }",
	['p'] = "``/($i) != 0/`/$i $r $i/",
	['c'] = "$@ $p {\n\t$n\n\t$n\n\t$n\n}\n`$@ $p { $n }\n`$@ $p { $A }\n",
	['l'] = "$c`$@ $p { $n ints[$i & 3] += $i; $A }\n`$@ /n % 97 == 0/ { $n printf(\"%d\\n\", "
		"$i); }\n",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

static const char declarations[] =
	"#pragma D option quiet\n"
	"struct pair { int8_t a; int32_t b; uint64_t c; int16_t d[4]; };\n"
	"int8_t i8; uint8_t u8; int16_t i16; uint16_t u16; int32_t i32; uint32_t u32;\n"
	"int64_t i64; uint64_t u64; int n, zero, guess, row[4]; string text, other;\n"
	"struct pair pair, pairs[int]; int64_t ints[int64_t]; short named[string]; string "
	"texts[int];\n"
	"self int64_t i; self uint8_t b; self string text; self struct pair pair;\n"
	"self int ints[int, string];\n"
	"this int64_t i; this short h; this string text, found; this struct pair pair, *p;\n"
	"this uint32_t *q; this uint8_t *bytes;\n";

/* A clause-local variable has no value until a firing gives it one. */
static const char opening[] =
	"$@ {\n"
	"\tn++; this->i = $C; this->h = $C; this->text = $P; this->pair = pair;\n"
	"\tthis->p = alloca(sizeof (pair)); this->q = alloca(16); this->bytes = alloca(16);\n"
	"}\n"
	"$@ /n == 1/ { text = $P; other = $D; i8 = $C; u16 = $C; i32 = $C; u64 = $C; i64 = $C; }\n"
	"ERROR { printf(\"fault %d %d %d %d %x\\n\", arg1, arg2, arg3, arg4, arg5); }\n";

struct generator {
	uint64_t state;
	const char *probe; /* what $@ stands for */
	bool is_for_sites;
};

static uint64_t below(struct generator *generator, uint64_t limit)
{
	generator->state = generator->state * 6364136223846793005U + 1442695040888963407U;
	return (generator->state >> 33) % limit;
}

static const char *choose(struct generator *generator, const char *choices)
{
	uint64_t count = 1;

	for (const char *c = choices; *c; c++)
		count += *c == '`';
	for (uint64_t passed = below(generator, count); passed > 0; passed--)
		choices += strcspn(choices, "`") + 1;
	return choices;
}

static void expand(struct generator *generator, const char *text, int depth)
{
	for (; *text && *text != '`'; text++) {
		if (*text != '$') {
			putchar(*text);
		} else if (*++text == '@') {
			fputs(generator->probe, stdout);
		} else {
			const bool nests = strchr("isj", *text) != NULL;
			const int rule =
				nests && depth >= DEPTH_MAX - 1 ? *text - 'a' + 'A' : *text;

			const char *choices = generator->is_for_sites && site_rules[rule]
						      ? site_rules[rule]
						      : rules[rule];

			REQUIRE(choices);
			expand(generator, choose(generator, choices), depth + nests);
		}
	}
}

static void write_for_sites(struct generator *generator)
{
	generator->is_for_sites = true;
	generator->probe = "pid$target::mix:entry, pid$target::mix:return, shop$target:::fed";
	expand(generator, "$@ { n++; this->i = $C; this->h = $C; }\n$c$c$c$c$l$c$l$c", 0);
	puts("ERROR { @faults[arg1, arg2, arg3, arg4] = count(); }\n"
	     "END { printf(\"%d %d %d %d %d %d %d %d %d\\n\", n, i8, u8, i16, u16, i32, u32, i64, "
	     "u64); }");
}

static void write_clauses(struct generator *generator, uint64_t least)
{
	expand(generator, opening, 0);
	for (uint64_t left = least + below(generator, 12); left > 0; left--)
		expand(generator, "$c", 0);
}

static void write_for_probe(struct generator *generator, const char *probe)
{
	generator->probe = probe;
	expand(generator, "$O", 0);
	write_clauses(generator, 4);
}

static void write_for_any_engine(struct generator *generator)
{
	/* Only within one firing is it certain that the tracer does not empty a buffer. */
	const bool has_small_buffer = below(generator, 4) == 0;

	generator->probe = has_small_buffer ? "BEGIN" : "BEGIN, tick-1ms";
	expand(generator, has_small_buffer ? "$Q" : "$O", 0);
	write_clauses(generator, has_small_buffer ? 12 : 4);
	if (!has_small_buffer)
		puts("tick-1ms /n == 6/ { exit(0); }");
}

int main(int argc, char **argv)
{
	REQUIRE(argc >= 2);

	struct generator generator = { .state = strtoull(argv[1], NULL, 10) * 0x9e3779b97f4a7c15U };

	fputs(declarations, stdout);
	if (argc == 2)
		write_for_any_engine(&generator);
	else if (strcmp(argv[2], "sites") == 0)
		write_for_sites(&generator);
	else
		write_for_probe(&generator, argv[2]);
	return 0;
}
