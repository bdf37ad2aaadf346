/* The supervisor's life: take the target, serve requests and stops, and undo it all at the end. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/libc.h"
#include "driver/user/supervisor/hindrances.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

/* How many rounds of stops may pass between looks at the request socket. */
#define MAX_ROUNDS 64

struct exchange {
	struct message request;
	struct buffer payload; /* the request's, and then the reply's */
	uint64_t value;	       /* the reply's */
	struct error error;
};

/*
 * The life word holds our tid, as the word of a robust futex that we own. The kernel clears it
 * however we die, and before it lets our tracees go; from then on their trampolines fall through.
 */
static int create_life_word(struct supervisor *supervisor, struct error *error)
{
	struct owned {
		struct robust_list_head head;
		struct robust_list entry;
	} *owned = malloc(sizeof(*owned));
	int descriptor = memfd_create(LIFE_FILE_NAME, MFD_CLOEXEC);

	if (!owned || descriptor < 0 || ftruncate(descriptor, AGENT_PAGE_SIZE) != 0 ||
	    (supervisor->life = mmap(NULL, AGENT_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
				     descriptor, 0)) == MAP_FAILED) {
		supervisor->life = NULL;
		free(owned);
		return error_from_errno(error, "cannot create shared memory");
	}
	supervisor->shared[SHARED_LIFE] = descriptor;
	owned->entry.next = &owned->head.list;
	owned->head = (struct robust_list_head){
		.list.next = &owned->entry,
		.futex_offset = (long)((uintptr_t)supervisor->life - (uintptr_t)&owned->entry),
	};
	*supervisor->life = (uint32_t)gettid();

	if (syscall(SYS_set_robust_list, &owned->head, sizeof(owned->head)) != 0)
		return error_from_errno(error, "cannot register a robust futex");
	return 0;
}

static int serve_share(struct supervisor *supervisor, struct exchange *exchange)
{
	const int *shared = supervisor->shared;

	memcpy(&supervisor->sizes, exchange->payload.bytes, sizeof(supervisor->sizes));
	if (!descriptors_receive(supervisor->requests, supervisor->shared, SHARED_LIFE))
		return error_set(&exchange->error, EMFILE, "cannot receive shared memory");
	void *image = mmap(NULL, supervisor->sizes.image_size, PROT_READ, MAP_SHARED,
			   shared[SHARED_IMAGE], 0);
	void *segment = mmap(NULL, supervisor->sizes.segment_size, PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_NORESERVE, shared[SHARED_SEGMENT], 0);
	if (image == MAP_FAILED || segment == MAP_FAILED)
		return error_from_errno(&exchange->error, "cannot map shared memory");
	supervisor->image = image;
	supervisor->segment = segment;
	return create_life_word(supervisor, &exchange->error);
}

static int serve_stage(struct supervisor *supervisor, struct exchange *exchange)
{
	struct batch *batch = calloc(1, sizeof(*batch));

	if (!batch || !plan_unpack(&batch->plan, &exchange->payload)) {
		free(batch);
		return error_no_memory(&exchange->error);
	}
	batch->serial = exchange->request.value;
	batch->older = supervisor->staged;
	supervisor->staged = batch;
	return 0;
}

static bool has_any(const uint32_t *entries, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (entries[i])
			return true;
	return false;
}

static bool needs_syscall_stops(const struct activation *activation)
{
	const uint32_t *proc = activation->proc_entries;

	return activation->syscalls.probe_count > 0 || proc[PROC_EXEC] || proc[PROC_EXEC_FAILURE] ||
	       proc[PROC_SIGNAL_SEND] || (activation->needs.of_proc & NEEDS_ERRNO);
}

