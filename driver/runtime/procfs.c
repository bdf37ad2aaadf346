/* What /proc knows about a live thread, in the shapes that D wants. See proc(5). */
#include "driver/runtime/procfs.h"

#include <fcntl.h>
#include <time.h>

#include "base/macros.h"
#include "dif/structs.h"
#include "driver/runtime/system_call.h"
#include "driver/runtime/text.h"

enum {
	PATH_SIZE = 128,
	LINE_SIZE = 768,
	LINK_SIZE = 4097,
	CHUNK_SIZE = 256,
	ANCESTORS_MAX = 4096,
	NANOSECONDS = 1000000000,
	DATA_MODEL_LP64 = 2,
};

/* Fields of the stat file, numbered as in proc(5). */
enum stat_field {
	STAT_STATE = 3,
	STAT_PPID,
	STAT_PGRP,
	STAT_SESSION,
	STAT_TTY,
	STAT_FLAGS = 9,
	STAT_PRIORITY = 18,
	STAT_THREADS = 20,
	STAT_START_STACK = 28,
	STAT_PROCESSOR = 39,
	STAT_POLICY = 41,
};

/* With a tid of 0, the whole process. */
struct task {
	int pid;
	int tid;
};

struct path {
	char bytes[PATH_SIZE];
	size_t length;
};

static void put_text(char *to, size_t size, struct text text)
{
	const size_t length = min_u64(text.length, size - 1);

	__builtin_memmove(to, text.bytes, length);
	to[length] = '\0';
}

static void path_add(struct path *path, struct text text)
{
	put_text(path->bytes + path->length, sizeof(path->bytes) - path->length, text);
	path->length = min_u64(path->length + text.length, sizeof(path->bytes) - 1);
}

static void path_add_number(struct path *path, int number)
{
	char digits[TEXT_NUMBER_SIZE];

	path_add(path, text_from_integer(digits, number, 10));
}

static void path_begin(struct path *path, struct task task, struct text file)
{
	path->length = 0;
	path_add(path, TEXT_LITERAL("/proc/"));
	if (task.pid == 0) {
		path_add(path, task.tid ? TEXT_LITERAL("thread-self") : TEXT_LITERAL("self"));
	} else {
		path_add_number(path, task.pid);
		if (task.tid) {
			path_add(path, TEXT_LITERAL("/task/"));
			path_add_number(path, task.tid);
		}
	}
	path_add(path, TEXT_LITERAL("/"));
	path_add(path, file);
}

static long open_path(const struct path *path)
{
	return system_call(SYS_openat, AT_FDCWD, (long)path->bytes, O_RDONLY | O_CLOEXEC, 0);
}

/* The start of a file; empty if it cannot be read. */
static struct text read_file(struct task task, struct text file, char *to, size_t size)
{
	struct path path;

	path_begin(&path, task, file);

	const long descriptor = open_path(&path);

	if (descriptor < 0)
		return (struct text){ to, 0 };

	const long length = system_call(SYS_read, descriptor, (long)to, (long)size, 0);

	system_call(SYS_close, descriptor, 0, 0, 0);
	return (struct text){ to, length < 0 ? 0 : (size_t)length };
}

/* The rest of the first line that starts with prefix; empty if there is none. */
static struct text read_line(const struct path *path, struct text prefix, char to[LINE_SIZE])
{
	const long descriptor = open_path(path);
	struct text line = { to, 0 };
	char chunk[CHUNK_SIZE] = { 0 };
	bool is_found = false;

	for (long size = descriptor >= 0; size > 0 && !is_found;) {
		size = system_call(SYS_read, descriptor, (long)chunk, sizeof(chunk), 0);
		for (long i = 0; i < size && !is_found; i++) {
			if (chunk[i] != '\n' && line.length < LINE_SIZE)
				to[line.length++] = chunk[i];
			else if (chunk[i] == '\n' && !(is_found = text_starts_with(line, prefix)))
				line.length = 0;
		}
	}
	if (descriptor >= 0)
		system_call(SYS_close, descriptor, 0, 0, 0);
	return is_found ? text_from(line, prefix.length) : (struct text){ to, 0 };
}

static struct text read_link(const struct path *path, char *to, size_t size)
{
	const long length =
		system_call(SYS_readlinkat, AT_FDCWD, (long)path->bytes, (long)to, (long)size - 1);

