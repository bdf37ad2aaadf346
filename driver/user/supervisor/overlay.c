/*
 * Maps the agent, the shared memory and the trampolines into a process, and takes them out again.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

/* Above vm.mmap_min_addr on any system. */
#define LOWEST_ADDRESS 0x100000
/* Data is asked to lie this far below the libraries, leaving room near them for trampolines. */
#define DATA_DISTANCE (1ULL << 40)
/* The kernel leaves twice this, or more, between the libraries and the top of the stack. */
#define STACK_ALLOWANCE (64ULL << 20)

/* The descriptors that the process maps: those of the supervisor's from SHARED_SEGMENT on. */
enum { THEIR_SEGMENT, THEIR_LIFE, THEIR_COUNT };

const struct agent_exports *agent_exports(void)
{
	return (const void *)agent_image;
}

/* Whether the process would find our descriptors under /proc by the names that we know. */
static bool shares_our_proc(pid_t tid)
{
	struct stat ours, theirs;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/root/proc", tid);
	return stat("/proc", &ours) == 0 && stat(path, &theirs) == 0 &&
	       ours.st_dev == theirs.st_dev;
}

static bool open_by_path(struct injector *injector, uint64_t scratch, int theirs[THEIR_COUNT])
{
	char path[64];

	for (size_t i = 0; i < THEIR_COUNT; i++) {
		snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(),
			 injector->supervisor->shared[SHARED_SEGMENT + i]);
		proc_poke(injector->task->tid, scratch, path, strlen(path) + 1);
		theirs[i] = (int)INJECT(injector, SYS_openat, (uint64_t)AT_FDCWD, scratch,
					(i == THEIR_SEGMENT ? O_RDWR : O_RDONLY) | O_CLOEXEC);
		if (theirs[i] < 0)
			return false;
	}
	return true;
}

static bool send_into(const struct injector *injector, int their_socket)
{
	int process = (int)syscall(SYS_pidfd_open, injector->task->process->pid, 0);
	int socket = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, their_socket, 0);
	bool is_sent = socket >= 0 &&
		       descriptors_send(socket, injector->supervisor->shared + SHARED_SEGMENT,
					THEIR_COUNT);
	int cause = errno;

	close(process);
	close(socket);
	errno = cause;
	return is_sent;
}

/*
 * For another user or namespace. Containers often forbid pidfd_getfd, so it is the second choice.
 */
static bool pass_by_socket(struct injector *injector, uint64_t scratch, int theirs[THEIR_COUNT])
{
	struct inbox {
		int pair[2];
		struct msghdr header;
		struct iovec vector;
		_Alignas(struct cmsghdr) char control[CMSG_SPACE(THEIR_COUNT * sizeof(int))];
		char byte;
	} inbox = {
		.header.msg_iov = (void *)(uintptr_t)(scratch + offsetof(struct inbox, vector)),
		.header.msg_iovlen = 1,
		.header.msg_control =
			(void *)(uintptr_t)(scratch + offsetof(struct inbox, control)),
		.header.msg_controllen = sizeof(inbox.control),
		.vector = { (void *)(uintptr_t)(scratch + offsetof(struct inbox, byte)), 1 },
	};
	const struct cmsghdr *control = (const struct cmsghdr *)inbox.control;
	pid_t tid = injector->task->tid;

	proc_poke(tid, scratch, &inbox, sizeof(inbox));
	if (INJECT(injector, SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, scratch) != 0)
		return false;
	proc_peek(tid, scratch, inbox.pair, sizeof(inbox.pair));
	bool is_received = send_into(injector, inbox.pair[0]) &&
			   INJECT(injector, SYS_recvmsg, (uint64_t)inbox.pair[1],
				  scratch + offsetof(struct inbox, header),
				  MSG_DONTWAIT | MSG_CMSG_CLOEXEC) == 1;
	int cause = is_received ? EMFILE : errno;
	INJECT(injector, SYS_close, (uint64_t)inbox.pair[0]);
	INJECT(injector, SYS_close, (uint64_t)inbox.pair[1]);

	proc_peek(tid, scratch, &inbox, sizeof(inbox));
	if (is_received && control->cmsg_len >= CMSG_LEN(0))
		memcpy(theirs, CMSG_DATA(control),
		       min_u64(control->cmsg_len - CMSG_LEN(0), THEIR_COUNT * sizeof(int)));
	errno = cause;
	return theirs[THEIR_COUNT - 1] >= 0;
}