static int serve_apply(struct supervisor *supervisor, struct exchange *exchange)
{
	struct activation *activation = &supervisor->activation;

	if (supervisor->aside.refusal.code) {
		exchange->error = supervisor->aside.refusal;
		return error_prefix(&exchange->error, "failed to grab pid %d", supervisor->target);
	}
	memcpy(activation, exchange->payload.bytes, sizeof(*activation));
	supervisor->traces_syscalls = needs_syscall_stops(activation);
	sampler_start(supervisor);
	supervisor->traces_syscalls |= supervisor->sampler.stops_threads;
	supervisor->follows_descendants = supervisor->traces_syscalls ||
					  activation->following == FOLLOW_ALL ||
					  activation->profile_count > 0 ||
					  has_any(activation->proc_entries, PROC_PROBE_COUNT);
	supervisor->is_active = true;
	if (!supervisor->staged && !supervisor->traces_syscalls && !supervisor->is_parking)
		return 0;

	park_all(supervisor);
	int result = install_staged(supervisor, 0, &exchange->error);
	if (!supervisor->is_held)
		unpark_all(supervisor);
	return result;
}

/* A parked thread that has been killed is either on its way to its last stop, or in it. */
static bool was_killed(struct supervisor *supervisor, uint64_t serial)
{
	const struct task *task = task_in_program(supervisor, serial);
	struct registers registers;

	if (!task || !registers_get(task->tid, &registers))
		return true;
	handle_stops(supervisor, false);
	return !task_in_program(supervisor, serial);
}

static int serve_install(struct supervisor *supervisor, struct exchange *exchange)
{
	const struct task *task = task_in_program(supervisor, exchange->request.value);

	if (task)
		park_process(supervisor, task->process->pid);
	int result = install_staged(supervisor, exchange->request.value, &exchange->error);
	if (result != 0 && was_killed(supervisor, exchange->request.value))
		result = 0;
	unpark_all(supervisor);
	return result;
}

static int serve_census(struct supervisor *supervisor, struct exchange *exchange)
{
	return arrivals_list(supervisor, &exchange->payload, &exchange->error);
}

static int serve_continue(struct supervisor *supervisor, struct exchange *exchange)
{
	struct task *task = task_in_program(supervisor, exchange->request.value);

	if (exchange->request.value == 0) {
		supervisor->is_held = false;
		if (supervisor->aside.is_due)
			return stand_aside(supervisor, &exchange->error);
		unpark_all(supervisor);
	} else if (task) {
		arrival_release(supervisor, task);
	}
	return 0;
}

static int serve_hindrances(struct supervisor *supervisor, struct exchange *exchange)
{
	exchange->value = is_hindered(supervisor, exchange->request.value);
	return 0;
}

static int serve_stand_aside(struct supervisor *supervisor, struct exchange *exchange)
{
	if (exchange->request.value) {
		supervisor->activation.following = FOLLOW_ALL;
		supervisor->follows_descendants = supervisor->is_active = true;
		return 0;
	}
	supervisor->aside.is_due = true;
	return supervisor->is_held ? 0 : stand_aside(supervisor, &exchange->error);
}

static void check_privileges(struct supervisor *supervisor)
{
	const struct task *task;

	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		if (task_speaks_for_process(supervisor, task))
			check_privilege(supervisor, task);
}

static void let_go(struct supervisor *supervisor, bool kills_target)
{
	const struct task *task = task_alive_in(supervisor, supervisor->target);

	if (task) {
		observe_layout(supervisor, task);
		batches_report_copies(supervisor, task);
	}
	check_privileges(supervisor);
	sampler_report(supervisor);
	perf_stop(supervisor);
	supervisor->is_leaving = true;
	if (kills_target)
		aside_kill(supervisor);
	if (task && kills_target)
		kill(supervisor->target, SIGKILL);
	while (kills_target && task_find(supervisor, supervisor->target) &&
	       handle_stops(supervisor, true))
		continue;
	park_all(supervisor);
	restore_and_detach(supervisor);
}

static int serve_release(struct supervisor *supervisor, struct exchange *exchange)
{
	(void)exchange;
	let_go(supervisor, supervisor->was_spawned);
	return 0;
}

