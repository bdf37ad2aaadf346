/* Checking and packing the parameters of the linear and log-linear distributions. */
#include "parser/buckets.h"

struct linear {
	int64_t base;
	int64_t limit;
	int64_t step;
};

static int64_t linear_bound(const struct call *call, uint32_t number, enum tag type_tag,
			    enum tag value_tag)
{
	const struct expr *bound = call->arguments.items[number];
	const int64_t value = (int64_t)bound->value;

	if (!is_integer_constant(bound))
		reject_at(call->checker, bound, type_tag,
			  "lquantize( ) argument #%u must be an integer constant", number);
	if (value < INT32_MIN || value > INT32_MAX)
		reject_at(call->checker, bound, value_tag,
			  "lquantize( ) argument #%u must be a 32-bit quantity", number);
	return value;
}

static int64_t linear_step(const struct call *call)
{
	if (call->arguments.count < 4)
		return 1;

	const struct expr *step = call->arguments.items[3];

	if (!is_integer_constant(step) || (int64_t)step->value <= 0)
		reject_at(call->checker, step, D_LQUANT_STEPTYPE,
			  "lquantize( ) argument #3 must be a non-zero positive integer constant");
	if (step->value > UINT16_MAX)
		reject_at(call->checker, step, D_LQUANT_STEPVAL,
			  "lquantize( ) argument #3 must be a 16-bit quantity");
	return (int64_t)step->value;
}

static struct linear unpack_linear(uint64_t packed)
{
	const int64_t base = DTRACE_LQUANTIZE_BASE(packed);
	const int64_t step = DTRACE_LQUANTIZE_STEP(packed);

	return (struct linear){ base, base + step * DTRACE_LQUANTIZE_LEVELS(packed), step };
}

static void require_match(const struct call *call, enum tag tag, const char *what, uint32_t number,
			  int64_t expected, int64_t found)
{
	if (expected != found)
		reject(call->checker, tag,
		       "%s( ) %s (argument #%u) doesn't match previous declaration: expected %lld, "
		       "found %lld",
		       call->name, what, number, (long long)expected, (long long)found);
}

static uint64_t linear_buckets(const struct call *call, const uint64_t *earlier)
{
	const int64_t base = linear_bound(call, 1, D_LQUANT_BASETYPE, D_LQUANT_BASEVAL);
	const int64_t limit = linear_bound(call, 2, D_LQUANT_LIMTYPE, D_LQUANT_LIMVAL);

	if (limit < base)
		reject(call->checker, D_LQUANT_MISMATCH,
		       "lquantize( ) base (argument #1) must be less than limit (argument #2)");

	const int64_t step = linear_step(call);
	const int64_t levels = (limit - base) / step;

	if (levels == 0)
		reject(call->checker, D_LQUANT_STEPLARGE,
		       "lquantize( ) step (argument #3) too large: must have at least one "
		       "quantization level");
	if (levels > UINT16_MAX)
		reject(call->checker, D_LQUANT_STEPSMALL,
		       "lquantize( ) step (argument #3) too small: number of quantization levels "
		       "must be a 16-bit quantity");
	if (earlier) {
		const struct linear expected = unpack_linear(*earlier);

		require_match(call, D_LQUANT_MATCHBASE, "base", 1, expected.base, base);
		require_match(call, D_LQUANT_MATCHLIM, "limit", 2, expected.limit,
			      base + levels * step);
		require_match(call, D_LQUANT_MATCHSTEP, "step", 3, expected.step, step);
	}
	return (uint64_t)step << DTRACE_LQUANTIZE_STEPSHIFT |
	       (uint64_t)levels << DTRACE_LQUANTIZE_LEVELSHIFT | (uint32_t)base;
}

