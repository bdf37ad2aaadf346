/* Wrong programs: the tag that each gets, the form of a message, and the stated limits. */
#include <dtrace/ext.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "tests/support/simulate.h"
#include "tests/support/suite.h"

#define IN_BEGIN(statements) "BEGIN { " statements " }"
#define COUNTED(statements) "BEGIN { @n = count(); " statements " }"
#define RECORD "struct r { int a; int bits:3; } v; "
#define TRANSLATED "struct t { int a, b; }; translator struct t < int n > { a = n; }; "

static const char *const tagged[][2] = {
	{ "D_EMPTY", "/* nothing */" },
	{ "D_SYNTAX", "BEGIN" },
	{ "D_SYNTAX", "BEGIN /1/" },
	{ "D_SYNTAX", "BEGIN /(1/ {}" },
	{ "D_SYNTAX", "BEGIN {}}" },
	{ "D_SYNTAX", "BEGIN {} /* open" },
	{ "D_SYNTAX", IN_BEGIN("x = 1.5;") },
	{ "D_SYNTAX", IN_BEGIN("while (1) x++;") },
	{ "D_SYNTAX", IN_BEGIN("printf(\"%y\", 1);") },
	{ "D_STR_NL", IN_BEGIN("trace(\"a\nb\");") },
	{ "D_CHR_NULL", IN_BEGIN("trace('');") },
	{ "D_CHR_OFLOW", IN_BEGIN("trace('123456789');") },
	{ "D_INT_DIGIT", IN_BEGIN("trace(09);") },
	{ "D_INT_OFLOW", IN_BEGIN("trace(18446744073709551616);") },
	{ "D_MACRO_UNDEF", IN_BEGIN("trace($3);") },
	{ "D_MACRO_UNDEF", IN_BEGIN("trace($nobody);") },
	{ "D_PDESC_INVAL", "a:b:c:d:e {}" },
	{ "D_PDESC_INVAL", "pid$nobody::: {}" },
	{ "D_PDESC_INVAL", "4000000 {}" },
	{ "D_PDESC_ZERO", "nowhere {}" },
	{ "D_PRAGCTL_INVAL", "#define X 1\n" },
	{ "D_PRAGERR", "#error stop\n" },
	{ "D_PRAGMA_INVAL", "#pragma D nonsense\n" },
	{ "D_PRAGMA_MALFORM", "#pragma D option\n" },
	{ "D_PRAGMA_OPTSET", "#pragma D option bufsize=lots\n" },
	{ "D_PRAGMA_OPTSET", "#pragma D option define=X\n" },
	{ "D_PRAGMA_DEPEND", "#pragma D depends_on provider nobody\n" },
	{ "D_PRAGMA_UNUSED", "#pragma D binding \"1.0\" nobody\nint x;" },
	{ "D_PRAGMA_SCOPE", "#pragma D attributes Private pid\nint x;" },
	{ "D_ATTR_MIN", "#pragma D option amin=Stable\ndtrace:::BEGIN { trace(htons(1)); }" },
	{ "D_FUNC_UNDEF", "#pragma D option version=1.7\n" IN_BEGIN("trace(toupper(\"a\"));") },
	/* Declarations */
	{ "D_DECL_COMBO", "int char x;" },
	{ "D_DECL_CLASS", "self extern int x;" },
	{ "D_DECL_CHARATTR", "long char x;" },
	{ "D_DECL_SIGNINT", "unsigned float x;" },
	{ "D_DECL_USELESS", "int;" },
	{ "D_DECL_BADCLASS", "auto int x;" },
	{ "D_DECL_IDRED", "int x; long x;" },
	{ "D_DECL_IDRED", "int x[int]; int x[string];" },
	{ "D_DECL_IDRED", "int pid;" },
	{ "D_DECL_IDRED", "typedef int t; typedef int t;" },
	{ "D_DECL_IDRED", "enum a { X }; enum b { X };" },
	{ "D_DECL_TYPERED", "struct s { int a; }; struct s { int a; };" },
	{ "D_DECL_TYPERED", "struct s { struct s { int a; } b; };" },
	{ "D_DECL_INCOMPLETE", "struct s { struct s again; };" },
	{ "D_DECL_VOIDOBJ", "void x;" },
	{ "D_DECL_DYNOBJ", "int x[3][int];" },
	{ "D_DECL_ARRSUB", "int x[pid];" },
	{ "D_DECL_ARRNULL", "int x[];" },
	{ "D_DECL_ARRBIG", "struct s { char a[1 << 30]; char b; };" },
	{ "D_DECL_ARRBIG", "long x[1 << 16][1 << 16];" },
	{ "D_DECL_LOCASSC", "this int x[string];" },
	{ "D_DECL_BFSIZE", "struct s { short a:17; };" },
	{ "D_DECL_BFTYPE", "struct s { char *a:1; };" },
	{ "D_DECL_ENOFLOW", "enum e { A = 2147483647, B };" },
	{ "D_DECL_PROTO_NAME", "inline int f[int] = 1;" },
	{ "D_PROV_BADNAME", "provider shop2 { probe a(); };" },
	{ "D_PROV_PRDUP", "provider shop { probe a(); probe a(); };" },
	{ "D_PROV_INCOMPAT",
	  "provider shop { probe a(int); }; provider shop { probe a(char *); };" },
	{ "D_PROV_PRXLATOR", RECORD "provider shop { probe a(int) : (struct r *); };" },
	{ "D_XLATE_REDECL", TRANSLATED "translator struct t < int m > { };" },
	{ "D_XLATE_SOU", "translator long < int n > { };" },
	{ "D_XLATE_MEMB", RECORD "translator struct r < int n > { z = n; };" },
	{ "D_XLATE_INCOMPAT", RECORD "translator struct r < int n > { a = \"text\"; };" },
	{ "D_XLATE_NONE", TRANSLATED IN_BEGIN("trace(xlate<struct t>(\"text\").a);") },
	{ "D_XLATE_NOCONV", TRANSLATED IN_BEGIN("trace(xlate<struct t>(1).b);") },
	{ "D_XLATE_NOCONV", IN_BEGIN("trace(curpsinfo->pr_rssize);") },
	{ "D_ARGS_NONE", "inline int first = args[0];" },
	/* Expressions */
	{ "D_IDENT_UNDEF", IN_BEGIN("trace(x);") },
	{ "D_IDENT_UNDEF", IN_BEGIN("trace(`nothing);") },
	{ "D_VAR_UNDEF", IN_BEGIN("trace(self->x);") },
	{ "D_VAR_UNDEF", IN_BEGIN("x = x + 1;") },
	{ "D_IDENT_BADREF", IN_BEGIN("trace(rand);") },
	{ "D_FUNC_IDKIND", IN_BEGIN("pid();") },
	{ "D_FUNC_IDENT", IN_BEGIN("self->f();") },
	{ "D_DIV_ZERO", IN_BEGIN("trace(pid % (2 - 2));") },
	{ "D_OP_INT", IN_BEGIN("trace(~execname);") },
	{ "D_OP_ARITH", IN_BEGIN("trace(execname * 2);") },
	{ "D_OP_SCALAR", IN_BEGIN("trace(!execname);") },
	{ "D_OP_INCOMPAT", IN_BEGIN("trace(execname == 1);") },
	{ "D_OP_INCOMPAT", IN_BEGIN("x = 1; x = \"text\";") },
	{ "D_OP_INCOMPAT", IN_BEGIN("x = bcopy(0, 0, 0);") },
	{ "D_OP_LVAL", IN_BEGIN("(pid + 1)++;") },
	{ "D_OP_WRITE", IN_BEGIN("timestamp = 0;") },
	{ "D_OP_WRITE", IN_BEGIN("curpsinfo->pr_pid = 0;") },
	{ "D_OP_WRITE", IN_BEGIN("*(userland int *)arg0 = 0;") },
	{ "D_OP_VFPTR", IN_BEGIN("p = alloca(1); p++;") },
	{ "D_OP_ARRFUN", "int a[2], b[2];" IN_BEGIN("a = b;") },
	{ "D_OP_PTR", RECORD IN_BEGIN("trace(v->a);") },
	{ "D_OP_SOU", IN_BEGIN("trace(pid.a);") },
	{ "D_OP_INCOMPLETE", IN_BEGIN("trace(((struct unknown *)0)->a);") },
	{ "D_OP_ACT", IN_BEGIN("exit(0), 1;") },
	{ "D_OP_DYN", COUNTED("x = pid ? @n : @n;") },
	{ "D_TYPE_MEMBER", RECORD IN_BEGIN("trace(v.b);") },
	{ "D_CAST_INVAL", RECORD IN_BEGIN("trace((int)v);") },
	{ "D_DEREF_NONPTR", IN_BEGIN("trace(pid[0]);") },
	{ "D_DEREF_VOID", IN_BEGIN("trace(*alloca(1));") },
	{ "D_ADDROF_VAR", RECORD IN_BEGIN("trace(&v);") },
	{ "D_ADDROF_BITFIELD", RECORD IN_BEGIN("trace(&v.bits);") },
	{ "D_SIZEOF_BITFIELD", RECORD IN_BEGIN("trace(sizeof(v.bits));") },
	{ "D_OFFSETOF_TYPE", IN_BEGIN("trace(offsetof(long, a));") },
	{ "D_STRINGOF_TYPE", RECORD IN_BEGIN("trace(stringof(v));") },
	{ "D_ARR_LOCAL", IN_BEGIN("this->a[1] = 1;") },
	{ "D_PRED_SCALAR", "BEGIN /execname/ {}" },
	{ "D_PRED_SCALAR", IN_BEGIN("if (execname) exit(0);") },
	{ "D_PROTO_LEN", IN_BEGIN("trace(substr(\"a\"));") },
	{ "D_PROTO_ARG", IN_BEGIN("trace(strlen(1));") },
	{ "D_PROTO_ARG", IN_BEGIN("trace(uregs[pid]);") },
	{ "D_ARGS_IDX", IN_BEGIN("trace(args[0]);") },
	{ "D_ARGS_MULTI", "dtrace::: { trace(args[0]); }" },
	{ "D_CG_EXPR", IN_BEGIN("a[stack()] = 1;") },
	{ "D_CG_EXPR", IN_BEGIN("count();") },
	{ "D_CG_DYN", TRANSLATED IN_BEGIN("xlate<struct t *>(1);") },
	{ "D_ASRELO", "extern int jiffies;" IN_BEGIN("trace(`jiffies);") },
	{ "D_NOREG",
	  IN_BEGIN("trace(pid - (pid - (pid - (pid - (pid - (pid - (pid - pid)))))));") },
	/* Actions */
	{ "D_TRACE_VOID", IN_BEGIN("trace((void)0);") },
	{ "D_TRACE_AGG", COUNTED("trace(@n);") },
	{ "D_PRINT_DYN", TRANSLATED IN_BEGIN("print(xlate<struct t *>(1));") },
	{ "D_PRINTF_ARG_FMT", IN_BEGIN("printf(execname);") },
	{ "D_PRINTF_ARG_TYPE", IN_BEGIN("printf(\"%s\", (char *)0);") },
	{ "D_PRINTF_ARG_PROTO", IN_BEGIN("printf(\"%d %d\", 1);") },
	{ "D_PRINTF_ARG_EXTRA", IN_BEGIN("printf(\"%%\", 1);") },
	{ "D_PRINTF_DYN_TYPE", IN_BEGIN("printf(\"%*d\", execname, 1);") },
	{ "D_PRINTF_FMT_EMPTY", IN_BEGIN("printf(\"\");") },
	{ "D_FREOPEN_INVALID", IN_BEGIN("freopen(\".\");") },
	{ "D_TRACEMEM_SIZE", IN_BEGIN("tracemem(0, pid);") },
	{ "D_USTACK_FRAMES", IN_BEGIN("ustack(0);") },
	{ "D_AGG_NULL", COUNTED("@n;") },
	{ "D_AGG_FUNC", IN_BEGIN("@a = 1;") },
	{ "D_AGG_REDEF", COUNTED("@n = sum(1);") },
	{ "D_AGG_SCALAR", IN_BEGIN("@a = sum(execname);") },
	{ "D_PROTO_LEN", COUNTED("@n[1] = count();") },
	{ "D_KEY_TYPE", COUNTED("@a[@n] = count();") },
	{ "D_CLEAR_AGGBAD", IN_BEGIN("clear(@a[1]);") },
	{ "D_TRUNC_SCALAR", COUNTED("trunc(@n, \"x\");") },
	{ "D_PRINTA_AGGKEY", COUNTED("@a[1] = count(); printa(@a, @n);") },
	{ "D_LQUANT_MATCHSTEP",
	  IN_BEGIN("@a = lquantize(1, 0, 8, 2); @a = lquantize(1, 0, 8, 4);") },
	{ "D_LLQUANT_FACTOREVEN", IN_BEGIN("@a = llquantize(1, 10, 0, 3, 30);") },
	{ "D_SPEC_DREC", IN_BEGIN("trace(1); speculate(1);") },
	{ "D_ACT_SPEC", IN_BEGIN("speculate(1); copyout(alloca(1), 0, 1);") },
	{ "D_AGG_COMM", IN_BEGIN("commit(1); @a = count();") },
};

