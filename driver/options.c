/* The options that have a number in DOF. Defaults and errno values are illumos's. */
#include "driver/options.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/interval.h"
#include "dof/write.h"

#define MEBIBYTE (INT64_C(1) << 20)

static const struct dof_option defaults[] = {
	{ DTRACEOPT_BUFSIZE, 4 * MEBIBYTE }, { DTRACEOPT_BUFPOLICY, DTRACEOPT_BUFPOLICY_SWITCH },
	{ DTRACEOPT_DYNVARSIZE, MEBIBYTE },  { DTRACEOPT_AGGSIZE, 4 * MEBIBYTE },
	{ DTRACEOPT_SPECSIZE, 32768 },	     { DTRACEOPT_NSPEC, 1 },
	{ DTRACEOPT_STRSIZE, 256 },	     { DTRACEOPT_CLEANRATE, SECOND / 101 },
	{ DTRACEOPT_CPU, DTRACE_CPUALL },    { DTRACEOPT_BUFRESIZE, DTRACEOPT_BUFRESIZE_AUTO },
	{ DTRACEOPT_STACKFRAMES, 20 },	     { DTRACEOPT_USTACKFRAMES, 20 },
	{ DTRACEOPT_AGGRATE, SECOND },	     { DTRACEOPT_SWITCHRATE, SECOND },
	{ DTRACEOPT_STATUSRATE, SECOND },    { DTRACEOPT_JSTACKFRAMES, 50 },
	{ DTRACEOPT_JSTACKSTRSIZE, 512 },
};

static const struct range {
	const char *name;
	int64_t least;
	int64_t most;
	uint32_t option;
	bool clamps; /* a value outside it is corrected, not refused */
} ranges[] = {
	{ "bufpolicy", 0, DTRACEOPT_BUFPOLICY_SWITCH, DTRACEOPT_BUFPOLICY, false },
	{ "strsize", 1, 16 * MEBIBYTE, DTRACEOPT_STRSIZE, false },
	{ "nspec", 0, MEBIBYTE, DTRACEOPT_NSPEC, false },
	{ "cleanrate", SECOND / 5000, 60 * SECOND, DTRACEOPT_CLEANRATE, true },
	{ "statusrate", 0, 10 * SECOND, DTRACEOPT_STATUSRATE, true },
};

void options_init(struct options *options)
{
	for (int i = 0; i < DTRACEOPT_MAX; i++)
		options->values[i] = DTRACEOPT_UNSET;
	for (size_t i = 0; i < COUNT_OF(defaults); i++)
		options->values[defaults[i].option] = defaults[i].value;
}

int options_take(struct options *options, const struct dof_program *program, struct error *error)
{
	struct options changed = *options;

	VECTOR_EACH (given, &program->options) {
		if (given->option >= DTRACEOPT_MAX)
			return error_set(error, EINVAL, "there is no option number %u",
					 given->option);
		if (given->value == DTRACEOPT_UNSET)
			continue;
		if (given->value < (given->option == DTRACEOPT_CPU ? DTRACE_CPUALL : 0))
			return error_set(error, EINVAL, "option number %u is negative",
					 given->option);
		changed.values[given->option] = given->value;
	}
	*options = changed;
	return 0;
}

static int settle_range(struct options *options, const struct range *range, struct error *error)
{
	dtrace_optval_t *value = &options->values[range->option];

	if (*value >= range->least && *value <= range->most)
		return 0;
	if (!range->clamps)
		return error_set(error, EINVAL, "%s must be from %" PRId64 " to %" PRId64,
				 range->name, range->least, range->most);
	*value = *value < range->least ? range->least : range->most;
	return 0;
}

static int shrink_to_fit(struct options *options, uint32_t option, const char *name, int64_t limit,
			 struct error *error)
{
	dtrace_optval_t *size = &options->values[option];

	if (*size > limit && options->values[DTRACEOPT_BUFRESIZE] == DTRACEOPT_BUFRESIZE_MANUAL)
		return error_set(error, ENOMEM,
				 "%s is over the limit of %" PRId64 "%s, and bufresize is manual",
				 name, limit == BUFFER_SIZE_MAX ? 1 : limit / MEBIBYTE,
				 limit == BUFFER_SIZE_MAX ? "g" : "m");
	while (*size > limit)
		*size /= 2;
	return 0;
}

static int settle_buffer(struct options *options, uint32_t option, const char *name, bool is_used,
			 int64_t limit, struct error *error)
{
	dtrace_optval_t *size = &options->values[option];

	if (!is_used) {
		*size = 0;
		return 0;
	}
	if (*size < (int64_t)sizeof(uint64_t))
		return error_set(error, *size ? E2BIG : ENOSPC,
				 "%s is %" PRId64 " bytes, which holds no record", name, *size);
	if (shrink_to_fit(options, option, name, limit, error) != 0)
		return -1;
	*size -= *size % (int64_t)sizeof(uint64_t);
	return 0;
}

int options_settle(struct options *options, struct demands demands, struct capacity capacity,
		   struct error *error)
{
	const dtrace_optval_t *values = options->values;
	const int64_t limit = (int64_t)capacity.buffer_size;

	if (demands.is_destructive && values[DTRACEOPT_DESTRUCTIVE] == DTRACEOPT_UNSET)
		return error_set(error, EACCES, "destructive actions not allowed without -w");
	if (values[DTRACEOPT_CPU] >= (int64_t)capacity.cpu_count)
		return error_set(error, EINVAL, "there is no CPU %" PRId64, values[DTRACEOPT_CPU]);
	for (size_t i = 0; i < COUNT_OF(ranges); i++)
		if (settle_range(options, &ranges[i], error) != 0)
			return -1;
	if (settle_buffer(options, DTRACEOPT_BUFSIZE, "bufsize", true, limit, error) != 0 ||
	    settle_buffer(options, DTRACEOPT_AGGSIZE, "aggsize", demands.aggregates, limit,
			  error) != 0 ||
	    settle_buffer(options, DTRACEOPT_SPECSIZE, "specsize", demands.speculates, limit,
			  error) != 0)
		return -1;
	return shrink_to_fit(options, DTRACEOPT_DYNVARSIZE, "dynvarsize", limit, error);
}

/* With too little room the caller gets just the header, which says how much is needed. */
int options_export(const struct options *options, dof_hdr_t *header, struct error *error)
{
	struct dof_option list[DTRACEOPT_MAX];
	const struct dof_program program = { .options = { list, DTRACEOPT_MAX, DTRACEOPT_MAX } };
	struct buffer image = { 0 };

	for (uint32_t i = 0; i < DTRACEOPT_MAX; i++)
		list[i] = (struct dof_option){ i, options->values[i] };

	const int result = dof_write(&image, &program, 0, error);

	if (result == 0) {
		((dof_hdr_t *)image.bytes)->dofh_loadsz = image.size;
		memcpy(header, image.bytes,
		       header->dofh_loadsz < image.size ? sizeof(*header) : image.size);
	}
	buffer_free(&image);
	return result;
}
