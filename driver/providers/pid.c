/*
 * The pid provider: probes for the functions of a process and their instructions, made on demand.
 */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/prefix.h"
#include "base/spelling.h"
#include "driver/user/user.h"

#define PREFIX "pid"
#define PROVIDER_NAME_SIZE 16

static const char *const probe_names[] = { [POINT_ENTRY] = "entry", [POINT_RETURN] = "return" };

/* One pattern being matched against one module of one process. */
struct search {
	struct user *user;
	struct probe_table *table;
	const struct dof_probe_pattern *pattern;
	char provider[PROVIDER_NAME_SIZE];
	const struct pid_probe *places; /* one for each probe_point */
};

/* A name also answers to what comes before any of its dots: libc.so.6 to libc and libc.so. */
static bool name_matches(const char *pattern, const char *name)
{
	size_t length = strlen(pattern);

	return name && (probe_glob(pattern, name) ||
			(strncmp(pattern, name, length) == 0 && name[length] == '.'));
}

bool module_matches(const char *pattern, const struct module *module)
{
	if (module->is_vdso)
		return false;
	return name_matches(pattern, module->name) ||
	       name_matches(pattern, module->object->soname) ||
	       name_matches(pattern, module->alias) ||
	       (module->is_program && strcmp(pattern, "a.out") == 0);
}

static bool is_exact(const char *pattern)
{
	return *pattern && !probe_is_glob(pattern);
}

static bool is_offset(const char *name)
{
	return *name && name[strspn(name, "0123456789abcdefABCDEF")] == '\0';
}

/* A glob of functions would make a probe of every instruction of a process, so it takes none. */
static bool wants_offsets(const struct dof_probe_pattern *pattern)
{
	return is_offset(pattern->name) ||
	       (!is_exact(pattern->name) && *pattern->function && !strchr(pattern->function, '*'));
}

static bool add_probe(const struct search *search, const struct symbol *symbol,
		      enum probe_point point, const char *name)
{
	const struct pid_probe *place = &search->places[point];
	const struct probe model = {
		.provider = &pid_provider,
		.fields = { search->provider, place->module->name, symbol->title, name },
		.data = (uintptr_t)place,
		.engines = ENGINE_BIT(ENGINE_USER) | ENGINE_BIT(ENGINE_BPF),
	};
	struct probe *probe = probe_ensure(search->table, &model);

	if (probe && place->is_named)
		probe->data = model.data;
	return probe && probe_select(search->table, probe);
}

static bool add_offsets(const struct search *search, const struct symbol *symbol)
{
	const char *pattern = search->pattern->name;
	offset_vector offsets = { 0 };
	bool has_memory = plan_offsets(search->places->module->object, symbol, &offsets);

	VECTOR_EACH (offset, &offsets) {
		char name[sizeof("ffffffffffffffff")];

		snprintf(name, sizeof(name), "%" PRIx64, *offset);
		if (is_offset(pattern) ? strtoull(pattern, NULL, 16) == *offset
				       : probe_glob(pattern, name))
			has_memory = has_memory && add_probe(search, symbol, POINT_OFFSET, name);
	}
	vector_free(&offsets);
	return has_memory;
}

static bool add_probes(const struct search *search, const struct symbol *symbol)
{
	for (size_t i = 0; i < COUNT_OF(probe_names); i++)
		if (probe_glob(search->pattern->name, probe_names[i]) &&
		    !add_probe(search, symbol, (enum probe_point)i, probe_names[i]))
			return false;
	return !wants_offsets(search->pattern) || add_offsets(search, symbol);
}

bool function_matches(const char *pattern, const struct symbol *symbol)
{
	return probe_glob(pattern, symbol->name) ||
	       (symbol->title != symbol->name &&
		(probe_glob(pattern, symbol->title) || probe_glob(pattern, symbol->stem)));
}

static bool add_matching(const struct search *search, struct object *object)
{
	const char *pattern = search->pattern->function;

	if (is_exact(pattern) && object->by_title == object->by_name) {
		size_t count;
		const struct symbol *const *symbols = object_symbols_named(object, pattern, &count);

		for (size_t i = 0; i < count; i++)
			if (symbol_is_code(symbols[i]))
				return add_probes(search, symbols[i]);
		return true;
	}

	symbol_vector chosen = { 0 };
	bool has_memory = functions_choose(object, pattern, &chosen);

	VECTOR_EACH (symbol, &chosen)
		has_memory = has_memory && add_probes(search, *symbol);
	vector_free(&chosen);
	return has_memory;
}

