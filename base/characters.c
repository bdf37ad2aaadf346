/* Tells characters from other bytes, whatever the locale. */
#include "base/characters.h"

size_t character_length(const char *text, size_t available)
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

size_t inert_length(const char *text, size_t length)
{
	size_t at = 0;

	for (size_t width; at < length; at += width) {
		const bool is_layout =
			text[at] == '\t' || text[at] == '\n' ||
			(text[at] == '\r' && at + 1 < length && text[at + 1] == '\n');

		width = character_length(text + at, length - at);
		if (width == 0 || (is_control(text + at) && !is_layout))
			break;
	}
	return at;
}

void write_inertly(FILE *stream, bool is_terminal, const char *text, size_t length)
{
	for (size_t at = 0; at < length; at++) {
		const size_t run = is_terminal ? inert_length(text + at, length - at) : length;

		fwrite(text + at, 1, run, stream);
		at += run;
		if (at < length)
			fprintf(stream, "\\%03o", (uint8_t)text[at]);
	}
}
