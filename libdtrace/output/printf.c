/* D's printf conversions. The size of a value comes from its record, never from the format. */
#include "libdtrace/output/printf.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <time.h>
#include <wchar.h>

#include "libdtrace/aggregate/statistics.h"
#include "libdtrace/handle.h"
#include "libdtrace/output/histogram.h"

/* One conversion, with any '*' resolved. */
struct field {
	uint32_t flags;
	int width; /* never negative */
	int precision;
	char letter;
	bool is_wide;
};

/* ---- Formats and arguments ---- */

void *dtrace_printf_create(dtrace_hdl_t *dtp, const char *format)
{
	if (!format) {
		handle_fail_code(dtp, EINVAL);
		return NULL;
	}

	struct print_format *parsed = ARENA_NEW(&dtp->arena, struct print_format);
	const char *cursor = parsed ? arena_strdup(&dtp->arena, format) : NULL;
	struct format_piece piece;
	struct error error;

	if (cursor)
		parsed->text = cursor;
	while (cursor) {
		const int result = format_next(&cursor, &piece, &error);

		if (result == 0)
			return parsed;
		if (result < 0) {
			handle_fail(dtp, EDT_BADCONV, "format conversion #%zu %s",
				    parsed->pieces.count + 1, error.message);
			return NULL;
		}
		if (!arena_push(&dtp->arena, &parsed->pieces, piece))
			break;
	}
	handle_fail_code(dtp, EDT_NOMEM);
	return NULL;
}

void *dtrace_printa_create(dtrace_hdl_t *dtp, const char *format)
{
	return dtrace_printf_create(dtp, format);
}

size_t dtrace_printf_format(dtrace_hdl_t *dtp, void *fmtdata, char *text, size_t size)
{
	const struct print_format *format = fmtdata;

	(void)dtp;
	return (size_t)snprintf(text, text ? size : 0, "%s", format->text) + 1;
}

/* NULL when none is left, or when it does not lie within the data. */
static const dtrace_recdesc_t *next_record(const struct arguments *arguments)
{
	if (arguments->taken == arguments->count)
		return NULL;

	const dtrace_recdesc_t *record = &arguments->records[arguments->taken];

	return (uint64_t)record->dtrd_offset + record->dtrd_size <= arguments->size ? record : NULL;
}

bool arguments_take(struct arguments *arguments, struct value *value)
{
	const dtrace_recdesc_t *record = next_record(arguments);

	if (!record)
		return false;
	arguments->taken++;
	*value = value_at(arguments->data, record);
	return true;
}

bool arguments_next_is(const struct arguments *arguments, dtrace_actkind_t action)
{
	return arguments->taken < arguments->count &&
	       arguments->records[arguments->taken].dtrd_action == action &&
	       arguments->records[arguments->taken].dtrd_uarg == arguments->records->dtrd_uarg;
}

static int signed_width(const struct field *field)
{
	return field->flags & FORMAT_LEFT ? -field->width : field->width;
}

/* ---- Numbers ---- */

/* The C format for a field, which takes the width and the precision as arguments. */
static const char *c_format(char *format, const struct field *field, const char *size)
{
	static const char flags[] = "#0-+ '";
	char *end = format;

	*end++ = '%';
	for (size_t i = 0; flags[i]; i++) {
		if (field->flags & 1U << i)
			*end++ = flags[i];
	}
	end = stpcpy(stpcpy(end, "*.*"), size);
	*end++ = (char)(field->letter == 'p' ? 'x' : field->letter);
	*end = '\0';
	return format;
}

enum { C_FORMAT_SIZE = sizeof("%#0-+ '*.*lld") };

static void print_integer(struct buffer *text, const struct field *field, struct value value)
{
	const bool is_signed = field->letter == 'd' || field->letter == 'i';
	const uint64_t number = is_signed ? (uint64_t)value_signed(value) : value_unsigned(value);
	char format[C_FORMAT_SIZE];

	buffer_printf(text, c_format(format, field, "ll"), field->width, field->precision,
		      (unsigned long long)number);
}

/* ---- Text ---- */

static void print_escaped(struct buffer *text, const char *bytes, size_t length)
{
	static const char special[] = "\a\b\f\n\r\t\v\"\\";
	static const char letters[] = "abfnrtv\"\\0";

	for (size_t i = 0; i < length; i++) {
		const char *found = strchr(special, bytes[i]);

		if (found)
			buffer_printf(text, "\\%c", letters[found - special]);
		else if (bytes[i] < ' ' || bytes[i] > '~')
			buffer_printf(text, "\\%03o", (unsigned char)bytes[i]);
		else
			buffer_putc(text, bytes[i]);
	}
}

static void print_wide(struct buffer *text, const char *bytes, size_t size)
{
	mbstate_t state = { 0 };
	wchar_t character;

	for (; size >= sizeof(character); size -= sizeof(character), bytes += sizeof(character)) {
		char encoded[MB_LEN_MAX];

		memcpy(&character, bytes, sizeof(character));
		if (character == 0)
			return;

		const size_t length = wcrtomb(encoded, character, &state);

		if (length == (size_t)-1)
			buffer_putc(text, '?');
		else
			buffer_append(text, encoded, length);
	}
}

