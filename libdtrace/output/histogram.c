/* Bars are scaled in long double, since the counts of one distribution can overflow any integer. */
#include "libdtrace/output/histogram.h"

#include <inttypes.h>
#include <langinfo.h>

#include "libdtrace/aggregate/statistics.h"
#include "libdtrace/handle.h"
#include "libdtrace/output/printf.h"

enum { BAR_WIDTH = 40, LABEL_WIDTH = 16, LABEL_SIZE = 32, COUNT_WIDTH = 9, EIGHTHS = 8 };

/* What a full bar stands for, and on which sides of the axis the bars lie. */
struct scale {
	long double total;
	bool has_negatives;
	bool has_positives;
};

/* Buckets by index, both included. */
struct range {
	size_t first;
	size_t last;
};

static long double magnitude(int64_t count)
{
	return count < 0 ? -(long double)count : (long double)count;
}

static struct scale measure(const dtrace_hdl_t *dtp, struct value value)
{
	struct scale scale = { 0 };

	for (size_t i = 0; i < bucket_total(value); i++) {
		const int64_t count = bucket_count(value, i);
		const long double zoomed = magnitude(count) * (1 / DTRACE_AGGZOOM_MAX);

		scale.has_negatives |= count < 0;
		scale.has_positives |= count > 0;
		if (!option_is_set(dtp, DTRACEOPT_AGGZOOM))
			scale.total += magnitude(count);
		else if (zoomed > scale.total)
			scale.total = zoomed;
	}
	return scale;
}

/* How many of parts a count fills; never more than all. */
static long double share(const struct scale *scale, int64_t count, size_t parts)
{
	if (count == 0)
		return 0;
	return magnitude(count) < scale->total ? magnitude(count) * parts / scale->total : parts;
}

static size_t rounded_share(const struct scale *scale, int64_t count, size_t parts)
{
	return (size_t)(share(scale, count, parts) + 0.5);
}

/* ---- Bars ---- */

/* A character of Unicode's Block Elements, by its distance from U+2580. */
static void print_block(struct buffer *text, size_t offset)
{
	buffer_puts(text, "\xe2\x96");
	buffer_putc(text, (char)(0x80 + offset));
}

/* U+2588 fills a cell, and each of the seven after it is an eighth narrower. */
static void print_smooth_bar(struct buffer *text, long double length)
{
	const size_t whole = (size_t)length;
	const size_t eighths = (size_t)((length - whole) * EIGHTHS);

	buffer_putc(text, '|');
	for (size_t i = 0; i < whole; i++)
		print_block(text, EIGHTHS);
	if (eighths > 0)
		print_block(text, EIGHTHS + EIGHTHS - eighths);
	buffer_repeat(text, ' ', BAR_WIDTH - whole - (eighths > 0));
}

/* The axis is on the left, on the right or in the middle, as the signs of the counts require. */
static void print_plain_bar(struct buffer *text, const struct scale *scale, int64_t count)
{
	const size_t left_room = scale->has_negatives ? BAR_WIDTH >> scale->has_positives : 0;
	const size_t right_room = BAR_WIDTH - left_room;
	const size_t left = count < 0 ? rounded_share(scale, count, left_room) : 0;
	const size_t right = count > 0 ? rounded_share(scale, count, right_room) : 0;

	buffer_repeat(text, ' ', left_room - left);
	buffer_repeat(text, '@', left);
	buffer_putc(text, '|');
	buffer_repeat(text, '@', right);
	buffer_repeat(text, ' ', right_room - right);
}

static void print_bar(const dtrace_hdl_t *dtp, struct buffer *text, const struct scale *scale,
		      int64_t count, uint64_t normal)
{
	buffer_putc(text, ' ');
	if (dtp->settings.encoding == ENCODING_UTF8 && !scale->has_negatives)
		print_smooth_bar(text, share(scale, count, BAR_WIDTH));
	else
		print_plain_bar(text, scale, count);
	buffer_putc(text, ' ');
	print_decimal(text, statistic_normalize(count, normal), -COUNT_WIDTH);
	buffer_putc(text, '\n');
}

static void print_bar_heading(struct buffer *text, int key_width)
{
	buffer_printf(text, "\n%*s %*s %-*s\n", key_width ? key_width : LABEL_WIDTH,
		      key_width ? "key" : "value", BAR_WIDTH + 1,
		      "------------- Distribution -------------", COUNT_WIDTH, "count");
}

/* ---- A line for each bucket ---- */

static const char *label(char text[LABEL_SIZE], const struct bucket *bucket)
{
	static const char *const prefixes[] = {
		[BUCKET_BELOW] = "< ", [BUCKET_WITHIN] = "", [BUCKET_ABOVE] = ">= "
	};

	snprintf(text, LABEL_SIZE, "%s%" PRId64, prefixes[bucket->kind], bucket->bound);
	return text;
}

/* The bucket that is shown, with its neighbours, when none is in use. */
static size_t origin(struct value value)
{
	if (value.record->dtrd_action == DTRACEAGG_QUANTIZE)
		return DTRACE_QUANTIZE_ZEROBUCKET;
	return value.record->dtrd_action == DTRACEAGG_LQUANTIZE;
}

