/* Gives the symbols of C++ and Rust the names that their source uses. */
#include <setjmp.h>
#include <string.h>

/* Debian gives libiberty's headers a folder, and Red Hat does not. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "base/prefix.h"
#include "object/object.h"

/* Substitutions let a short name stand for an exponentially long one, which then stays mangled. */
#define TITLE_SIZE_MAX 16384

/* libiberty's own limit is 1,024. It takes about 100 bytes of stack for each byte of a name. */
#define MANGLED_SIZE_MAX 4096

struct title {
	char text[TITLE_SIZE_MAX];
	size_t length;
	jmp_buf overflow;
};

typedef int demangler(const char *name, int options, demangle_callbackref add, void *title);

static void add_text(const char *text, size_t length, void *context)
{
	struct title *title = context;

	if (length > sizeof(title->text) - title->length)
		longjmp(title->overflow, 1);
	memcpy(title->text + title->length, text, length);
	title->length += length;
}

static bool spell(demangler *demangle, const char *name, struct title *title)
{
	title->length = 0;
	if (setjmp(title->overflow) != 0)
		return false;

	const int limit = demangle == cplus_demangle_v3_callback && strlen(name) <= MANGLED_SIZE_MAX
				  ? DMGL_NO_RECURSE_LIMIT
				  : 0;

	return demangle(name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | limit, add_text, title) !=
		       0 &&
	       title->length > 0;
}

/* What comes before the parameters and ABI tags. A compiler's clone is not the function itself. */
static size_t stem_length(const char *title)
{
	const char *at = strrchr(title, ')');

	if (!at || strpbrk(at, "[:"))
		return strlen(title);
	for (int depth = 1; depth > 0 && at > title;) {
		at--;
		depth += (*at == ')') - (*at == '(');
	}
	while (at > title && at[-1] == ']') {
		const char *tag = memrchr(title, '[', (size_t)(at - title));

		if (!tag || !has_prefix(tag, "[abi:"))
			break;
		at = tag;
	}
	return (size_t)(at - title);
}

bool symbol_demangle(struct symbol *symbol, struct arena *arena)
{
	const char *name = symbol->name;
	struct title title;

	symbol->title = symbol->stem = name;
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return true;
	/* Rust's older scheme is valid C++ too, so it is tried first. */
	bool is_rust = spell(rust_demangle_callback, name, &title);
	if (!is_rust && !spell(cplus_demangle_v3_callback, name, &title))
		return true;
	symbol->title = symbol->stem = arena_strndup(arena, title.text, title.length);
	if (symbol->title && !is_rust)
		symbol->stem = arena_strndup(arena, symbol->title, stem_length(symbol->title));
	return symbol->stem != NULL;
}
