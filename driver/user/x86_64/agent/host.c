/*
 * Fires a probe inside the traced process, and answers the runtime's questions there. Freestanding,
 * so that errno, the vector registers and the process's libc are never touched.
 */
#include <asm/errno.h>

#include "driver/runtime/runtime.h"
#include "driver/runtime/system_call.h"
#include "driver/runtime/text.h"
#include "driver/user/x86_64/agent/ask.h"
#include "driver/user/x86_64/agent/calls.h"
#include "driver/user/x86_64/registers.h"

#define REGISTER_ARGUMENTS 6
#define CLOCK_REALTIME 0
#define CLOCK_MONOTONIC 1
#define SIGNAL_COUNT 64
#define OVERFLOW_FLAG_BIT 11
#define INTERRUPT_FLAG 0x200

/* What a trampoline and entry.S leave on the thread's own stack. */
struct agent_call {
	uint64_t flags; /* the overflow flag in the low byte, and the others in the next */
	uint64_t rax;
	const char *resume;
	int64_t site; /* its distance from resume */
	uint64_t destination;
	uint8_t red_zone[AGENT_RED_ZONE];
};

_Static_assert(offsetof(struct agent_call, rax) == AGENT_CALL_RAX, "layout");
_Static_assert(offsetof(struct agent_call, resume) == AGENT_CALL_RESUME, "layout");
_Static_assert(offsetof(struct agent_call, site) == AGENT_CALL_SITE, "layout");
_Static_assert(sizeof(struct agent_call) == AGENT_CALL_SIZE, "layout");

/* The top of the thread's block. */
struct saved_registers {
	uint64_t general[UREG_RAX];
	const struct agent_call *call;
	struct agent_thread thread;
};

struct hit {
	struct firing firing;
	struct saved_registers *saved;
	const struct agent_settings *settings;
	const struct agent_site *site;
	uint64_t raised; /* a bit for each signal */
};

struct io_span {
	uint64_t address;
	uint64_t size;
};

void agent_hit(struct saved_registers *saved, const struct agent_settings *settings,
	       uint64_t resumption, uint64_t timestamp);

static bool is_system_call(const struct agent_site *site)
{
	return site->entry >= LONE_CALL_ENTRY && site->entry <= CALL_ENTRY;
}

static long own_tid(struct hit *hit)
{
	struct agent_thread *thread = &hit->saved->thread;

	if (!thread->own_tid)
		thread->own_tid = (int32_t)system_call(SYS_gettid, 0, 0, 0, 0);
	return thread->own_tid;
}

static uint64_t ask_for(struct hit *hit, struct question question, void *bytes)
{
	uint64_t answer = 0;

	if (!ask(hit->settings, &hit->saved->thread, question, bytes, &answer))
		hit->firing.lacks_answer = true;
	return answer;
}

static size_t ask_to_transfer(struct hit *hit, enum question_kind kind, uint64_t address,
			      char *bytes, size_t size)
{
	uint64_t moved = 0, part = QUESTION_BYTES;

	while (part == QUESTION_BYTES && moved < size &&
	       ask(hit->settings, &hit->saved->thread,
		   (struct question){ kind, 0, address + moved,
				      min_u64(size - moved, QUESTION_BYTES) },
		   bytes + moved, &part))
		moved += part;
	return moved;
}

/* The kernel makes the access, so a bad address is a short count and never a signal. */
static size_t transfer(struct firing *firing, long number, uint64_t address, const void *bytes,
		       size_t size)
{
	struct io_span local = { (uint64_t)bytes, size }, remote = { address, size };
	struct hit *hit = (struct hit *)firing;
	long moved = -1;

	if (!is_confined(hit->settings))
		moved = system_call5(number, own_tid(hit), (long)&local, 1, (long)&remote, 1);
	if (moved < 0 && is_confined(hit->settings))
		return ask_to_transfer(
			hit, number == SYS_process_vm_readv ? QUESTION_READ : QUESTION_WRITE,
			address, (char *)local.address, size);
	return moved < 0 ? 0 : (size_t)moved;
}

static size_t read_memory(struct firing *firing, uint64_t address, void *to, size_t size)
{
	return transfer(firing, SYS_process_vm_readv, address, to, size);
}

