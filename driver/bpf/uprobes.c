/*
 * Gives a process its uprobes. They belong to a file and not to a mapping, so the kernel puts them
 * back by itself when a library is loaded again, or comes with a new program.
 */
#include "driver/bpf/uprobes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "driver/bpf/spaces.h"
#include "driver/core.h"
#include "driver/user/agent.h"
#include "object/mapped_files.h"

#define DESCRIPTOR_PATH "/proc/self/fd/%d"

enum { DESCRIPTOR_PATH_SIZE = 32 };

/* One module of one process getting its uprobes. */
struct placing {
	struct uprobes *uprobes;
	struct target *target;
	struct module *module;
	struct probed_file *file;
	struct plan_report *report;
	struct error *error;
	int descriptor; /* of the module's file, which stays the same whatever the process does */
};

struct chains {
	const struct placing *placing;
	offset_vector offsets, semaphores, cookies;
	VECTOR(const struct plan_request *) heads;
};

static int load(const struct uprobes *uprobes, struct program_request request, struct error *error)
{
	request.what = "pid and static probes";
	request.type = BPF_PROG_TYPE_KPROBE;
	request.attach_type = uprobes->has_batches ? (enum bpf_attach_type)ATTACH_UPROBE_MULTI : 0;
	request.may_sleep = true;
	return program_load(uprobes->bpf, &request, error);
}

static bool add_sample(struct uprobes *uprobes, struct probe *probe)
{
	const struct image_probe *entry =
		IMAGE_AT(uprobes->bpf->image, struct image_probe, probe->entry);
	const size_t known = uprobes->clauses.count;

	for (uint32_t i = 0; i < entry->enabling_count; i++)
		if (!table_put(&uprobes->clauses, &entry->enablings[i].clause, sizeof(uint32_t),
			       probe))
			return false;
	return uprobes->clauses.count == known || vector_push(&uprobes->samples, probe);
}

/* Links keep the program that they were made with. */
int uprobes_cover(struct uprobes *uprobes, struct probe *const *probes, size_t count,
		  struct error *error)
{
	const size_t known = uprobes->samples.count;

	for (size_t i = 0; i < count; i++)
		if (probe_place(probes[i]) && !add_sample(uprobes, probes[i]))
			return error_no_memory(error);
	if (uprobes->samples.count == known)
		return 0;
	if (uprobes->program >= 0)
		close(uprobes->program);
	uprobes->program = load(uprobes,
				(struct program_request){ .entry = "fire_uprobe",
							  .probes = uprobes->samples.items,
							  .probe_count = uprobes->samples.count,
							  .argument_hook = "uprobe_argument" },
				error);
	return uprobes->program < 0 ? -1 : 0;
}

/* The kernel writes a breakpoint wherever it is told, so only the file that was read will do. */
static int open_if_object(const char *path, const struct object *object)
{
	const int file = open(path, O_PATH | O_CLOEXEC);
	struct stat status;

	if (file < 0 || (fstat(file, &status) == 0 && status.st_dev == object->device &&
			 status.st_ino == object->inode))
		return file;
	close(file);
	return -1;
}

static struct mapping mapping_of(const struct module *module)
{
	return (struct mapping){ .start = module->code.start,
				 .end = module->code.end,
				 .offset = module->code.start - module->file.base,
				 .path = module->path,
				 .path_length = strlen(module->path) };
}

/* Returns -1 if the file has gone from the process. */
static int open_module(pid_t pid, const struct module *module)
{
	const struct mapping mapping = mapping_of(module);
	char path[WAY_SIZE];
	int file = -1;

	for (enum way way = 0; way < WAY_COUNT && file < 0; way++)
		file = open_if_object(mapping_way(pid, &mapping, way, path), module->object);
	return file < 0 ? open_if_object(module->source, module->object) : file;
}

static void note_refusal(void *context, const uint64_t *cookie)
{
	const struct chains *chains = context;

	plan_fall_short(&chains->placing->report->refused,
			chains->heads.items[cookie - chains->cookies.items]);
}

static int explain_failure(const struct placing *placing)
{
	const int code = errno;

	/* The process has just gone. */
	if (code == ESRCH)
		return 0;
	return error_set(
		placing->error, code, "cannot attach uprobes to %s: %s", placing->module->name,
		code == EMFILE ? "this kernel takes a descriptor for each: probe fewer functions, "
				 "raise the limit (ulimit -n), or use -x engine=user"
		: code == ENODEV ? "the kernel has none, or /sys is not mounted: use -x engine=user"
		: code == EACCES || code == EPERM
			? "the kernel forbids it: run dtrace as root, or use -x engine=user"
			: strerror(code));
}