static void close_theirs(struct injector *injector, int theirs[THEIR_COUNT])
{
	int cause = errno;

	for (size_t i = 0; i < THEIR_COUNT; i++) {
		if (theirs[i] >= 0)
			INJECT(injector, SYS_close, (uint64_t)theirs[i]);
		theirs[i] = -1;
	}
	errno = cause;
}

static bool map_shared(struct injector *injector, struct overlay *overlay)
{
	int theirs[THEIR_COUNT] = { -1, -1 };
	struct range scratch, life;

	if (!inject_map(injector, &scratch, 0, AGENT_PAGE_SIZE, PROT_READ | PROT_WRITE, ANONYMOUS,
			-1))
		return false;
	bool is_open = shares_our_proc(injector->task->tid) &&
		       open_by_path(injector, scratch.start, theirs);
	if (!is_open) {
		close_theirs(injector, theirs);
		is_open = pass_by_socket(injector, scratch.start, theirs);
	}
	bool is_mapped =
		is_open &&
		inject_map(injector, &life, overlay->settings + AGENT_PAGE_SIZE, AGENT_PAGE_SIZE,
			   PROT_READ, MAP_SHARED | MAP_FIXED, theirs[THEIR_LIFE]) &&
		inject_map_data(injector, &overlay->segment, overlay->agent.start - DATA_DISTANCE,
				injector->supervisor->image->slots.offset, PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_NORESERVE, theirs[THEIR_SEGMENT]);
	close_theirs(injector, theirs);
	inject_unmap(injector, scratch);
	return is_mapped;
}

/* Every 64-bit process has the same vDSO, at an address of its own. */
static void find_vdso_functions(pid_t tid, struct agent_settings *settings)
{
	const Elf64_Ehdr *ours = (const void *)getauxval(AT_SYSINFO_EHDR);
	uint64_t theirs = proc_auxiliary_value(tid, AT_SYSINFO_EHDR);
	struct buffer copy = { 0 };
	struct error unused;

	if (!ours || !theirs)
		return;
	buffer_append(&copy, ours, ours->e_shoff + (size_t)ours->e_shnum * ours->e_shentsize);
	struct object *vdso =
		copy.failed ? NULL : object_open_image(copy.bytes, copy.size, &unused);
	uint64_t clock = vdso ? object_address_of(vdso, machine.vdso_clock_gettime) : 0;
	uint64_t cpu = vdso ? object_address_of(vdso, machine.vdso_getcpu) : 0;
	settings->clock_gettime = clock ? theirs + clock - vdso->extent.start : 0;
	settings->getcpu = cpu ? theirs + cpu - vdso->extent.start : 0;
	object_close(vdso);
	buffer_free(&copy);
}

void overlay_share_name(const struct process *process)
{
	const struct overlay *overlay = process->overlay;

	if (!overlay || process->is_heir)
		return;
	overlay_put(overlay, overlay->settings + offsetof(struct agent_settings, program),
		    process->program, sizeof(process->program));
	overlay_put(overlay, overlay->settings + offsetof(struct agent_settings, execname),
		    process->execname, sizeof(process->execname));
}

static bool write_agent(const struct injector *injector, const struct overlay *overlay)
{
	const struct task *task = injector->task;
	const struct buffer *general = &injector->supervisor->general_code;
	struct agent_settings settings = {
		.magic = AGENT_MUTE_MAGIC,
		.pid = task->process->pid,
		.segment = overlay->segment.start,
		.compiled = general->size ? overlay->settings + 2 * AGENT_PAGE_SIZE : 0,
		.layout = layouts_current(&injector->supervisor->layouts, task->process->pid),
		.lineage = injector->supervisor->lineage,
		.roots = *unwind_roots_of(injector->supervisor, task),
	};

	settings.follows_name = (injector->supervisor->activation.needs.of_any & NEEDS_EXECNAME) &&
				doorbell_start(injector->supervisor);
	if (settings.follows_name)
		process_update_name(task->process);
	memcpy(settings.execname, task->process->execname, sizeof(settings.execname));
	memcpy(settings.program, task->process->program, sizeof(settings.program));
	find_vdso_functions(task->tid, &settings);
	return write_code(task->tid, overlay->agent.start, agent_image, agent_image_size) &&
	       (!general->size ||
		write_code(task->tid, settings.compiled, general->bytes, general->size)) &&
	       write_code(task->tid, overlay->settings, &settings, sizeof(settings));
}

