/*
 * Turns enabled probes into what a supervisor needs: a plan for each module, and a syscall table.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "driver/core.h"
#include "driver/runtime/image.h"
#include "driver/user/agent.h"
#include "driver/user/user.h"

struct enabling_run {
	struct user *user;
	struct target *target;
	size_t first_new; /* among the target's pid probes */
	bool has_staged;
	struct plan_report report;
	struct error *error;
};

/* An IFUNC of the C library that has a namesake in the vDSO resolves to that. */
static const char *vdso_title(const struct object *vdso, const struct object *library,
			      const struct symbol *resolver)
{
	if (resolver->kind != SYMBOL_RESOLVER || !object_is_c_library(library))
		return NULL;
	for (const struct symbol *alias = object_symbol_at(library, resolver->address),
				 *end = library->symbols.items + library->symbols.count;
	     alias && alias < end && alias->address == resolver->address; alias++) {
		size_t count;

		if (object_symbols_named(vdso, alias->name, &count))
			return alias->name;
	}
	return NULL;
}

/* The name under which a module has a probe's code, or NULL. */
static const char *title_in(const struct module *module, const struct probe *probe)
{
	const struct module *home = ((const struct pid_probe *)(uintptr_t)probe->data)->module;
	const char *title = probe->fields[PROBE_FUNCTION];
	size_t count;

	/* A library may come back elsewhere, or rebuilt. */
	if (!module->is_vdso)
		return strcmp(home->name, module->name) == 0 ? title : NULL;

	const struct symbol *const *symbols = object_symbols_titled(home->object, title, &count);
	return count > 0 ? vdso_title(module->object, home->object, symbols[0]) : NULL;
}

static bool is_site_of(const struct note *note, const struct note *first)
{
	return strcmp(note->name, first->name) == 0 &&
	       strcmp(note->provider, first->provider) == 0 &&
	       strcmp(note->function, first->function) == 0;
}

static void report_lost_operands(const struct enabling_run *run, const struct note *note)
{
	struct driver_event event = { .kind = DRIVER_NOTICE, .pid = run->target->pid };

	for (size_t i = 0; i < note->operands.count; i++) {
		if (note->operands.items[i].kind != OPERAND_UNKNOWN)
			continue;
		snprintf(event.message, sizeof(event.message),
			 "reading arg%zu of %s at %#llx will fault: it rests on a symbol that has "
			 "been "
			 "stripped or is ambiguous, or on a vector register",
			 i, note->name, (unsigned long long)note->address);
		target_notify(run->user, run->target, &event);
	}
}

static bool request_sites(const struct enabling_run *run, const struct module *module,
			  const struct probe *probe, request_vector *requests)
{
	const struct pid_probe *place = (const struct pid_probe *)(uintptr_t)probe->data;

	if (strcmp(place->module->name, module->name) != 0)
		return true;

	const struct notes *notes = object_notes(module->object);

	if (!notes)
		return false;
	VECTOR_EACH (note, &notes->list) {
		if (!is_site_of(note, place->note))
			continue;
		report_lost_operands(run, note);
		if (!vector_push(requests, (struct plan_request){ .entry = probe->entry,
								  .point = POINT_STATIC,
								  .note = note }))
			return false;
	}
	return true;
}

/* One name may stand for several functions: versions, or static functions of several files. */
static bool gather_requests(const struct enabling_run *run, const struct module *module,
			    size_t first, request_vector *requests)
{
	if (module->is_vdso && !object_load_symbols(module->object))
		return false;
	for (size_t i = first; i < run->target->pid_probes.count; i++) {
		const struct probe *probe = run->target->pid_probes.items[i];
		const struct pid_probe *place = (const struct pid_probe *)(uintptr_t)probe->data;
		const char *title = place->note ? NULL : title_in(module, probe);
		size_t count;

		if (place->note && !request_sites(run, module, probe, requests))
			return false;
		if (!title)
			continue;
		if (!object_load_symbols(module->object))
			return false;
		const struct symbol *const *symbols =
			object_symbols_titled(module->object, title, &count);
		for (size_t j = 0; j < count; j++)
			if (symbol_is_code(symbols[j]) &&
			    !vector_push(requests,
					 (struct plan_request){
						 symbols[j], probe->entry, place->point,
						 strtoull(probe->fields[PROBE_NAME], NULL, 16),
						 place->is_named, NULL }))
				return false;
	}
	return true;
}