	return (struct text){ to, length < 0 ? 0 : (size_t)length };
}

static struct text word_at(struct text line, unsigned int index)
{
	struct text word = text_token(line, TEXT_LITERAL(" \t\n"));

	for (; index > 0; index--) {
		line = text_from(line, (size_t)(word.bytes - line.bytes) + word.length);
		word = text_token(line, TEXT_LITERAL(" \t\n"));
	}
	return word;
}

static int64_t number_at(struct text line, unsigned int index)
{
	return text_to_integer(word_at(line, index), 10);
}

/* The fields after the command's name, which may itself hold spaces and parentheses. */
static struct text read_stat(struct task task, char to[LINE_SIZE])
{
	const struct text stat = read_file(task, TEXT_LITERAL("stat"), to, LINE_SIZE);

	return text_from(stat, (size_t)(text_last_index(stat, TEXT_LITERAL(")"), INT64_MAX) + 1));
}

static int64_t stat_number(struct text stat, enum stat_field field)
{
	return number_at(stat, field - STAT_STATE);
}

static int64_t read_stat_number(struct task task, enum stat_field field)
{
	char line[LINE_SIZE];

	return stat_number(read_stat(task, line), field);
}

struct identity {
	uint32_t real;
	uint32_t effective;
};

static struct identity read_identity(struct task task, struct text label)
{
	char bytes[LINE_SIZE];
	struct path path;

	path_begin(&path, task, TEXT_LITERAL("status"));

	const struct text line = read_line(&path, label, bytes);

	return (struct identity){ (uint32_t)number_at(line, 0), (uint32_t)number_at(line, 1) };
}

static int process_id(struct task task)
{
	return task.pid ? task.pid : (int)system_call(SYS_getpid, 0, 0, 0, 0);
}

static bool is_progeny_of(struct task task, uint64_t ancestor)
{
	int pid = process_id(task);

	for (int i = 0; i < ANCESTORS_MAX && pid > 0 && (uint64_t)pid != ancestor; i++)
		pid = (int)read_stat_number((struct task){ pid, 0 }, STAT_PPID);
	return (uint64_t)pid == ancestor;
}

static uint32_t current_cpu(struct task task)
{
	uint32_t cpu = 0;

	if (task.pid)
		return (uint32_t)read_stat_number(task, STAT_PROCESSOR);
	system_call(SYS_getcpu, (long)&cpu, 0, 0, 0);
	return cpu;
}

static uint64_t time_on_cpu(struct task task)
{
	struct timespec time = { 0, 0 };
	char line[PATH_SIZE];

	if (task.pid)
		return (uint64_t)number_at(
			read_file(task, TEXT_LITERAL("schedstat"), line, sizeof(line)), 0);
	system_call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, (long)&time, 0, 0);
	return (uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_nsec;
}

/* Any tid but 0 makes a path name the thread. */
static struct task thread_of(int pid, int tid)
{
	return (struct task){ pid, pid ? tid : 1 };
}

uint64_t procfs_value(int pid, int tid, enum host_value which, uint64_t index)
{
	const struct task task = thread_of(pid, tid);

	switch (which) {
	case HOST_CPU:
		return current_cpu(task);
	case HOST_VTIMESTAMP:
		return time_on_cpu(task);
	case HOST_PPID:
		return (uint64_t)(pid ? read_stat_number(task, STAT_PPID)
				      : system_call(SYS_getppid, 0, 0, 0, 0));
	case HOST_UID:
		return pid ? read_identity(task, TEXT_LITERAL("Uid:")).effective
			   : (uint64_t)system_call(SYS_geteuid, 0, 0, 0, 0);
	case HOST_GID:
		return pid ? read_identity(task, TEXT_LITERAL("Gid:")).effective
			   : (uint64_t)system_call(SYS_getegid, 0, 0, 0, 0);
	case HOST_PROGENY_OF:
		return is_progeny_of(task, index);
	default:
		return 0;
	}
}

static void describe_name(struct task task, char *to, size_t size)
{
	const struct text name = read_file(task, TEXT_LITERAL("comm"), to, size);

	/* The last byte is a newline, or one too many. */
	if (name.length > 0)
		to[name.length - 1] = '\0';
}

static void describe_link(struct task task, struct text file, char *to, size_t size)
{
	struct path path;

	path_begin(&path, task, file);
	read_link(&path, to, size);
}