static int map_all(struct injector *injector, struct overlay *overlay, struct error *error)
{
	uint64_t code_size = align_up(agent_image_size, AGENT_PAGE_SIZE);
	pid_t tid = injector->task->tid;
	uint64_t locked = proc_status_number(tid, "VmLck", 10);
	struct buffer *general = &injector->supervisor->general_code;

	if (injector->supervisor->activation.compiles && general->size == 0)
		machine_compile_general(general, injector->supervisor->image);
	if (general->failed)
		return error_no_memory(error);
	if (!inject_map(injector, &overlay->agent, 0,
			code_size + 2 * AGENT_PAGE_SIZE + align_up(general->size, AGENT_PAGE_SIZE),
			PROT_READ | PROT_EXEC, ANONYMOUS, -1))
		return error_from_errno(error, "cannot map code into it");
	overlay->settings = overlay->agent.start + code_size;
	if (proc_status_number(tid, "VmLck", 10) > locked)
		return error_set(
			error, ENOMEM,
			"it locks all new memory, and the trace buffers are too large for that");
	if (!map_shared(injector, overlay) || !write_agent(injector, overlay))
		return error_from_errno(error, "cannot map the trace buffers into it");
	return 0;
}

static void unmap_data(struct injector *injector, const struct overlay *overlay)
{
	threads_unmap(injector, overlay);
	VECTOR_EACH (image, &overlay->images)
		inject_unmap(injector, *image);
	inject_unmap(injector, overlay->call_entries);
	inject_unmap(injector, overlay->segment);
}

int overlay_map(struct injector *injector, struct error *error)
{
	struct overlay *overlay = calloc(1, sizeof(*overlay));

	if (!overlay)
		return error_no_memory(error);
	overlay->seccomp_filters = proc_status_number(injector->task->tid, "Seccomp_filters", 10);
	if (map_all(injector, overlay, error) != 0) {
		unmap_data(injector, overlay);
		inject_unmap(injector, overlay->agent);
		free(overlay);
		return -1;
	}
	overlay->memory = proc_open_memory(injector->task->tid);
	overlay->users = 1;
	injector->task->process->overlay = overlay;
	return 0;
}

/* Twice what is needed, so that an image that keeps growing moves only a few times. */
static bool make_room_for_image(struct injector *injector, struct overlay *overlay, uint64_t size)
{
	size_t count = overlay->images.count;
	struct range room = count ? overlay->images.items[count - 1] : (struct range){ 0 };

	if (size <= room.end - room.start)
		return true;
	if (!vector_reserve(&overlay->images, 1) ||
	    !inject_map_data(injector, &room, count ? room.start : overlay->segment.start,
			     align_up(2 * size, AGENT_PAGE_SIZE), PROT_READ, ANONYMOUS, -1))
		return false;
	overlay->images.items[overlay->images.count++] = room;
	return true;
}

/*
 * The runtime bounds D pointers by the size in the image's header. In a shared mapping that would
 * grow before the mapping could, so the process gets a copy.
 */
int overlay_copy_image(struct injector *injector, struct error *error)
{
	const struct image *image = injector->supervisor->image;
	struct overlay *overlay = injector->task->process->overlay;
	pid_t tid = injector->task->tid;

	if (!make_room_for_image(injector, overlay, image->size))
		return error_from_errno(error, "cannot map the D program into it");

	uint64_t copy = overlay->images.items[overlay->images.count - 1].start;
	if (!write_code(tid, copy, image, image->size) ||
	    !write_code(tid, overlay->settings + offsetof(struct agent_settings, image), &copy,
			sizeof(copy)))
		return error_from_errno(error, "cannot write the D program into it");
	return 0;
}

