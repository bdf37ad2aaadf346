/*
 * Starts a command and runs it up to the point where it is held. This happens before the supervisor
 * leaves dtrace's session, so the command gets the terminal, process group, descriptors and signal
 * dispositions that a child of dtrace would.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

struct launch {
	pid_t pid;
	int status; /* the last that waitpid gave */
	struct error *error;
};

/*
 * execvp fails with EACCES for a directory that it may not search, whether or not the file is in
 * it.
 */
static bool is_on_path(const char *file)
{
	const char *directory = getenv("PATH");
	char path[PATH_MAX];

	while (directory) {
		int length = (int)strcspn(directory, ":");

		snprintf(path, sizeof(path), "%.*s%s%s", length, directory, length ? "/" : "",
			 file);
		if (access(path, F_OK) == 0)
			return true;
		directory = directory[length] ? directory + length + 1 : NULL;
	}
	return false;
}

static _Noreturn void become_command(const struct assignment *assignment, int channel,
				     const sigset_t *callers_mask, const struct sigaction *on_child)
{
	struct sigaction action;
	int report;

	if (read(channel, &report, 1) != 1)
		_exit(127);
	sigaction(SIGCHLD, on_child, NULL);
	for (int signal = 1; signal < NSIG; signal++)
		if (sigaction(signal, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	sigprocmask(SIG_SETMASK, callers_mask, NULL);
	execvpe(assignment->file, assignment->argv, assignment->envp ? assignment->envp : environ);
	report = errno;
	if (report == EACCES && !strchr(assignment->file, '/') && !is_on_path(assignment->file))
		report = ENOENT;
	send(channel, &report, sizeof(report), MSG_NOSIGNAL);
	_exit(127);
}

/* Waits for a SIGTRAP stop with the given ptrace event, and passes all else on. */
static int wait_for(struct launch *launch, int event)
{
	while (waitpid(launch->pid, &launch->status, __WALL) > 0 && WIFSTOPPED(launch->status)) {
		int seen = launch->status >> 16, signal = WSTOPSIG(launch->status);

		if (seen == event && signal == SIGTRAP)
			return 0;
		if (event == PTRACE_EVENT_STOP)
			ptrace(PTRACE_INTERRUPT, launch->pid, NULL, NULL);
		ptrace(seen == PTRACE_EVENT_STOP && signal != SIGTRAP ? PTRACE_LISTEN : PTRACE_CONT,
		       launch->pid, NULL, (long)(seen ? 0 : signal));
	}
	launch->pid = 0;
	if (WIFSIGNALED(launch->status))
		return error_set(launch->error, ECHILD, "it was killed while starting: %s",
				 strsignal(WTERMSIG(launch->status)));
	return error_set(launch->error, ECHILD, "it exited with status %d while starting",
			 WEXITSTATUS(launch->status));
}

static int start_command(struct launch *launch, const struct assignment *assignment,
			 const sigset_t *callers_mask)
{
	struct sigaction on_child;
	int channel[2], report;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0)
		return error_set(launch->error, errno, "%s", strerror(errno));
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &on_child);
	launch->pid = fork();
	if (launch->pid == 0) {
		close(channel[0]);
		become_command(assignment, channel[1], callers_mask, &on_child);
	}
	if (launch->pid < 0)
		return error_set(launch->error, errno, "%s", strerror(errno));
	close(channel[1]);
	if (seize(launch->pid) != 0)
		return explain_refusal(launch->pid, launch->error);

	send(channel[0], "", 1, MSG_NOSIGNAL);
	if (wait_for(launch, PTRACE_EVENT_EXEC) == 0)
		return 0;
	if (recv(channel[0], &report, sizeof(report), MSG_DONTWAIT) == sizeof(report))
		error_set(launch->error, report, "%s", strerror(report));
	return -1;
}

static int run_to(struct launch *launch, uint64_t address)
{
	int memory = proc_open_memory(launch->pid), result = 0;
	struct registers registers;
	uint8_t original;

	if (!registers_get(launch->pid, &registers) ||
	    pread(memory, &original, 1, (off_t)address) != 1)
		result = error_from_errno(launch->error, "cannot read its memory");
	if (result == 0 && registers.pc != address) {
		if (pwrite(memory, &machine.breakpoint, 1, (off_t)address) != 1)
			result = error_from_errno(launch->error, "cannot write its memory");
		else if (ptrace(PTRACE_CONT, launch->pid, NULL, NULL), wait_for(launch, 0) != 0)
			result = -1;
		else if (pwrite(memory, &original, 1, (off_t)address) != 1 ||
			 !registers_get(launch->pid, &registers) ||
			 registers.pc != address + machine.breakpoint_advance)
			result = error_set(launch->error, ECHILD, "it trapped while starting");
		registers.pc = address;
		registers_set(launch->pid, &registers);
	}
	close(memory);
	return result;
}

