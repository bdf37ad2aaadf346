/*
 * Seeded random integer expressions. Each is written over constants, which the compiler folds, and
 * over variables, which the engine computes. Where D and C agree, both must give what cc gives.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "dif/verify.h"
#include "dof/read.h"
#include "tests/support/simulate.h"
#include "tests/support/suite.h"

enum { SEEDS = 4, EXPRESSIONS = 500, DEPTH = 4, VARIABLES = 32 };

__extension__ typedef __int128 wide;

struct integer_type {
	int bits;
	bool is_signed;
};

/* An expression's text, its true value, and its type in each language. */
struct term {
	const char *folded;
	const char *computed;
	wide value;
	struct integer_type in_d;
	struct integer_type in_c;
};

struct generator {
	struct arena arena;
	uint64_t state;
	struct term variables[VARIABLES];
};

static const struct integer_type plain_int = { 32, true };

static uint64_t draw(struct generator *generator, uint64_t below)
{
	generator->state = generator->state * 6364136223846793005U + 1442695040888963407U;
	return (generator->state >> 32) % below;
}

static struct integer_type draw_type(struct generator *generator)
{
	return (struct integer_type){ 8 << draw(generator, 4), draw(generator, 2) };
}

static const char *type_name(struct generator *generator, struct integer_type type)
{
	return arena_printf(&generator->arena, "%sint%d_t", type.is_signed ? "" : "u", type.bits);
}

static wide wrapped(wide value, struct integer_type type)
{
	const wide range = (wide)1 << type.bits;

	value &= range - 1;
	return type.is_signed && value >= range / 2 ? value - range : value;
}

static struct integer_type wider(struct integer_type a, struct integer_type b)
{
	return a.bits * 2 + !a.is_signed >= b.bits * 2 + !b.is_signed ? a : b;
}

/* The languages agree while a value fits its type in both, or wraps at 64 bits in both. */
static bool settle(wide *value, const struct term *typed)
{
	if (typed->in_d.bits == 64 && !typed->in_d.is_signed)
		*value = wrapped(*value, typed->in_d);
	return wrapped(*value, typed->in_d) == *value && wrapped(*value, typed->in_c) == *value;
}

static struct term cast(struct generator *generator, struct term term, struct integer_type type)
{
	const char *name = type_name(generator, type);

	return (struct term){ arena_printf(&generator->arena, "(%s)%s", name, term.folded),
			      arena_printf(&generator->arena, "(%s)%s", name, term.computed),
			      wrapped(term.value, type), type, type };
}

static struct term draw_constant(struct generator *generator)
{
	const uint64_t bits = draw(generator, UINT32_MAX) << 32 | draw(generator, UINT32_MAX);
	const uint64_t small = bits >> draw(generator, 64);
	const uint64_t value = draw(generator, 3) == 0 ? -small : small;
	const char *text = arena_printf(&generator->arena, "0x%" PRIx64 "UL", value);

	return cast(generator, (struct term){ .folded = text, .computed = text, .value = value },
		    draw_type(generator));
}

/* False where C leaves the result undefined. */
static bool evaluate(const char *op, wide a, wide b, int bits, wide *result)
{
	const bool is_shift = strcmp(op, "<<") == 0 || strcmp(op, ">>") == 0;

	if ((strchr("/%", op[0]) && (b == 0 || b == -1)) || (is_shift && (b < 0 || b >= bits)) ||
	    (strcmp(op, "<<") == 0 && a < 0))
		return false;
	if (is_shift) {
		*result = op[0] == '<' ? a << b : a >> b;
		return true;
	}
	/* A product too large even for this is one of two uint64_t, and only its low bits count. */
	if (op[0] == '*') {
		(void)__builtin_mul_overflow(a, b, result);
		return true;
	}

	const struct {
		const char *op;
		wide value;
	} results[] = { { "+", a + b },		{ "-", a - b },	  { "/", b ? a / b : 0 },
			{ "%", b ? a % b : 0 }, { "&", a & b },	  { "|", a | b },
			{ "^", a ^ b },		{ "<", a < b },	  { "<=", a <= b },
			{ ">", a > b },		{ ">=", a >= b }, { "==", a == b },
			{ "!=", a != b },	{ "&&", a && b }, { "||", a || b } };

	for (size_t i = 0; i < COUNT_OF(results); i++) {
		if (strcmp(op, results[i].op) == 0)
			*result = results[i].value;
	}
	return true;
}

static bool combine(struct generator *generator, struct term a, struct term b, struct term *result)
{
	static const char *const ops[] = { "<<", ">>", "+",  "-", "*",	"/",  "%",  "&",  "|",
					   "^",	 "<",  "<=", ">", ">=", "==", "!=", "&&", "||" };
	enum { FIRST_ARITHMETIC = 2, FIRST_TRUTH = 10 };
	const size_t index = draw(generator, COUNT_OF(ops));
	const bool is_shift = index < FIRST_ARITHMETIC;

	*result = (struct term){
		.folded = arena_printf(&generator->arena, "(%s %s %s)", a.folded, ops[index],
				       b.folded),
		.computed = arena_printf(&generator->arena, "(%s %s %s)", a.computed, ops[index],
					 b.computed),
		.in_d = is_shift ? a.in_d : wider(a.in_d, b.in_d),
		.in_c = wider(plain_int, is_shift ? a.in_c : wider(a.in_c, b.in_c)),
	};
	if (!settle(&a.value, result) || (!is_shift && !settle(&b.value, result)) ||
	    !evaluate(ops[index], a.value, b.value, result->in_c.bits, &result->value))
		return false;
	if (index >= FIRST_TRUTH)
		result->in_d = result->in_c = plain_int;
	return settle(&result->value, result);
}

