/* Lays routines end to end, and fills in calls, maps, settings and the kernel's offsets. */
#include "driver/bpf/link.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <string.h>

/* The verifier takes a workspace for one that may be null. */
static const struct bpf_insn null_check[] = {
	{ BPF_JMP | BPF_JNE | BPF_K, BPF_REG_1, 0, 2, 0 },
	{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 0 },
	{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
};

static const struct {
	const char *name;
	uint8_t use;
} map_names[MAP_COUNT] = {
	[MAP_CONTROL] = { "control", BPF_PSEUDO_MAP_VALUE },
	[MAP_VARIABLES] = { "variables", BPF_PSEUDO_MAP_VALUE },
	[MAP_IMAGE] = { "image", BPF_PSEUDO_MAP_VALUE },
	[MAP_WORKSPACES] = { "workspaces", BPF_PSEUDO_MAP_FD },
	[MAP_RECORDS] = { "records", BPF_PSEUDO_MAP_FD },
	[MAP_NEWS] = { "news", BPF_PSEUDO_MAP_FD },
	[MAP_SPACES] = { "spaces", BPF_PSEUDO_MAP_VALUE },
	[MAP_ERRORS] = { "errors", BPF_PSEUDO_MAP_VALUE },
	[MAP_TALLIES] = { "tallies", BPF_PSEUDO_MAP_FD },
};

static size_t prologue_length(const struct routine *routine)
{
	return routine->is_global && routine->takes_workspace ? COUNT_OF(null_check) : 0;
}

/* Returns where it starts, or -1 without memory. */
static int64_t place_routine(struct linker *linker, const struct routine *routine)
{
	const size_t start = linker->code.count, prologue = prologue_length(routine);

	VECTOR_EACH (placement, &linker->placements)
		if (placement->routine == routine)
			return placement->start;
	if (!arena_reserve(linker->arena, &linker->code, prologue + routine->code.count) ||
	    !arena_push(linker->arena, &linker->placements,
			(struct placement){ routine, (uint32_t)start }))
		return error_no_memory(linker->error);
	memcpy(linker->code.items + start, null_check, prologue * sizeof(*null_check));
	memcpy(linker->code.items + start + prologue, routine->code.items,
	       routine->code.count * sizeof(struct bpf_insn));
	linker->code.count += prologue + routine->code.count;
	return (int64_t)start;
}

static const struct routine *find_routine(const struct linker *linker, const char *name)
{
	if (strcmp(name, "run_pass") == 0)
		return linker->pass;
	for (size_t i = 0; i < linker->alias_count; i++)
		if (strcmp(name, linker->aliases[i].name) == 0)
			return table_get_name(&linker->bpf->routines, linker->aliases[i].target);
	return table_get_name(&linker->bpf->routines, name);
}

/* A call, or the address of a loop's turn. */
static int link_routine(struct linker *linker, uint32_t at, const struct routine *routine)
{
	const int64_t start = place_routine(linker, routine);
	struct bpf_insn *instruction = &linker->code.items[at];

	if (start < 0)
		return -1;
	instruction->src_reg =
		instruction->code == (BPF_JMP | BPF_CALL) ? BPF_PSEUDO_CALL : BPF_PSEUDO_FUNC;
	instruction->imm = (int32_t)(start - at - 1);
	return 0;
}

static void set_number(struct bpf_insn *instruction, uint64_t value)
{
	instruction[0].imm = (int32_t)value;
	instruction[1].imm = (int32_t)(value >> 32);
}

static void set_map(struct bpf_insn *instruction, uint8_t use, int map, uint64_t offset)
{
	instruction->src_reg = use & 0xf;
	set_number(instruction, offset << 32 | (uint32_t)map);
}

static int link_constant(struct linker *linker, uint32_t at, uint64_t offset)
{
	struct bpf_insn *instruction = &linker->code.items[at];

	set_map(instruction, BPF_PSEUDO_MAP_VALUE, -1, offset + (uint32_t)instruction->imm);
	return arena_push(linker->arena, &linker->constant_users, at)
		       ? 0
		       : error_no_memory(linker->error);
}

static int link_data(struct linker *linker, uint32_t at, const struct reference *reference)
{
	struct buffer *constants = &linker->constants;
	const uint64_t offset = align_up(constants->size, sizeof(uint64_t));

	buffer_repeat(constants, 0, offset - constants->size);
	buffer_append(constants, reference->data, reference->data_size);
	return link_constant(linker, at, offset);
}

static int link_code_bounds(struct linker *linker, uint32_t at)
{
	struct bpf *bpf = linker->bpf;
	struct reference reference = { .data_size = CODE_BOUNDS_MAX * sizeof(uint32_t) };

	if (!bpf->code_bounds) {
		if (kallsyms_read(&bpf->symbols, linker->error) != 0)
			return -1;
		bpf->code_bounds = arena_alloc(&bpf->arena, reference.data_size);
		if (!bpf->code_bounds)
			return error_no_memory(linker->error);
		kallsyms_bound_code(&bpf->symbols, bpf->code_bounds);
	}
	reference.data = bpf->code_bounds;
	return link_data(linker, at, &reference);
}

static int link_name(struct linker *linker, uint32_t at, const char *name)
{
	struct bpf_insn *instruction = &linker->code.items[at];
	uint64_t value = 0;

	if (strcmp(name, "settings") == 0) {
		memcpy(&value, (const char *)linker->settings + instruction->imm, sizeof(value));
		set_number(instruction, value);
		return 0;
	}
	if (strchr(name, '.')) {
		const int result =
			kernel_constant(&linker->bpf->types, name, &value, linker->error);

		set_number(instruction, value);
		return result;
	}
	if (strcmp(name, "code_bounds") == 0)
		return link_code_bounds(linker, at);
	if (strcmp(name, "table") == 0)
		return link_constant(linker, at, 0);
	for (size_t i = 0; i < MAP_COUNT; i++) {
		if (strcmp(name, map_names[i].name) == 0) {
			if (i == MAP_ERRORS && maps_create_errors(linker->bpf, linker->error) != 0)
				return -1;
			set_map(instruction, map_names[i].use, linker->bpf->maps[i],
				(uint32_t)instruction->imm);
			return 0;
		}
	}

	const struct routine *routine = find_routine(linker, name);

	return routine ? link_routine(linker, at, routine)
		       : error_set(linker->error, ENOTSUP, "the bpf engine has no %s", name);
}

/* A program that may not sleep is refused for the mere mention of a helper that could. */
static void forbid_sleep(const struct linker *linker)
{
	VECTOR_EACH (instruction, &linker->code)
		if (is_call_of(instruction, BPF_FUNC_copy_from_user))
			instruction->imm = BPF_FUNC_probe_read_user;
}

int link_program(struct linker *linker, const char *entry)
{
	if (place_routine(linker, find_routine(linker, entry)) < 0)
		return -1;
	for (size_t i = 0; i < linker->placements.count; i++) {
		const struct placement placement = linker->placements.items[i];

		VECTOR_EACH (reference, &placement.routine->references) {
			const uint32_t at = placement.start +
					    (uint32_t)prologue_length(placement.routine) +
					    reference->at;

			if ((reference->routine ? link_routine(linker, at, reference->routine)
			     : reference->data	? link_data(linker, at, reference)
						: link_name(linker, at, reference->name)) != 0)
				return -1;
		}
	}
	if (!linker->settings->may_sleep)
		forbid_sleep(linker);
	return linker->constants.failed ? error_no_memory(linker->error) : 0;
}

/* To the verifier a workspace is just so many bytes. Returns the id of a pointer to one. */
static int describe_workspace(struct btf *types, int number, uint32_t size)
{
	const int byte = btf__add_int(types, "u8", 1, 0);
	const int bytes = byte < 0 ? -1 : btf__add_array(types, number, byte, size);
	const int workspace = bytes < 0 ? -1 : btf__add_struct(types, "dtrace_workspace", size);

	if (workspace < 0 || btf__add_field(types, "bytes", bytes, 0, 0) != 0)
		return -1;
	return btf__add_ptr(types, workspace);
}

static int describe_routine(struct btf *types, const struct routine *routine, int number,
			    int workspace)
{
	const int prototype = btf__add_func_proto(types, number);

	for (uint32_t i = 0; routine->is_global && i < routine->parameter_count; i++)
		if (prototype < 0 ||
		    btf__add_func_param(types, "p",
					i == 0 && routine->takes_workspace ? workspace : number) !=
			    0)
			return -1;
	return prototype < 0 ? -1
			     : btf__add_func(types, routine->name,
					     routine->is_global ? BTF_FUNC_GLOBAL : BTF_FUNC_STATIC,
					     prototype);
}

int link_describe(const struct linker *linker, struct bpf_func_info *functions)
{
	struct btf *types = btf__new_empty();
	const int number = types ? btf__add_int(types, "u64", sizeof(uint64_t), 0) : -1;
	int id = number < 0 ? -1
			    : describe_workspace(types, number,
						 (uint32_t)workspace_size(linker->settings));
	const int workspace = id;
	uint32_t size = 0;

	for (size_t i = 0; id >= 0 && i < linker->placements.count; i++) {
		id = describe_routine(types, linker->placements.items[i].routine, number,
				      workspace);
		functions[i] =
			(struct bpf_func_info){ linker->placements.items[i].start, (uint32_t)id };
	}

	const void *bytes = id < 0 ? NULL : btf__raw_data(types, &size);
	int descriptor = bytes ? bpf_btf_load(bytes, size, NULL) : error_no_memory(linker->error);

	if (bytes && descriptor < 0)
		descriptor = error_from_errno(
			linker->error,
			"the kernel refuses BTF; the bpf engine needs Linux 6.1 or later");
	btf__free(types);
	return descriptor;
}