static size_t write_memory(struct firing *firing, uint64_t address, const void *from, size_t size)
{
	return transfer(firing, SYS_process_vm_writev, address, from, size);
}

/* Sent when the firing is over, so that a stop or a kill does not cut the clause short. */
static void send_signal(struct firing *firing, int number)
{
	if (number >= 1 && number <= SIGNAL_COUNT)
		((struct hit *)firing)->raised |= 1ULL << (number - 1);
}

/* Word 0 is the return address, at an entry and at an exit alike. */
static uint64_t stack_word(struct hit *hit, uint64_t index)
{
	uint64_t word = 0;

	read_memory(&hit->firing, (uint64_t)(hit->saved->call + 1) + index * sizeof(word), &word,
		    sizeof(word));
	return word;
}

static uint64_t user_register(const struct hit *hit, enum ureg which)
{
	const struct agent_call *call = hit->saved->call;

	switch (which) {
	case UREG_RAX:
		return call->rax;
	case UREG_RIP:
		return hit->site->address;
	case UREG_FLAGS:
		return (call->flags >> 8 & 0xff) | (call->flags & 1) << OVERFLOW_FLAG_BIT;
	case UREG_RSP:
		return (uint64_t)(call + 1);
	default:
		return which < UREG_RAX ? hit->saved->general[which] : 0;
	}
}

/* As ptrace shows them: the instruction has run, and the kernel has no result yet. */
static uint64_t register_in_call(const struct hit *hit, enum ureg which)
{
	if (which == UREG_RIP || which == UREG_RCX)
		return hit->site->function + hit->site->function_size;
	if (which == UREG_FLAGS || which == UREG_R11)
		return user_register(hit, UREG_FLAGS) | INTERRUPT_FLAG;
	if (which == UREG_RAX && hit->site->entry != CALL_RETURN_ENTRY)
		return (uint64_t)-ENOSYS;
	return user_register(hit, which);
}

static uint64_t shown_register(const struct hit *hit, enum ureg which)
{
	return is_system_call(hit->site) ? register_in_call(hit, which) : user_register(hit, which);
}

static uint64_t operand_register(const struct hit *hit, unsigned int number)
{
	return number < DWARF_PC ? user_register(hit, ureg_from_dwarf(number)) : 0;
}

static uint64_t thread_pointer(void)
{
	uint64_t pointer;

	__asm__ volatile("mov %%fs:0, %0" : "=r"(pointer));
	return pointer;
}

/* The page that the trampoline has just pushed on needs no system call to be read safely. */
static uint64_t read_operand(struct hit *hit, uint64_t address, size_t size)
{
	const uint64_t page = (uint64_t)hit->saved->call / AGENT_PAGE_SIZE;
	uint64_t word = 0;

	if (address / AGENT_PAGE_SIZE == page && (address + size - 1) / AGENT_PAGE_SIZE == page)
		return integer_load((const void *)address, size);
	if (read_memory(&hit->firing, address, &word, size) != size)
		hit->firing.bad_address = address | !address;
	return word;
}

static uint64_t static_argument(struct hit *hit, uint64_t index)
{
	if (index >= hit->site->operand_count)
		return 0;

	const struct note_operand *operand =
		(const struct note_operand *)((const char *)hit->site + hit->site->operands) +
		index;
	const uint64_t sum = operand->displacement + operand_register(hit, operand->base) +
			     operand_register(hit, operand->index) * operand->scale +
			     (operand->adds_thread_pointer ? thread_pointer() : 0);

	if (operand->kind == OPERAND_UNKNOWN)
		hit->firing.bad_address = hit->site->address;
	return operand_narrow(operand, operand->kind == OPERAND_MEMORY
					       ? read_operand(hit, sum, operand->size)
					       : sum);
}

static uint64_t ask_value(struct hit *hit, enum host_value which, uint64_t index)
{
	return ask_for(hit, (struct question){ QUESTION_VALUE, which, index, 0 }, NULL);
}