/* Looks names up in the file that is mapped at an address; those that it lacks stay 0. */
static void look_up(pid_t pid, uint64_t address, const char *const *names, uint64_t *addresses)
{
	struct buffer maps = { 0 };
	struct object *object = NULL;
	struct mapped_file file;
	bool is_found = false;
	struct mapping mapping;
	struct error unused;
	uint64_t bias;

	proc_read(pid, "maps", &maps);
	for (const char *line = buffer_text(&maps); !is_found && mapping_next(&line, &mapping);)
		is_found = mapping.is_executable && mapping.end > address;
	if (is_found && mapped_file_find(pid, &mapping, &file))
		object = mapped_file_open(&file, &unused);
	for (size_t i = 0; object && names[i]; i++) {
		uint64_t found = object_address_of(object, names[i]);

		if (found && object_bias(object, mapping.start, mapping.offset, &bias))
			addresses[i] = found + bias;
	}
	object_close(object);
	buffer_free(&maps);
}

/* The loader calls its debugger hook once the libraries are in, and before their initialisers. */
static int run_to_libraries(struct launch *launch, uint64_t loader, uint64_t entry)
{
	enum { HOOK, STATE };
	uint64_t found[2] = { 0 };
	struct r_debug state = { .r_state = RT_CONSISTENT };

	look_up(launch->pid, loader, (const char *[]){ "_dl_debug_state", "_r_debug", NULL },
		found);
	if (!found[HOOK])
		return run_to(launch, entry);
	while (run_to(launch, found[HOOK]) == 0) {
		proc_peek(launch->pid, found[STATE], &state, sizeof(state));
		if (state.r_state == RT_CONSISTENT)
			return 0;
		ptrace(PTRACE_SINGLESTEP, launch->pid, NULL, NULL);
		if (wait_for(launch, 0) != 0)
			break;
	}
	return -1;
}

static int run_to_hold_point(struct launch *launch, enum hold_point point)
{
	struct loaded_program program = loaded_program_of(launch->pid);

	if (point == HOLD_EXEC)
		return 0;
	/* In "ld.so PROGRAM", the program comes with the libraries. */
	if (loaded_is_loader_command(launch->pid)) {
		if (run_to_libraries(launch, program.entry, program.entry) != 0)
			return -1;
		if (point == HOLD_PREINIT)
			return 0;
		program = loaded_program_of(launch->pid);
	}
	if (point == HOLD_MAIN)
		look_up(launch->pid, program.entry, (const char *[]){ "main", NULL },
			&program.entry);
	else if (!program.loader)
		return 0;
	return point == HOLD_PREINIT ? run_to_libraries(launch, program.loader, program.entry)
				     : run_to(launch, program.entry);
}

static int park(struct launch *launch)
{
	ptrace(PTRACE_INTERRUPT, launch->pid, NULL, NULL);
	ptrace(PTRACE_CONT, launch->pid, NULL, NULL);
	return wait_for(launch, PTRACE_EVENT_STOP);
}

int spawn_target(struct supervisor *supervisor, const struct assignment *assignment,
		 const sigset_t *callers_mask, struct error *error)
{
	struct launch launch = { .error = error };

	if (start_command(&launch, assignment, callers_mask) != 0 ||
	    check_program(launch.pid, error) != 0 || park(&launch) != 0 ||
	    run_to_hold_point(&launch, assignment->hold_point) != 0 || park(&launch) != 0) {
		if (launch.pid > 0 && kill(launch.pid, SIGKILL) == 0)
			while (waitpid(launch.pid, &launch.status, __WALL) > 0)
				ptrace(PTRACE_CONT, launch.pid, NULL, NULL);
		return -1;
	}

	struct task *task = task_add(supervisor, launch.pid);
	task_join(task, process_new(launch.pid));
	process_read_name(task->process);
	task->is_parked = true;
	supervisor->target = launch.pid;
	report_lost_privilege(supervisor, task->process);
	supervisor->lineage = (struct lineage){ getpid(), assignment->tracer };
	supervisor->was_spawned = supervisor->is_held = supervisor->is_parking = true;
	return 0;
}
