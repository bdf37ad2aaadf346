/* Lets the bpf engine place the probes of our processes, and tells when it had better. */
#include "driver/core.h"
#include "driver/registry.h"
#include "driver/user/user.h"

bool user_may_delegate(const struct user *user)
{
	const struct driver *driver = user->driver;

	return (driver->engine == ENGINE_BPF || !driver->is_engine_forced) &&
	       engines[ENGINE_BPF].is_permitted();
}

static bool is_destructive_in_tracer(const struct dof_enabling *clause)
{
	for (size_t i = 0; i < clause->action_count; i++)
		if (clause->actions[i].kind == DTRACEACT_SYSTEM ||
		    clause->actions[i].kind == DTRACEACT_FREOPEN)
			return true;
	return false;
}

/* The kinds of enum hindrance that would matter. A library may yet bring a clause its probes. */
static uint64_t hindrances_for(const struct user *user, const struct target *target)
{
	const struct enablings *enablings = &user->driver->enablings;
	uint64_t kinds = target->wants_hook ? HINDRANCE_UNPATCHABLE : 0;

	VECTOR_EACH (enabling, &enablings->list) {
		const struct pid_probe *place = probe_place(enabling->probe);

		if (!place || place->target != target)
			continue;
		kinds |= HINDRANCE_UNPATCHABLE;
		if (is_destructive_in_tracer(enabling_clause(enablings, enabling)->source))
			kinds |= HINDRANCE_UNTRUSTED;
	}
	return kinds;
}

bool user_needs_kernel(void *self)
{
	struct user *user = self;
	struct error unused;

	if (!user_may_delegate(user))
		return false;
	VECTOR_EACH (target, &user->targets) {
		struct call call = { .kind = REQUEST_HINDRANCES,
				     .value = hindrances_for(user, *target) };

		if (target_call(*target, &call, &unused) == 0 && call.value)
			return true;
	}
	return user->follows_descendants;
}

/* Only ptrace can hold a new process until it has its probes. */
int user_hand_over(struct user *user, struct delegate delegate, struct error *error)
{
	user->delegate = delegate;
	VECTOR_EACH (item, &user->targets) {
		struct target *target = *item;
		struct call call = { .kind = REQUEST_STAND_ASIDE,
				     .value = user->follows_descendants };

		/* The loader's hook outlasts an exec. */
		target->wants_hook |= target->activation->following != FOLLOW_NONE;
		if (!target->has_ended && target_call(target, &call, error) != 0)
			return -1;
	}
	return 0;
}

int user_enable_delegated(struct user *user, const struct engine_memory *memory,
			  struct probe *const *probes, size_t count, struct error *error)
{
	const bool is_first = !user->memory;

	if (check_origins(user, probes, count, error) != 0)
		return -1;
	user->memory = memory;
	for (size_t i = 0; i < count; i++) {
		const struct pid_probe *place = probe_place(probes[i]);

		if (place && !arena_push(&user->arena, &place->target->pid_probes, probes[i]))
			return error_no_memory(error);
	}
	user->generation += is_first;
	VECTOR_EACH (target, &user->targets) {
		if (target_restore(user, *target, error) != 0 ||
		    ((*target)->has_hook && loads_watch(user, memory, error) != 0))
			return -1;
		if (is_first && memory->image->takes_user_addresses &&
		    !modules_hold_files(user, (*target)->pid))
			return error_no_memory(error);
	}
	if (is_first)
		descendants_update(user);
	return 0;
}
