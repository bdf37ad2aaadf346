/*
 * The processes that a provider's glob reaches on the bpf engine, and that no supervisor knows.
 * They are kept as the descendants of nobody, and are only ever looked at through /proc.
 */
#include <dirent.h>
#include <unistd.h>

#include "driver/user/user.h"

static struct target **find_descendant(const struct user *user, pid_t pid)
{
	for (size_t i = user->descendants.count; i-- > 0;)
		if (user->descendants.items[i]->pid == pid)
			return &user->descendants.items[i];
	return NULL;
}

bool strangers_note(struct user *user, pid_t pid)
{
	struct target **known = find_descendant(user, pid);
	const struct target *named = target_find(user, pid);

	if (known)
		(*known)->has_changed = true;
	if (known || (named && !named->has_ended) || pid == getpid() || !user->has_strangers)
		return true;

	const struct target model = {
		.pid = pid, .requests = -1, .root = &user->nobody, .has_changed = true
	};
	struct target *target = arena_copy(&user->arena, &model, sizeof(model));

	return target && vector_push(&user->descendants, target);
}

void strangers_forget(struct user *user, pid_t pid)
{
	struct target **known = find_descendant(user, pid);

	if (!known || !target_is_stranger(*known))
		return;
	(*known)->has_ended = true;
	*known = user->descendants.items[--user->descendants.count];
	modules_forget(user, pid);
}

bool strangers_scan(struct user *user)
{
	DIR *processes = is_proc_ours() ? opendir("/proc") : NULL;
	bool has_memory = true;

	if (!processes)
		return true;
	user->has_strangers = true;
	for (const struct dirent *entry; has_memory && (entry = readdir(processes));) {
		const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		has_memory = pid <= 0 || strangers_note(user, pid);
	}
	closedir(processes);
	return has_memory;
}