static int provide_for(struct search *search, struct target *target, struct error *error)
{
	const module_vector *modules = modules_of(search->user, target->pid);
	bool is_named = is_exact(search->pattern->function), names_program = false;

	if (!modules)
		return error_no_memory(error);
	VECTOR_EACH (item, modules) {
		const struct module *module = *item;
		const struct pid_probe places[POINT_COUNT] = {
			{ target, module, POINT_ENTRY, is_named, NULL },
			{ target, module, POINT_RETURN, is_named, NULL },
			{ target, module, POINT_OFFSET, is_named, NULL }
		};

		if (!module->is_mapped || !module_matches(search->pattern->module, module))
			continue;
		names_program |= module->is_program && is_exact(search->pattern->module);
		search->places = arena_copy(&search->user->arena, places, sizeof(places));
		if (!search->places || !object_load_symbols(module->object) ||
		    !add_matching(search, module->object))
			return error_no_memory(error);
	}
	target->wants_hook |= !names_program;
	return 0;
}

pid_t named_pid(const char *provider)
{
	if (!has_prefix(provider, PREFIX))
		return 0;

	const char *digits = provider + strlen(PREFIX);
	long pid = strtol(digits, NULL, 10);
	return digits[strspn(digits, "0123456789")] == '\0' && pid <= INT_MAX ? (pid_t)pid : 0;
}

static bool wants_pid_probe(const struct dof_probe_pattern *pattern)
{
	return probe_glob(pattern->name, probe_names[POINT_ENTRY]) ||
	       probe_glob(pattern->name, probe_names[POINT_RETURN]) || wants_offsets(pattern);
}

static int provide(struct driver *driver, struct probe_table *table,
		   const struct dof_probe_pattern *pattern, struct error *error)
{
	struct search search = { .table = table, .pattern = pattern };
	pid_t pid = named_pid(pattern->provider);

	if (!driver_may_use(driver, ENGINE_USER) || !wants_pid_probe(pattern))
		return 0;
	search.user = driver_engine(driver, ENGINE_USER);
	if (!search.user)
		return error_no_memory(error);
	if (!*pattern->provider && !search.user->implies_pid)
		return 0;
	if (pid && !target_find(search.user, pid) && !target_grab(search.user, pid, error))
		return -1;

	VECTOR_EACH (target, &search.user->targets) {
		snprintf(search.provider, sizeof(search.provider), PREFIX "%d", (*target)->pid);
		if (probe_glob(pattern->provider, search.provider) &&
		    provide_for(&search, *target, error) != 0)
			return -1;
	}
	return 0;
}

static struct buffer *next_cause(struct buffer *causes)
{
	if (causes->size > 0)
		buffer_puts(causes, "; ");
	return causes;
}

static void explain_lost_files(const struct module_list *list, const char *pattern,
			       struct buffer *causes)
{
	const struct lost_file *first = NULL;
	size_t count = 0;

	VECTOR_EACH (file, &list->lost_files)
		if (name_matches(pattern, file->name) && count++ == 0)
			first = file;
	if (!first)
		return;
	buffer_printf(
		next_cause(causes), "%s%s %s", first->name, count > 1 ? ", among others," : "",
		first->is_deleted ? "has been deleted or replaced since it was loaded (restart "
				    "the process, or run dtrace as root)"
		: first->is_overwritten
			? "has been overwritten since it was loaded (restart the process)"
			: "cannot be read");
}

/* Most libraries are stripped, so one is blamed only if the pattern picks it out. */
static void explain_stripped(const struct module_list *list, const char *pattern,
			     struct buffer *causes)
{
	VECTOR_EACH (item, &list->modules) {
		const struct module *module = *item;

		if (module_matches(pattern, module) && (module->is_program || is_exact(pattern)) &&
		    object_is_stripped(module->object))
			buffer_printf(
				next_cause(causes),
				"%s is stripped, so only the functions that it exports have probes",
				module->name);
	}
}

