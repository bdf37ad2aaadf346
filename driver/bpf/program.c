/* Makes the program for some probes, loads it, and says why if the kernel refuses. */
#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/sorted.h"
#include "driver/bpf/link.h"
#include "driver/bpf/translate.h"

enum { LOG_SIZE = 16 * 1024 * 1024 - 1, LINUX_ENOTSUPP = 524 };

typedef VECTOR(uint32_t) clause_vector;

static bool add_clauses(struct arena *arena, const struct image *image, uint32_t entry,
			clause_vector *clauses)
{
	const struct image_probe *probe = IMAGE_AT(image, struct image_probe, entry);

	for (uint32_t i = 0; entry && i < probe->enabling_count; i++)
		if (!arena_push(arena, clauses, probe->enablings[i].clause))
			return false;
	return true;
}

static int compare_offsets(const void *a, const void *b)
{
	return compare_u64(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Each once, in program order, with those of ERROR. */
static bool list_clauses(struct arena *arena, const struct image *image,
			 const struct program_request *request, clause_vector *clauses)
{
	size_t kept = 0;

	for (size_t i = 0; i < request->probe_count; i++)
		if (!add_clauses(arena, image, request->probes[i]->entry, clauses))
			return false;
	if (!add_clauses(arena, image, request->probe_count ? image->error_entry : 0, clauses))
		return false;
	if (clauses->count > 0)
		qsort(clauses->items, clauses->count, sizeof(uint32_t), compare_offsets);
	VECTOR_EACH (clause, clauses)
		if (kept == 0 || *clause != clauses->items[kept - 1])
			clauses->items[kept++] = *clause;
	clauses->count = kept;
	return true;
}

static bool calls_helper(const struct linker *linker, int32_t helper)
{
	VECTOR_EACH (instruction, &linker->code)
		if (is_call_of(instruction, helper))
			return true;
	return false;
}

static int explain_refusal(const struct linker *linker, int code)
{
	const struct bpf *bpf = linker->bpf;
	struct error *error = linker->error;
	if (code == E2BIG || code == ERANGE)
		return error_set(error, E2BIG, TOO_LARGE_MESSAGE);
	if (code == EMFILE)
		return error_set(error, EMFILE, "%s", strerror(code));
	if (code == ENOMEM)
		return error_set(error, ENOMEM, "the kernel has no memory for the program");
	if (try_helper(BPF_FUNC_probe_read_kernel, BPF_REG_1) == EINVAL)
		return error_set(error, EPERM,
				 "the kernel is locked down, and forbids what the script does: "
				 "boot it without lockdown, or use -x engine=user");
	if (calls_helper(linker, BPF_FUNC_probe_write_user) &&
	    try_helper(BPF_FUNC_probe_write_user, BPF_REG_2) == EINVAL)
		return error_set(
			error, EPERM,
			"copyout() and copyoutstr() need CAP_SYS_ADMIN and a kernel that is not "
			"locked down: run dtrace as root on one, or use -x engine=user");
	if (code == EPERM || code == LINUX_ENOTSUPP)
		return error_set(error, EPERM,
				 "this kernel does not allow that kind of program: use another "
				 "provider, or a kernel that does");
	return error_set(error, EINVAL,
			 "the kernel's verifier refuses the program (%s); the bpf engine needs "
			 "Linux 6.1 or later, and %s%s",
			 strerror(code),
			 bpf->log_path ? "the reason is in " : "-x bpflog=FILE saves the reason",
			 bpf->log_path ? bpf->log_path : "");
}

static void save_log(const char *path, const char *what, const char *log)
{
	FILE *file = fopen(path, "ae");

	if (file) {
		fprintf(file, "== %s ==\n%s", what, log);
		fclose(file);
	}
}

static int load(const struct linker *linker, const struct program_request *request,
		struct bpf_prog_load_opts *options)
{
	char name[BPF_OBJ_NAME_LEN];

	snprintf(name, sizeof(name), "dt_%.12s", request->entry + strcspn(request->entry, "_") + 1);
	if (linker->bpf->log_path) {
		options->log_buf = calloc(1, LOG_SIZE);
		options->log_size = options->log_buf ? LOG_SIZE : 0;
	}

	/* With a log, libbpf tries once more after a failure, and asks for it then. */
	const int program = bpf_prog_load(request->type, name, PROGRAM_LICENCE, linker->code.items,
					  linker->code.count, options);
	const int code = errno;

	if (options->log_buf && program < 0)
		save_log(linker->bpf->log_path, request->what, options->log_buf);
	free(options->log_buf);
	return program < 0 ? explain_refusal(linker, code) : program;
}

static int describe_and_load(const struct linker *linker, const struct program_request *request)
{
	struct bpf_func_info *functions =
		arena_array(linker->arena, linker->placements.count, sizeof(*functions));
	const int types =
		functions ? link_describe(linker, functions) : error_no_memory(linker->error);
	struct bpf_prog_load_opts options;

	if (types < 0)
		return -1;
	/* libbpf checks that the padding is zeros too. */
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.expected_attach_type = request->attach_type;
	options.attach_btf_id = request->attach_btf_id;
	options.attach_btf_obj_fd = (uint32_t)request->attach_btf_descriptor;
	options.prog_flags = request->may_sleep ? BPF_F_SLEEPABLE : 0;
	options.prog_btf_fd = (uint32_t)types;
	options.func_info = functions;
	options.func_info_cnt = (uint32_t)linker->placements.count;
	options.func_info_rec_size = sizeof(*functions);

	const int program = load(linker, request, &options);

	close(types);
	return program;
}

static int link_and_load(struct linker *linker, const struct program_request *request)
{
	buffer_append(&linker->constants, request->table, request->table_size);
	if (link_program(linker, request->entry) != 0)
		return -1;
	if (linker->constant_users.count == 0)
		return describe_and_load(linker, request);

	const int constants =
		map_of_constants(linker->constants.bytes, linker->constants.size, linker->error);

	if (constants < 0)
		return -1;
	VECTOR_EACH (user, &linker->constant_users)
		linker->code.items[*user].imm = constants;

	const int program = describe_and_load(linker, request);

	close(constants);
	return program;
}

static int build(struct bpf *bpf, struct arena *arena, const struct program_request *request,
		 struct error *error)
{
	const struct alias aliases[] = {
		{ "current_ids",
		  bpf->is_on_host ? "current_ids_on_host" : "current_ids_in_namespace" },
		{ "task_ids", bpf->is_on_host ? "task_ids_on_host" : "task_ids_in_namespace" },
		{ "variable_errno", request->knows_errno ? "errno_of_event" : "variable_errno" },
		{ "argument_hook",
		  request->argument_hook ? request->argument_hook : "no_argument" },
	};
	struct settings settings = bpf->settings;
	struct linker linker = { bpf,		arena, &settings, NULL, aliases, COUNT_OF(aliases),
				 .error = error };
	clause_vector clauses = { 0 };

	if (!list_clauses(arena, bpf->image, request, &clauses))
		return error_no_memory(error);
	settings.table_size = request->table_size;
	settings.may_sleep = request->may_sleep;
	settings.is_sampled = request->type == BPF_PROG_TYPE_PERF_EVENT;
	settings.traces_function =
		request->attach_type == BPF_TRACE_FENTRY || request->attach_type == BPF_TRACE_FEXIT;
	/* A fault costs at most a pass to reach ERROR's clauses, and one to come back. */
	settings.pass_limit = 2 * clauses.count + 1;
	VECTOR_EACH (clause, &clauses)
		settings.reads_arguments |=
			clause_needs(bpf->image, IMAGE_AT(bpf->image, struct image_clause, *clause))
				.reads_arguments;
	linker.pass =
		translate_clauses(bpf, arena, clauses.items, clauses.count, request->series, error);

	const int program = linker.pass ? link_and_load(&linker, request) : -1;

	buffer_free(&linker.constants);
	return program;
}

int program_load(struct bpf *bpf, const struct program_request *request, struct error *error)
{
	struct arena arena = { 0 };
	const int program = build(bpf, &arena, request, error);

	arena_free(&arena);
	return program < 0 ? error_prefix(error, "cannot enable %s", request->what) : program;
}

bool program_run(int program, uint64_t argument)
{
	struct bpf_test_run_opts options;

	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.ctx_in = &argument;
	options.ctx_size_in = sizeof(argument);
	return bpf_prog_test_run_opts(program, &options) == 0;
}