START_TEST(program_gets_its_tag)
{
	dtrace_hdl_t *dtp = open_simulator();
	char tag[64];

	snprintf(tag, sizeof(tag), "[%s] ", tagged[_i][0]);
	ck_assert_msg(!compile_text(dtp, tagged[_i][1], DTRACE_C_ETAGS), "%s\ncompiled",
		      tagged[_i][1]);
	ck_assert_int_eq(dtrace_errno(dtp), EDT_COMPILER);
	ck_assert_msg(strncmp(last_error(dtp), tag, strlen(tag)) == 0, "%s\nwanted %s, got %s",
		      tagged[_i][1], tag, last_error(dtp));
	dtrace_close(dtp);
}

static const char *const messages[][2] = {
	{ "BEGIN\r\n{\r\n\tx = 1 +;\r\n}",
	  "line 3: syntax error near \";\"\n\tx = 1 +;\n\t       ^" },
	{ "BEGIN {\n\n", "line 1: syntax error near end of input\nBEGIN {\n       ^" },
	{ "BEGIN { \"\xc3\xa9\" * 2; }", "line 1: operator * requires operands of arithmetic "
					 "type\nBEGIN { \"\xc3\xa9\" * 2; }\n            ^" },
	{ "BEGIN { \"\x1b[2J\"; y; }", "line 1: failed to resolve y: Unknown variable name\nBEGIN "
				       "{ \"?[2J\"; y; }\n                ^" },
	{ "#line 40 \"other.h\"\nint;", "\"other.h\", line 40: useless declaration\nint;\n^" },
	{ "BEGIN { trace(\xe2\x80\x9chi\xe2\x80\x9d); }",
	  "line 1: syntax error near a typographic quote (\xe2\x80\x9c): use a plain \"\n"
	  "BEGIN { trace(\xe2\x80\x9chi\xe2\x80\x9d); }\n              ^" },
	{ "#pragma D option quiet\rBEGIN {}\r",
	  "source has CR alone for its line ends: save it with LF or CRLF" },
	{ "\xff\xfe"
	  "B",
	  "source is encoded as UTF-16: save it as UTF-8" },
};

