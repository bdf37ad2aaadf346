/*
 * Answers the runtime's questions from the current event. What a written event leaves out has a
 * default; what a recorded one leaves out was never read, and is a fault.
 */
#include <inttypes.h>
#include <string.h>

#include "base/task_name.h"
#include "dif/structs.h"
#include "driver/core.h"

enum { ANCESTORS_MAX = 1000, FIRST_VALID_ADDRESS = 4096 };
/* A probe that has no event fires in the tracer. 2000-01-01 00:00:00 UTC is its time 0. */
#define WALL_CLOCK_START (NANOSECONDS_PER_SECOND * 946684800)
static const char own_name[] = "dtrace";

/* What was last said of a pid. */
struct process {
	uint64_t pid;
	uint64_t parent;
	char execname[PROGRAM_NAME_SIZE];
};

static struct driver *driver_of(const struct firing *firing)
{
	return ((const struct own_firing *)firing)->driver;
}

static struct sim *sim_of(const struct firing *firing)
{
	return &driver_of(firing)->sim;
}

static struct process *find_process(const struct sim *sim, uint64_t pid)
{
	return table_get(&sim->processes, &pid, sizeof(pid));
}

static struct process *ensure_process(struct sim *sim, uint64_t pid)
{
	struct process *process = find_process(sim, pid);

	if (process)
		return process;
	process = arena_copy(&sim->arena, &(struct process){ .pid = pid }, sizeof(*process));
	return process && table_put(&sim->processes, &process->pid, sizeof(pid), process) ? process
											  : NULL;
}

bool sim_remember_process(struct sim *sim, const struct trail *trail)
{
	for (struct trail_walk walk = trail_walk(trail, trail->size);
	     !sim->header.is_recording && trail_step(&walk);) {
		const bool is_name =
			walk.item.kind == TRAIL_OBJECT && walk.item.which == HOST_EXECNAME;

		if (!is_name && (walk.item.kind != TRAIL_VALUE || walk.item.which != HOST_PPID))
			continue;

		struct process *process = ensure_process(sim, trail->pid);

		if (!process)
			return false;
		if (is_name)
			snprintf(process->execname, sizeof(process->execname), "%.*s",
				 (int)walk.item.size, (const char *)walk.data);
		else
			process->parent = *(const uint64_t *)walk.data;
	}
	return true;
}

/* Fails the firing's question if it is one that the recording cannot answer. */
static bool look_up(struct firing *firing, struct trail_walk *walk, struct trail_item wanted)
{
	const struct sim *sim = sim_of(firing);
	const bool is_optional =
		(wanted.kind == TRAIL_VALUE
			 ? wanted.which == HOST_OVERRIDE || wanted.which == HOST_LAYOUT ||
				   wanted.which == HOST_RANDOM
			 : wanted.which == HOST_ZONENAME || wanted.which == HOST_PROGRAM);

	*walk = trail_walk(sim->current, sim->current ? sim->current->size : 0);
	if (trail_find(walk, wanted.kind, wanted.which, wanted.index))
		return true;
	if (is_optional)
		return false;
	/* A BEGIN or END that was not recorded gets defaults, which are no truer. */
	sim_note_gap(driver_of(firing), GAP_VALUE);
	firing->lacks_answer = sim->current && sim->header.is_recording;
	return false;
}

static bool descends_from(const struct sim *sim, uint64_t pid, uint64_t ancestor)
{
	for (int i = 0; i < ANCESTORS_MAX && pid != ancestor && pid != 0; i++)
		pid = find_process(sim, pid) ? find_process(sim, pid)->parent : 0;
	return pid == ancestor;
}

/* A sample's arguments are where it found the kernel or, if it was not there, the program. */
static uint64_t sampled_address(struct firing *firing, uint64_t index)
{
	const struct driver *driver = driver_of(firing);
	const struct trail *event = driver->sim.current;
	const enum host_object stacks[] = { HOST_KERNEL_STACK, HOST_USER_STACK };

	if (probe_by_id(&driver->probes, event->probe_id)->provider != &profile_provider)
		return 0;
	for (uint64_t i = 0; i < COUNT_OF(stacks); i++) {
		struct trail_walk walk = trail_walk(event, event->size);

		if (trail_find(&walk, TRAIL_OBJECT, stacks[i], 0) && walk.item.size > 0)
			return i == index ? *(const uint64_t *)walk.data : 0;
	}
	return 0;
}

