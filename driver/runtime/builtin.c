/* Built-in variables. Those that are costly, or must hold still, are asked for once a firing. */
#include "base/task_name.h"
#include "dif/extensions.h"
#include "dif/structs.h"
#include "driver/runtime/context.h"

enum { TASK_NAME_SIZE = 64, STACK_DEPTH_MAX = 2048 };

static bool is_first_use(struct context *context, enum known which)
{
	const bool is_first = !(context->known & which);

	context->known |= which;
	return is_first;
}

uint64_t builtin_timestamp(struct context *context)
{
	if (is_first_use(context, KNOWN_TIMESTAMP))
		context->timestamp = host_value(context, HOST_TIMESTAMP, 0);
	return context->timestamp;
}

uint32_t builtin_cpu(struct context *context)
{
	if (is_first_use(context, KNOWN_CPU))
		context->cpu = (uint32_t)host_value(context, HOST_CPU, 0);
	return context->cpu;
}

void count_drop(struct context *context, enum counter counter)
{
	struct slot *slot = context->slot;

	SHARED_STORE(slot->drop_cpu, builtin_cpu(context));
	SHARED_STORE(slot->counters[counter], slot->counters[counter] + 1);
}

static uint64_t walltimestamp(struct context *context)
{
	if (is_first_use(context, KNOWN_WALLTIMESTAMP) || !context->walltimestamp)
		context->walltimestamp = host_value(context, HOST_WALLTIMESTAMP, 0);
	return context->walltimestamp;
}

/* The script's string constant that starts with this name, as a D address; or 0. */
static uint64_t long_name_for(const struct image *image, struct text name)
{
	const struct image_long_name *entry;

	for (uint32_t at = image->long_names; at; at = entry->next) {
		entry = IMAGE_AT(image, struct image_long_name, at);
		if (text_starts_with(name, text_of((const char *)entry->cut, TASK_NAME_LENGTH)))
			return region_address(REGION_IMAGE, entry->text);
	}
	return 0;
}

/* See struct image_long_name. If the whole name is not known, the script's is taken for it. */
static uint64_t describe_program(struct context *context)
{
	const struct image *image = context->image;
	char *name = scratch_take(context, TASK_NAME_SIZE);

	if (!name)
		return 0;
	host_describe(context, HOST_EXECNAME, 0, name, TASK_NAME_SIZE);

	const uint64_t cut = scratch_address(context, name);

	if (name[TASK_NAME_LENGTH - 1] == '\0')
		return cut;

	const uint64_t spelt = long_name_for(image, text_within(name, TASK_NAME_SIZE));

	/* A recording gets the whole name in any case, so that an edited script can have it. */
	char *whole =
		spelt || image->journal.size ? scratch_take(context, PROGRAM_NAME_SIZE) : NULL;

	if (!whole)
		return cut;
	host_describe(context, HOST_PROGRAM, 0, whole, PROGRAM_NAME_SIZE);
	if (!spelt)
		return cut;
	return whole[0] != '\0' ? scratch_address(context, whole) : spelt;
}

static uint64_t execname(struct context *context)
{
	if (is_first_use(context, KNOWN_EXECNAME) || !context->execname)
		context->execname = describe_program(context);
	if (context->fault)
		context->execname = 0;
	return context->execname;
}

static uint64_t argument(struct context *context, uint64_t index)
{
	if (index < context->argument_count)
		return context->arguments[index];
	return host_value(context, HOST_ARGUMENT, index);
}

static uint64_t caller(struct context *context, enum host_object stack)
{
	uint64_t frames[2];

	host_describe(context, stack, 0, frames, sizeof(frames));
	return frames[1];
}

static uint64_t stack_depth(struct context *context, enum host_object stack)
{
	const uint64_t scratch_used = context->scratch_used;
	uint64_t *frames = scratch_take(context, STACK_DEPTH_MAX * sizeof(*frames));
	uint64_t depth = 0;

	if (!frames)
		return 0;
	host_describe(context, stack, 0, frames, STACK_DEPTH_MAX * sizeof(*frames));
	while (depth < STACK_DEPTH_MAX && frames[depth])
		depth++;
	context->scratch_used = scratch_used;
	return depth;
}