/* Loaders call this empty function, for debuggers, before and after each change. */
static bool request_hook(struct enabling_run *run, const struct module *module,
			 request_vector *requests)
{
	size_t count;

	if (!module->is_loader || !run->target->wants_hook || run->target->has_hook)
		return true;
	if (!object_load_symbols(module->object))
		return false;
	const struct symbol *const *hook =
		object_symbols_named(module->object, "_dl_debug_state", &count);
	run->target->has_hook = true;
	if (hook && symbol_is_callable(*hook))
		return vector_push(requests, (struct plan_request){ .symbol = *hook,
								    .entry = LOADER_HOOK_ENTRY });
	/* Few static programs have a loader in them. */
	run->report.lacks_hook |= !module->is_program;
	return true;
}

bool target_requests(struct user *user, struct target *target, struct module *module,
		     request_vector *requests, struct plan_report *report)
{
	struct enabling_run run = { .user = user, .target = target };
	/* After an exec, the module's count is that of the descendant, which has other probes. */
	const size_t first = target->has_called_exec ? 0 : module->probes_in_vain;
	const bool has_memory =
		gather_requests(&run, module, first, requests) &&
		(target_is_stranger(target) || request_hook(&run, module, requests));

	if (!target->has_called_exec)
		module->probes_in_vain = target->pid_probes.count;
	report->lacks_hook |= run.report.lacks_hook;
	return has_memory;
}

/* The agent must hear of a seccomp filter before it is installed. */
static bool request_guards(struct module *module, request_vector *requests)
{
	module->needs_no_guards = module->needs_no_guards || !plan_may_have_guards(module->object);
	return module->needs_no_guards ||
	       vector_push(requests, (struct plan_request){ .entry = GUARD_ENTRY });
}

static int stage_plan(struct enabling_run *run, const struct plan *plan)
{
	struct buffer packed = { 0 };

	VECTOR_EACH (patch, &plan->patches)
		run->target->has_patches |= !patch->is_hook;
	run->target->has_plans = run->has_staged = true;
	plan_pack(plan, &packed);

	struct call call = { .kind = REQUEST_STAGE,
			     .value = run->target->serial,
			     .payload = packed.bytes,
			     .size = packed.size };
	int result = packed.failed ? error_no_memory(run->error)
				   : target_call(run->target, &call, run->error);
	buffer_free(&packed);
	return result;
}

/* Sites outside a second mapping would only be dropped, after the work of finding them. */
static void keep_requests_within(request_vector *requests, struct range range, uint64_t bias)
{
	size_t kept = 0;

	VECTOR_EACH (request, requests)
		if (range_holds(range, bias + plan_request_address(request)))
			requests->items[kept++] = *request;
	requests->count = kept;
}

static void report_rebuilt(const struct enabling_run *run, const struct module *module,
			   const request_vector *requests)
{
	struct driver_event event = { .kind = DRIVER_SHORTFALL, .pid = run->target->pid };
	bool has_glob = false;

	VECTOR_EACH (request, requests)
		has_glob |= !request->is_named;
	if (!has_glob || !object_is_stripped(module->object))
		return;
	snprintf(event.message, sizeof(event.message),
		 "the file of %s has gone, so only the functions that it exports have probes; "
		 "install its debug file, or restart the process",
		 module->name);
	target_notify(run->user, run->target, &event);
}

