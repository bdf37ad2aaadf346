/* The text renderer: illumos's output, byte for byte. */
#include "libdtrace/aggregate/statistics.h"
#include "libdtrace/handle.h"
#include "libdtrace/output/histogram.h"
#include "libdtrace/output/printf.h"
#include "libdtrace/output/rows.h"
#include "libdtrace/output/typed.h"

/* Column widths; a negative one is filled from the left. */
enum {
	TRACED_STRING_WIDTH = -33,
	KEY_STRING_WIDTH = -50,
	CHART_KEY_WIDTH = 16,
	SYMBOL_WIDTH = -50,
	VALUE_WIDTH = 16,
	STACK_INDENT = 14,
	DUMP_ROW = 16,
};

/* ---- Values ---- */

static void print_dump(struct buffer *text, struct value value)
{
	buffer_puts(text, "\n             0  1  2  3  4  5  6  7  8  9  a  b  c  d  e  f  "
			  "0123456789abcdef\n");
	for (size_t offset = 0; offset < value.size; offset += DUMP_ROW) {
		const unsigned char *row = (const unsigned char *)value.bytes + offset;
		const size_t length = min_u64(value.size - offset, DUMP_ROW);

		buffer_printf(text, "     %5zx:", offset);
		for (size_t i = 0; i < length; i++)
			buffer_printf(text, " %02x", row[i]);
		buffer_repeat(text, ' ', 3 * (DUMP_ROW - length) + 2);
		for (size_t i = 0; i < length; i++)
			buffer_putc(text, (char)(row[i] < ' ' || row[i] > '~' ? '.' : row[i]));
		buffer_putc(text, '\n');
	}
}

/* A value of string type may also be empty, go beyond ASCII, or have stale bytes after its end. */
static bool looks_like_text(struct value value)
{
	const bool is_string = value.flags & DOF_VALUE_STRING;
	const size_t length = value_text_length(value);

	for (size_t i = 0; i < length; i++) {
		const unsigned char byte = (unsigned char)value.bytes[i];

		if (byte >= 0x80 ? !is_string
				 : byte == 0x7f || (byte < ' ' && (byte < '\a' || byte > '\r')))
			return false;
	}
	for (size_t i = length; i < value.size && !is_string; i++) {
		if (value.bytes[i] != '\0' || length == 0)
			return false;
	}
	return true;
}

static int integer_width(struct value value)
{
	static const int widths[] = { [1] = 3, [2] = 5, [4] = 8, [8] = 16 };

	return widths[value.size];
}

static bool is_number(struct value value)
{
	return value_is_integer(value) && !(value.flags & DOF_VALUE_STRING);
}

/* A value in a column of its own, or with no padding at all if string_width is 0. */
static void print_datum(dtrace_hdl_t *dtp, struct value value, int string_width)
{
	struct buffer *text = &dtp->output.text;
	const int indent = (int)min_u64(
		(uint64_t)option_or(dtp, DTRACEOPT_STACKINDENT, STACK_INDENT), FORMAT_WIDTH_MAX);
	struct symbolic_value symbolic;

	if (value_is_stack(value)) {
		print_stack(dtp, text, value, indent, 0);
	} else if (value_as_symbol(value, &symbolic)) {
		buffer_puts(text, "  ");

		const size_t start = text->size;

		symbol_describe(dtp, text, symbolic.place, symbolic.detail);
		pad_field(text, start, SYMBOL_WIDTH);
	} else if (is_number(value)) {
		/* Whatever their type, the two narrow sizes show unsigned, and the wide signed. */
		buffer_puts(text, string_width ? " " : "");
		print_decimal(text,
			      value.size < sizeof(int32_t) ? (int64_t)value_unsigned(value)
							   : value_signed(value),
			      string_width ? integer_width(value) : 0);
	} else if (option_is_set(dtp, DTRACEOPT_RAWBYTES) || !looks_like_text(value)) {
		print_dump(text, value);
	} else {
		buffer_repeat(text, ' ', (size_t)(string_width != 0) + (string_width < 0));

		const size_t start = text->size;

		buffer_append(text, value.bytes, value_text_length(value));
		pad_field(text, start, string_width);
	}
}

static void render_value(dtrace_hdl_t *dtp, struct value value)
{
	const struct enabled_statement *statement = statement_of(dtp, value.record);

	if (statement && statement->meaning->printed_type)
		print_typed(dtp, &dtp->output.text, statement->program,
			    statement->meaning->printed_type - 1, value);
	else if (value.record->dtrd_action == DTRACEACT_TRACEMEM)
		print_dump(&dtp->output.text, value);
	else
		print_datum(dtp, value,
			    option_is_set(dtp, DTRACEOPT_QUIET) ? 0 : TRACED_STRING_WIDTH);
	if (!(value.flags & DOF_VALUE_LITERAL))
		output_guard(&dtp->output, 0);
}

/* The format and the script's own constants may still clear the screen or choose a colour. */
static int print_for_terminal(dtrace_hdl_t *dtp, const struct print_format *format,
			      struct arguments *arguments)
{
	struct buffer *text = &dtp->output.text;

