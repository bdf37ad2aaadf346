/* Keeps a traced program's strings out of the syntax of JSON, folded stacks and XML. */
#include "libdtrace/formats/quote.h"

#include <string.h>

#include "base/characters.h"

static bool reads_as_escape(const char *text, size_t length)
{
	if (length < 4 || text[0] != '\\')
		return false;
	return (text[1] & ~7) == '0' && (text[2] & ~7) == '0' && (text[3] & ~7) == '0';
}

/* Some readers end a line at U+2028 and U+2029, and XML has no U+FFFE or U+FFFF. */
static bool is_awkward(const char *text, size_t width)
{
	return width == 3 && ((memcmp(text, "\xe2\x80", 2) == 0 && (text[2] & 0xfe) == 0xa8) ||
			      (memcmp(text, "\xef\xbf", 2) == 0 && (text[2] & 0xfe) == 0xbe));
}

void quote_as_json(struct buffer *out, const char *text, size_t length)
{
	buffer_putc(out, '"');
	for (size_t width; length > 0; text += width, length -= width) {
		width = character_length(text, length);
		if (width == 0 || reads_as_escape(text, length)) {
			buffer_printf(out, "\\\\%03o", (uint8_t)*text);
			width = 1;
		} else if (*text == '"' || *text == '\\' || *text == '\n') {
			buffer_putc(out, '\\');
			buffer_putc(out, (char)(*text == '\n' ? 'n' : *text));
		} else if (is_control(text)) {
			buffer_printf(out, "\\u%04x", (uint8_t)text[width - 1]);
		} else if (is_awkward(text, width)) {
			buffer_printf(out, "\\u%04x",
				      (text[0] & 0xf) << 12 | (text[1] & 0x3f) << 6 |
					      (text[2] & 0x3f));
		} else {
			buffer_append(out, text, width);
		}
	}
	buffer_putc(out, '"');
}

/* The space before a final number, which readers of differential profiles take for a value. */
static const char *space_before_number(const char *text, size_t length)
{
	while (length > 0 && text[length - 1] && strchr("0123456789.", text[length - 1]))
		length--;
	return length > 0 && text[length - 1] == ' ' ? text + length - 1 : NULL;
}

void quote_as_frame(struct buffer *out, const char *text, size_t length)
{
	const char *const space = space_before_number(text, length);

	if (length == 0)
		buffer_puts(out, "[empty]");
	for (size_t width; length > 0; text += width, length -= width) {
		width = character_length(text, length);
		if (width == 0 || *text == ';' || text == space || is_control(text) ||
		    is_awkward(text, width) || reads_as_escape(text, length)) {
			buffer_printf(out, "\\%03o", (uint8_t)*text);
			width = 1;
		} else {
			buffer_append(out, text, width);
		}
	}
}

void quote_as_xml(struct buffer *out, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (strchr("<>&\"'", text[i]))
			buffer_printf(out, "&#%d;", text[i]);
		else
			buffer_putc(out, text[i]);
	}
}