static uint64_t read_clock(struct hit *hit, enum host_value which)
{
	const int clock = which == HOST_TIMESTAMP ? CLOCK_MONOTONIC : CLOCK_REALTIME;
	const uint64_t vdso = SHARED_LOAD(hit->settings->clock_gettime);
	uint64_t now[2] = { 0 };
	long failure = -1;

	if (vdso) {
		/* The vDSO may fall back on a system call, whose patches must not lead in here. */
		SHARED_STORE(hit->saved->thread.magic, AGENT_MUTE_MAGIC);
		failure = ((int (*)(int, void *))vdso)(clock, now);
		SHARED_STORE(hit->saved->thread.magic, AGENT_THREAD_MAGIC);
	} else if (!is_confined(hit->settings)) {
		failure = system_call(SYS_clock_gettime, clock, (long)now, 0, 0);
	}
	if (failure)
		return ask_value(hit, which, 0);
	return now[0] * 1000000000 + now[1];
}

static uint64_t current_cpu(const struct agent_settings *settings)
{
	unsigned cpu = 0;

	if (settings->getcpu)
		((int (*)(unsigned *, void *, void *))settings->getcpu)(&cpu, NULL, NULL);
	else
		system_call(SYS_getcpu, (long)&cpu, 0, 0, 0);
	return cpu;
}

/* A syscall probe opens nothing in the process, and sees it from outside, as it does at a stop. */
static bool must_ask(const struct hit *hit)
{
	return is_confined(hit->settings) || is_system_call(hit->site);
}

/* If the gate is shut meanwhile, what came through it may be only part of the answer. */
static uint64_t kernel_value(struct hit *hit, enum host_value which, uint64_t index)
{
	uint64_t known = 0;

	if (which == HOST_PROGENY_OF && index == (uint64_t)hit->settings->pid)
		return 1;
	if (is_system_call(hit->site) && which != HOST_VTIMESTAMP)
		return ask_value(hit, which, index);
	if (!is_confined(hit->settings))
		known = lineage_value(hit->settings->lineage, 0, 0, which, index);
	return is_confined(hit->settings) ? ask_value(hit, which, index) : known;
}

static void kernel_describe(struct hit *hit, enum host_object which, uint64_t index, void *to,
			    size_t size)
{
	if (!must_ask(hit))
		lineage_describe(hit->settings->lineage, 0, 0, which, index, to, size);
	if (must_ask(hit))
		ask_for(hit,
			(struct question){ QUESTION_DESCRIBE, which, index,
					   min_u64(size, QUESTION_BYTES) },
			to);
}

static void raise_signal(struct hit *hit, int number)
{
	if (is_confined(hit->settings) ||
	    system_call(SYS_tkill, own_tid(hit), number, 0, 0) == -ENOSYS)
		ask_for(hit,
			(struct question){ .kind = QUESTION_RAISE, .subject = (uint64_t)number },
			NULL);
}

static uint64_t value(struct firing *firing, enum host_value which, uint64_t index)
{
	struct hit *hit = (struct hit *)firing;

	switch (which) {
	case HOST_ARGUMENT:
		if (hit->site->is_static)
			return static_argument(hit, index);
		return hit->site->is_return || is_system_call(hit->site)
			       ? 0
			       : stack_word(hit, index - REGISTER_ARGUMENTS + 1);
	case HOST_USER_REGISTER:
		return shown_register(hit, ureg_from_subscript(index));
	case HOST_TIMESTAMP:
	case HOST_WALLTIMESTAMP:
		return read_clock(hit, which);
	case HOST_CPU:
		return current_cpu(hit->settings);
	case HOST_PID:
		return (uint64_t)hit->settings->pid;
	case HOST_LAYOUT:
		return SHARED_LOAD(hit->settings->layout);
	case HOST_TID:
		return (uint64_t)hit->saved->thread.tid;
	case HOST_ERRNO:
		return (uint64_t)hit->saved->thread.calls.last_errno;
	case HOST_RANDOM:
	case HOST_OVERRIDE:
		return 0;
	default:
		return kernel_value(hit, which, index);
	}
}

static void read_stack(struct hit *hit, uint64_t *frames, size_t count)
{
	struct unwind unwind;

	unwind.firing = &hit->firing;
	unwind.is_in_call = is_system_call(hit->site);
	unwind.lacks_red_zone = false;
	unwind.roots = &hit->settings->roots;
	unwind.cache = (struct unwind_cache *)((char *)&hit->saved->thread - AGENT_THREAD_OFFSET);
	unwind.is_at_boundary = hit->site->is_return || hit->site->address == hit->site->function;
	for (unsigned int i = 0; i < DWARF_REGISTER_COUNT; i++)
		unwind.registers[i] = shown_register(hit, ureg_from_dwarf(i));
	unwind_stack(&unwind, frames, count);
}