START_TEST(message_is_exact)
{
	dtrace_hdl_t *dtp = open_simulator();

	ck_assert_ptr_null(compile_text(dtp, messages[_i][0], 0));
	ck_assert_str_eq(last_error(dtp), messages[_i][1]);
	dtrace_close(dtp);
}

static const char *const suggestions[][2] = {
	{ IN_BEGIN("trace(exename);"), "did you mean 'execname'?" },
	{ IN_BEGIN("self->start = 1; trace(self->strat);"), "did you mean 'self->start'?" },
	{ IN_BEGIN("@calls = count(); printa(@call);"), "did you mean '@calls'?" },
	{ IN_BEGIN("pritnf(\"x\");"), "did you mean 'printf'?" },
	{ IN_BEGIN("trace(curpsinfo->pr_psarg);"), "did you mean 'pr_psargs'?" },
	{ "#pragma D option quite\n", "did you mean 'quiet'?" },
	{ "syscall::open64:entry {}", "did you mean 'open' or 'openat'?" },
	{ "syscall::exece:return {}", "did you mean 'execve'?" },
	{ "syscall::read:enter {}", "did you mean 'entry'?" },
	{ "syscal:::entry {}", "did you mean 'syscall'?" },
	{ "begin {}", "did you mean 'BEGIN'?" },
	{ IN_BEGIN("trace(nothing_like_it);"), "              ^" },
};