	VECTOR_EACH (piece, &format->pieces) {
		buffer_append(text, piece->text, piece->text_length);
		if (!piece->conversion)
			continue;

		const size_t start = text->size;

		if (print_conversion(dtp, text, piece, arguments, NULL) < 0)
			return -1;

		const size_t position = arguments->taken - 1;

		if (!strchr("cs", piece->conversion) ||
		    !(statement_value_flags(dtp, &arguments->records[position], position) &
		      DOF_VALUE_LITERAL))
			output_guard(&dtp->output, start);
	}
	return 0;
}

static int render_formatted(dtrace_hdl_t *dtp, const struct print_format *format,
			    struct arguments *arguments)
{
	if (dtp->output.is_terminal)
		return print_for_terminal(dtp, format, arguments);
	return print_formatted(dtp, &dtp->output.text, format, arguments);
}

/* ---- Aggregations ---- */

static void render_table(dtrace_hdl_t *dtp, const struct print_format *format)
{
	if (!format)
		buffer_putc(&dtp->output.text, '\n');
}

static int chart_key_width(const dtrace_hdl_t *dtp, const struct row *row)
{
	int width = 0;

	for (size_t i = 0; i < row_key_count(row); i++) {
		const struct value key = row_key(dtp, row, i);

		width += 1 + (is_number(key) ? integer_width(key) : CHART_KEY_WIDTH);
	}
	return width;
}

static void print_statistic(dtrace_hdl_t *dtp, const dtrace_aggdata_t *data, bool is_chart)
{
	struct buffer *text = &dtp->output.text;
	const struct value value = aggregate_value(data);

	if (is_chart) {
		print_chart_line(dtp, text, data);
	} else if (statistic_is_distribution(value)) {
		print_distribution(dtp, text, data);
	} else {
		buffer_putc(text, ' ');
		print_decimal(text, statistic_number(value, data->dtada_normal), VALUE_WIDTH);
	}
}

static int render_default_row(dtrace_hdl_t *dtp, const struct row *row)
{
	const bool is_chart = row->values[0]->dtada_flags & (DTRACE_A_TOTAL | DTRACE_A_MINMAXBIN);

	if (is_chart && row->starts_variable)
		print_chart_heading(&dtp->output.text, row->key, chart_key_width(dtp, row));
	for (size_t i = 0; i < row_key_count(row); i++) {
		const struct value key = row_key(dtp, row, i);

		print_datum(dtp, key, is_chart ? CHART_KEY_WIDTH : KEY_STRING_WIDTH);
		output_guard(&dtp->output, 0);
		if (output_flush(dtp, key.record, row->key, DTRACE_BUFDATA_AGGKEY) < 0)
			return -1;
	}
	for (size_t i = 0; i < row->value_count; i++) {
		const dtrace_aggdata_t *data = row->values[i];

		print_statistic(dtp, data, is_chart);
		if (output_flush(dtp, aggregate_value(data).record, data, DTRACE_BUFDATA_AGGVAL) <
		    0)
			return -1;
	}
	if (!is_chart)
		buffer_putc(&dtp->output.text, '\n');
	return 0;
}

/* Each %@ shows the next aggregation, and the last one serves for any that remain. */
static int render_formatted_row(dtrace_hdl_t *dtp, const struct row *row)
{
	const dtrace_aggdata_t *key = row->key;
	const dtrace_recdesc_t *records = key->dtada_desc->dtagd_rec;
	struct arguments keys = { records + 1, row_key_count(row), 0, key->dtada_data,
				  key->dtada_size };
	size_t shown = 0;

	VECTOR_EACH (piece, &row->format->pieces) {
		const bool is_value = piece->flags & FORMAT_AGGREGATION;
		const dtrace_aggdata_t *data =
			is_value ? row->values[min_u64(shown++, row->value_count - 1)] : key;

		buffer_append(&dtp->output.text, piece->text, piece->text_length);
		if (!piece->conversion)
			continue;
		if (output_flush(dtp, NULL, key, DTRACE_BUFDATA_AGGFORMAT) < 0 ||
		    print_conversion(dtp, &dtp->output.text, piece, &keys, data) < 0)
			return -1;
		output_guard(&dtp->output, 0);
		if (output_flush(
			    dtp, is_value ? aggregate_value(data).record : &records[keys.taken],
			    data, is_value ? DTRACE_BUFDATA_AGGVAL : DTRACE_BUFDATA_AGGKEY) < 0)
			return -1;
	}
	return 0;
}

static int render_row(dtrace_hdl_t *dtp, const struct row *row)
{
	if ((row->format ? render_formatted_row : render_default_row)(dtp, row) < 0)
		return -1;
	return output_flush(dtp, NULL, row->key, DTRACE_BUFDATA_AGGFORMAT | DTRACE_BUFDATA_AGGLAST);
}

const struct renderer text_renderer = {
	.name = "text",
	.value = render_value,
	.formatted = render_formatted,
	.table = render_table,
	.row = render_row,
};
