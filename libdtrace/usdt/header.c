/* Writes the header of dtrace -h. What all headers share is in prelude.in. */
#include <string.h>

#include "libdtrace/usdt/usdt.h"

static const char *const prelude[] = {
#include "libdtrace/usdt/prelude.inc"
};

struct header {
	struct buffer *out;
	uint32_t fingerprint;
	bool exports_semaphores;
};

/* Headers of one name in different folders differ in their fingerprints. */
static void put_guard(const struct header *header, const char *directive, const char *path)
{
	buffer_printf(header->out, "#%s DTRACE_", directive);
	for (const char *at = basename(path); *at; at++) {
		if (*at >= 'a' && *at <= 'z')
			buffer_putc(header->out, (char)(*at - 'a' + 'A'));
		else if ((*at >= 'A' && *at <= 'Z') || (*at >= '0' && *at <= '9'))
			buffer_putc(header->out, *at);
		else
			buffer_putc(header->out, '_');
	}
	buffer_printf(header->out, "_%08X\n", header->fingerprint);
}

static const char *integer_type(const struct operand *operand)
{
	static const char *const names[][2] = {
		[1] = { "unsigned char", "signed char" },
		[2] = { "unsigned short", "short" },
		[4] = { "unsigned int", "int" },
		[8] = { "dtrace_site_uint64", "dtrace_site_int64" },
	};

	if (operand->kind == OPERAND_INTEGER)
		return names[operand->size][operand->is_signed];
	return operand->kind == OPERAND_LONG && operand->is_signed ? "long" : "unsigned long";
}

static void put_operand(struct buffer *out, const struct operand *operand, size_t index)
{
	const bool is_narrow = operand->kind == OPERAND_INTEGER && operand->size < sizeof(int64_t);

	if (operand->kind == OPERAND_AS_GIVEN)
		buffer_printf(out, "DTRACE_SITE_AS_GIVEN(arg%zu)", index);
	else if (operand->kind == OPERAND_FLOAT)
		buffer_printf(out, "DTRACE_SITE_FLOAT(%s, arg%zu)",
			      operand->size == sizeof(float) ? "float" : "double", index);
	else /* By way of long, so that a pointer may be given for any integer. */
		buffer_printf(out, "DTRACE_SITE_INTEGER(%d, %s, %s, arg%zu)",
			      operand->kind != OPERAND_POINTER && operand->is_signed ? 1 : -1,
			      integer_type(operand), is_narrow ? "long" : integer_type(operand),
			      index);
}

/* To stand within a string literal. */
static const char *register_modifier(const struct operand *operand)
{
	if (operand->kind == OPERAND_AS_GIVEN)
		return "\" DTRACE_SITE_ANY \"";
	return operand->kind == OPERAND_INTEGER && operand->size < sizeof(int32_t)
		       ? "\" DTRACE_SITE_SMALL \""
		       : "";
}

/* A tracer may follow a pointer, so the stores before such a probe must have been made. */
static bool shows_memory(const struct probe_interface *probe)
{
	for (size_t i = 0; i < probe->dof->native_count; i++) {
		if (probe->operands[i].kind != OPERAND_INTEGER &&
		    probe->operands[i].kind != OPERAND_FLOAT)
			return true;
	}
	return false;
}

static void put_semaphore_text(const struct header *header, const struct probe_interface *probe)
{
	buffer_printf(header->out, "DTRACE_SITE_SEMAPHORE(\"%s\", \"" USDT_ANCHOR_FORMAT "\", \"",
		      probe->semaphore, header->fingerprint);
	if (!header->exports_semaphores)
		buffer_printf(header->out, ".hidden %s\\n", probe->semaphore);
	buffer_puts(header->out, "\")");
}

static void put_is_enabled(const struct header *header, const struct probe_interface *probe)
{
	struct buffer *out = header->out;
	const char *name = probe->semaphore;

	/* Two headers may declare the same probe. */
	buffer_printf(out, "#ifndef %s\n#define %s %s\n", name, name, name);
	buffer_printf(out, "extern unsigned short %s __attribute__((__visibility__(\"%s\")));\n",
		      name, header->exports_semaphores ? "default" : "hidden");
	buffer_printf(out, "DTRACE_SITE_INLINE int %s_is_up(void)\n{\n\tDTRACE_SITE_ASM(", name);
	put_semaphore_text(header, probe);
	buffer_printf(out, " : );\n\treturn *(volatile unsigned short *)&%s != 0;\n}\n#endif\n",
		      name);
	buffer_printf(out, "#define %s_ENABLED() __builtin_expect(%s_is_up(), 0)\n", probe->macro,
		      name);
}

static void put_site(const struct header *header, const struct probe_interface *probe)
{
	struct buffer *out = header->out;
	const size_t count = probe->dof->native_count;

	buffer_printf(out, "#define %s(", probe->macro);
	for (size_t i = 0; i < count; i++)
		buffer_printf(out, "%sarg%zu", i ? ", " : "", i);
	buffer_puts(out, ") do { __extension__({ DTRACE_SITE_ASM( \\\n\t");
	put_semaphore_text(header, probe);
	buffer_printf(out, " \\\n\tDTRACE_SITE(\"%s\", \"%s\", \"%s\", \"", probe->provider,
		      probe->name, probe->semaphore);
	for (size_t i = 0; i < count; i++)
		buffer_printf(out, "%s%%n%zu@%%%s%zu", i ? " " : "", 2 * i,
			      register_modifier(&probe->operands[i]), 2 * i + 1);
	buffer_puts(out, count ? "\") : :" : "\") :");
	for (size_t i = 0; i < count; i++) {
		buffer_puts(out, i ? ", \\\n\t" : " \\\n\t");
		put_operand(out, &probe->operands[i], i);
	}
	buffer_printf(out, "%s); }); } while (0)\n", shows_memory(probe) ? " : \"memory\"" : "");
}

static void put_probe(const struct header *header, const struct probe_interface *probe)
{
	buffer_printf(header->out, "\n/* %s:::%s(", probe->provider, probe->dof->name);
	for (size_t i = 0; i < probe->dof->native_count; i++)
		buffer_printf(header->out, "%s%s", i ? ", " : "", probe->dof->native_types[i]);
	buffer_puts(header->out, ") */\n");
	put_is_enabled(header, probe);
	put_site(header, probe);
}

void usdt_write_header(struct buffer *out, const struct interface *interface, const char *path,
		       bool exports_semaphores)
{
	const struct header header = { out, usdt_fingerprint(interface), exports_semaphores };

	buffer_puts(out, "/* Static probes. dtrace -h wrote this file from a provider file. */\n");
	put_guard(&header, "ifndef", path);
	put_guard(&header, "define", path);
	buffer_puts(out, "\n#if __INCLUDE_LEVEL__\n#pragma GCC system_header\n#endif\n\n");
	for (size_t i = 0; i < COUNT_OF(prelude); i++)
		buffer_printf(out, "%s\n", prelude[i]);
	buffer_puts(out, "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
	VECTOR_EACH (probe, &interface->probes)
		put_probe(&header, probe);
	buffer_puts(out, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}