/* The loader's hook leads here, while the thread that has changed the mappings waits. */
static int serve_maps(struct supervisor *supervisor, struct exchange *exchange)
{
	pid_t pid = (pid_t)exchange->request.value;
	const struct task *task = task_alive_in(supervisor, pid);

	if (!task || proc_read(task->tid, "maps", &exchange->payload) != 0)
		return error_set(&exchange->error, ESRCH, "pid %d is not being traced", pid);
	observe_layout(supervisor, task);
	exchange->value = (uint64_t)task->tid;
	return 0;
}

static int serve_layout(struct supervisor *supervisor, struct exchange *exchange)
{
	if (supervisor->layouts.files.lacks_descriptors)
		post_shortfall(supervisor,
			       "some addresses have no names, because too many files have "
			       "code in them; raise the hard limit of ulimit -n");
	return pack_layout(supervisor, exchange->request.value, &exchange->payload,
			   &exchange->error);
}

static int serve_file(struct supervisor *supervisor, struct exchange *exchange)
{
	pid_t pid;

	memcpy(&pid, exchange->payload.bytes, sizeof(pid));
	buffer_truncate(&exchange->payload, 0);
	return pack_file(supervisor, pid, exchange->request.value, &exchange->payload,
			 &exchange->error);
}

static int serve_trust(struct supervisor *supervisor, struct exchange *exchange)
{
	check_privileges(supervisor);
	exchange->value = !supervisor->has_been_demoted;
	return 0;
}

static int serve_survey(struct supervisor *supervisor, struct exchange *exchange)
{
	return batches_survey(supervisor, exchange->request.value, &exchange->payload,
			      &exchange->error);
}

static bool reply(struct supervisor *supervisor, int result, const struct exchange *exchange)
{
	const struct error *error = &exchange->error;
	bool has_payload = exchange->request.kind == REQUEST_MAPS ||
			   exchange->request.kind == REQUEST_LAYOUT ||
			   exchange->request.kind == REQUEST_FILE ||
			   exchange->request.kind == REQUEST_SURVEY ||
			   exchange->request.kind == REQUEST_CENSUS;

	if (result != 0)
		return message_send(supervisor->requests, REPLY_FAILED, (uint64_t)error->code,
				    error->message, strlen(error->message));
	return message_send(supervisor->requests, REPLY_DONE, exchange->value,
			    exchange->payload.bytes, has_payload ? exchange->payload.size : 0);
}

static bool serve_request(struct supervisor *supervisor)
{
	static int (*const servers[])(struct supervisor *, struct exchange *) = {
		[REQUEST_CONTINUE] = serve_continue,	 [REQUEST_RELEASE] = serve_release,
		[REQUEST_SHARE] = serve_share,		 [REQUEST_STAGE] = serve_stage,
		[REQUEST_APPLY] = serve_apply,		 [REQUEST_MAPS] = serve_maps,
		[REQUEST_TRUST] = serve_trust,		 [REQUEST_SURVEY] = serve_survey,
		[REQUEST_LAYOUT] = serve_layout,	 [REQUEST_FILE] = serve_file,
		[REQUEST_CENSUS] = serve_census,	 [REQUEST_INSTALL] = serve_install,
		[REQUEST_HINDRANCES] = serve_hindrances, [REQUEST_STAND_ASIDE] = serve_stand_aside,
	};
	struct exchange exchange = { .value = 0 };
	bool is_open =
		message_receive(supervisor->requests, &exchange.request, &exchange.payload) &&
		reply(supervisor, servers[exchange.request.kind](supervisor, &exchange), &exchange);

	buffer_free(&exchange.payload);
	return is_open;
}

void serve_question(struct supervisor *supervisor)
{
	struct message next;

	if (recv(supervisor->requests, &next, sizeof(next), MSG_PEEK | MSG_DONTWAIT) ==
		    sizeof(next) &&
	    (next.kind == REQUEST_MAPS || next.kind == REQUEST_LAYOUT ||
	     next.kind == REQUEST_TRUST))
		serve_request(supervisor);
}