static void describe_arguments(struct task task, struct dif_psinfo *info)
{
	char *arguments = info->pr_psargs;
	size_t length =
		read_file(task, TEXT_LITERAL("cmdline"), arguments, sizeof(info->pr_psargs) - 1)
			.length;
	char chunk[CHUNK_SIZE] = { 0 };
	struct path path;

	for (size_t i = 0; i + 1 < length; i++)
		if (arguments[i] == '\0')
			arguments[i] = ' ';
	path_begin(&path, task, TEXT_LITERAL("cmdline"));

	const long descriptor = open_path(&path);

	for (long size = descriptor >= 0; size > 0;) {
		size = system_call(SYS_read, descriptor, (long)chunk, sizeof(chunk), 0);
		for (long i = 0; i < size; i++)
			info->pr_argc += chunk[i] == '\0';
	}
	if (descriptor >= 0)
		system_call(SYS_close, descriptor, 0, 0, 0);
}

/* The process's stack starts with argc, then argv and envp, each ended by a null pointer. */
static void describe_family(struct task task, struct dif_psinfo *info)
{
	char line[LINE_SIZE];
	const struct text stat = read_stat(task, line);
	const uint64_t stack = (uint64_t)stat_number(stat, STAT_START_STACK);

	info->pr_nlwp = (int32_t)stat_number(stat, STAT_THREADS);
	info->pr_ppid = (int32_t)stat_number(stat, STAT_PPID);
	info->pr_pgid = (int32_t)stat_number(stat, STAT_PGRP);
	info->pr_sid = (int32_t)stat_number(stat, STAT_SESSION);
	info->pr_ttydev = (uint32_t)stat_number(stat, STAT_TTY);
	if (stack) {
		info->pr_argv = stack + sizeof(uint64_t);
		info->pr_envp = info->pr_argv + ((uint64_t)info->pr_argc + 1) * sizeof(uint64_t);
	}
}

static void describe_process(struct task task, struct dif_psinfo *info)
{
	const struct task process = { task.pid, 0 };
	const struct identity user = read_identity(task, TEXT_LITERAL("Uid:"));
	const struct identity group = read_identity(task, TEXT_LITERAL("Gid:"));

	info->pr_pid = process_id(task);
	info->pr_uid = user.real;
	info->pr_euid = user.effective;
	info->pr_gid = group.real;
	info->pr_egid = group.effective;
	info->pr_dmodel = DATA_MODEL_LP64;
	describe_name(process, info->pr_fname, sizeof(info->pr_fname));
	/* The first thread shows none of this once it has exited. */
	describe_arguments(task, info);
	describe_family(task, info);
}

/* A thread that asks about itself is in no call, and the file of one that runs has no number. */
static int16_t call_number(struct task task)
{
	char bytes[TEXT_NUMBER_SIZE];
	const struct text line =
		task.pid ? read_file(task, TEXT_LITERAL("syscall"), bytes, sizeof(bytes))
			 : TEXT_LITERAL("");

	if (line.length == 0 || text_starts_with(line, TEXT_LITERAL("running")))
		return DIF_NO_SYSCALL;
	return (int16_t)number_at(line, 0);
}

/* A thread that fires a probe is running, even if the tracer has stopped it to do so. */
static void describe_thread(struct task task, struct dif_lwpsinfo *info)
{
	static const char classes[][sizeof(info->pr_clname)] = DIF_CLASS_NAMES;
	char line[LINE_SIZE];
	const struct text stat = read_stat(task, line);
	const uint64_t policy = (uint64_t)stat_number(stat, STAT_POLICY);

	info->pr_flag = (int32_t)stat_number(stat, STAT_FLAGS);
	info->pr_lwpid = task.pid ? task.tid : (int32_t)system_call(SYS_gettid, 0, 0, 0, 0);
	info->pr_state = DIF_STATE_ON_CPU;
	info->pr_sname = 'O';
	info->pr_syscall = call_number(task);
	info->pr_pri = (int32_t)stat_number(stat, STAT_PRIORITY);
	info->pr_onpro = (int32_t)stat_number(stat, STAT_PROCESSOR);
	if (policy < COUNT_OF(classes))
		__builtin_memcpy(info->pr_clname, classes[policy], sizeof(info->pr_clname));
	describe_name(task, info->pr_name, sizeof(info->pr_name));
}

