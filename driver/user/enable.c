/* Turns enabled probes into what a supervisor needs: a plan for each module, and a syscall table.
 */
#include <errno.h>
#include <stdio.h>

#include "driver/user/user.h"

struct enabling_run {
	struct user *user;
	struct target *target;
	struct probe *const *probes;
	size_t count;
	struct plan_report report;
	struct error *error;
};

typedef VECTOR(struct plan_request) request_vector;

/* One name may stand for several functions: versions, or static functions of several files. */
static bool gather_requests(const struct enabling_run *run, const struct module *module,
			    request_vector *requests)
{
	for (size_t i = 0; i < run->count; i++) {
		const struct probe *probe = run->probes[i];
		const struct pid_probe *place = (const struct pid_probe *)(uintptr_t)probe->data;
		size_t count;

		if (probe->provider != &pid_provider || place->target != run->target ||
		    place->module->object != module->object)
			continue;
		const struct symbol *const *symbols = object_symbols_titled(
			module->object, probe->fields[PROBE_FUNCTION], &count);
		for (size_t j = 0; j < count; j++)
			if (symbol_is_callable(symbols[j]) &&
			    !vector_push(requests, (struct plan_request){ symbols[j], probe->entry,
									  place->is_return,
									  place->is_named }))
				return false;
	}
	return true;
}

static int stage_module(struct enabling_run *run, const struct module *module)
{
	request_vector requests = { 0 };
	struct buffer packed = { 0 };
	struct plan plan = { 0 };
	int result = 0;

	if (!gather_requests(run, module, &requests) ||
	    (requests.count && !plan_build(&plan, module->object, module->bias, requests.items,
					   requests.count, &run->report)))
		result = error_no_memory(run->error);
	if (result == 0 && plan.patches.count) {
		run->target->has_patches = true;
		plan_pack(&plan, &packed);
		struct call call = { .kind = REQUEST_STAGE,
				     .payload = packed.bytes,
				     .size = packed.size };
		result = packed.failed ? error_no_memory(run->error)
				       : target_call(run->target, &call, run->error);
	}
	buffer_free(&packed);
	plan_free(&plan);
	vector_free(&requests);
	return result;
}

static void describe_shortfall(const struct enabling_run *run, struct plan_shortfall shortfall,
			       const char *fate, struct driver_event *event)
{
	*event = (struct driver_event){ .kind = DRIVER_NOTICE, .pid = run->target->pid };
	snprintf(event->message, sizeof(event->message), "%zu probe %s in %s) %s", shortfall.count,
		 shortfall.count == 1 ? "site (it is" : "sites (one is", shortfall.example, fate);
}

/* Posts "BEFORE a, b and c AFTER", if there are any names. */
static void report_names(const struct enabling_run *run, const char *before,
			 const struct plan_names *list, const char *after)
{
	struct driver_event event = { .kind = DRIVER_NOTICE, .pid = run->target->pid };
	struct buffer names = { 0 };

	if (list->count == 0)
		return;
	for (size_t i = 0; i < list->count; i++)
		buffer_printf(&names, "%s%s",
			      i == 0		    ? ""
			      : i + 1 < list->count ? ", "
						    : " and ",
			      list->names[i]);
	snprintf(event.message, sizeof(event.message), "%s %s %s", before, buffer_text(&names),
		 after);
	driver_post(run->user->driver, &event);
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
	if (report->skipped.count && !run->target->has_patches) {
		describe_shortfall(run, report->skipped, "cannot be patched, and there is no other",
				   &event);
		return error_set(run->error, ENOTSUP, "%s", event.message);
	}
	if (report->breakpoints.count) {
		describe_shortfall(run, report->breakpoints,
				   "will use a slow breakpoint, for want of room for a jump",
				   &event);
		driver_post(run->user->driver, &event);
	}
	if (report->skipped.count) {
		describe_shortfall(run, report->skipped, "cannot be patched, and will not fire",
				   &event);
		driver_post(run->user->driver, &event);
	}
	report_names(run, "calls of", &report->in_vdso, "go to the vDSO, where no probe fires");
	report_names(run, "the functions", &report->sharing,
		     "share code, so a call of one may fire the probes of another");
	return 0;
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

int target_enable(struct user *user, struct target *target, const struct engine_memory *memory,
		  struct probe *const *probes, size_t count, struct error *error)
{
	struct enabling_run run = { user, target, probes, count, .error = error };
	struct activation *activation = &target->activation;
	struct call apply = { .kind = REQUEST_APPLY,
			      .payload = activation,
			      .size = sizeof(*activation) };
	bool has_pid_probes = false;

	activation->refuses_breakpoints = user->refuses_breakpoints;
	for (size_t i = 0; i < count; i++) {
		has_pid_probes |= probes[i]->provider == &pid_provider;
		if (probes[i]->provider == &syscall_provider &&
		    probes[i]->data < COUNT_OF(activation->syscall_entries))
			activation->syscall_entries[probes[i]->data] = probes[i]->entry;
		if (probes[i]->provider == &proc_provider && probes[i]->data < PROC_PROBE_COUNT)
			activation->proc_entries[probes[i]->data] = probes[i]->entry;
	}
	if (count > 0 && share_memory(target, memory, error) != 0)
		return -1;
	if (has_pid_probes) {
		const module_vector *modules = modules_of(user, target->pid);

		if (!modules)
			return error_no_memory(error);
		VECTOR_EACH (module, modules)
			if ((*module)->is_mapped && stage_module(&run, *module) != 0)
				return -1;
	}
	return report_shortfalls(&run) == 0 ? target_call(target, &apply, error) : -1;
}
