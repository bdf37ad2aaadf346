/* The built-in types, variables and subroutines. */
#include "parser/builtins.h"

#include <string.h>

#include "parser/attributes.h"
#include "parser/declare.h"

#define INTEGER(type_name, bytes, has_sign)                                                        \
	{                                                                                          \
		.kind = TYPE_INTEGER, .name = (type_name), .size = (bytes),                        \
		.is_signed = (has_sign), .is_char = (bytes) == 1                                   \
	}

static const struct type basic_types[] = {
	{ .kind = TYPE_VOID, .name = "void" },
	INTEGER("char", 1, true),
	INTEGER("signed char", 1, true),
	INTEGER("unsigned char", 1, false),
	INTEGER("short", 2, true),
	INTEGER("signed short", 2, true),
	INTEGER("unsigned short", 2, false),
	INTEGER("int", 4, true),
	INTEGER("signed int", 4, true),
	INTEGER("unsigned int", 4, false),
	INTEGER("long", 8, true),
	INTEGER("signed long", 8, true),
	INTEGER("unsigned long", 8, false),
	INTEGER("long long", 8, true),
	INTEGER("signed long long", 8, true),
	INTEGER("unsigned long long", 8, false),
	{ .kind = TYPE_INTEGER, .name = "_Bool", .size = 1 },
	{ .kind = TYPE_FLOAT, .name = "float", .size = 4 },
	{ .kind = TYPE_FLOAT, .name = "double", .size = 8 },
	{ .kind = TYPE_FLOAT, .name = "long double", .size = 16 },
	{ .kind = TYPE_STRING, .name = "string" },
	{ .kind = TYPE_SYMBOL, .name = "_symaddr" },
	{ .kind = TYPE_USER_SYMBOL, .name = "_usymaddr" },
	/* No script can spell these. */
	{ .kind = TYPE_STACK, .name = "stack" },
	{ .kind = TYPE_FUNCTION, .name = "int ()" },
	{ .kind = TYPE_DYNAMIC, .name = "<DYN>" },
};

static const char *const typedefs[][2] = {
	{ "int8_t", "char" },
	{ "uint8_t", "unsigned char" },
	{ "uchar_t", "unsigned char" },
	{ "int16_t", "short" },
	{ "uint16_t", "unsigned short" },
	{ "ushort_t", "unsigned short" },
	{ "int32_t", "int" },
	{ "uint32_t", "unsigned int" },
	{ "uint_t", "unsigned int" },
	{ "int64_t", "long" },
	{ "uint64_t", "unsigned long" },
	{ "ulong_t", "unsigned long" },
	{ "intptr_t", "long" },
	{ "uintptr_t", "unsigned long" },
	{ "ptrdiff_t", "long" },
	{ "ssize_t", "long" },
	{ "size_t", "unsigned long" },
	{ "u_longlong_t", "unsigned long long" },
	{ "id_t", "int" },
	{ "pid_t", "int" },
};

#define VARIABLE(word, number, of_type, ...)                                                       \
	{                                                                                          \
		.name = (word), .id = DIF_VAR_##number, .type = (of_type), __VA_ARGS__             \
	}

static const struct builtin variables[] = {
	VARIABLE("arg0", ARG0, "int64_t", ),
	VARIABLE("arg1", ARG1, "int64_t", ),
	VARIABLE("arg2", ARG2, "int64_t", ),
	VARIABLE("arg3", ARG3, "int64_t", ),
	VARIABLE("arg4", ARG4, "int64_t", ),
	VARIABLE("arg5", ARG5, "int64_t", ),
	VARIABLE("arg6", ARG6, "int64_t", ),
	VARIABLE("arg7", ARG7, "int64_t", ),
	VARIABLE("arg8", ARG8, "int64_t", ),
	VARIABLE("arg9", ARG9, "int64_t", ),
	VARIABLE("caller", CALLER, "uintptr_t", ),
	VARIABLE("curthread", CURTHREAD, "kthread_t *", ),
	VARIABLE("epid", EPID, "uint_t", ),
	VARIABLE("errno", ERRNO, "int", ),
	VARIABLE("execname", EXECNAME, "string", ),
	VARIABLE("gid", GID, "gid_t", ),
	VARIABLE("id", ID, "uint_t", ),
	VARIABLE("ipl", IPL, "uint_t", ),
	VARIABLE("pid", PID, "pid_t", ),
	VARIABLE("ppid", PPID, "pid_t", ),
	VARIABLE("probefunc", PROBEFUNC, "string", ),
	VARIABLE("probemod", PROBEMOD, "string", ),
	VARIABLE("probename", PROBENAME, "string", ),
	VARIABLE("probeprov", PROBEPROV, "string", ),
	VARIABLE("stackdepth", STACKDEPTH, "uint32_t", ),
	VARIABLE("threadname", THREADNAME, "string", .since = 14),
	VARIABLE("tid", TID, "id_t", ),
	VARIABLE("timestamp", TIMESTAMP, "uint64_t", ),
	VARIABLE("ucaller", UCALLER, "uint64_t", .since = 2),
	VARIABLE("uid", UID, "uid_t", ),
	VARIABLE("ustackdepth", USTACKDEPTH, "uint32_t", .since = 2),
	VARIABLE("vtimestamp", VTIMESTAMP, "uint64_t", ),
	VARIABLE("walltimestamp", WALLTIMESTAMP, "int64_t", ),
	VARIABLE("zonename", ZONENAME, "string", ),
};