static uint64_t host_value(struct firing *firing, enum host_value which, uint64_t index)
{
	const struct sim *sim = sim_of(firing);
	const struct trail *event = sim->current;
	const uint64_t pid = event ? event->pid : sim_identity(sim).ids[IDENTITY_PID];
	struct trail_walk walk;

	if (which == HOST_TIMESTAMP)
		return sim->time;
	if (which == HOST_CPU)
		return ((const struct own_firing *)firing)->cpu;
	if (which == HOST_PID || which == HOST_TID)
		return event && which == HOST_TID ? event->tid : pid;
	if (look_up(firing, &walk,
		    (struct trail_item){ .kind = TRAIL_VALUE, .which = which, .index = index }))
		return *(const uint64_t *)walk.data;
	if (event && which == HOST_ARGUMENT)
		return sampled_address(firing, index);
	if (which == HOST_PROGENY_OF)
		return descends_from(sim, pid, index);
	if (!event && (which == HOST_VTIMESTAMP || which == HOST_WALLTIMESTAMP))
		return sim->time + (which == HOST_WALLTIMESTAMP ? WALL_CLOCK_START : 0);
	return 0;
}

static void host_describe(struct firing *firing, enum host_object which, uint64_t index, void *to,
			  size_t size);

static void supply(int32_t *member, uint64_t value)
{
	if (*member == 0)
		*member = (int32_t)value;
}

static void supply_name(struct firing *firing, enum host_object which, char *text, size_t size)
{
	if (text[0] == '\0')
		host_describe(firing, which, 0, text, size);
}

static void complete_process(struct firing *firing, struct dif_psinfo *info)
{
	supply(&info->pr_pid, host_value(firing, HOST_PID, 0));
	supply(&info->pr_ppid, host_value(firing, HOST_PPID, 0));
	supply((int32_t *)&info->pr_uid, host_value(firing, HOST_UID, 0));
	supply((int32_t *)&info->pr_gid, host_value(firing, HOST_GID, 0));
	supply_name(firing, HOST_EXECNAME, info->pr_fname, sizeof(info->pr_fname));
	supply_name(firing, HOST_EXECNAME, info->pr_psargs, sizeof(info->pr_psargs));
	if (!sim_of(firing)->current) {
		info->pr_nlwp = info->pr_argc = 1;
		info->pr_pgid = info->pr_sid = info->pr_pid;
		info->pr_dmodel = DOF_MODEL_LP64;
	}
}

static void complete_thread(struct firing *firing, struct dif_lwpsinfo *info)
{
	if (!sim_of(firing)->current)
		*info = (struct dif_lwpsinfo){ .pr_state = DIF_STATE_ON_CPU,
					       .pr_sname = 'O',
					       .pr_syscall = DIF_NO_SYSCALL,
					       .pr_clname = "TS" };
	supply(&info->pr_lwpid, host_value(firing, HOST_TID, 0));
	supply(&info->pr_onpro, host_value(firing, HOST_CPU, 0));
	supply_name(firing, HOST_THREADNAME, info->pr_name, sizeof(info->pr_name));
}

/* The members of the cur* structs that repeat a built-in variable follow it. */
static void complete(struct firing *firing, enum host_object which, void *to)
{
	if (which == HOST_PSINFO)
		complete_process(firing, to);
	else if (which == HOST_LWPSINFO)
		complete_thread(firing, to);
	else if (which == HOST_CPUINFO)
		supply(&((struct dif_cpuinfo *)to)->cpu_id, host_value(firing, HOST_CPU, 0));
}

static void describe_by_default(const struct sim *sim, enum host_object which, void *to,
				size_t size)
{
	static const struct dif_fileinfo closed = { "<none>", "<none>", "<none>", "<none>",
						    "<none>", 0,	0 };
	const struct process *process = sim->current ? find_process(sim, sim->current->pid) : NULL;

	if (which == HOST_FILEINFO)
		*(struct dif_fileinfo *)to = closed;
	else if (process &&
		 (which == HOST_EXECNAME ||
		  (which == HOST_PROGRAM && strlen(process->execname) > TASK_NAME_LENGTH)))
		snprintf(to, size, "%s", process->execname);
	else if (!sim->current && (which == HOST_EXECNAME || which == HOST_THREADNAME))
		snprintf(to, size, "%s", own_name);
	else if (!sim->current && (which == HOST_CWD || which == HOST_ROOT))
		snprintf(to, size, "/");
}

