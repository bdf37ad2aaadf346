/* C's types that D lacks, and the attributes that change a type. Sizes are those of x86-64. */
#include <string.h>

#include "parser/c_dialect.h"
#include "parser/context.h"
#include "parser/layout.h"

enum { LARGEST_ATOMIC = 16 };

#define ALIGNED(bytes) " __attribute__((aligned(" #bytes ")))"
#define OPAQUE(bytes) "struct { unsigned char bytes[" #bytes "]; }" ALIGNED(bytes)

/* A number that no register holds is a struct, so that no script takes a part for the whole. */
static const char *const builtin_types[][2] = {
	{ "__int128_t", "struct { unsigned long low; long high; }" ALIGNED(16) },
	{ "__uint128_t", "struct { unsigned long low, high; }" ALIGNED(16) },
	{ "_Float16", OPAQUE(2) },
	{ "__bf16", OPAQUE(2) },
	{ "__fp16", OPAQUE(2) },
	{ "_Float32", "float" },
	{ "_Float32x", "double" },
	{ "_Float64", "double" },
	{ "_Float64x", "long double" },
	{ "__float80", "long double" },
	{ "_Float128", OPAQUE(16) },
	{ "__float128", OPAQUE(16) },
	{ "_Decimal32", OPAQUE(4) },
	{ "_Decimal64", OPAQUE(8) },
	{ "_Decimal128", OPAQUE(16) },
	{ "__builtin_va_list", "struct { unsigned gp_offset, fp_offset; "
			       "void *overflow_arg_area, *reg_save_area; } [1]" },
	{ "__builtin_sysv_va_list", "__builtin_va_list" },
	{ "__builtin_ms_va_list", "char *" },
	{ "bool", "_Bool" },
};

const struct type *c_builtin_type(struct parser *parser, struct position position, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(builtin_types); i++) {
		if (strcmp(name, builtin_types[i][0]) == 0)
			return type_alias(parser, builtin_types[i][0],
					  type_spelt(parser, position, builtin_types[i][1]));
	}
	return NULL;
}

const struct type *c_int128(struct parser *parser, struct position position, bool is_signed)
{
	return c_builtin_type(parser, position, is_signed ? "__int128_t" : "__uint128_t");
}

bool c_is_int128(struct parser *parser, struct position position, const struct type *type,
		 bool is_signed)
{
	return parser->unit.source.is_preprocessed && type_is(type, TYPE_STRUCT) &&
	       type_equal(type, c_int128(parser, position, is_signed));
}

const struct type *c_integer(const struct parser *parser, uint32_t size, bool is_signed)
{
	static const char *const names[][2] = {
		{ "unsigned char", "signed char" },
		{ "unsigned short", "short" },
		{ "unsigned int", "int" },
		{ "unsigned long", "long" },
	};

	return find_type_name(parser, names[__builtin_ctz(size)][is_signed]);
}

const struct type *c_complex(struct parser *parser, struct position position,
			     const struct type *part)
{
	return number_of_parts(parser, position, part, 2);
}

const struct type *c_aligned(struct parser *parser, const struct type *type, uint32_t alignment)
{
	if (alignment == 0)
		return type;

	const char *name = spell(parser, type);
	struct type *alias = type_alias(parser, intern(parser, name, strlen(name)), type);

	alias->alignment = alignment;
	return alias;
}

const struct type *c_atomic(struct parser *parser, const struct type *type)
{
	const uint32_t size = type_size(type);
	const bool is_lock_free = size <= LARGEST_ATOMIC && (size & (size - 1)) == 0;

	return is_lock_free && size > type_alignment(type) ? c_aligned(parser, type, size) : type;
}

const struct type *c_with_mode(struct parser *parser, struct position position,
			       const struct type *type, const char *mode)
{
	static const struct {
		const char *name;
		uint32_t size; /* of an integer */
		const char *type;
	} modes[] = {
		{ "QI", 1, NULL },
		{ "HI", 2, NULL },
		{ "SI", 4, NULL },
		{ "DI", 8, NULL },
		{ "TI", 16, NULL },
		{ "byte", 1, NULL },
		{ "word", 8, NULL },
		{ "pointer", 8, NULL },
		{ "unwind_word", 8, NULL },
		{ "HF", 0, "_Float16" },
		{ "SF", 0, "float" },
		{ "DF", 0, "double" },
		{ "XF", 0, "long double" },
		{ "TF", 0, "__float128" },
		{ "HC", 0, "_Complex _Float16" },
		{ "SC", 0, "_Complex float" },
		{ "DC", 0, "_Complex double" },
		{ "XC", 0, "_Complex long double" },
		{ "TC", 0, "_Complex __float128" },
	};

	if (!mode)
		return type;
	for (size_t i = 0; i < COUNT_OF(modes); i++) {
		if (strcmp(mode, modes[i].name) != 0)
			continue;
		if (modes[i].type)
			return type_spelt(parser, position, modes[i].type);
		if (!type_is_integer(type) && modes[i].size == type_size(type))
			return type;
		return modes[i].size > sizeof(uint64_t)
			       ? c_int128(parser, position, type_is_signed(type))
			       : c_integer(parser, modes[i].size, type_is_signed(type));
	}
	fail(parser, position, D_DECL_COMBO, "unknown machine mode: %s", mode);
}

const struct type *c_vector(struct parser *parser, struct position position,
			    const struct type *element, uint32_t size)
{
	if (size == 0)
		return element;
	if (type_size(element) == 0 || size % type_size(element) != 0)
		fail(parser, position, D_DECL_COMBO, "a vector of %s cannot take %u bytes",
		     spell(parser, element), size);
	return c_aligned(parser, array_of(parser, position, element, size / type_size(element)),
			 size);
}

struct c_attributes c_attributes_merge(struct c_attributes a, struct c_attributes b)
{
	return (struct c_attributes){ .mode = b.mode ? b.mode : a.mode,
				      .alignment = (uint32_t)max_u64(a.alignment, b.alignment),
				      .vector_size =
					      (uint32_t)max_u64(a.vector_size, b.vector_size),
				      .is_packed = a.is_packed || b.is_packed };
}
