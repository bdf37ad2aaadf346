/* Looks up types and symbols by name, in the objects that the compiler knows. */
#include <errno.h>
#include <string.h>

#include "libdtrace/compile/compiler.h"

enum { OBJECT_C, OBJECT_D };

/* They hold types alone, so they have no file, no addresses and no symbols. */
static const dtrace_objinfo_t objects[] = {
	[OBJECT_C] = { .dto_name = "C", .dto_file = "" },
	[OBJECT_D] = { .dto_name = "D", .dto_file = "" },
};

static bool names_a_group(const char *object)
{
	return object == DTRACE_OBJ_EVERY || object == DTRACE_OBJ_KMODS ||
	       object == DTRACE_OBJ_UMODS;
}

/* Returns an index into objects, or fails the handle. */
static int find_object(dtrace_hdl_t *dtp, const char *object)
{
	if (object == DTRACE_OBJ_CDEFS)
		return OBJECT_C;
	if (object == DTRACE_OBJ_DDEFS)
		return OBJECT_D;
	if (object == DTRACE_OBJ_EXEC || object == DTRACE_OBJ_RTLD || names_a_group(object))
		return handle_fail_code(dtp, EDT_NOMOD);
	for (size_t i = 0; i < COUNT_OF(objects); i++) {
		if (strcmp(object, objects[i].dto_name) == 0)
			return (int)i;
	}
	return handle_fail_code(dtp, EDT_NOMOD);
}

int dtrace_object_iter(dtrace_hdl_t *dtp, dtrace_obj_f *func, void *arg)
{
	int result = 0;

	if (!func)
		return handle_fail_code(dtp, EINVAL);
	for (size_t i = 0; i < COUNT_OF(objects) && result == 0; i++)
		result = func(dtp, &objects[i], arg);
	return result;
}

int dtrace_object_info(dtrace_hdl_t *dtp, const char *object, dtrace_objinfo_t *info)
{
	if (!info || names_a_group(object))
		return handle_fail_code(dtp, EINVAL);

	const int index = find_object(dtp, object);

	if (index < 0)
		return -1;
	*info = objects[index];
	return 0;
}

/* ---- Symbols ---- */

int dtrace_lookup_by_name(dtrace_hdl_t *dtp, const char *object, const char *name, GElf_Sym *sym,
			  dtrace_syminfo_t *info)
{
	(void)sym, (void)info;
	if (!name)
		return handle_fail_code(dtp, EINVAL);
	if (!names_a_group(object) && find_object(dtp, object) < 0)
		return -1;
	return handle_fail_code(dtp, EDT_NOSYM);
}

int dtrace_symbol_type(dtrace_hdl_t *dtp, const GElf_Sym *sym, const dtrace_syminfo_t *info,
		       dtrace_typeinfo_t *type)
{
	if (!sym || !info || !type)
		return handle_fail_code(dtp, EINVAL);
	return find_object(dtp, info->dts_object) < 0 ? -1 : handle_fail_code(dtp, EDT_NOTYPE);
}

/* ---- Types ---- */

static const struct type *innermost(const struct type *type)
{
	while (type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY)
		type = type->target;
	return type;
}

static int home_of(const struct type *type)
{
	const bool is_basic =
		type->kind == TYPE_VOID || type->kind == TYPE_INTEGER || type->kind == TYPE_FLOAT;

	return is_basic || type->origin == ORIGIN_HEADER ? OBJECT_C : OBJECT_D;
}

/* Merely naming a tag declares it, so only a body shows that the type was known. */
static bool is_bare_tag(const struct type *type)
{
	return (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION || type->kind == TYPE_ENUM) &&
	       !type->is_complete;
}

/* Frees text. A lookup declares nothing. */
static int read_type(struct compiler *compiler, struct buffer *text, bool is_lookup,
		     dtrace_typeinfo_t *info)
{
	const struct source source = { .text = buffer_text(text), .size = text->size };
	const struct type *type;
	const char *spelling;
	int status = text->failed ? handle_fail_code(compiler->dtp, EDT_NOMEM) : 0;

	if (status < 0 || start_parser(compiler) < 0 || load_libraries(compiler) < 0) {
		buffer_free(text);
		return -1;
	}
	if (parser_read_type(compiler->parser, &source, &type, &spelling) < 0)
		status = is_lookup && parser_message(compiler->parser)
				 ? handle_fail_code(compiler->dtp, EDT_NOTYPE)
				 : fail_from_parser(compiler, EDT_COMPILER);
	else if (is_lookup && is_bare_tag(innermost(type)))
		status = handle_fail_code(compiler->dtp, EDT_NOTYPE);
	else
		*info = (dtrace_typeinfo_t){ .dtt_object =
						     objects[home_of(innermost(type))].dto_name,
					     .dtt_ctfp = spelling };
	parser_end(compiler->parser, status == 0 && !is_lookup);
	buffer_free(text);
	return status;
}

int dtrace_lookup_by_type(dtrace_hdl_t *dtp, const char *object, const char *name,
			  dtrace_typeinfo_t *type)
{
	struct buffer text = { 0 };
	dtrace_typeinfo_t found = { 0 };

	if (!name)
		return handle_fail_code(dtp, EINVAL);
	if (object == DTRACE_OBJ_KMODS)
		return handle_fail_code(dtp, EDT_NOTYPE);

	const int scope = names_a_group(object) ? OBJECT_D : find_object(dtp, object);

	if (scope < 0)
		return -1;
	buffer_puts(&text, name);
	if (read_type(dtp->compiler, &text, true, &found) < 0)
		return -1;
	if (scope == OBJECT_C && found.dtt_object != objects[OBJECT_C].dto_name)
		return handle_fail_code(dtp, EDT_NOTYPE);
	if (type)
		*type = found;
	return 0;
}

int dtrace_type_strcompile(dtrace_hdl_t *dtp, const char *source, dtrace_typeinfo_t *type)
{
	struct buffer text = { 0 };

	if (!source || !type)
		return handle_fail_code(dtp, EINVAL);
	buffer_puts(&text, source);
	return read_type(dtp->compiler, &text, false, type);
}

int dtrace_type_fcompile(dtrace_hdl_t *dtp, FILE *fp, dtrace_typeinfo_t *type)
{
	struct buffer text = { 0 };

	if (!type)
		return handle_fail_code(dtp, EINVAL);
	return read_stream(dtp, fp, &text) < 0 ? -1 : read_type(dtp->compiler, &text, false, type);
}
