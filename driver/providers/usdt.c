/* The providers that programs bring with them: a probe for the static sites of each function. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "driver/registry.h"
#include "driver/user/user.h"
#include "object/mapped_files.h"
#include "object/notes.h"

enum { PID_DIGITS_MAX = 7, PROVIDER_NAME_SIZE = 272, PROVIDERS_NAMED_MAX = 8 };

struct search {
	struct user *user;
	struct probe_table *table;
	const struct dof_probe_pattern *pattern;
	struct target *target;
};

static bool is_provider_called(const char *pattern, const struct note *note, pid_t pid,
			       char name[PROVIDER_NAME_SIZE])
{
	snprintf(name, PROVIDER_NAME_SIZE, "%s%d", note->provider, pid);
	return probe_glob(pattern, name);
}

static bool note_matches(const struct search *search, const struct module *module,
			 const struct note *note)
{
	const struct symbol *function = object_symbol_at(module->object, note->address);

	return probe_glob(search->pattern->name, note->name) &&
	       (function ? function_matches(search->pattern->function, function)
			 : probe_glob(search->pattern->function, ""));
}

/* A probe outlives its program, and serves the next one that has the same pid and file name. */
static bool take_over(const struct search *search, const struct probe *probe)
{
	struct pid_probe *place = (struct pid_probe *)(uintptr_t)probe->data;

	if (probe->provider != &usdt_provider || place->target == search->target ||
	    !search->target->root)
		return true;
	place->target = search->target;
	return !probe->entry || arena_push(&search->user->arena, &place->target->pid_probes, probe);
}

static bool add_probe(const struct search *search, const struct module *module,
		      const struct note *note, const char *provider)
{
	struct probe model = {
		.provider = &usdt_provider,
		.fields = { provider, module->name, note->function, note->name },
		.engines = ENGINE_BIT(ENGINE_USER) | ENGINE_BIT(ENGINE_BPF),
	};
	struct probe *probe = probe_find(search->table, model.fields);

	if (!probe) {
		const struct pid_probe place = { search->target, module, POINT_STATIC,
						 .note = note };

		model.missing_switch = missing_runtime_switch(search->target->pid, note);
		model.data = (uintptr_t)arena_copy(&search->user->arena, &place, sizeof(place));
		probe = model.data ? probe_add(search->table, &model) : NULL;
	}
	return probe && take_over(search, probe) && probe_select(search->table, probe);
}

static void report_malformed(const struct search *search, struct module *module,
			     const struct notes *notes)
{
	struct driver_event event = { .kind = DRIVER_SHORTFALL, .pid = search->target->pid };

	if (notes->malformed == 0 || module->has_reported_notes)
		return;
	module->has_reported_notes = true;
	snprintf(event.message, sizeof(event.message),
		 "skipping %zu malformed USDT note%s in %s: %s%s", notes->malformed,
		 notes->malformed == 1 ? "" : "s", module->name,
		 notes->malformed == 1 ? "" : "for one, ", notes->fault);
	target_notify(search->user, search->target, &event);
}

static bool provide_in(const struct search *search, struct module *module)
{
	const struct notes *notes = object_notes(module->object);
	char provider[PROVIDER_NAME_SIZE];

	if (!notes)
		return false;
	report_malformed(search, module, notes);
	VECTOR_EACH (note, &notes->list)
		if (is_provider_called(search->pattern->provider, note, search->target->pid,
				       provider) &&
		    note_matches(search, module, note) &&
		    !add_probe(search, module, note, provider))
			return false;
	return true;
}

static bool provide_for(const struct search *search)
{
	const module_vector *modules = modules_of(search->user, search->target->pid);
	const struct dof_probe_pattern *pattern = search->pattern;
	bool names_program = false;

	if (!modules)
		return false;
	VECTOR_EACH (module, modules) {
		if (!(*module)->is_mapped || !module_matches(pattern->module, *module))
			continue;
		names_program |= (*module)->is_program && pattern->module[0] &&
				 !probe_is_glob(pattern->module);
		if (!provide_in(search, *module))
			return false;
	}
	search->target->wants_hook |= pattern->provider[0] && !names_program;
	return true;
}