static int stage_module(struct enabling_run *run, struct module *module, bool is_patched)
{
	size_t first = is_patched ? run->first_new : module->probes_in_vain;
	struct plan plan = { .image = run->user->image, .file = module->file };
	request_vector requests = { 0 };
	const bool has_memory = gather_requests(run, module, first, &requests);
	int result = 0;

	if (module->object->is_rebuilt)
		report_rebuilt(run, module, &requests);
	if (module->is_copy) {
		plan.copy = (struct range){ module->code.start, module->code_end };
		keep_requests_within(&requests, plan.copy, module->bias);
	}
	if (!has_memory || !request_hook(run, module, &requests) ||
	    (!is_patched && !request_guards(module, &requests)) ||
	    (requests.count &&
	     !plan_build_with(&run->user->plan_cache, &plan, module->object, module->bias,
			      requests.items, requests.count, &run->report)))
		result = error_no_memory(run->error);
	else if (plan.patches.count &&
		 !(run->report.breakpoints.count && run->user->refuses_breakpoints))
		result = stage_plan(run, &plan);
	if (result == 0 && plan.patches.count == 0 && !is_patched) {
		module->probes_in_vain = run->target->pid_probes.count;
		module->needs_no_guards = true;
	}
	/* A thread waits while a second mapping is patched, so code with probes is not swept twice.
	 */
	if (!run->user->follows_descendants && !module->is_copy && requests.count == 1 &&
	    requests.items->entry == GUARD_ENTRY)
		plan_cache_remove(&run->user->plan_cache, module->object);
	plan_free(&plan);
	vector_free(&requests);
	return result;
}

static bool is_listed(const struct buffer *starts, const struct module *module)
{
	uint64_t start = module->bias + module->object->extent.start;

	for (size_t at = 0; at + sizeof(start) <= starts->size; at += sizeof(start))
		if (memcmp(starts->bytes + at, &start, sizeof(start)) == 0)
			return true;
	return false;
}

/* Once the process has ended or called exec, there is nothing to do. */
static int stage_modules(struct enabling_run *run)
{
	if (run->target->has_called_exec)
		return 0;

	const module_vector *modules = modules_of(run->user, run->target->pid);
	struct buffer patched = { 0 };
	struct call survey = { .kind = REQUEST_SURVEY,
			       .value = run->target->serial,
			       .answer = &patched };
	int result = modules ? 0 : error_no_memory(run->error);

	if (result == 0 && run->target->has_plans &&
	    target_call(run->target, &survey, run->error) != 0)
		result = run->error->code == ENOMEM ? -1 : 0;
	else if (modules)
		VECTOR_EACH (module, modules)
			if (result == 0 && (*module)->is_mapped)
				result = stage_module(run, *module, is_listed(&patched, *module));
	buffer_free(&patched);
	return result;
}

static void describe_shortfall(const struct enabling_run *run, struct plan_shortfall shortfall,
			       const char *fate, struct driver_event *event)
{
	*event = (struct driver_event){ .kind = DRIVER_SHORTFALL, .pid = run->target->pid };
	snprintf(event->message, sizeof(event->message), "%zu probe %s in %s) %s", shortfall.count,
		 shortfall.count == 1 ? "site (it is" : "sites (one is", shortfall.example, fate);
}

static void report_sharing(const struct enabling_run *run)
{
	const struct plan_names *list = &run->report.sharing;
	struct driver_event event = { .kind = DRIVER_SHORTFALL, .pid = run->target->pid };
	struct buffer names = { 0 };

	if (list->count == 0)
		return;
	for (size_t i = 0; i < list->count; i++)
		buffer_printf(&names, "%s%s",
			      i == 0		    ? ""
			      : i + 1 < list->count ? ", "
						    : " and ",
			      list->names[i]);
	snprintf(event.message, sizeof(event.message),
		 "the functions %s share code, so a call of one may fire the probes of another",
		 buffer_text(&names));
	target_notify(run->user, run->target, &event);
	buffer_free(&names);
}