static const struct {
	const char *what;
	uint32_t shift;
	enum tag type_tag;
	enum tag value_tag;
	enum tag match_tag;
} logarithmic_parameters[] = {
	{ "factor", DTRACE_LLQUANTIZE_FACTORSHIFT, D_LLQUANT_FACTORTYPE, D_LLQUANT_FACTORVAL,
	  D_LLQUANT_FACTORMATCH },
	{ "low magnitude", DTRACE_LLQUANTIZE_LOWSHIFT, D_LLQUANT_LOWTYPE, D_LLQUANT_LOWVAL,
	  D_LLQUANT_LOWMATCH },
	{ "high magnitude", DTRACE_LLQUANTIZE_HIGHSHIFT, D_LLQUANT_HIGHTYPE, D_LLQUANT_HIGHVAL,
	  D_LLQUANT_HIGHMATCH },
	{ "linear steps per magnitude", DTRACE_LLQUANTIZE_NSTEPSHIFT, D_LLQUANT_NSTEPTYPE,
	  D_LLQUANT_NSTEPVAL, D_LLQUANT_NSTEPMATCH },
};

static bool power_overflows(uint64_t factor, uint32_t exponent)
{
	uint64_t power = 1;

	while (exponent-- > 0) {
		if (__builtin_mul_overflow(power, factor, &power))
			return true;
	}
	return false;
}

static void check_logarithmic(struct checker *checker, uint64_t packed)
{
	const uint32_t factor = DTRACE_LLQUANTIZE_FACTOR(packed);
	const uint32_t high = DTRACE_LLQUANTIZE_HIGH(packed);
	const uint32_t steps = DTRACE_LLQUANTIZE_NSTEP(packed);
	uint64_t power = factor;

	if (factor < 2)
		reject(checker, D_LLQUANT_FACTORSMALL,
		       "llquantize( ) factor (argument #1) must be two or more");
	if (DTRACE_LLQUANTIZE_LOW(packed) >= high)
		reject(checker, D_LLQUANT_MAGRANGE,
		       "llquantize( ) high magnitude (argument #3) must be greater than low "
		       "magnitude (argument #2)");
	if (steps < factor)
		reject(checker, D_LLQUANT_FACTORNSTEPS,
		       "llquantize( ) factor (argument #1) must be less than or equal to the "
		       "number of linear "
		       "steps per magnitude (argument #4)");
	while (power < steps)
		power *= factor;
	if (steps % factor != 0 || power % steps != 0)
		reject(checker, D_LLQUANT_FACTOREVEN,
		       "llquantize( ) factor (argument #1) must evenly divide the number of steps "
		       "per magnitude "
		       "(argument #4), and the number of steps per magnitude must evenly divide a "
		       "power of the factor");
	if (power_overflows(factor, high))
		reject(checker, D_LLQUANT_MAGTOOBIG,
		       "llquantize( ) factor (%u) raised to power of high magnitude (%u) overflows "
		       "64-bits",
		       factor, high);
}

static uint64_t logarithmic_buckets(const struct call *call, const uint64_t *earlier)
{
	uint64_t packed = 0;

	for (uint32_t i = 0; i < COUNT_OF(logarithmic_parameters); i++) {
		const struct expr *given = call->arguments.items[i + 1];

		if (!is_integer_constant(given))
			reject_at(call->checker, given, logarithmic_parameters[i].type_tag,
				  "llquantize( ) argument #%u (%s) must be an integer constant",
				  i + 1, logarithmic_parameters[i].what);
		if (given->value > UINT16_MAX)
			reject_at(call->checker, given, logarithmic_parameters[i].value_tag,
				  "llquantize( ) argument #%u (%s) must be an unsigned 16-bit "
				  "quantity",
				  i + 1, logarithmic_parameters[i].what);
		packed |= given->value << logarithmic_parameters[i].shift;
	}
	check_logarithmic(call->checker, packed);
	for (uint32_t i = 0; earlier && i < COUNT_OF(logarithmic_parameters); i++)
		require_match(call, logarithmic_parameters[i].match_tag,
			      logarithmic_parameters[i].what, i + 1,
			      (uint16_t)(*earlier >> logarithmic_parameters[i].shift),
			      (uint16_t)(packed >> logarithmic_parameters[i].shift));
	return packed;
}

uint64_t check_buckets(const struct call *call, const uint64_t *earlier)
{
	if (call->builtin->id == DTRACEAGG_LQUANTIZE)
		return linear_buckets(call, earlier);
	return call->builtin->id == DTRACEAGG_LLQUANTIZE ? logarithmic_buckets(call, earlier) : 0;
}
