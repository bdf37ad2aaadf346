/*
 * Gives static probes to the programs that a supervisor offers: the descendants of its target, and
 * the target itself after an exec. Whatever goes wrong in one of them leaves the run going.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "driver/user/user.h"

static int compare_serials(const void *a, const void *b)
{
	const uint64_t left = ((const struct program_name *)a)->serial;
	const uint64_t right = ((const struct program_name *)b)->serial;

	return (left > right) - (left < right);
}

static void forget_departed(struct user *user, const struct target *root,
			    const struct program_name *names, size_t count)
{
	size_t kept = 0;

	VECTOR_EACH (item, &user->descendants) {
		const struct program_name name = { .serial = (*item)->serial };

		if ((*item)->root != root ||
		    (count && bsearch(&name, names, count, sizeof(name), compare_serials)))
			user->descendants.items[kept++] = *item;
		else
			modules_forget(user, (*item)->pid);
	}
	user->descendants.count = kept;
}

static bool add_descendant(struct user *user, struct target *root, struct program_name name)
{
	const struct target model = { .pid = (pid_t)name.pid,
				      .requests = root->requests,
				      .root = root,
				      .serial = name.serial,
				      .is_held = true,
				      .has_changed = true };
	struct target *target = arena_copy(&user->arena, &model, sizeof(model));

	root->has_called_exec |= model.pid == root->pid;
	root->last_offered = name.serial;
	strangers_forget(user, model.pid);
	modules_forget(user, model.pid);
	return target && vector_push(&user->descendants, target);
}

/* A supervisor that has gone has no programs. */
static int take_census(struct user *user, struct target *root, struct error *error)
{
	struct buffer answer = { 0 };
	struct call call = { .kind = REQUEST_CENSUS, .answer = &answer };
	const bool is_answered = target_call(root, &call, error) == 0;
	struct program_name *names = (struct program_name *)answer.bytes;
	const size_t count = is_answered ? answer.size / sizeof(*names) : 0;
	bool has_memory = is_answered || error->code != ENOMEM;

	if (count)
		qsort(names, count, sizeof(*names), compare_serials);
	forget_departed(user, root, names, count);
	for (size_t i = 0; has_memory && i < count; i++)
		if (names[i].serial > root->last_offered)
			has_memory = add_descendant(user, root, names[i]);
	buffer_free(&answer);
	return has_memory ? 0 : error_no_memory(error);
}

static void report(struct user *user, const struct target *target, const struct error *error)
{
	struct driver_event event = { .kind = DRIVER_SHORTFALL, .pid = target->pid };

	/* The loss of a supervisor is told elsewhere. */
	if (error->code == EPIPE)
		return;
	snprintf(event.message, sizeof(event.message), "%s", error->message);
	target_notify(user, target, &event);
}

void descendants_update(struct user *user)
{
	struct error error;

	VECTOR_EACH (item, &user->descendants) {
		struct target *target = *item;

		if (target->has_changed && user->memory &&
		    target_enable_descendant(user, target, &error) != 0) {
			target->has_ended = true;
			report(user, target, &error);
		}
		if (target->is_held)
			target_call(target,
				    &(struct call){ REQUEST_CONTINUE, .value = target->serial },
				    &error);
		target->has_changed = target->is_held = false;
	}
}

bool descendants_look_again(struct user *user)
{
	VECTOR_EACH (item, &user->descendants) {
		struct target *target = *item;

		if (!target->has_hook || target->has_ended)
			continue;
		if (!modules_of(user, target->pid))
			return false;
		target->has_changed = true;
	}
	return true;
}

void descendants_serve(struct user *user, struct target *root)
{
	struct driver_event event = { .kind = DRIVER_FAILURE, .pid = root->pid };
	struct error error;

	user->generation++;
	if ((root == &user->nobody || take_census(user, root, &error) == 0) &&
	    (!user->memory || driver_rematch(user->driver, &error) == 0)) {
		descendants_update(user);
		return;
	}
	error_prefix(&error, "cannot give probes to a new process");
	event.status = error.code;
	snprintf(event.message, sizeof(event.message), "%s", error.message);
	driver_post(user->driver, &event);
}
