/* Failing with a message: illumos's line, then the source line with a caret, then any advice. */
#include <errno.h>
#include <string.h>

#include "parser/context.h"

static const char *tag_name(enum tag tag)
{
#define TAG_NAME(name) "D_" #name,
	static const char *const names[] = { EACH_TAG(TAG_NAME) };

	return names[tag];
}

/* How much of a long line is shown on each side of the caret. */
enum { EXCERPT_REACH = 100 };

static const char *file_at(const struct unit *unit, uint32_t offset)
{
	const char *name = unit->source.name;

	VECTOR_EACH (mark, &unit->files) {
		if (mark->offset <= offset)
			name = mark->name;
	}
	return name;
}

static bool is_continuation_byte(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* A script's text must not drive the terminal that shows it. */
static void put_harmless(struct buffer *out, const char *text, size_t size, const char *allowed)
{
	for (size_t i = 0; i < size; i++) {
		const unsigned char byte = (unsigned char)text[i];
		const bool is_c1 = byte == 0xc2 && i + 1 < size && (text[i + 1] & 0xe0) == 0x80;

		if (is_c1 || ((byte < ' ' || byte == 0x7f) && (!byte || !strchr(allowed, byte))))
			buffer_putc(out, '?');
		else
			buffer_putc(out, text[i]);
		i += is_c1;
	}
}

static void put_place(struct buffer *out, const struct unit *unit, struct position position)
{
	const struct source *source = &unit->source;
	const char *file = file_at(unit, position.offset);

	if (position.line == 0)
		return;
	if (file) {
		buffer_putc(out, '"');
		put_harmless(out, file, strlen(file), "");
		buffer_printf(out, "\", line %u: ", position.line);
	} else if (source->kind != SOURCE_TEXT || memchr(source->text, '\n', source->size)) {
		buffer_printf(out, "line %u: ", position.line);
	} else if (unit->region) {
		buffer_printf(out, "in %s: ", unit->region);
	}
}

static bool ends_line(char byte)
{
	return byte == '\n' || byte == '\r';
}

static void put_excerpt(struct buffer *out, const struct source *source, size_t offset)
{
	const char *text = source->text;
	size_t start = offset;
	size_t end = offset;

	while (start > 0 && text[start - 1] != '\n' && offset - start < EXCERPT_REACH)
		start--;
	while (start < offset && is_continuation_byte(text[start]))
		start++;
	while (end < source->size && !ends_line(text[end]) && end - offset < EXCERPT_REACH)
		end++;
	while (end > offset && end < source->size && is_continuation_byte(text[end]))
		end--;
	buffer_putc(out, '\n');
	put_harmless(out, text + start, end - start, "\t");
	buffer_putc(out, '\n');
	for (size_t i = start; i < offset; i++) {
		if (!is_continuation_byte(text[i]))
			buffer_putc(out, text[i] == '\t' ? '\t' : ' ');
	}
	buffer_putc(out, '^');
}

static void compose(struct parser *parser, struct position position, enum tag tag,
		    const char *advice, const char *sentence)
{
	struct buffer *out = &parser->message;
	const struct source *source = &parser->unit.source;

	buffer_free(out);
	parser->tag = tag;
	if (parser->settings->show_tags)
		buffer_printf(out, "[%s] ", tag_name(tag));
	put_place(out, &parser->unit, position);
	put_harmless(out, sentence, strlen(sentence), "\t\n");
	if (position.line > 0 && position.offset <= source->size)
		put_excerpt(out, source, position.offset);
	if (advice[0] != '\0') {
		buffer_putc(out, '\n');
		put_harmless(out, advice, strlen(advice), "");
	}
}

void fail_advising(struct parser *parser, struct position position, enum tag tag,
		   const char *advice, const char *format, ...)
{
	char sentence[ERROR_MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
	compose(parser, position, tag, advice, sentence);
	fail_again(parser);
}

void fail(struct parser *parser, struct position position, enum tag tag, const char *format, ...)
{
	char sentence[ERROR_MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
	fail_advising(parser, position, tag, "", "%s", sentence);
}

void fail_refused(struct parser *parser, struct position position, const struct refusal *refusal)
{
	if (refusal->error.code == ENOMEM)
		fail_no_memory(parser);
	fail_advising(parser, position, refusal->tag, refusal->advice, "%s",
		      refusal->error.message);
}

void fail_again(struct parser *parser)
{
	longjmp(*parser->escape, 1);
}

void fail_no_memory(void *parser)
{
	struct parser *failed = parser;

	failed->tag = D_UNKNOWN;
	failed->message.failed = true;
	fail_again(failed);
}

bool attempt(struct parser *parser, void (*job)(struct parser *, void *), void *argument)
{
	jmp_buf *const outer = parser->escape;
	jmp_buf escape;

	if (setjmp(escape) != 0) {
		parser->escape = outer;
		return false;
	}
	parser->escape = &escape;
	job(parser, argument);
	parser->escape = outer;
	return true;
}

int parser_reject(struct parser *parser, struct position position, enum tag tag,
		  const char *message)
{
	compose(parser, position, tag, "", message);
	return -1;
}

const char *parser_message(const struct parser *parser)
{
	return parser->message.failed ? NULL : buffer_text(&parser->message);
}

enum tag parser_tag(const struct parser *parser)
{
	return parser->tag;
}

const char *spell(struct parser *parser, const struct type *type)
{
	return type_name(&parser->scratch, type);
}