static void copy_name(char *to, size_t size, const char *name, size_t room)
{
	for (size_t i = 0; i + 1 < size && i < room && name[i] != '\0'; i++)
		to[i] = name[i];
}

static void describe(struct firing *firing, enum host_object which, uint64_t index, void *to,
		     size_t size)
{
	struct hit *hit = (struct hit *)firing;

	if (which == HOST_EXECNAME) {
		copy_name(to, size, hit->settings->execname, AGENT_NAME_SIZE);
	} else if (which == HOST_PROGRAM) {
		copy_name(to, size, hit->settings->program, PROGRAM_NAME_SIZE);
	} else if (which == HOST_USER_STACK) {
		read_stack(hit, to, size / sizeof(uint64_t));
	} else {
		kernel_describe(hit, which, index, to, size);
	}
}

static bool stays_within(const struct agent_site *site, uint64_t destination)
{
	return (destination != site->function &&
		destination - site->function < site->function_size) ||
	       destination - site->fragment < site->fragment_size;
}

static uint32_t entry_of_call(struct saved_registers *saved, const struct agent_settings *settings,
			      const struct agent_site *site, uint64_t *arguments)
{
	const struct patched_call call = { saved->call->rax, (uint64_t)(saved->call + 1), arguments,
					   site->entry == LONE_CALL_ENTRY };

	arguments[3] = saved->general[UREG_R10];
	return site->entry == CALL_RETURN_ENTRY ? call_end(settings, &saved->thread, &call)
						: call_begin(settings, &saved->thread, &call);
}

static void serve_hook(struct saved_registers *saved, const struct agent_settings *settings,
		       uint32_t entry, const uint64_t *arguments)
{
	const struct mapping_call call = {
		entry,	      saved->call->rax, arguments[0],
		arguments[1], arguments[2],	saved->general[UREG_R10]
	};

	if (entry == GUARD_ENTRY)
		watch_call(settings, &saved->thread, saved->call->rax, arguments);
	else if (entry == LOADER_HOOK_ENTRY || agent_note_mapping(&saved->thread, &call))
		agent_announce_load(settings);
}

void agent_hit(struct saved_registers *saved, const struct agent_settings *settings,
	       uint64_t resumption, uint64_t timestamp)
{
	const struct agent_site *site = (const void *)(saved->call->resume + saved->call->site);
	const uint64_t *general = saved->general;
	uint64_t arguments[REGISTER_ARGUMENTS] = {
		general[UREG_RDI], general[UREG_RSI], general[UREG_RDX],
		general[UREG_RCX], general[UREG_R8],  general[UREG_R9],
	};
	uint32_t entry = site->entry;
	struct host host;

	if (entry_is_hook(entry)) {
		serve_hook(saved, settings, entry, arguments);
		return;
	}
	if (is_system_call(site) && !(entry = entry_of_call(saved, settings, site, arguments)))
		return;
	if (site->checks_destination && stays_within(site, saved->call->destination))
		return;
	if (site->is_return) {
		arguments[0] = site->address - site->function;
		arguments[1] = saved->call->rax;
	}
	/* One by one: an initialiser could become a table of pointers, which nobody relocates. */
	host.value = value;
	host.describe = describe;
	host.read = read_memory;
	host.write = write_memory;
	host.signal = send_signal;
	host.help = NULL;

	struct hit hit = {
		.firing = {
			.image = (const struct image *)settings->image,
			.segment = (struct segment *)settings->segment,
			.slot = (struct slot *)saved->thread.slot,
			.host = &host,
			.arguments = arguments,
			/* At a return, arg2 is %rdx: the second half of a wide result. */
			.argument_count = site->is_static ? 0 : site->is_return ? 3 : REGISTER_ARGUMENTS,
			.entry = entry,
			.resumption = resumption,
			.timestamp = timestamp,
			.compiled = (const uint32_t *)settings->compiled,
		},
		.saved = saved,
		.settings = settings,
		.site = site,
	};
	runtime_fire(&hit.firing);
	for (; hit.raised; hit.raised &= hit.raised - 1)
		raise_signal(&hit, __builtin_ctzll(hit.raised) + 1);
}