static int link_chains(struct chains *chains, int program)
{
	const struct placing *placing = chains->placing;
	char path[DESCRIPTOR_PATH_SIZE];
	const struct uprobe_batch batch = { path,
					    placing->target->pid,
					    program,
					    chains->offsets.items,
					    chains->semaphores.items,
					    chains->cookies.items,
					    chains->offsets.count };

	if (batch.count == 0)
		return 0;
	snprintf(path, sizeof(path), DESCRIPTOR_PATH, placing->descriptor);
	placing->file->watch = inotify_add_watch(placing->uprobes->writes, path, IN_MODIFY);
	return uprobes_link(placing->uprobes, batch, &placing->file->links, note_refusal, chains) ==
			       0
		       ? 0
		       : explain_failure(placing);
}

static struct uprobe_site *write_site(struct builder *builder, const struct uprobe *uprobe)
{
	const struct note *note = uprobe->request->note;
	const size_t size = uprobe->site.operand_count * sizeof(struct note_operand);
	struct uprobe_site *site = builder_allocate(builder, sizeof(*site) + size);

	if (!site)
		return NULL;
	*site = uprobe->site;
	if (size > 0)
		memcpy(site + 1, note ? note->operands.items : &uprobe->destination, size);
	return site;
}

static bool start_chain(struct chains *chains, const struct uprobe *uprobe, uint32_t site)
{
	const struct placing *placing = chains->placing;

	return vector_push(&chains->offsets,
			   object_file_offset(placing->module->object, uprobe->site.address)) &&
	       vector_push(&chains->semaphores, 0) &&
	       vector_push(&chains->cookies,
			   (uint64_t)placing->target->pid << UPROBE_PID_SHIFT | site) &&
	       vector_push(&chains->heads, uprobe->request);
}

static void add_semaphore(struct chains *chains, const struct uprobe *uprobe)
{
	if (!uprobe->semaphore)
		return;

	const uint64_t offset =
		object_file_offset(chains->placing->module->object, uprobe->semaphore);

	chains->semaphores.items[chains->semaphores.count - 1] = offset;
	if (!offset)
		plan_fall_short(&chains->placing->report->unraised, uprobe->request);
}

static int write_chains(struct chains *chains, const uprobe_vector *list)
{
	struct bpf *bpf = chains->placing->uprobes->bpf;
	struct builder *builder = &bpf->driver->run.builder;
	struct error *error = chains->placing->error;
	struct uprobe_site *last = NULL;
	size_t length = 0;

	VECTOR_EACH (uprobe, list) {
		struct uprobe_site *site = write_site(builder, uprobe);

		if (!site)
			return error_set(error, E2BIG, "there is no room for more probes");
		if (last && last->address == site->address && length < UPROBE_CHAIN_MAX) {
			last->next = builder_offset(builder, site);
			length++;
		} else if (start_chain(chains, uprobe, builder_offset(builder, site))) {
			length = 1;
		} else {
			return error_no_memory(error);
		}
		add_semaphore(chains, uprobe);
		last = site;
	}
	return maps_copy_image(bpf, error);
}

static void chains_free(struct chains *chains)
{
	vector_free(&chains->offsets);
	vector_free(&chains->semaphores);
	vector_free(&chains->cookies);
	vector_free(&chains->heads);
}

/* Overlayfs copies a file that is changed, even by chmod, and uprobes then go in the copy. */
static bool is_untouched(const struct placing *placing, uint64_t address)
{
	const uint8_t *in_file = object_bytes(placing->module->object, address, 1);
	uint8_t loaded;

	return in_file &&
	       proc_peek(placing->target->pid, placing->module->bias + address, &loaded, 1) == 1 &&
	       loaded == *in_file;
}

static int attach_requests(const struct placing *placing, const request_vector *requests)
{
	struct user *user = placing->uprobes->user;
	struct chains chains = { .placing = placing };
	const size_t refused = placing->report->refused.count;
	uprobe_vector list = { 0 };
	int result = plan_uprobes(&user->plan_cache, placing->module->object, requests->items,
				  requests->count, &list, placing->report)
			     ? write_chains(&chains, &list)
			     : error_no_memory(placing->error);

	if (result == 0)
		result = link_chains(&chains, placing->uprobes->program);
	if (result == 0 && list.count > 0 && placing->report->refused.count == refused &&
	    is_untouched(placing, list.items[0].site.address))
		VECTOR_EACH (head, &chains.heads)
			plan_fall_short(&placing->report->elsewhere, *head);
	placing->target->has_patches |= list.count > 0;
	if (!user->follows_descendants)
		plan_cache_free(&user->plan_cache);
	chains_free(&chains);
	vector_free(&list);
	return result;
}