static void print_time(struct buffer *text, char letter, int64_t nanoseconds)
{
	const time_t seconds = nanoseconds / SECOND;
	struct tm parts;
	char date[128];

	if (localtime_r(&seconds, &parts))
		buffer_append(text, date,
			      strftime(date, sizeof(date),
				       letter == 'Y' ? "%Y %b %e %T" : "%a, %d %b %Y %T %Z",
				       &parts));
}

static void print_service(struct buffer *text, uint16_t port)
{
	const struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };
	char name[NI_MAXSERV];

	if (getnameinfo((const struct sockaddr *)&address, sizeof(address), NULL, 0, name,
			sizeof(name), 0) == 0)
		buffer_puts(text, name);
	else
		print_decimal(text, port, 0);
}

static void print_host(struct buffer *text, struct value value)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST };
	const size_t start = text->size;
	struct addrinfo *address;
	char name[NI_MAXHOST];

	buffer_append(text, value.bytes, value_text_length(value));
	if (text->failed || getaddrinfo(buffer_text(text) + start, NULL, &hints, &address) != 0)
		return;
	if (getnameinfo(address->ai_addr, address->ai_addrlen, name, sizeof(name), NULL, 0,
			NI_NAMEREQD) == 0) {
		buffer_truncate(text, start);
		buffer_puts(text, name);
	}
	freeaddrinfo(address);
}

/* A plain integer is the kernel's for %a, and the target's for %A. */
static void print_address(dtrace_hdl_t *dtp, struct buffer *text, char letter, struct value value)
{
	struct symbolic_value symbolic = { { .address = value_unsigned(value) }, SYMBOL_OFFSET, 0 };

	if (!value_as_symbol(value, &symbolic) && letter == 'A') {
		symbolic.place =
			value_is_integer(value)
				? user_address(dtp->target, value_unsigned(value))
				: recorded_address(value_word(value, 0), value_word(value, 1));
		symbolic.place.is_undated = value_is_integer(value);
	}
	symbol_describe(dtp, text, symbolic.place, symbolic.detail);
}

static void print_text(dtrace_hdl_t *dtp, struct buffer *text, const struct field *field,
		       struct value value)
{
	const char character = (char)value_unsigned(value);

	if (field->is_wide) {
		print_wide(text, value.bytes, value.size);
		return;
	}
	switch (field->letter) {
	case 's':
		buffer_append(text, value.bytes, value_text_length(value));
		break;
	case 'S':
		print_escaped(text, value.bytes, value_text_length(value));
		break;
	case 'c':
		buffer_putc(text, character);
		break;
	case 'C':
		print_escaped(text, &character, 1);
		break;
	case 'Y':
	case 'T':
		print_time(text, field->letter, value_signed(value));
		break;
	case 'P':
		print_service(text, (uint16_t)value_unsigned(value));
		break;
	case 'I':
		print_host(text, value);
		break;
	default:
		print_address(dtp, text, field->letter, value);
	}
}

void print_stack(dtrace_hdl_t *dtp, struct buffer *text, struct value stack, int indent, int width)
{
	struct code_address frame;

	buffer_putc(text, '\n');
	for (size_t i = 0; value_stack_frame(stack, i, &frame); i++) {
		buffer_repeat(text, ' ', (size_t)indent);

		const size_t start = text->size;

		symbol_describe(dtp, text, frame, SYMBOL_OFFSET);
		pad_field(text, start, width);
		buffer_putc(text, '\n');
	}
}

/* ---- Conversions ---- */

static void print_field(dtrace_hdl_t *dtp, struct buffer *text, const struct field *field,
			struct value value)
{
	const size_t start = text->size;
	char format[C_FORMAT_SIZE];

	switch (field->letter) {
	case 'd':
	case 'i':
	case 'o':
	case 'p':
	case 'u':
	case 'x':
	case 'X':
		print_integer(text, field, value);
		break;
	case 'e':
	case 'E':
	case 'f':
	case 'g':
	case 'G':
		buffer_printf(text, c_format(format, field, "L"), field->width, field->precision,
			      value_floating(value));
		break;
	case 'k':
		/* Left-justifying a stack means indenting it. */
		if (field->flags & FORMAT_LEFT)
			print_stack(dtp, text, value, field->width, 0);
		else
			print_stack(dtp, text, value, 0, field->width);
		break;
	default:
		print_text(dtp, text, field, value);
		if (field->precision >= 0 && field->letter != 'c' &&
		    text->size - start > (size_t)field->precision)
			buffer_truncate(text, start + (size_t)field->precision);
		pad_field(text, start, signed_width(field));
	}
}