START_TEST(last_line_suggests)
{
	dtrace_hdl_t *dtp = open_simulator();

	ck_assert_ptr_null(compile_text(dtp, suggestions[_i][0], 0));
	ck_assert_str_eq(strrchr(last_error(dtp), '\n') + 1, suggestions[_i][1]);
	dtrace_close(dtp);
}

/* A source made of parts, of which the second and fourth repeat. %1$d counts, %2$d is one less. */
static const struct {
	const char *parts[5];
	int allowed;
	int refused;
	const char *reason;
} limits[] = {
	{ { "BEGIN { trace(", "(", "1", ")", "); }" }, 1500, 100000, "nesting exceeds the limit" },
	{ { "BEGIN { trace(", "- ", "pid", "", "); }" }, 5, 100000, "nesting exceeds the limit" },
	{ { "BEGIN { trace(pid", " + pid", "", "", "); }" },
	  1500,
	  100000,
	  "nesting exceeds the limit" },
	{ { "BEGIN { trace(", "pid == %1$d ? \"%1$d\" : ", "\"\"", "", "); }" },
	  1500,
	  100000,
	  "nesting exceeds the limit" },
	{ { "BEGIN { ", "if (pid == %1$d) trace(1); else ", ";", "", "}" },
	  1000,
	  100000,
	  "nesting exceeds the limit" },
	{ { "int ", "*", "p", "", ";" }, 150, 5000, "type nesting exceeds the limit" },
	{ { "struct s0 { int a; };", "struct s%1$d { struct s%2$d a; };", "", "", "" },
	  150,
	  5000,
	  "type nesting exceeds the limit" },
	{ { "struct s0 { int a; };", "struct s%1$d { struct s%2$d a, b; };", "", "", "" },
	  25,
	  60,
	  "exceeds the limit of 1 GiB" },
	{ { "inline int a0 = pid;", "inline int a%1$d = a%2$d;", "", "", "" },
	  300,
	  3000,
	  "nesting exceeds the limit" },
	{ { "inline int a0 = pid;", "inline int a%1$d = a%2$d + a%2$d;", "", "", "" },
	  10,
	  64,
	  "exceeds the limit of 1048576 operations" },
	{ { "inline int d[int x] = x + x; BEGIN { trace(", "d[", "pid", "]", "); }" },
	  5,
	  64,
	  "Insufficient registers" },
};

