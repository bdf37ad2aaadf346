/* Looking a source over before it is scanned. */
#include "parser/source.h"

#include <string.h>

#include "parser/context.h"

static bool starts_with(const char *text, size_t size, const char *prefix)
{
	return size >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

size_t source_mark_length(const char *text, size_t size)
{
	static const char mark[] = "\xef\xbb\xbf";

	return starts_with(text, size, mark) ? strlen(mark) : 0;
}

/* With or without a mark: in UTF-16, every other byte of ASCII text is a NUL. */
static bool is_utf16(const char *text, size_t size)
{
	if (starts_with(text, size, "\xff\xfe") || starts_with(text, size, "\xfe\xff"))
		return true;
	return size >= 4 && !text[0] != !text[1] && !text[0] == !text[2] && !text[1] == !text[3];
}

static struct position position_of(const struct source *source, const char *byte)
{
	struct position position = { (uint32_t)(byte - source->text), 1 };

	for (const char *before = source->text; before < byte; before++)
		position.line += *before == '\n';
	return position;
}

void prepare_source(struct parser *parser)
{
	struct source *source = &parser->unit.source;
	const size_t mark = source_mark_length(source->text, source->size);
	const struct position nowhere = { 0 };

	source->text += mark;
	source->size -= mark;
	if (source->size > SOURCE_SIZE_MAX)
		fail(parser, nowhere, D_SYNTAX, "source exceeds the limit of %d MiB",
		     SOURCE_SIZE_MAX >> 20);
	if (is_utf16(source->text, source->size))
		fail(parser, nowhere, D_SYNTAX, "source is encoded as UTF-16: save it as UTF-8");

	/*
	 * With CR alone as the line end, the first directive or // comment would swallow the rest.
	 */
	const char *carriage_return = memchr(source->text, '\r', source->size);

	if (carriage_return && carriage_return + 1 < source->text + source->size &&
	    !memchr(source->text, '\n', source->size))
		fail(parser, nowhere, D_SYNTAX,
		     "source has CR alone for its line ends: save it with LF or CRLF");

	const char *nul = memchr(source->text, '\0', source->size);

	if (nul)
		fail(parser, position_of(source, nul), D_SYNTAX, "source contains a NUL byte");
}