static const struct builtin arrays[] = {
	VARIABLE("args", ARGS, "int64_t", ),
	VARIABLE("uregs", UREGS, "uint64_t", ),
	VARIABLE("vmregs", VMREGS, "uint64_t", .since = 7),
};

#define SUBROUTINE(word, number, result, ...)                                                      \
	{                                                                                          \
		.name = (word), .id = DIF_SUBR_##number, .type = (result), __VA_ARGS__             \
	}

static const struct builtin subroutines[] = {
	SUBROUTINE("alloca", ALLOCA, "void *", TAKES("size_t")),
	SUBROUTINE("basename", BASENAME, "string", TAKES(TEXT)),
	SUBROUTINE("bcopy", BCOPY, NULL, TAKES("void *", "void *", "size_t")),
	SUBROUTINE("cleanpath", CLEANPATH, "string", TAKES(TEXT)),
	SUBROUTINE("copyin", COPYIN, "void *", TAKES("uintptr_t", "size_t")),
	SUBROUTINE("copyinstr", COPYINSTR, "string", TAKES("uintptr_t", "size_t"), .optional = 1),
	SUBROUTINE("copyinto", COPYINTO, NULL, TAKES("uintptr_t", "size_t", "void *")),
	SUBROUTINE("copyout", COPYOUT, NULL, TAKES("void *", "uintptr_t", "size_t")),
	SUBROUTINE("copyoutstr", COPYOUTSTR, NULL, TAKES("char *", "uintptr_t", "size_t")),
	SUBROUTINE("ddi_pathname", DDI_PATHNAME, "string", TAKES("void *", "int64_t"),
		   .is_evolving = true),
	SUBROUTINE("dirname", DIRNAME, "string", TAKES(TEXT)),
	SUBROUTINE("getf", GETF, "file_t *", TAKES("int"), .since = 10),
	SUBROUTINE("getmajor", GETMAJOR, "major_t", TAKES("dev_t"), .is_evolving = true),
	SUBROUTINE("getminor", GETMINOR, "minor_t", TAKES("dev_t"), .is_evolving = true),
	SUBROUTINE("htonl", HTONL, "uint32_t", TAKES("uint32_t"), .is_evolving = true, .since = 3),
	SUBROUTINE("htonll", HTONLL, "uint64_t", TAKES("uint64_t"), .is_evolving = true,
		   .since = 3),
	SUBROUTINE("htons", HTONS, "uint16_t", TAKES("uint16_t"), .is_evolving = true, .since = 3),
	SUBROUTINE("index", INDEX, "int", TAKES(TEXT, TEXT, "int"), .optional = 1, .since = 1),
	SUBROUTINE("inet_ntoa", INET_NTOA, "string", TAKES("ipaddr_t *"), .since = 5),
	SUBROUTINE("inet_ntoa6", INET_NTOA6, "string", TAKES("in6_addr_t *"), .since = 5),
	SUBROUTINE("inet_ntop", INET_NTOP, "string", TAKES("int", "void *"), .since = 5),
	SUBROUTINE("json", JSON, "string", TAKES(TEXT, TEXT), .since = 11),
	SUBROUTINE("lltostr", LLTOSTR, "string", TAKES("int64_t", "int"), .optional = 1),
	SUBROUTINE("msgdsize", MSGDSIZE, "size_t", TAKES("mblk_t *")),
	SUBROUTINE("msgsize", MSGSIZE, "size_t", TAKES("mblk_t *")),
	SUBROUTINE("mutex_owned", MUTEX_OWNED, "int", TAKES("kmutex_t *"), .is_evolving = true),
	SUBROUTINE("mutex_owner", MUTEX_OWNER, "kthread_t *", TAKES("kmutex_t *"),
		   .is_evolving = true),
	SUBROUTINE("mutex_type_adaptive", MUTEX_TYPE_ADAPTIVE, "int", TAKES("kmutex_t *"),
		   .is_evolving = true),
	SUBROUTINE("mutex_type_spin", MUTEX_TYPE_SPIN, "int", TAKES("kmutex_t *"),
		   .is_evolving = true),
	SUBROUTINE("ntohl", NTOHL, "uint32_t", TAKES("uint32_t"), .is_evolving = true, .since = 3),
	SUBROUTINE("ntohll", NTOHLL, "uint64_t", TAKES("uint64_t"), .is_evolving = true,
		   .since = 3),
	SUBROUTINE("ntohs", NTOHS, "uint16_t", TAKES("uint16_t"), .is_evolving = true, .since = 3),
	SUBROUTINE("progenyof", PROGENYOF, "int", TAKES("pid_t")),
	SUBROUTINE("rand", RAND, "int", ),
	SUBROUTINE("rindex", RINDEX, "int", TAKES(TEXT, TEXT, "int"), .optional = 1, .since = 1),
	SUBROUTINE("rw_iswriter", RW_ISWRITER, "int", TAKES("krwlock_t *"), .is_evolving = true),
	SUBROUTINE("rw_read_held", RW_READ_HELD, "int", TAKES("krwlock_t *"), .is_evolving = true),
	SUBROUTINE("rw_write_held", RW_WRITE_HELD, "int", TAKES("krwlock_t *"),
		   .is_evolving = true),
	SUBROUTINE("speculation", SPECULATION, "int", ),
	SUBROUTINE("strchr", STRCHR, "string", TAKES(TEXT, "char"), .since = 1),
	SUBROUTINE("strjoin", STRJOIN, "string", TAKES(TEXT, TEXT)),
	SUBROUTINE("strlen", STRLEN, "size_t", TAKES(TEXT)),
	SUBROUTINE("strrchr", STRRCHR, "string", TAKES(TEXT, "char"), .since = 1),
	SUBROUTINE("strstr", STRSTR, "string", TAKES(TEXT, TEXT), .since = 1),
	SUBROUTINE("strtok", STRTOK, "string", TAKES(TEXT, TEXT), .since = 1),
	SUBROUTINE("strtoll", STRTOLL, "int64_t", TAKES(TEXT, "int"), .optional = 1, .since = 11),
	SUBROUTINE("substr", SUBSTR, "string", TAKES(TEXT, "int", "int"), .optional = 1,
		   .since = 1),
	SUBROUTINE("tolower", TOLOWER, "string", TAKES(TEXT), .since = 8),
	SUBROUTINE("toupper", TOUPPER, "string", TAKES(TEXT), .since = 8),
};

