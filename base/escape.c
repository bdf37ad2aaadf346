/* Escapes that do not depend on the locale. */
#include "base/escape.h"

#include <string.h>

#include "base/characters.h"

bool is_utf8(const char *text)
{
	for (size_t left = strlen(text), length; left; left -= length, text += length) {
		length = character_length(text, left);
		if (!length)
			return false;
	}
	return true;
}

void escape_as_literal(struct buffer *out, const char *text, size_t length)
{
	static const char special[] = "\a\b\f\n\r\t\v\"\\";
	static const char letters[] = "abfnrtv\"\\";

	for (size_t i = 0; i < length; i++) {
		const uint8_t byte = (uint8_t)text[i];
		const char *found = byte ? strchr(special, byte) : NULL;

		if (found)
			buffer_printf(out, "\\%c", letters[found - special]);
		else if (byte < ' ' || byte > '~')
			buffer_printf(out, "\\%03o", byte);
		else
			buffer_putc(out, (char)byte);
	}
}

void escape_as_utf8(struct buffer *out, const char *text, size_t length)
{
	for (size_t i = 0; i < length;) {
		const uint8_t lead = (uint8_t)text[i];
		const size_t width = character_length(text + i, length - i);

		if (!width || (lead >= ' ' && is_control(text + i))) {
			buffer_printf(out, "\\%03o", lead);
			i++;
		} else {
			buffer_append(out, text + i, width);
			i += width;
		}
	}
}
