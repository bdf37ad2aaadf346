/* The json renderer: a line for each action, row of an aggregation, and report. */
#include "libdtrace/aggregate/statistics.h"
#include "libdtrace/formats/json_values.h"
#include "libdtrace/formats/quote.h"
#include "libdtrace/handle.h"
#include "libdtrace/output/printf.h"
#include "libdtrace/output/rows.h"

static void put_name(struct buffer *text, const char *name)
{
	buffer_puts(text, ",\"");
	buffer_puts(text, name);
	buffer_puts(text, "\":");
}

static void put_number(struct buffer *text, const char *name, int64_t number)
{
	put_name(text, name);
	print_decimal(text, number, 0);
}

static void put_unsigned(struct buffer *text, const char *name, uint64_t number)
{
	put_name(text, name);
	print_unsigned(text, number, 0);
}

static void put_string(struct buffer *text, const char *name, const char *string)
{
	put_name(text, name);
	json_string(text, string);
}

static void put_probe(struct buffer *text, const dtrace_probedesc_t *probe)
{
	put_number(text, "id", probe->dtpd_id);
	put_string(text, "provider", probe->dtpd_provider);
	put_string(text, "module", probe->dtpd_mod);
	put_string(text, "function", probe->dtpd_func);
	put_string(text, "name", probe->dtpd_name);
}

static int release_reports(dtrace_hdl_t *dtp)
{
	struct buffer *held = &dtp->formats.held;

	if (held->size == 0 && !held->failed)
		return 0;
	buffer_append(&dtp->output.text, buffer_text(held), held->size);
	dtp->output.text.failed |= held->failed;
	buffer_free(held);
	return 0;
}

static struct buffer *open_line(dtrace_hdl_t *dtp, const char *type)
{
	const dtrace_probedata_t *firing = dtp->output.firing;
	struct buffer *text = &dtp->output.text;

	release_reports(dtp);
	buffer_puts(text, "{\"type\":");
	json_string(text, type);
	if (firing) {
		put_unsigned(text, "firing", dtp->formats.firings + 1);
		put_unsigned(text, "timestamp", dtp->output.timestamp);
		put_number(text, "cpu", firing->dtpda_cpu);
		put_probe(text, firing->dtpda_pdesc);
	}
	return text;
}

/* ---- Records ---- */

static const char *action_name(dtrace_actkind_t action)
{
	static const struct {
		dtrace_actkind_t action;
		const char *name;
	} names[] = {
		{ DTRACEACT_TRACEMEM, "tracemem" },
		{ DTRACEACT_STACK, "stack" },
		{ DTRACEACT_USTACK, "ustack" },
		{ DTRACEACT_JSTACK, "jstack" },
		{ DTRACEACT_SYM, "sym" },
		{ DTRACEACT_MOD, "mod" },
		{ DTRACEACT_USYM, "usym" },
		{ DTRACEACT_UMOD, "umod" },
		{ DTRACEACT_UADDR, "uaddr" },
		{ DTRACEACT_EXIT, "exit" },
		{ DTRACEAGG_COUNT, "count" },
		{ DTRACEAGG_SUM, "sum" },
		{ DTRACEAGG_MIN, "min" },
		{ DTRACEAGG_MAX, "max" },
		{ DTRACEAGG_AVG, "avg" },
		{ DTRACEAGG_STDDEV, "stddev" },
		{ DTRACEAGG_QUANTIZE, "quantize" },
		{ DTRACEAGG_LQUANTIZE, "lquantize" },
		{ DTRACEAGG_LLQUANTIZE, "llquantize" },
	};

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (names[i].action == action)
			return names[i].name;
	}
	return "trace";
}

static void render_value(dtrace_hdl_t *dtp, struct value value)
{
	const struct enabled_statement *statement = statement_of(dtp, value.record);
	const uint32_t type = statement ? statement->meaning->printed_type : 0;
	struct buffer *text =
		open_line(dtp, type ? "print" : action_name(value.record->dtrd_action));

	if (type)
		put_string(text, "ctype", statement->program->types.items[type - 1].name);
	put_name(text, "value");
	if (type)
		json_typed(text, statement->program, type - 1, value);
	else if (value.record->dtrd_action == DTRACEACT_TRACEMEM)
		json_bytes(text, value);
	else
		json_value(dtp, value);
	buffer_puts(text, "}\n");
}

static int render_formatted(dtrace_hdl_t *dtp, const struct print_format *format,
			    struct arguments *arguments)
{
	const size_t first = arguments->taken;

	if (print_formatted(dtp, &dtp->formats.scratch, format, arguments) < 0) {
		buffer_free(&dtp->formats.scratch);
		return -1;
	}

	struct buffer *text = open_line(dtp, "printf");

	put_name(text, "text");
	json_scratch(dtp);
	buffer_puts(text, ",\"args\":[");
	for (size_t i = first; i < arguments->taken; i++) {
		struct value value = value_at(arguments->data, &arguments->records[i]);

		value.flags = statement_value_flags(dtp, value.record, i);
		buffer_repeat(text, ',', i > first);
		json_value(dtp, value);
	}
	buffer_puts(text, "]}\n");
	return 0;
}