/* The buckets in use, and one more on each side. */
static struct range shown_range(struct value value)
{
	const size_t last = bucket_total(value) - 1;
	struct range range = { 0, last };

	while (range.first <= last && bucket_count(value, range.first) == 0)
		range.first++;
	if (range.first > last)
		range.first = range.last = origin(value);
	while (range.last > range.first && bucket_count(value, range.last) == 0)
		range.last--;
	return (struct range){ range.first - (range.first > 0), range.last + (range.last < last) };
}

void print_distribution(const dtrace_hdl_t *dtp, struct buffer *text, const dtrace_aggdata_t *data)
{
	const struct value value = aggregate_value(data);
	const struct scale scale = measure(dtp, value);
	const struct range range = shown_range(value);
	char name[LABEL_SIZE];

	print_bar_heading(text, 0);
	for (struct bucket bucket = { 0 };
	     bucket.number <= range.last && bucket_next(value, &bucket);) {
		if (bucket.number <= range.first)
			continue;
		buffer_printf(text, "%*s", LABEL_WIDTH, label(name, &bucket));
		print_bar(dtp, text, &scale, bucket.count, data->dtada_normal);
	}
}

/* ---- A character for each bucket ---- */

struct packing {
	struct range range;
	char low[LABEL_SIZE];
	char high[LABEL_SIZE];
	int low_width;
	int high_width;
	bool is_linear;
};

static struct packing plan_packing(const dtrace_aggdata_t *data)
{
	enum { LINEAR_WIDTH = 8, LEAST_WIDTH = 4 };
	const struct value value = aggregate_value(data);
	struct packing packing = { .range = { data->dtada_minbin, data->dtada_maxbin },
				   .is_linear = value.record->dtrd_action == DTRACEAGG_LQUANTIZE };
	struct range *range = &packing.range;

	range->first -= range->first > 0 && range->first != DTRACE_QUANTIZE_ZEROBUCKET;
	range->last += range->last + 1 < bucket_total(value);
	for (struct bucket bucket = { 0 }; bucket_next(value, &bucket);) {
		if (bucket.number - 1 == range->first)
			label(packing.low, &bucket);
		if (bucket.number - 1 == range->last)
			label(packing.high, &bucket);
	}
	packing.low_width = packing.is_linear ? LINEAR_WIDTH - 1
					      : (int)max_u64(strlen(packing.low), LEAST_WIDTH);
	packing.high_width =
		packing.is_linear ? LINEAR_WIDTH : (int)max_u64(strlen(packing.high), LEAST_WIDTH);
	return packing;
}

static bool draws_blocks(const dtrace_hdl_t *dtp)
{
	if (dtp->settings.encoding != ENCODING_FROM_LOCALE)
		return dtp->settings.encoding == ENCODING_UTF8;
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

/* U+2581 is an eighth of a cell high, and each of the seven after it is an eighth higher. */
static void print_cell(const dtrace_hdl_t *dtp, struct buffer *text, const struct scale *scale,
		       int64_t count)
{
	const char *shades = count < 0 ? "vvvvVV" : "__xxxxXX";
	const size_t level = rounded_share(scale, count, strlen(shades) - 1);

	if (count == 0)
		buffer_putc(text, ' ');
	else if (count > 0 && draws_blocks(dtp))
		print_block(text, 1 + level);
	else
		buffer_putc(text, shades[level]);
}

static void print_packed(const dtrace_hdl_t *dtp, struct buffer *text, const dtrace_aggdata_t *data)
{
	const struct value value = aggregate_value(data);
	const struct scale scale = measure(dtp, value);
	const struct packing packing = plan_packing(data);
	uint64_t sum = 0;

	buffer_printf(text, "%*s :", packing.low_width + 1, packing.low);
	for (size_t i = packing.range.first; i <= packing.range.last; i++) {
		print_cell(dtp, text, &scale, bucket_count(value, i));
		sum += (uint64_t)bucket_count(value, i);
	}
	buffer_printf(text, ": %-*s | %" PRId64 "\n", packing.high_width, packing.high,
		      statistic_normalize((int64_t)sum, data->dtada_normal));
}

void print_chart_heading(struct buffer *text, const dtrace_aggdata_t *data, int key_width)
{
	if (data->dtada_flags & DTRACE_A_TOTAL) {
		print_bar_heading(text, key_width);
		return;
	}

	const struct packing packing = plan_packing(data);

	buffer_printf(text, "\n%*s %*s .", key_width, key_width ? "key" : "", packing.low_width,
		      "min");
	buffer_repeat(text, '-', packing.range.last - packing.range.first + 1);
	buffer_printf(text, ". %-*s | count\n", packing.high_width, "max");
}

void print_chart_line(const dtrace_hdl_t *dtp, struct buffer *text, const dtrace_aggdata_t *data)
{
	const struct scale scale = { (long double)data->dtada_total,
				     data->dtada_flags & DTRACE_A_HASNEGATIVES,
				     data->dtada_flags & DTRACE_A_HASPOSITIVES };

	if (data->dtada_flags & DTRACE_A_TOTAL)
		print_bar(dtp, text, &scale, statistic_number(aggregate_value(data), 1),
			  data->dtada_normal);
	else
		print_packed(dtp, text, data);
}