static bool is_cut_stack(const struct trail *event, enum host_object which)
{
	struct trail_walk walk = trail_walk(event, event->size);

	return (which == HOST_USER_STACK || which == HOST_KERNEL_STACK) &&
	       trail_find(&walk, TRAIL_VALUE,
			  which == HOST_USER_STACK ? HOST_USER_STACK_CUT : HOST_KERNEL_STACK_CUT,
			  0);
}

static void host_describe(struct firing *firing, enum host_object which, uint64_t index, void *to,
			  size_t size)
{
	const struct sim *sim = sim_of(firing);
	const bool is_text = which <= HOST_ZONENAME;
	struct trail_walk walk;

	if (look_up(firing, &walk,
		    (struct trail_item){ .kind = TRAIL_OBJECT, .which = which, .index = index })) {
		memcpy(to, walk.data, min_u64(walk.item.size, size - is_text));
		if (walk.item.size < size && is_cut_stack(sim->current, which))
			sim_note_gap(driver_of(firing), GAP_FRAMES);
	} else {
		describe_by_default(sim, which, to, size);
	}
	if (!sim->header.is_recording || !sim->current)
		complete(firing, which, to);
}

static bool holds(const struct trail_item *block, uint64_t address)
{
	return (block->kind == TRAIL_MEMORY || block->kind == TRAIL_WINDOW) &&
	       address - block->index < block->size;
}

/*
 * A recording may hold an address twice, if it changed between two reads. So the search starts
 * after the block that served the last read, and comes round to the others only if it must.
 */
static bool find_block(struct sim *sim, uint64_t address, struct trail_walk *walk)
{
	for (int lap = 0; lap < 2; lap++) {
		*walk = trail_walk(sim->current, sim->current->size);
		walk->next = lap == 0 ? max_u64(sim->read_position, walk->next) : walk->next;
		while (trail_step(walk)) {
			if (holds(&walk->item, address) &&
			    (lap == 1 || walk->item.index == address)) {
				sim->read_position = walk->next;
				return true;
			}
		}
	}
	return false;
}

/* How far from address the first byte lies that the event calls bad; at most size. */
static uint64_t distance_to_fault(const struct trail *event, uint64_t address, uint64_t size)
{
	for (struct trail_walk walk = trail_walk(event, event->size); trail_step(&walk);) {
		if (walk.item.kind == TRAIL_MEMORY && walk.item.which)
			size = min_u64(size, walk.item.index + walk.item.size - address);
	}
	return size;
}

static size_t host_read(struct firing *firing, uint64_t address, void *to, size_t size)
{
	struct sim *sim = sim_of(firing);
	struct trail_walk walk;
	size_t done = 0;

	while (sim->current && done < size && find_block(sim, address + done, &walk)) {
		const uint64_t offset = address + done - walk.item.index;
		const size_t count = min_u64(size - done, walk.item.size - offset);

		memcpy((char *)to + done, (const char *)walk.data + offset, count);
		done += count;
		if (firing->is_reading_text && memchr(to, '\0', done))
			return done;
	}
	if (done == 0)
		done = spool_read_text(&sim->spool, address, to, size);
	firing->lacks_answer = done < size && sim->current && sim->header.is_recording &&
			       distance_to_fault(sim->current, address + done, 1) > 0;
	if (firing->lacks_answer)
		sim_note_gap(driver_of(firing), GAP_VALUE);
	return done;
}

/* In an echo, the kernel has already done it. */
static bool is_simulated(const struct firing *firing)
{
	return driver_of(firing)->engine == ENGINE_SIM;
}

static size_t host_write(struct firing *firing, uint64_t address, const void *from, size_t size)
{
	const struct sim *sim = sim_of(firing);

	(void)from;
	if (address < FIRST_VALID_ADDRESS || address > INT64_MAX)
		return 0;
	if (is_simulated(firing))
		driver_tell(driver_of(firing), DRIVER_NOTICE,
			    "simulated: would write %zu bytes at 0x%" PRIx64 " in pid %" PRIu64,
			    size, address, host_value(firing, HOST_PID, 0));
	return sim->current ? distance_to_fault(sim->current, address, size) : size;
}

static void host_signal(struct firing *firing, int number)
{
	if (is_simulated(firing))
		driver_tell(driver_of(firing), DRIVER_NOTICE,
			    "simulated: would send signal %d to pid %" PRIu64, number,
			    host_value(firing, HOST_PID, 0));
}

const struct host sim_host = {
	host_value, host_describe, host_read, host_write, host_signal, NULL
};