static int report_shortfalls(const struct enabling_run *run)
{
	const struct plan_report *report = &run->report;
	struct driver_event event;

	if (report->breakpoints.count && run->user->refuses_breakpoints) {
		describe_shortfall(run, report->breakpoints,
				   "would need a breakpoint, which nobreakpoints forbids", &event);
		return error_set(run->error, ENOTSUP, "%s", event.message);
	}
	if (report->met_text_relocations) {
		describe_shortfall(
			run, report->skipped,
			"cannot be patched: a module has text relocations; build it with -fPIC",
			&event);
		if (!run->target->has_patches && !run->user->load_watch.memory)
			return error_set(run->error, ENOTSUP, "%s", event.message);
		target_notify(run->user, run->target, &event);
	} else if (report->skipped.count && !run->target->has_patches) {
		describe_shortfall(run, report->skipped, "cannot be patched, and there is no other",
				   &event);
		return error_set(run->error, ENOTSUP, "%s", event.message);
	}
	if (report->breakpoints.count) {
		describe_shortfall(run, report->breakpoints,
				   "will use a slow breakpoint, for want of room for a jump",
				   &event);
		event.kind = DRIVER_NOTICE;
		target_notify(run->user, run->target, &event);
	}
	if (report->skipped.count && !report->met_text_relocations) {
		describe_shortfall(run, report->skipped,
				   "cannot be patched, and did not fire; probe a caller, or an "
				   "offset further on",
				   &event);
		target_notify(run->user, run->target, &event);
	}
	if (report->lacks_hook) {
		event = (struct driver_event){ .kind = DRIVER_SHORTFALL, .pid = run->target->pid };
		snprintf(event.message, sizeof(event.message),
			 "libraries that it loads from now on get no probes, because its loader "
			 "cannot be patched");
		target_notify(run->user, run->target, &event);
	}
	if (report->lacks_guard) {
		event = (struct driver_event){ .kind = DRIVER_NOTICE, .pid = run->target->pid };
		snprintf(event.message, sizeof(event.message), UNGUARDED_NOTICE,
			 "one of its system calls cannot be patched");
		target_notify(run->user, run->target, &event);
	}
	report_sharing(run);
	return 0;
}

int target_report(struct user *user, struct target *target, const struct plan_report *report,
		  struct error *error)
{
	const struct enabling_run run = { user, target, .report = *report, .error = error };
	const struct {
		struct plan_shortfall shortfall;
		const char *fate;
	} losses[] = {
		{ report->refused, "will not fire: the kernel cannot put a uprobe on such an "
				   "instruction; the user engine may" },
		{ report->elsewhere, "will not fire: the kernel has not put the uprobes in the "
				     "process, as on overlayfs after any change to the file; "
				     "restart the process, or use the user engine" },
		{ report->in_vdso, "will not fire: the kernel cannot put a uprobe in the vDSO; the "
				   "user engine can probe it" },
		{ report->unraised, "will not be seen as enabled: the kernel cannot raise a "
				    "semaphore in .bss; the user engine can" },
	};
	struct driver_event event;

	for (size_t i = 0; i < COUNT_OF(losses); i++) {
		if (losses[i].shortfall.count == 0)
			continue;
		describe_shortfall(&run, losses[i].shortfall, losses[i].fate, &event);
		target_notify(user, target, &event);
	}
	return report_shortfalls(&run);
}

static int share_memory(struct target *target, const struct engine_memory *memory,
			struct error *error)
{
	struct shared_memory sizes = { memory->image_size, memory->segment_size };
	struct call call = {
		.kind = REQUEST_SHARE,
		.payload = &sizes,
		.size = sizeof(sizes),
		.descriptors =
			(const int[]){ memory->image_descriptor, memory->segment_descriptor },
	};

	if (!target->has_memory && target_call(target, &call, error) != 0)
		return -1;
	target->has_memory = true;
	return 0;
}

static int apply(const struct enabling_run *run)
{
	struct call call = { .kind = REQUEST_APPLY,
			     .payload = run->target->activation,
			     .size = sizeof(*run->target->activation) };

	if (run->target->root)
		call = (struct call){ .kind = REQUEST_INSTALL, .value = run->target->serial };
	return target_call(run->target, &call, run->error);
}

int target_restore(struct user *user, struct target *target, struct error *error)
{
	struct enabling_run run = { user, target, target->pid_probes.count, .error = error };

	if (user->delegate.self)
		return user->delegate.place(user->delegate.self, target, error);
	if (stage_modules(&run) != 0 || report_shortfalls(&run) != 0)
		return -1;
	return run.has_staged ? apply(&run) : 0;
}