static bool ends_with_pid(const char *provider, pid_t pid)
{
	char digits[sizeof("-2147483648")];
	const size_t length = (size_t)snprintf(digits, sizeof(digits), "%d", pid);

	return strlen(provider) > length &&
	       strcmp(provider + strlen(provider) - length, digits) == 0;
}

static bool names_target(const struct user *user, const char *provider)
{
	VECTOR_EACH (target, &user->targets)
		if (ends_with_pid(provider, (*target)->pid))
			return true;
	return false;
}

static bool may_be_in(const char *provider, pid_t pid)
{
	return !provider[0] || probe_is_glob(provider) || ends_with_pid(provider, pid);
}

static bool file_has_provider(pid_t pid, const struct mapping *mapping, const char *pattern)
{
	char name[PROVIDER_NAME_SIZE];
	struct mapped_file file;
	struct error unused;
	bool has_it = false;
	struct object *object =
		mapped_file_find(pid, mapping, &file) ? mapped_file_open(&file, &unused) : NULL;
	const struct notes *notes = object ? object_notes(object) : NULL;

	for (size_t i = 0; notes && i < notes->list.count; i++)
		has_it |= is_provider_called(pattern, &notes->list.items[i], pid, name);
	object_close(object);
	return has_it;
}

static bool process_has_provider(pid_t pid, const char *pattern)
{
	struct buffer maps = { 0 };
	struct mapping mapping;
	bool has_it = false;

	proc_read(pid, "maps", &maps);
	for (const char *line = buffer_text(&maps); !has_it && mapping_next(&line, &mapping);)
		has_it = mapping.is_executable && mapping.inode &&
			 file_has_provider(pid, &mapping, pattern);
	buffer_free(&maps);
	return has_it;
}

/*
 * A provider's own name may end in digits, as nfsv4 does. So a process is grabbed only once its
 * files have shown that it is the one that is meant.
 */
static int grab_named_process(struct user *user, const char *provider, struct error *error)
{
	const char *end = provider + strlen(provider), *digits = end;

	if (names_target(user, provider))
		return 0;
	while (digits > provider + 1 && end - digits < PID_DIGITS_MAX &&
	       isdigit((unsigned char)digits[-1]))
		digits--;
	for (; digits < end; digits++) {
		const pid_t pid = (pid_t)strtol(digits, NULL, 10);

		if (*digits != '0' && process_has_provider(pid, provider))
			return target_grab(user, pid, error) ? 0 : -1;
	}
	return 0;
}

/* Most descriptions are plainly for other providers, and should cost a process nothing. */
static bool is_for_others(const struct probe_table *table, const struct dof_probe_pattern *pattern)
{
	if (named_pid(pattern->provider) || strcmp(pattern->provider, pid_provider.name) == 0)
		return true;
	for (size_t i = 0; i < provider_count; i++) {
		const char *const fields[] = { providers[i]->name, "", pattern->function,
					       pattern->name };

		if (pattern->provider[0] ? strcmp(pattern->provider, fields[PROBE_PROVIDER]) == 0
					 : probe_find(table, fields) != NULL)
			return true;
	}
	return false;
}

/*
 * Following descendants costs them time, so a glob for one of our own probes does not ask for it.
 */
static bool spans_processes(const struct probe_table *table,
			    const struct dof_probe_pattern *pattern)
{
	for (size_t i = 0; i < provider_count; i++) {
		const char *const fields[] = { providers[i]->name, "", pattern->function,
					       pattern->name };

		if (probe_glob(pattern->provider, providers[i]->name) && probe_find(table, fields))
			return false;
	}
	return probe_is_glob(pattern->provider);
}

static bool reaches(const struct search *search, const struct target *descendant)
{
	const char *provider = search->pattern->provider;

	if (target_is_stranger(descendant))
		return spans_processes(search->table, search->pattern);
	return may_be_in(provider, descendant->root->pid) && may_be_in(provider, descendant->pid);
}