int overlay_map_for_calls(struct injector *injector, struct error *error)
{
	const struct activation *activation = &injector->supervisor->activation;

	if (overlay_map(injector, error) != 0)
		return -1;

	struct overlay *overlay = injector->task->process->overlay;
	struct range *table = &overlay->call_entries;

	overlay->is_for_calls = true;
	if (!inject_map_data(injector, table, overlay->segment.start,
			     sizeof(activation->syscalls.low), PROT_READ, ANONYMOUS, -1) ||
	    !overlay_put(overlay, table->start, activation->syscalls.low,
			 sizeof(activation->syscalls.low)) ||
	    !overlay_put(overlay, overlay->settings + offsetof(struct agent_settings, call_entries),
			 &table->start, sizeof(table->start)))
		return error_from_errno(error, "cannot map the syscall probes into it");
	return overlay_copy_image(injector, error);
}

/*
 * The nearest free place below the module, or else one above it that nothing will grow into soon:
 * the heap grows up from just above a program, and the stack down towards the libraries.
 */
static uint64_t find_room(pid_t tid, struct range module, uint64_t size)
{
	uint64_t ceiling = (module.start + machine.jump_reach) & ~(uint64_t)(AGENT_PAGE_SIZE - 1);
	uint64_t gap = LOWEST_ADDRESS, below = 0, above = 0;
	struct buffer maps = { 0 };
	struct mapping mapping;

	proc_read(tid, "maps", &maps);
	for (const char *line = buffer_text(&maps); mapping_next(&line, &mapping);) {
		uint64_t end = min_u64(mapping.start, ceiling);

		if (mapping_is_named(&mapping, "[stack]")) {
			if (!above &&
			    gap + size <= min_u64(mapping.start - STACK_ALLOWANCE, ceiling))
				above = gap;
			break;
		}
		if (end >= gap + size && gap >= module.end)
			above = end - size;
		else if (end >= gap + size && end <= module.start &&
			 module.end - (end - size) < machine.jump_reach)
			below = end - size;
		gap = max_u64(gap, mapping.end);
	}
	buffer_free(&maps);
	return below ? below : above;
}

int overlay_map_batch(struct injector *injector, struct batch *batch, struct error *error)
{
	const struct task *task = injector->task;
	struct plan *plan = &batch->plan;
	uint64_t size = align_up(plan->code.size, AGENT_PAGE_SIZE);
	uint64_t address = find_room(task->tid, plan->module, size);

	if (!address)
		return error_set(error, ENOMEM, "there is no room for trampolines near a module");
	if (!inject_map(injector, &batch->code, address, size, PROT_READ | PROT_EXEC,
			ANONYMOUS | MAP_FIXED_NOREPLACE, -1))
		return error_from_errno(error, "cannot map trampolines into it");
	batch->memory = task->process->overlay->memory;
	machine_relocate(plan, address,
			 task->process->overlay->agent.start + agent_exports()->entry);
	if (!write_code(task->tid, address, plan->code.bytes, plan->code.size)) {
		error_from_errno(error, "cannot write trampolines into it");
		inject_unmap(injector, batch->code);
		return -1;
	}
	buffer_free(&plan->code);
	return 0;
}

bool overlay_get(const struct overlay *overlay, uint64_t address, void *to, size_t size)
{
	return pread(overlay->memory, to, size, (off_t)address) == (ssize_t)size;
}

bool overlay_put(const struct overlay *overlay, uint64_t address, const void *from, size_t size)
{
	return pwrite(overlay->memory, from, size, (off_t)address) == (ssize_t)size;
}

bool overlay_may_borrow(const struct task *task)
{
	const struct overlay *overlay = task->process->overlay;

	/* Another thread may be about to give this one a filter. */
	if (overlay->confinement & CONFINED_ALL_THREADS && !task->process->is_heir)
		return false;
	return proc_status_number(task->tid, "Seccomp", 10) != SECCOMP_MODE_STRICT &&
	       proc_status_number(task->tid, "Seccomp_filters", 10) == overlay->seccomp_filters;
}

void overlay_unmap(struct supervisor *supervisor, struct task *task, bool keeps_code)
{
	const struct process *process = task->process;
	struct injector injector;
	struct error unused;

	if (!overlay_may_borrow(task) || inject_begin(&injector, supervisor, task, &unused) != 0)
		return;
	if (!process->is_heir)
		unmap_data(&injector, process->overlay);
	if (!keeps_code) {
		inject_unmap(&injector, process->overlay->agent);
		for (const struct batch *batch = process->batches; batch; batch = batch->older)
			inject_unmap(&injector, batch->code);
	}
	inject_end(&injector);
}