/* False if the task cannot see that mount. */
static bool describe_mount(struct task task, int mount, struct dif_fileinfo *info)
{
	enum { MOUNT_POINT_WORD = 3 };
	char bytes[LINE_SIZE];
	struct path prefix = { .length = 0 };
	struct path path;

	path_add_number(&prefix, mount);
	path_add(&prefix, TEXT_LITERAL(" "));
	path_begin(&path, task, TEXT_LITERAL("mountinfo"));

	const struct text line =
		read_line(&path, (struct text){ prefix.bytes, prefix.length }, bytes);
	const int64_t separator = text_index(line, TEXT_LITERAL(" - "), 0);

	if (separator == TEXT_NOT_FOUND)
		return false;
	put_text(info->fi_mount, sizeof(info->fi_mount), word_at(line, MOUNT_POINT_WORD));
	put_text(info->fi_fs, sizeof(info->fi_fs), word_at(text_from(line, (size_t)separator), 1));
	return true;
}

static int64_t read_descriptor_field(struct task task, int descriptor, struct text label,
				     unsigned int base)
{
	char line[LINE_SIZE];
	struct path path;

	path_begin(&path, task, TEXT_LITERAL("fdinfo/"));
	path_add_number(&path, descriptor);
	return text_to_integer(read_line(&path, label, line), base);
}

/* A path that has been cut no longer ends with the file's name. */
static __attribute__((noinline)) void describe_long_name(const struct path *link,
							 struct dif_fileinfo *info)
{
	char whole[LINK_SIZE];

	__builtin_memset(info->fi_name, 0, sizeof(info->fi_name));
	put_text(info->fi_name, sizeof(info->fi_name),
		 text_basename(read_link(link, whole, sizeof(whole))));
}

static void describe_file(struct task task, int descriptor, struct dif_fileinfo *info)
{
	const struct text none = TEXT_LITERAL("<none>");
	struct path path;

	path_begin(&path, task, TEXT_LITERAL("fd/"));
	path_add_number(&path, descriptor);

	const struct text name = read_link(&path, info->fi_pathname, sizeof(info->fi_pathname));
	const bool is_path = text_starts_with(name, TEXT_LITERAL("/"));

	put_text(info->fi_name, sizeof(info->fi_name), name.length ? text_basename(name) : none);
	put_text(info->fi_dirname, sizeof(info->fi_dirname), is_path ? text_dirname(name) : none);
	put_text(info->fi_fs, sizeof(info->fi_fs), none);
	put_text(info->fi_mount, sizeof(info->fi_mount), none);
	if (name.length == 0) {
		put_text(info->fi_pathname, sizeof(info->fi_pathname), none);
		return;
	}
	if (name.length == sizeof(info->fi_pathname) - 1)
		describe_long_name(&path, info);
	info->fi_offset = read_descriptor_field(task, descriptor, TEXT_LITERAL("pos:"), 10);
	info->fi_oflags =
		(int32_t)read_descriptor_field(task, descriptor, TEXT_LITERAL("flags:"), 8);

	const int mount = (int)read_descriptor_field(task, descriptor, TEXT_LITERAL("mnt_id:"), 10);

	/* The path starts at the reader's root, and so must its mount point, if we can see that. */
	if (is_path && !describe_mount(thread_of(0, 0), mount, info) && task.pid)
		describe_mount(task, mount, info);
}

void procfs_describe(int pid, int tid, enum host_object which, uint64_t index, void *to,
		     size_t size)
{
	const struct task task = thread_of(pid, tid);

	switch (which) {
	case HOST_EXECNAME:
		describe_name((struct task){ pid, 0 }, to, size);
		break;
	case HOST_THREADNAME:
		describe_name(task, to, size);
		break;
	case HOST_CWD:
		describe_link(task, TEXT_LITERAL("cwd"), to, size);
		break;
	case HOST_ROOT:
		describe_link(task, TEXT_LITERAL("root"), to, size);
		break;
	case HOST_PSINFO:
		describe_process(task, to);
		break;
	case HOST_LWPSINFO:
		describe_thread(task, to);
		break;
	case HOST_CPUINFO:
		((struct dif_cpuinfo *)to)->cpu_id = (int32_t)current_cpu(task);
		break;
	case HOST_FILEINFO:
		describe_file(task, (int)index, to);
		break;
	default:
		break;
	}
}
