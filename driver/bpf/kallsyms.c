/* Reads /proc/kallsyms, and finds symbols in it by address and by name. */
#include "driver/bpf/kallsyms.h"

#include <stdio.h>
#include <string.h>

#include "base/sorted.h"
#include "driver/runtime/arithmetic.h"

#define KALLSYMS_PATH "/proc/kallsyms"
/* The kernel's code and its modules' lie in the last 2 GB. */
#define CODE_START UINT64_C(0xffffffff80000000)

enum { PAGE = 4096 };

bool is_listed(const char *name, const char *const *list)
{
	for (; *list; list++) {
		const char *wanted = *list, *given = name;

		while (*wanted && *wanted == *given)
			wanted++, given++;
		if (*wanted == '*' || *wanted == *given)
			return true;
	}
	return false;
}

/* A line is "ADDRESS KIND NAME", and then "\t[MODULE]" unless it is the kernel's own. */
static bool parse_line(char *line, struct kernel_symbol *symbol)
{
	char *rest;

	*symbol = (struct kernel_symbol){ strtoull(line, &rest, 16), .module = KERNEL_MODULE };
	if (rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return false;
	symbol->is_code = strchr("tTwW", rest[1]) != NULL;
	symbol->name = rest + 3;
	rest = strchr(rest + 3, '\t');
	if (rest && rest[1] == '[') {
		*rest = '\0';
		symbol->module = rest + 2;
		rest[2 + strcspn(rest + 2, "]")] = '\0';
	}
	/* These mark the padding before a function. */
	return !is_listed(symbol->name, (const char *const[]){ "__pfx_*", "__cfi_*", NULL });
}

/* The kernel's own come in order of address, so sections show even if addresses do not. */
static bool parse_lines(struct kernel_symbols *symbols)
{
	static const char *const starts[] = { "_sinittext", "__noinstr_text_start",
					      "__entry_text_start", NULL };
	static const char *const ends[] = { "_einittext", "__noinstr_text_end", "__entry_text_end",
					    NULL };
	struct kernel_symbol symbol;
	int sections = 0;

	for (char *rest = symbols->text.bytes, *line; (line = strsep(&rest, "\n"));) {
		if (!parse_line(line, &symbol))
			continue;
		if (symbol.name[0] == '_')
			sections += is_listed(symbol.name, starts) - is_listed(symbol.name, ends);
		symbol.is_off_limits = sections > 0;
		symbols->has_addresses |= symbol.address != 0;
		if (!vector_push(&symbols->list, symbol))
			return false;
	}
	return true;
}

/* Names for one address stay in the file's order, which has the best first. */
static int compare_symbols(const void *a, const void *b)
{
	const struct kernel_symbol *left = a, *right = b;

	return left->address != right->address
		       ? compare_u64(left->address, right->address)
		       : compare_u64((uintptr_t)left->name, (uintptr_t)right->name);
}

/* Of each module's name and address. The rest of its line changes as it is used. */
static uint64_t hash_modules(void)
{
	FILE *file = fopen("/proc/modules", "re");
	char *line = NULL;
	size_t room = 0;
	uint64_t hash = 0;

	while (file && getline(&line, &room, file) > 0) {
		const char *address = strstr(line, " 0x");

		for (const char *letter = line; *letter && *letter != ' '; letter++)
			hash = hash_step(hash, (uint8_t)*letter);
		hash = hash_step(hash, address ? strtoull(address, NULL, 16) : 0);
	}
	free(line);
	if (file)
		fclose(file);
	return hash;
}

int kallsyms_read(struct kernel_symbols *symbols, struct error *error)
{
	if (symbols->is_read)
		return 0;
	symbols->modules_hash = hash_modules();

	FILE *file = fopen(KALLSYMS_PATH, "re");
	char block[4 * PAGE];

	if (!file)
		return error_from_errno(error, "this needs the kernel's symbols, and " KALLSYMS_PATH
					       " cannot be read");
	for (size_t size; (size = fread(block, 1, sizeof(block), file)) > 0;)
		buffer_append(&symbols->text, block, size);
	fclose(file);
	if (symbols->text.failed || !parse_lines(symbols)) {
		kallsyms_free(symbols);
		return error_no_memory(error);
	}
	if (symbols->has_addresses)
		qsort(symbols->list.items, symbols->list.count, sizeof(struct kernel_symbol),
		      compare_symbols);
	symbols->is_read = true;
	return 0;
}

int kallsyms_index(struct kernel_symbols *symbols, struct error *error)
{
	if (kallsyms_read(symbols, error) != 0)
		return -1;
	for (size_t i = symbols->by_name.count > 0 ? 0 : symbols->list.count; i-- > 0;) {
		struct kernel_symbol *symbol = &symbols->list.items[i];

		symbol->namesake = table_get_name(&symbols->by_name, symbol->name);
		if (!table_put_name(&symbols->by_name, symbol->name, symbol)) {
			table_free(&symbols->by_name);
			return error_no_memory(error);
		}
	}
	return 0;
}

const struct kernel_symbol *kallsyms_named(const struct kernel_symbols *symbols, const char *module,
					   const char *name)
{
	const struct kernel_symbol *symbol = table_get_name(&symbols->by_name, name);

	while (symbol && module && strcmp(symbol->module, module) != 0)
		symbol = symbol->namesake;
	return symbol;
}

/*
 * The file has no sizes. A symbol reaches to the next, or a module's last to the end of its page.
 */
static uint64_t end_of(const struct kernel_symbols *symbols, size_t index)
{
	const struct kernel_symbol *symbol = &symbols->list.items[index];
	const uint64_t page_end = align_up(symbol->address + 1, PAGE);

	if (index + 1 == symbols->list.count)
		return page_end;
	return strcmp(symbol->module, symbol[1].module) == 0 ? symbol[1].address
							     : min_u64(symbol[1].address, page_end);
}

static bool describe(const struct kernel_symbols *symbols, struct driver_symbol *symbol)
{
	const uint64_t address = symbol->address - symbol->follows_call;
	const size_t count = vector_count_up_to(&symbols->list, address);

	if (count == 0 || symbols->list.items[count - 1].address < CODE_START)
		return false;

	const struct kernel_symbol *found = &symbols->list.items[count - 1];
	const uint64_t end = end_of(symbols, count - 1);

	while (found > symbols->list.items && found[-1].address == found->address)
		found--;
	if (address >= end)
		return false;
	symbol->object = found->module;
	symbol->name = found->name;
	symbol->start = found->address;
	symbol->size = end - found->address;
	return true;
}

static void follow_modules(const struct kernel_symbols *first, struct module_symbols *modules)
{
	const struct kernel_symbols *newest = modules->latest.is_read ? &modules->latest : first;
	struct error unused;

	if (!modules->is_checked && newest->modules_hash != hash_modules()) {
		kallsyms_free(&modules->latest);
		kallsyms_read(&modules->latest, &unused);
	}
	modules->is_checked = true;
}

/* NULL when memory runs out. */
static const char *lasting_copy(struct table *names, const char *name)
{
	char *copy = table_get_name(names, name);

	if (copy)
		return copy;
	copy = arena_strdup(names->arena, name);
	return copy && table_put_name(names, copy, copy) ? copy : NULL;
}

/* A module that has been unloaded keeps its names, unless another has taken its place. */
bool kallsyms_describe(const struct kernel_symbols *symbols, struct module_symbols *modules,
		       struct driver_symbol *symbol)
{
	const bool is_found = describe(symbols, symbol);

	if (symbol->address < CODE_START || !symbols->has_addresses ||
	    (is_found && strcmp(symbol->object, KERNEL_MODULE) == 0))
		return is_found;
	follow_modules(symbols, modules);
	if (!describe(&modules->latest, symbol))
		return is_found;
	symbol->object = lasting_copy(&modules->names, symbol->object);
	symbol->name = lasting_copy(&modules->names, symbol->name);
	return symbol->object && symbol->name;
}

/* What stands between an event and a BPF program, or is one. */
static bool is_tracing_code(const struct kernel_symbol *symbol)
{
	static const char *const modules[] = { "bpf", "__builtin__*", NULL };
	static const char *const names[] = { "bpf_trace_run*",
					     "__bpf_trace_*",
					     "__traceiter_*",
					     "bpf_loop",
					     "bpf_get_stack*",
					     "__bpf_get_stack*",
					     "bpf_prog_test_run*",
					     "__bpf_prog_test_run*",
					     "___bpf_prog_run*",
					     "__bpf_prog_run*",
					     NULL };

	return is_listed(symbol->name, names) || is_listed(symbol->module, modules);
}

void kallsyms_bound_code(const struct kernel_symbols *symbols, uint32_t bounds[CODE_BOUNDS_MAX])
{
	size_t count = 0;

	memset(bounds, UINT8_MAX, CODE_BOUNDS_MAX * sizeof(*bounds));
	if (!symbols->has_addresses)
		bounds[0] = 0;
	for (size_t i = 0; i < symbols->list.count; i++) {
		const struct kernel_symbol *symbol = &symbols->list.items[i];

		if (symbol->address < CODE_START || !symbol->is_code || is_tracing_code(symbol))
			continue;
		/*
		 * Stretches that touch are one. If there are too many, the last takes in the rest.
		 */
		if (count > 0 && (bounds[count - 1] == (uint32_t)symbol->address ||
				  count + 2 >= CODE_BOUNDS_MAX))
			count--;
		else
			bounds[count++] = (uint32_t)symbol->address;
		bounds[count++] = (uint32_t)end_of(symbols, i);
	}
}

void kallsyms_free(struct kernel_symbols *symbols)
{
	buffer_free(&symbols->text);
	vector_free(&symbols->list);
	table_free(&symbols->by_name);
	*symbols = (struct kernel_symbols){ .is_read = false };
}