/* After an exec, the C library and its need of guards are yet to come. */
int target_enable_descendant(struct user *user, struct target *target, struct error *error)
{
	target->wants_hook |= target->pid_probes.count > 0;
	if (!target->wants_hook)
		return 0;
	if (target_restore(user, target, error) != 0)
		return -1;
	return target_announces(target) ? loads_watch(user, user->memory, error) : 0;
}

/* Notes a probe that the supervisor fires itself. */
static int activate(struct activation *activation, const struct probe *probe, struct error *error)
{
	activation->has_pid_probes |= probe->provider == &pid_provider;
	if (probe->provider == &syscall_provider)
		return syscall_table_add(&activation->syscalls, probe, error);
	if (probe->provider == &proc_provider && probe->data < PROC_PROBE_COUNT)
		activation->proc_entries[probe->data] = probe->entry;
	if (probe->provider != &profile_provider || probe_is_tick(probe))
		return 0;
	if (activation->profile_count == PROFILES_MAX)
		return error_set(error, E2BIG,
				 "the user engine can fire at most %d profile-N probes",
				 PROFILES_MAX);
	activation->profiles[activation->profile_count++] =
		(struct profile){ probe->data, probe->entry };
	return 0;
}

/*
 * Other patches would compete for the same bytes, and samples for a thread's slot. An action that
 * affects the process would do so before the call, and not in it, and a target that can write
 * the buffers is not trusted with system().
 */
static bool may_patch_calls(const struct user *user, const struct target *target)
{
	const struct activation *activation = target->activation;

	return (activation->syscalls.probe_count > 0 ||
		(activation->needs.of_proc & NEEDS_ERRNO)) &&
	       user->patch_after != NEVER_PATCH && !target->has_plans && !target->wants_hook &&
	       target->pid_probes.count == 0 && !activation->following &&
	       activation->profile_count == 0 && !activation->proc_entries[PROC_SIGNAL_SEND] &&
	       user->memory->image->journal.size == 0 &&
	       user->driver->options.values[DTRACEOPT_DESTRUCTIVE] == DTRACEOPT_UNSET;
}

int target_enable(struct user *user, struct target *target, const struct engine_memory *memory,
		  struct probe *const *probes, size_t count, struct error *error)
{
	struct enabling_run run = { user, target, target->pid_probes.count, .error = error };
	struct activation *activation = target->activation;

	activation->refuses_breakpoints = user->refuses_breakpoints;
	if (user->follows_descendants)
		activation->following = FOLLOW_ALL;
	for (size_t i = 0; i < count; i++) {
		if (probe_place(probes[i]) && probe_place(probes[i])->target == target &&
		    !arena_push(&user->arena, &target->pid_probes, probes[i]))
			return error_no_memory(error);
		if (activate(activation, probes[i], error) != 0)
			return -1;
	}
	/* The agent has no other way to learn that an address has come to mean something else. */
	target->wants_hook |= target->pid_probes.count > 0 && memory->image->takes_user_addresses;
	/* The C library, which needs guards, has yet to be loaded. */
	target->wants_hook |=
		target->pid_probes.count > 0 && target->is_held && user->hold_point == HOLD_EXEC;
	if ((count > 0 || target->wants_hook || activation->following) &&
	    share_memory(target, memory, error) != 0)
		return -1;
	if ((target->pid_probes.count > 0 || target->wants_hook) && stage_modules(&run) != 0)
		return -1;
	if (report_shortfalls(&run) != 0 ||
	    (target_announces(target) && loads_watch(user, memory, error) != 0))
		return -1;
	if (memory->image->takes_user_addresses && !modules_hold_files(user, target->pid))
		return error_no_memory(error);
	if (needs_find(user->driver, memory->image, &activation->needs, error) != 0)
		return -1;
	activation->compiles = !user->only_interprets;
	activation->patch_after = user->patch_after;
	activation->patches_calls = may_patch_calls(user, target);
	return apply(&run);
}