static bool apply_unary(struct generator *generator, struct term operand, struct term *result)
{
	const char op = "-~!"[draw(generator, 3)];

	*result = (struct term){ arena_printf(&generator->arena, "(%c%s)", op, operand.folded),
				 arena_printf(&generator->arena, "(%c%s)", op, operand.computed),
				 op == '-' ? -operand.value : ~operand.value, operand.in_d,
				 wider(plain_int, operand.in_c) };
	if (op == '!')
		*result = (struct term){ result->folded, result->computed, !operand.value,
					 plain_int, plain_int };
	return settle(&result->value, result);
}

static struct term draw_term(struct generator *generator, int depth)
{
	struct term result;

	if (depth == 0)
		return generator->variables[draw(generator, VARIABLES)];
	for (;;) {
		const uint64_t kind = draw(generator, 12);
		const struct term a = draw_term(generator, depth - 1);

		if (kind == 0)
			return cast(generator, a, draw_type(generator));
		if (kind == 1 ? apply_unary(generator, a, &result)
			      : combine(generator, a,
					draw_term(generator, (int)draw(generator, (uint64_t)depth)),
					&result))
			return result;
	}
}

/* The same text is the body of a D clause and of a C function. */
static void write_statements(struct generator *generator, struct buffer *declarations,
			     struct buffer *body)
{
	for (size_t i = 0; i < VARIABLES; i++) {
		struct term *variable = &generator->variables[i];

		*variable = draw_constant(generator);
		variable->computed = arena_printf(&generator->arena, "v%zu", i);
		buffer_printf(declarations, "%s %s;\n", type_name(generator, variable->in_d),
			      variable->computed);
		buffer_printf(body, "%s = %s;\n", variable->computed, variable->folded);
	}
	for (int i = 0; i < EXPRESSIONS; i++) {
		const struct term term = draw_term(generator, 1 + (int)draw(generator, DEPTH));

		buffer_printf(
			body,
			"printf(\"%%lld %%lld %%s\\n\", (long long)%s, (long long)%s, \"%s\");\n",
			term.folded, term.computed, term.folded);
	}
}

static void run_as_c(const char *declarations, const char *body, struct buffer *output)
{
	char directory[] = "/tmp/random-XXXXXX";

	ck_assert(mkdtemp(directory) && chdir(directory) == 0);

	FILE *source = fopen("main.c", "we");

	ck_assert_ptr_nonnull(source);
	fprintf(source, "#include <stdint.h>\n#include <stdio.h>\n%sint main(void) {\n%s}\n",
		declarations, body);
	ck_assert_int_eq(fclose(source), 0);

	/* NOLINTNEXTLINE(cert-env33-c): the command is fixed. */
	FILE *results = popen("cc -w -o main main.c && ./main", "re");

	ck_assert(results && buffer_read(output, results, SIZE_MAX) == 0 && pclose(results) == 0);
	ck_assert(unlink("main.c") == 0 && unlink("main") == 0 && rmdir(directory) == 0);
}

static void verify_each_object(const char *source)
{
	dtrace_hdl_t *dtp = open_simulator();
	dof_hdr_t *image = dtrace_dof_create(dtp, compile_text(dtp, source, 0), 0);
	struct error error = { 0 };

	ck_assert_msg(image, "%s", last_error(dtp));

	struct dof_program *program = dof_read(image, image->dofh_filesz, &error);

	ck_assert_msg(program, "%s", error.message);
	ck_assert_uint_eq(program->enablings.items[0].action_count,
			  VARIABLES + 3 * EXPRESSIONS + 1);
	for (uint32_t i = 0; i < program->enablings.items[0].action_count; i++)
		ck_assert_msg(dif_verify(program->enablings.items[0].actions[i].code, &error) == 0,
			      "%s", error.message);
	dof_program_free(program);
	dtrace_dof_destroy(dtp, image);
	dtrace_close(dtp);
}

static void compare_lines(char *in_d, char *in_c)
{
	while (in_d && in_c) {
		const char *d_line = strsep(&in_d, "\n");
		const char *c_line = strsep(&in_c, "\n");

		ck_assert_str_eq(d_line, c_line);
	}
	ck_assert(!in_d && !in_c);
}

START_TEST(d_gives_what_c_gives)
{
	struct generator generator = { .state = (uint64_t)_i + 1 };
	struct buffer declarations = { 0 };
	struct buffer body = { 0 };
	struct buffer in_c = { 0 };

	write_statements(&generator, &declarations, &body);
	run_as_c(buffer_text(&declarations), buffer_text(&body), &in_c);

	const char *source = arena_printf(&generator.arena,
					  "#pragma D option strsize=1k\n%sBEGIN {\n%sexit(0); }",
					  buffer_text(&declarations), buffer_text(&body));
	char *in_d = output_of(source);

	verify_each_object(source);
	compare_lines(in_d, in_c.bytes);
	free(in_d);
	buffer_free(&in_c);
	buffer_free(&body);
	buffer_free(&declarations);
	arena_free(&generator.arena);
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, d_gives_what_c_gives, 0, SEEDS);
}