static int attach_hook(const struct placing *placing, const struct plan_request *request)
{
	struct uprobes *uprobes = placing->uprobes;
	const struct uprobe hook = { .site.address = request->symbol->address, .request = request };
	struct chains chains = { .placing = placing };

	if (uprobes->hook_program < 0)
		uprobes->hook_program =
			load(uprobes, (struct program_request){ .entry = "await_probes" },
			     placing->error);
	if (uprobes->hook_program < 0)
		return -1;
	/* Another process may be waiting for us in this very uprobe. */
	SHARED_ADD(uprobes->bpf->control->waits_forbidden, uprobes->locks_handlers);

	const int result = start_chain(&chains, &hook, 0)
				   ? link_chains(&chains, uprobes->hook_program)
				   : error_no_memory(placing->error);

	SHARED_ADD(uprobes->bpf->control->waits_forbidden, -(uint64_t)uprobes->locks_handlers);
	chains_free(&chains);
	return result;
}

/* A request for the hook comes last. */
static int place_requests(struct placing *placing, request_vector *requests)
{
	placing->file = probed_file_of(placing->uprobes, placing->target->pid, placing->descriptor);
	if (!placing->file || !probed_file_keep_new(placing->file, requests))
		return error_no_memory(placing->error);
	if (requests->count > 0 &&
	    requests->items[requests->count - 1].entry == LOADER_HOOK_ENTRY &&
	    attach_hook(placing, &requests->items[--requests->count]) != 0)
		return -1;
	return requests->count > 0 ? attach_requests(placing, requests) : 0;
}

/* A module that has just been unloaded is asked for everything again if it comes back. */
static int place_in_file(struct placing *placing, request_vector *requests)
{
	placing->descriptor = open_module(placing->target->pid, placing->module);
	if (placing->descriptor < 0) {
		placing->module->probes_in_vain = 0;
		return 0;
	}

	const int result = place_requests(placing, requests);

	close(placing->descriptor);
	return result;
}

/* The kernel puts uprobes only in mappings of the file. */
static void report_copied(const struct placing *placing, const request_vector *requests)
{
	const struct module *module = placing->module;

	VECTOR_EACH (request, requests)
		if (range_holds((struct range){ module->code.start, module->code_end },
				module->bias + plan_request_address(request)))
			plan_fall_short(&placing->report->elsewhere, request);
}

static int place_module(struct placing *placing)
{
	struct module *module = placing->module;
	struct spaces *spaces = placing->uprobes->bpf->spaces;
	const struct mapping mapping = mapping_of(module);
	request_vector requests = { 0 };
	int result = 0;

	/* Stacks will need it, and only the process leads to it. */
	if (spaces && mapping_is_deleted(&mapping))
		code_files_preload_mapping(spaces, placing->target->pid, &mapping);
	if (!target_requests(placing->uprobes->user, placing->target, module, &requests,
			     placing->report))
		result = error_no_memory(placing->error);
	else if (module->file.is_copied && module->is_copy)
		report_copied(placing, &requests);
	else if (requests.count > 0 && !module->is_vdso)
		result = place_in_file(placing, &requests);
	else
		VECTOR_EACH (request, &requests)
			plan_fall_short(&placing->report->in_vdso, request);
	vector_free(&requests);
	return result;
}

int uprobes_place(void *self, struct target *target, struct error *error)
{
	struct uprobes *uprobes = self;
	struct plan_report report = { 0 };

	if (target->has_ended ||
	    (target->pid_probes.count == 0 && (!target->wants_hook || target_is_stranger(target))))
		return 0;
	/*
	 * ptrace tells of an exec before the news of it is served. At other times the ring is left
	 * alone, as what is taken from it no longer wakes the tracer.
	 */
	if (target->is_held)
		uprobes_clear_orphaned(uprobes);

	const module_vector *modules = modules_of(uprobes->user, target->pid);

	if (!modules)
		return error_no_memory(error);
	/* Or the uprobes of a file's old contents would pass for those of the new. */
	uprobes_clear_rewritten(uprobes);
	VECTOR_EACH (module, modules) {
		struct placing placing = { uprobes, target, *module, NULL, &report, error, -1 };

		if ((*module)->is_mapped && place_module(&placing) != 0)
			return -1;
	}
	uprobes_check_mappings_of(uprobes, target->pid);
	return target_report(uprobes->user, target, &report, error);
}