static bool provide_for_all(struct search *search)
{
	const char *provider = search->pattern->provider;

	VECTOR_EACH (target, &search->user->targets) {
		search->target = *target;
		if (ends_with_pid(provider, (*target)->pid) && !(*target)->activation->following)
			(*target)->activation->following = FOLLOW_EXECS;
		if (!(*target)->has_called_exec && may_be_in(provider, (*target)->pid) &&
		    !provide_for(search))
			return false;
	}
	VECTOR_EACH (target, &search->user->descendants) {
		search->target = *target;
		if ((*target)->has_changed && reaches(search, *target) && !provide_for(search))
			return false;
	}
	return true;
}

static int provide(struct driver *driver, struct probe_table *table,
		   const struct dof_probe_pattern *pattern, struct error *error)
{
	struct search search = { .table = table, .pattern = pattern };

	if (!driver_may_use(driver, ENGINE_USER) || is_for_others(table, pattern))
		return 0;
	search.user = driver_engine(driver, ENGINE_USER);
	if (!search.user)
		return error_no_memory(error);
	if (grab_named_process(search.user, pattern->provider, error) != 0)
		return -1;
	search.user->follows_descendants |=
		!names_target(search.user, pattern->provider) && spans_processes(table, pattern);
	if (search.user->follows_descendants && !search.user->has_strangers &&
	    user_may_delegate(search.user) && !driver_kernel_obstacle(driver) &&
	    !strangers_scan(search.user))
		return error_no_memory(error);
	return provide_for_all(&search) ? 0 : error_no_memory(error);
}

struct provider_names {
	const char *names[PROVIDERS_NAMED_MAX];
	size_t count;
	bool has_match;
};

static void gather_names(const struct notes *notes, const char *pattern, pid_t pid,
			 struct provider_names *found)
{
	char unused[PROVIDER_NAME_SIZE];

	VECTOR_EACH (note, &notes->list) {
		size_t i = 0;

		found->has_match |= is_provider_called(pattern, note, pid, unused);
		while (i < found->count && strcmp(found->names[i], note->provider) != 0)
			i++;
		if (i == found->count && i < PROVIDERS_NAMED_MAX)
			found->names[found->count++] = note->provider;
	}
}

static bool explain_in(struct user *user, pid_t pid, const struct dof_probe_pattern *pattern,
		       struct error *cause)
{
	const module_vector *modules = modules_of(user, pid);
	struct provider_names found = { .count = 0 };
	struct buffer names = { 0 };

	for (size_t i = 0; modules && i < modules->count; i++)
		if (modules->items[i]->object->notes)
			gather_names(modules->items[i]->object->notes, pattern->provider, pid,
				     &found);
	if (found.has_match && !strstr(pattern->name, "__"))
		return false;
	for (size_t i = 0; i < found.count; i++)
		buffer_printf(&names, "%s %s", i ? "," : "; it has", found.names[i]);
	if (found.has_match)
		error_set(cause, ENODATA,
			  "two underscores in a probe's name are written as a hyphen");
	else
		error_set(cause, ENODATA, "pid %d has no such provider%s%s", pid,
			  driver_has_stopped(user->driver)
				  ? ""
				  : " (for a library that it loads later, use -Z)",
			  buffer_text(&names));
	buffer_free(&names);
	return true;
}

static bool explain(struct driver *driver, const struct dof_probe_pattern *pattern,
		    struct error *cause)
{
	struct user *user = driver_may_use(driver, ENGINE_USER) && !named_pid(pattern->provider) &&
					    !pattern->module[0]
				    ? driver_engine(driver, ENGINE_USER)
				    : NULL;

	for (size_t i = 0; user && i < user->targets.count; i++)
		if (ends_with_pid(pattern->provider, user->targets.items[i]->pid))
			return explain_in(user, user->targets.items[i]->pid, pattern, cause);
	return false;
}

/* No description can spell this name: each program has its own. */
const struct provider usdt_provider = {
	.name = "::",
	.provide = provide,
	.explain = explain,
	.attributes_of = usdt_attributes,
	.signature = usdt_signature,
};