/* A traced program may choose the number, so it is held to the limit of a written one. */
static bool take_measure(struct arguments *arguments, int *measure)
{
	struct value value;

	if (!arguments_take(arguments, &value))
		return false;

	const int64_t number = value_signed(value);

	if (number < -FORMAT_WIDTH_MAX || number > FORMAT_WIDTH_MAX)
		*measure = number < 0 ? -FORMAT_WIDTH_MAX : FORMAT_WIDTH_MAX;
	else
		*measure = (int)number;
	return true;
}

static bool resolve_field(struct field *field, const struct format_piece *piece,
			  struct arguments *arguments)
{
	*field = (struct field){ .flags = piece->flags,
				 .width = piece->width == FORMAT_ABSENT ? 0 : piece->width,
				 .precision = piece->precision,
				 .letter = piece->conversion,
				 .is_wide = piece->size[0] != '\0' };
	if ((piece->flags & FORMAT_WIDTH_ARGUMENT) && !take_measure(arguments, &field->width))
		return false;
	if (field->width < 0) {
		field->width = -field->width;
		field->flags |= FORMAT_LEFT;
	}
	if ((piece->flags & FORMAT_PRECISION_ARGUMENT) &&
	    !take_measure(arguments, &field->precision))
		return false;

	/* Unlike C, D takes a precision of zero for none. */
	if (field->precision == 0)
		field->precision = FORMAT_ABSENT;
	return true;
}

/* Most conversions have at most a width, and these need none of the above. False for the others. */
static inline bool print_plainly(struct buffer *text, const struct format_piece *piece,
				 struct value value)
{
	if ((piece->flags & ~(uint32_t)(FORMAT_LEFT | FORMAT_AGGREGATION)) || piece->precision > 0)
		return false;

	const int size = piece->width == FORMAT_ABSENT ? 0 : piece->width;
	const int width = piece->flags & FORMAT_LEFT ? -size : size;

	switch (piece->conversion) {
	case 'd':
	case 'i':
		print_decimal(text, value_signed(value), width);
		return true;
	case 'u':
		print_unsigned(text, value_unsigned(value), width);
		return true;
	case 'x':
	case 'p':
		print_hexadecimal(text, value_unsigned(value), width);
		return true;
	case 's':
		if (piece->size[0] != '\0')
			return false;
		print_padded(text, value.bytes, value_text_length(value), width);
		return true;
	default:
		return false;
	}
}

static void print_aggregate(dtrace_hdl_t *dtp, struct buffer *text,
			    const struct format_piece *piece, const struct field *field,
			    const dtrace_aggdata_t *aggregate)
{
	const struct value value = aggregate_value(aggregate);

	if (statistic_is_distribution(value)) {
		print_distribution(dtp, text, aggregate);
		return;
	}

	const int64_t number = statistic_number(value, aggregate->dtada_normal);
	const struct value shown = { value.record, (const char *)&number, sizeof(number), 0 };

	if (!print_plainly(text, piece, shown))
		print_field(dtp, text, field, shown);
}

/* The next argument, if it can be printed plainly. */
static inline bool take_plainly(struct buffer *text, const struct format_piece *piece,
				struct arguments *arguments)
{
	const dtrace_recdesc_t *record = next_record(arguments);

	if (!record || (piece->flags & FORMAT_AGGREGATION) ||
	    !print_plainly(text, piece, value_at(arguments->data, record)))
		return false;
	arguments->taken++;
	return true;
}

static int print_fully(dtrace_hdl_t *dtp, struct buffer *text, const struct format_piece *piece,
		       struct arguments *arguments, const dtrace_aggdata_t *aggregate)
{
	const bool shows_aggregate = piece->flags & FORMAT_AGGREGATION;
	struct field field;
	struct value value;

	if (!resolve_field(&field, piece, arguments) ||
	    (shows_aggregate ? !aggregate : !arguments_take(arguments, &value)))
		return handle_fail_code(dtp, EDT_DMISMATCH);
	if (shows_aggregate)
		print_aggregate(dtp, text, piece, &field, aggregate);
	else
		print_field(dtp, text, &field, value);
	return 0;
}

int print_conversion(dtrace_hdl_t *dtp, struct buffer *text, const struct format_piece *piece,
		     struct arguments *arguments, const dtrace_aggdata_t *aggregate)
{
	return take_plainly(text, piece, arguments)
		       ? 0
		       : print_fully(dtp, text, piece, arguments, aggregate);
}

int print_formatted(dtrace_hdl_t *dtp, struct buffer *text, const struct print_format *format,
		    struct arguments *arguments)
{
	VECTOR_EACH (piece, &format->pieces) {
		if (piece->text_length == 1)
			buffer_putc(text, *piece->text);
		else if (piece->text_length > 1)
			buffer_append(text, piece->text, piece->text_length);
		if (piece->conversion && !take_plainly(text, piece, arguments) &&
		    print_fully(dtp, text, piece, arguments, NULL) < 0)
			return -1;
	}
	return 0;
}