/* A simulated event may state these outright. */
static uint64_t derived_variable(struct context *context, uint64_t variable)
{
	const uint64_t given = host_value(context, HOST_OVERRIDE, variable);

	if (given || variable == DIF_VAR_IPL)
		return given;
	if (variable == DIF_VAR_CURTHREAD)
		return region_address(REGION_THREADS, (uint32_t)host_value(context, HOST_TID, 0));
	if (variable == DIF_VAR_CALLER || variable == DIF_VAR_UCALLER)
		return caller(context,
			      variable == DIF_VAR_CALLER ? HOST_KERNEL_STACK : HOST_USER_STACK);
	return stack_depth(context,
			   variable == DIF_VAR_STACKDEPTH ? HOST_KERNEL_STACK : HOST_USER_STACK);
}

static uint64_t zone_name(struct context *context)
{
	char name[TASK_NAME_SIZE] __attribute__((aligned(sizeof(uint64_t))));

	host_describe(context, HOST_ZONENAME, 0, name, sizeof(name));
	return name[0] ? scratch_text(context, text_within(name, sizeof(name)))
		       : region_address(REGION_IMAGE, context->image->zone_name);
}

uint64_t builtin_variable(struct context *context, uint64_t variable, uint64_t subscript)
{
	switch (variable) {
	case DIF_VAR_ARG0 ... DIF_VAR_ARG9:
		return argument(context, variable - DIF_VAR_ARG0);
	case DIF_VAR_ARGS:
		return argument(context, subscript);
	case DIF_VAR_UREGS:
		return host_value(context, HOST_USER_REGISTER, subscript);
	case DIF_VAR_TIMESTAMP:
		return builtin_timestamp(context);
	case DIF_VAR_VTIMESTAMP:
		return host_value(context, HOST_VTIMESTAMP, 0);
	case DIF_VAR_WALLTIMESTAMP:
		return walltimestamp(context);
	case DIF_VAR_EPID:
		return context->epid;
	case DIF_VAR_ID:
		return context->probe->id;
	case DIF_VAR_PROBEPROV ... DIF_VAR_PROBENAME:
		return region_address(REGION_IMAGE,
				      context->probe->fields[variable - DIF_VAR_PROBEPROV]);
	case DIF_VAR_CURTHREAD:
	case DIF_VAR_IPL:
	case DIF_VAR_STACKDEPTH:
	case DIF_VAR_USTACKDEPTH:
	case DIF_VAR_CALLER:
	case DIF_VAR_UCALLER:
		return derived_variable(context, variable);
	case DIF_VAR_PID:
		return host_value(context, HOST_PID, 0);
	case DIF_VAR_TID:
		return host_value(context, HOST_TID, 0);
	case DIF_VAR_PPID:
		return host_value(context, HOST_PPID, 0);
	case DIF_VAR_UID:
		return host_value(context, HOST_UID, 0);
	case DIF_VAR_GID:
		return host_value(context, HOST_GID, 0);
	case DIF_VAR_ERRNO:
		return host_value(context, HOST_ERRNO, 0);
	case DIF_VAR_CPU:
		return builtin_cpu(context);
	case DIF_VAR_EXECNAME:
		return execname(context);
	case DIF_VAR_ZONENAME:
		return zone_name(context);
	case DIF_VAR_THREADNAME:
		return scratch_describe(context, HOST_THREADNAME, 0, TASK_NAME_SIZE);
	case DIF_VAR_CWD:
		return scratch_describe(context, HOST_CWD, 0, DIF_PATH_SIZE);
	case DIF_VAR_ROOT:
		return scratch_describe(context, HOST_ROOT, 0, DIF_PATH_SIZE);
	case DIF_VAR_CURPSINFO:
		return scratch_describe(context, HOST_PSINFO, 0, sizeof(struct dif_psinfo));
	case DIF_VAR_CURLWPSINFO:
		return scratch_describe(context, HOST_LWPSINFO, 0, sizeof(struct dif_lwpsinfo));
	case DIF_VAR_CURCPU:
		return scratch_describe(context, HOST_CPUINFO, 0, sizeof(struct dif_cpuinfo));
	default:
		return fault(context, DTRACEFLT_ILLOP, 0);
	}
}