static dtrace_prog_t *compile_repeated(dtrace_hdl_t *dtp, const char *const parts[5], int count)
{
	struct buffer source = { 0 };

	for (int part = 0; part < 5; part++) {
		for (int i = 1; i <= (part % 2 ? count : 1); i++)
			buffer_printf(&source, parts[part], i, i - 1);
	}

	dtrace_prog_t *program = compile_text(dtp, buffer_text(&source), 0);

	buffer_free(&source);
	return program;
}

START_TEST(limit_is_above_real_use_and_holds)
{
	dtrace_hdl_t *dtp = open_simulator();

	ck_assert_ptr_null(compile_repeated(dtp, limits[_i].parts, limits[_i].refused));
	ck_assert_msg(strstr(last_error(dtp), limits[_i].reason), "%s", last_error(dtp));
	ck_assert_msg(compile_repeated(dtp, limits[_i].parts, limits[_i].allowed), "%s",
		      last_error(dtp));
	dtrace_close(dtp);
}

START_TEST(failed_source_declares_nothing)
{
	static const char good[] =
		"struct s { char a; }; typedef long t; inline int i = 2; enum { E };"
		"translator struct s < int n > { a = n; }; BEGIN { x = \"text\"; @a = sum(1); }";
	dtrace_hdl_t *dtp = open_simulator();

	ck_assert_ptr_nonnull(compile_text(dtp, "struct s *early;", 0));
	ck_assert_ptr_null(
		compile_text(dtp,
			     "struct s { int a; }; typedef int t; inline int i = 1; enum { E };"
			     "translator struct s < int n > { a = n; };"
			     "BEGIN { x = 1; @a = count(); unknown; }",
			     0));
	ck_assert_msg(compile_text(dtp, good, 0), "%s", last_error(dtp));
	ck_assert_msg(compile_text(dtp, "BEGIN { trace(early->a + i); printa(@a); }", 0), "%s",
		      last_error(dtp));
	dtrace_close(dtp);
}

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, program_gets_its_tag, tagged);
	ADD_ROWS(tests, message_is_exact, messages);
	ADD_ROWS(tests, last_line_suggests, suggestions);
	ADD_ROWS(tests, limit_is_above_real_use_and_holds, limits);
	tcase_add_test(tests, failed_source_declares_nothing);
}