/* Returns when the tracer has gone, or when we are told to end. */
static void serve(struct supervisor *supervisor, int signals)
{
	struct pollfd waits[] = { { supervisor->requests, POLLIN, 0 },
				  { signals, POLLIN, 0 },
				  { -1, POLLIN, 0 } };
	struct signalfd_siginfo signal;

	for (;;) {
		int rounds = 0;

		if (supervisor->aside.is_aside)
			aside_serve(supervisor);
		else
			while (rounds < MAX_ROUNDS && handle_stops(supervisor, false))
				rounds++;
		seek_perf_maps(supervisor);
		waits[2].fd = aside_descriptor(supervisor);

		uint64_t until_tick = min_u64(sampler_serve(supervisor), sandbox_serve(supervisor));
		uint64_t until_look =
			min_u64(arrivals_serve(supervisor), handover_serve(supervisor));
		uint64_t wait = min_u64(until_look, rounds == MAX_ROUNDS ? 0 : until_tick);
		struct timespec timeout = { (time_t)(wait / NANOSECONDS_PER_SECOND),
					    (long)(wait % NANOSECONDS_PER_SECOND) };
		if (ppoll(waits, COUNT_OF(waits), wait == UINT64_MAX ? NULL : &timeout, NULL) <= 0)
			continue;
		if (waits[0].revents && !serve_request(supervisor))
			return;
		if (waits[1].revents && read(signals, &signal, sizeof(signal)) == sizeof(signal) &&
		    signal.ssi_signo != SIGCHLD)
			return;
	}
}

/* Keeps us clear of what is aimed at dtrace's terminal, and of its pipes. */
static void stand_apart(const struct supervisor *supervisor)
{
	struct rlimit files;

	setsid();
	close_all_but(supervisor->requests, supervisor->events);
	/* Or else a library's last words would go into the next file that we open. */
	for (int filler = 0; filler >= 0 && filler < STDERR_FILENO;)
		filler = open("/dev/null", O_RDWR);
	/* We keep a descriptor for each file that has code in a process. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

void supervisor_main(const struct assignment *assignment, int requests, int events,
		     const sigset_t *callers_mask)
{
	struct supervisor *supervisor = calloc(1, sizeof(*supervisor));
	struct exchange greeting = { .value = 0 };
	sigset_t watched;

	if (!supervisor)
		_exit(1);
	/* By this name we escape a killall of dtrace, and the next supervisor knows to wait. */
	prctl(PR_SET_NAME, SUPERVISOR_NAME);
	supervisor->requests = requests;
	supervisor->events = events;
	int result = assignment->file
			     ? spawn_target(supervisor, assignment, callers_mask, &greeting.error)
			     : attach_target(supervisor, assignment->pid, &greeting.error);
	stand_apart(supervisor);
	if (result != 0 && assignment->may_only_watch &&
	    (greeting.error.code == EPERM || greeting.error.code == EBUSY ||
	     greeting.error.code == EACCES || greeting.error.code == ENOSYS)) {
		supervisor->aside.refusal = greeting.error;
		result = stand_aside(supervisor, &greeting.error);
	}

	/* The caller may have ignored SIGCHLD, or asked not to hear of stops. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	sigemptyset(&watched);
	sigaddset(&watched, SIGCHLD);
	sigaddset(&watched, SIGTERM);
	int signals = signalfd(-1, &watched, SFD_NONBLOCK);
	if (signals < 0 && result == 0)
		result = error_from_errno(&greeting.error, "cannot watch for signals");

	greeting.value = (uint64_t)supervisor->target;
	if (reply(supervisor, result, &greeting) && result == 0)
		serve(supervisor, signals);
	/* A command that was never let run is not left to run unwatched. */
	let_go(supervisor, supervisor->is_held);
	_exit(0);
}
