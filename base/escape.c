/* Escapes that do not depend on the locale. */
#include "base/escape.h"

#include <string.h>

/* The length of the character at text, by RFC 3629, or 0 if the bytes there are not one. */
static size_t character_length(const char *text, size_t available)
{
	static const struct {
		uint8_t last_lead, length, lowest_second, highest_second;
	} forms[] = {
		{ 0x7f, 1, 0, 0 },	 { 0xc1, 0, 0, 0 },	  { 0xdf, 2, 0x80, 0xbf },
		{ 0xe0, 3, 0xa0, 0xbf }, { 0xec, 3, 0x80, 0xbf }, { 0xed, 3, 0x80, 0x9f },
		{ 0xef, 3, 0x80, 0xbf }, { 0xf0, 4, 0x90, 0xbf }, { 0xf3, 4, 0x80, 0xbf },
		{ 0xf4, 4, 0x80, 0x8f }, { 0xff, 0, 0, 0 },
	};
	const uint8_t *bytes = (const uint8_t *)text;
	const __typeof__(*forms) *form = forms;

	while (bytes[0] > form->last_lead)
		form++;
	if (form->length > available)
		return 0;
	if (form->length > 1 && (bytes[1] < form->lowest_second || bytes[1] > form->highest_second))
		return 0;
	for (size_t i = 2; i < form->length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
	}
	return form->length;
}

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

		if (!width || lead == 0x7f || (lead == 0xc2 && (uint8_t)text[i + 1] < 0xa0)) {
			buffer_printf(out, "\\%03o", lead);
			i++;
		} else {
			buffer_append(out, text + i, width);
			i += width;
		}
	}
}