static int end_firing(dtrace_hdl_t *dtp)
{
	if (dtp->output.firing->dtpda_edesc->dtepd_nrecs == 0)
		buffer_puts(open_line(dtp, "probe"), "}\n");
	dtp->formats.firings++;
	return 0;
}

/* ---- Aggregations ---- */

/* quantize() names a negative bucket by its greatest value, and the others by their least. */
static void put_bucket(struct buffer *text, struct value value, const struct bucket *bucket,
		       uint64_t normal)
{
	const bool descends = value.record->dtrd_action == DTRACEAGG_QUANTIZE && bucket->bound < 0;
	struct bucket next = *bucket;
	const bool is_last = !bucket_next(value, &next);

	buffer_puts(text, "{\"min\":");
	if (bucket->kind == BUCKET_BELOW || bucket->number == 1)
		buffer_puts(text, "null");
	else
		print_decimal(text, descends ? 2 * bucket->bound + 1 : bucket->bound, 0);
	put_name(text, "max");
	if (is_last)
		buffer_puts(text, "null");
	else
		print_decimal(text, descends ? bucket->bound : (int64_t)((uint64_t)next.bound - 1),
			      0);
	put_number(text, "count", statistic_normalize(bucket->count, normal));
	buffer_putc(text, '}');
}

static void put_statistic(struct buffer *text, const dtrace_aggdata_t *data)
{
	const struct value value = aggregate_value(data);
	size_t shown = 0;

	put_string(text, "statistic", action_name(value.record->dtrd_action));
	if (!statistic_is_distribution(value)) {
		put_number(text, "value", statistic_number(value, data->dtada_normal));
		return;
	}
	buffer_puts(text, ",\"buckets\":[");
	for (struct bucket bucket = { 0 }; bucket_next(value, &bucket);) {
		if (bucket.count == 0)
			continue;
		buffer_repeat(text, ',', shown++ > 0);
		put_bucket(text, value, &bucket, data->dtada_normal);
	}
	buffer_putc(text, ']');
}

static int render_row(dtrace_hdl_t *dtp, const struct row *row)
{
	for (size_t i = 0; i < row->value_count; i++) {
		const dtrace_aggdata_t *data = row->values[i];

		if (!row_has_variable(row, i))
			continue;

		struct buffer *text = open_line(dtp, "aggregation");

		put_string(text, "aggregation", aggregate_name(dtp, data));
		buffer_puts(text, ",\"keys\":[");
		for (size_t key = 0; key < row_key_count(row); key++) {
			buffer_repeat(text, ',', key > 0);
			json_value(dtp, row_key(dtp, row, key));
		}
		buffer_putc(text, ']');
		put_statistic(text, data);
		buffer_puts(text, "}\n");
	}
	return output_flush(dtp, NULL, row->key, DTRACE_BUFDATA_AGGFORMAT | DTRACE_BUFDATA_AGGLAST);
}

/* ---- Reports ---- */

void json_report_drops(dtrace_hdl_t *dtp, const dtrace_dropdata_t *data, const char *tag)
{
	struct buffer *text = &dtp->formats.held;

	if (dtp->settings.renderer != &json_renderer)
		return;
	buffer_puts(text, "{\"type\":\"drop\"");
	put_string(text, "kind", tag);
	if (data->dtdda_cpu != DTRACE_CPUALL)
		put_number(text, "cpu", data->dtdda_cpu);
	put_unsigned(text, "count", data->dtdda_drops);
	put_unsigned(text, "total", data->dtdda_total);
	buffer_puts(text, "}\n");
}

void json_report_shortfall(dtrace_hdl_t *dtp, const dtrace_shortfall_t *shortfall)
{
	struct buffer *text = &dtp->formats.held;

	if (dtp->settings.renderer != &json_renderer)
		return;
	buffer_puts(text, "{\"type\":\"shortfall\"");
	if (shortfall->dtsf_pid)
		put_number(text, "pid", shortfall->dtsf_pid);
	if (shortfall->dtsf_signal)
		put_number(text, "signal", shortfall->dtsf_signal);
	put_string(text, "message", shortfall->dtsf_msg);
	buffer_puts(text, "}\n");
}

void json_report_error(dtrace_hdl_t *dtp, const dtrace_errdata_t *data, const char *what)
{
	struct buffer *text = &dtp->formats.held;

	if (dtp->settings.renderer != &json_renderer)
		return;
	buffer_puts(text, "{\"type\":\"error\"");
	put_number(text, "cpu", data->dteda_cpu);
	put_probe(text, data->dteda_pdesc);
	put_number(text, "epid", data->dteda_edesc->dtepd_epid);
	put_number(text, "fault", data->dteda_fault);
	put_number(text, "action", data->dteda_action);
	put_number(text, "offset", data->dteda_offset);
	put_unsigned(text, "address", data->dteda_addr);
	put_string(text, "message", what);
	buffer_puts(text, "}\n");
}

const struct renderer json_renderer = {
	.name = "json",
	.value = render_value,
	.formatted = render_formatted,
	.row = render_row,
	.end_firing = end_firing,
	.end_pass = release_reports,
	.end_run = release_reports,
};