/* Held at exec, a process has only its program and the loader. A static one has no loader. */
static void explain_hold(const struct user *user, const struct module_list *list,
			 const char *pattern, struct buffer *causes)
{
	bool has_loader = false, is_loader = false;

	VECTOR_EACH (module, &list->modules) {
		if (is_exact(pattern) && module_matches(pattern, *module) &&
		    !((*module)->is_program && (*module)->object->soname))
			return;
		has_loader |= !(*module)->is_program && !(*module)->is_vdso;
		is_loader |=
			(*module)->is_program && (*module)->is_loader && (*module)->object->soname;
	}
	if (is_loader && !has_loader)
		buffer_puts(next_cause(causes),
			    "the command is the loader, which has not mapped its program yet: use "
			    "-Z, and the name of the program's file for a.out");
	if (has_loader && user->hold_point == HOLD_EXEC)
		buffer_puts(next_cause(causes), "no library is mapped yet under evaltime=exec");
}

static bool has_module(const struct module_list *list, const char *pattern)
{
	VECTOR_EACH (module, &list->modules)
		if (module_matches(pattern, *module))
			return true;
	return false;
}

/* Offers a library's name as people write it, up to its first dot. */
static void offer_modules(const struct module_list *list, struct spelling *spelling)
{
	char name[SPELLING_NAME_SIZE];

	VECTOR_EACH (module, &list->modules) {
		snprintf(name, sizeof(name), "%.*s", (int)strcspn((*module)->name, "."),
			 (*module)->name);
		spelling_offer(spelling, name);
	}
}

static void offer_functions(const struct module_list *list, const char *pattern,
			    struct spelling *spelling)
{
	VECTOR_EACH (module, &list->modules)
		if (module_matches(pattern, *module))
			VECTOR_EACH (symbol, &(*module)->object->symbols)
				if (symbol_is_callable(symbol))
					spelling_offer(spelling, symbol->stem);
}

/* Once the run is over, what the process has not loaded can no longer come. */
static void explain_absence(const struct module_list *list, const struct dof_probe_pattern *pattern,
			    struct buffer *causes)
{
	const bool lacks_module = !has_module(list, pattern->module);
	struct spelling spelling = { .wanted = lacks_module ? pattern->module : pattern->function };
	char advice[SPELLING_ADVICE_SIZE];

	if (lacks_module)
		offer_modules(list, &spelling);
	else
		offer_functions(list, pattern->module, &spelling);
	spelling_advise(&spelling, "", advice);
	buffer_printf(next_cause(causes), "%s; %s",
		      lacks_module ? "the process loaded no such module"
				   : "what the process loaded has no such function",
		      *advice ? advice : "dtrace -l lists the probes");
}

static bool explain(struct driver *driver, const struct dof_probe_pattern *pattern,
		    struct error *cause)
{
	pid_t pid = named_pid(pattern->provider);
	struct buffer causes = { 0 };

	if (!pid || !driver_may_use(driver, ENGINE_USER) || !wants_pid_probe(pattern))
		return false;

	struct user *user = driver_engine(driver, ENGINE_USER);
	const struct target *target = user ? target_find(user, pid) : NULL;
	const struct module_list *list = target ? module_list_of(user, pid) : NULL;
	if (!list)
		return false;
	if (strcmp(pattern->module, VDSO_NAME) == 0) {
		error_set(cause, ENODATA,
			  "the vDSO has no probes of its own, because probes read its clock: probe "
			  "the function of that name in libc");
		return true;
	}
	if (is_offset(pattern->name))
		buffer_puts(&causes, "an offset must be that of an instruction that can be moved "
				     "(leave it out, with -l, to see which)");
	if (list->modules.count == 0 && list->lost_files.count == 0 && !target->has_ended)
		buffer_puts(next_cause(&causes),
			    "its program is set-id or unreadable; run dtrace as root");
	explain_lost_files(list, pattern->module, &causes);
	if (target->is_held)
		explain_hold(user, list, pattern->module, &causes);
	explain_stripped(list, pattern->module, &causes);
	if (causes.size == 0 && driver_has_stopped(driver))
		explain_absence(list, pattern, &causes);

	bool has_cause = causes.size > 0 && !causes.failed;
	if (has_cause)
		error_set(cause, ENODATA, "%s", buffer_text(&causes));
	buffer_free(&causes);
	return has_cause;
}

const struct provider pid_provider = {
	.name = PREFIX "*",
	.attributes = CODE_PROVIDER_ATTRIBUTES(PRIVATE, UNKNOWN),
	.privileges = DTRACE_PRIV_PROC,
	.provide = provide,
	.explain = explain,
	.signature = pid_signature,
};