static void define_types(struct parser *parser)
{
	struct table *names = &parser->type_names;

	for (size_t i = 0; i < COUNT_OF(basic_types); i++) {
		struct type *type = arena_copy(&parser->arena, &basic_types[i], sizeof(*type));

		type->alignment = (uint32_t)max_u64(type->size, 1);
		type->is_complete = true;
		table_put_name(names, type->name, type);
	}
	for (size_t i = 0; i < COUNT_OF(typedefs); i++)
		define_typedef(parser, typedefs[i][0], table_get_name(names, typedefs[i][1]));
	parser->types = (struct basic_types){
		.void_type = table_get_name(names, "void"),
		.integer = table_get_name(names, "int"),
		.int64 = table_get_name(names, "int64_t"),
		.uint64 = table_get_name(names, "uint64_t"),
		.size = table_get_name(names, "size_t"),
		.difference = table_get_name(names, "ptrdiff_t"),
		.stack = table_remove(names, "stack", strlen("stack")),
		.function = table_get_name(names, "int ()"),
		.dynamic = table_get_name(names, "<DYN>"),
		.string = table_get_name(names, "string"),
	};
	parser->types.string->target = table_get_name(names, "char");
}

static void define_builtin(struct parser *parser, enum symbol_kind kind,
			   const struct builtin *builtin)
{
	struct symbol *symbol = symbol_define(parser, (struct position){ 0 }, kind, SCOPE_GLOBAL,
					      builtin->name, NULL);

	symbol->builtin = builtin;
	symbol->variable.id = builtin->id;
	symbol->version = D_VERSION(1, builtin->since, 0);
	if (builtin->is_evolving)
		symbol->attributes = ATTRIBUTES(EVOLVING, EVOLVING, COMMON);
}

void define_builtins(struct parser *parser)
{
	const struct builtin_table tables[] = {
		[SYMBOL_READ_ONLY] = { variables, COUNT_OF(variables) },
		[SYMBOL_ARRAY] = { arrays, COUNT_OF(arrays) },
		[SYMBOL_SUBROUTINE] = { subroutines, COUNT_OF(subroutines) },
		[SYMBOL_ACTION] = builtin_actions,
		[SYMBOL_AGGREGATOR] = builtin_aggregators,
	};

	define_types(parser);
	for (size_t kind = SYMBOL_READ_ONLY; kind < COUNT_OF(tables); kind++) {
		for (size_t i = 0; i < tables[kind].count; i++)
			define_builtin(parser, (enum symbol_kind)kind, &tables[kind].items[i]);
	}
	/* It is always there, but what it points at belongs to the kernel. */
	symbol_find(parser, SCOPE_GLOBAL, "curthread")->attributes =
		ATTRIBUTES(STABLE, PRIVATE, COMMON);
}

void define_extension(struct parser *parser, const struct extension *extension)
{
	struct builtin *builtin = ARENA_NEW(&parser->arena, struct builtin);
	const char *parameter = strchr(extension->type, '(');

	builtin->name = extension->name;
	builtin->id = extension->id;
	builtin->type = intern(parser, extension->type, strcspn(extension->type, "("));
	if (parameter)
		builtin->parameters[0] = intern(parser, parameter + 1, strcspn(parameter + 1, ")"));
	define_builtin(parser, parameter ? SYMBOL_SUBROUTINE : SYMBOL_READ_ONLY, builtin);
}
