/*
 * Sizes and lays out the kernel's memory. None of it is sparse, so each part follows the clauses.
 */
#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "driver/bpf/bpf.h"
#include "driver/bpf/spaces_abi.h"
#include "driver/core.h"
#include "driver/runtime/arithmetic.h"
#include "driver/runtime/histogram.h"

/* The kernel gives this inode to the first PID namespace. */
#define HOST_PID_NAMESPACE 0xeffffffcU

enum {
	PAGE = 4096,
	WORD = sizeof(uint64_t),
	ROOM_FOR_ERRORS = 256 * 1024,
	ROOM_FOR_TRAILS = 16 * 1024 * 1024,
	TICK_SECONDS_KEPT = 60,
	ROOM_FOR_ARGUMENTS = 8 * 1024,
	ROOM_FOR_LATE_PROBES = 8 * 1024 * 1024,
	UNKNOWN_SCRATCH_MIN = 240 * 1024,
	UNKNOWN_SCRATCH_SHARE = 20, /* of bufsize */
	WORKSPACES_SIZE_PER_CPU = 2 * 1024 * 1024,
	WORKSPACES_PER_CPU_MIN = 4,
	BYTES_PER_BUCKET = 64,
	AREA_SIZE_MAX =
		256 * 1024 * 1024, /* the verifier allows no greater offset than twice this */
};

/* What all the enablings together can use. */
struct survey {
	uint64_t scratch;
	uint64_t record_size;
	uint64_t buffer_size;	  /* UINT64_MAX unless few records can come */
	uint64_t fixed_tallies;	  /* bytes, for the aggregations that have one key each */
	uint64_t varying_tallies; /* bytes, if aggsize fills with the bulkiest of the others */
	bool takes_stack;
	bool walks_user_stack;
	bool is_recorded;
	bool has_struct_arguments;
	bool keeps_notes;
	bool reads_vtimestamp;
};

static uint64_t power_of_two_from(uint64_t least)
{
	uint64_t power = 1;

	while (power < least)
		power *= 2;
	return power;
}

static void survey_aggregation(const struct image *image, const struct image_clause *clause,
			       const struct image_action *action, uint64_t uses,
			       struct survey *survey)
{
	uint64_t key_size = 0;

	for (const struct image_action *key = clause_first_key(clause, action); key < action; key++)
		if (key->role == ROLE_KEY)
			key_size +=
				key_room(key->kind == DTRACEACT_DIFEXPR ? key->passing : PASS_BYTES,
					 key->size);

	const uint64_t size = sizeof(struct tally) + key_size +
			      (uint64_t)WORD * aggregation_value_words(action->kind, action->size);
	const uint64_t most =
		image->aggregation_size / ((uint64_t)action->offset + action->size) * size;

	/* Firings that add a key at the same moment each leave a tally. */
	if (key_size == 0)
		survey->fixed_tallies += min_u64(2 * uses * size, most);
	else
		survey->varying_tallies = max_u64(survey->varying_tallies, most);
}

static void survey_clause(const struct image *image, const struct image_clause *clause,
			  uint64_t uses, struct survey *survey)
{
	const struct clause_needs needs = clause_needs(image, clause);

	survey->scratch += min_u64(needs.scratch, image->scratch.size);
	if (needs.takes_unknown_scratch)
		survey->scratch +=
			max_u64(UNKNOWN_SCRATCH_MIN, image->buffer_size / UNKNOWN_SCRATCH_SHARE) /
			2;
	survey->takes_stack |= needs.takes_stack;
	survey->reads_vtimestamp |= needs.reads_vtimestamp;
	survey->walks_user_stack |= needs.walks_user_stack;
	survey->record_size = max_u64(survey->record_size, clause->record_size);
	for (uint32_t i = 0; i < clause->action_count; i++)
		if (DTRACEACT_ISAGG(clause->actions[i].kind))
			survey_aggregation(image, clause, &clause->actions[i], uses, survey);
}

static uint64_t firings_between_snapshots(const struct probe *probe)
{
	if (probe->provider == &dtrace_provider)
		return 1;
	return probe_is_tick(probe) ? TICK_SECONDS_KEPT * NANOSECONDS_PER_SECOND / probe->data + 1
				    : UINT32_MAX;
}

/* A clause that has matched nothing, or only in processes, may get any number of probes later. */
static bool may_gain_probes(const struct clause *clause, const struct probe *example)
{
	return !example || probe_is_in_process(example) || !clause->source->probe.provider[0] ||
	       probe_is_glob(clause->source->probe.provider);
}

static int take_survey(const struct driver *driver, const struct image *image,
		       struct survey *survey, struct error *error)
{
	const struct enablings *enablings = &driver->enablings;
	struct use {
		uint64_t probes, firings;
		const struct probe *example;
	} *uses = calloc(enablings->clauses.count + 1, sizeof(*uses));

	if (!uses)
		return error_no_memory(error);
	VECTOR_EACH (enabling, &enablings->list) {
		struct use *use = &uses[enabling->clause];

		*use = (struct use){ use->probes + 1,
				     use->firings + firings_between_snapshots(enabling->probe),
				     enabling->probe };
		survey->has_struct_arguments |= enabling->probe->provider->argument_type != NULL;
		survey->keeps_notes |= keeps_notes(enabling->probe);
	}
	for (size_t i = 0; i < enablings->clauses.count; i++) {
		const struct clause *clause = &enablings->clauses.items[i];
		const bool is_own = uses[i].probes == 1 && uses[i].firings < UINT32_MAX;
		const bool is_open = !is_own && may_gain_probes(clause, uses[i].example);
		const uint64_t firings = is_open || clause->image->speculates
						 ? UINT32_MAX
						 : min_u64(uses[i].firings, UINT32_MAX);

		survey_clause(image, clause->image, is_open ? UINT32_MAX : uses[i].probes, survey);
		survey->buffer_size += min_u64(firings * align_up(clause->image->record_size, WORD),
					       image->buffer_size);
	}
	free(uses);
	return 0;
}

static void place(uint64_t *end, uint64_t *offset, uint64_t size)
{
	*offset = *end;
	*end += align_up(size, WORD);
}

static void plan_workspace(const struct image *image, const struct survey *survey,
			   struct settings *settings)
{
	uint64_t end = sizeof(struct workspace), unused;

	settings->locals_size = image->locals.size;
	settings->key_words[KEY_OF_AGGREGATION] = image->aggregation_key.size / WORD;
	settings->key_words[KEY_OF_VARIABLE] = image->dynamic_key.size / WORD;
	settings->scratch_size = align_up(min_u64(2 * survey->scratch, image->scratch.size), WORD) +
				 (survey->has_struct_arguments ? 2 * ROOM_FOR_ARGUMENTS : 0);

	place(&end, &settings->locals, settings->locals_size);
	if (survey->is_recorded)
		place(&end, &settings->trail, KERNEL_TRAIL_SIZE + WORD);
	place(&end, &unused, WORD); /* stays 0, to pad records with */
	place(&end, &settings->record, survey->record_size + WORD);
	for (size_t i = 0; i < KEY_USES; i++)
		place(&end, &settings->keys[i], (settings->key_words[i] + 2) * WORD);
	for (size_t i = 0; i < COUNT_OF(settings->texts); i++)
		place(&end, &settings->texts[i], settings->string_size + 2 * WORD);
	place(&end, &settings->frames, survey->takes_stack ? (KERNEL_FRAMES_MAX + 1) * WORD : 0);
	if (survey->walks_user_stack || image->takes_user_addresses)
		place(&end, &settings->user_walk, sizeof(struct user_walk));
	place(&end, &settings->scratch, settings->scratch_size + WORD);
	settings->workspace_mask = power_of_two_from(end) - 1;
	settings->workspaces_per_cpu = min_u64(
		max_u64(WORKSPACES_SIZE_PER_CPU / workspace_size(settings), WORKSPACES_PER_CPU_MIN),
		WORKSPACES_PER_CPU_MAX);
}

uint64_t workspace_size(const struct settings *settings)
{
	return settings->workspace_mask + 1 + AREA_SLACK;
}

static void plan_buffers(const struct image *image, const struct survey *survey,
			 struct settings *settings)
{
	const uint64_t tallies = min_u64(survey->fixed_tallies + survey->varying_tallies + PAGE,
					 2 * (uint64_t)image->aggregation_size + PAGE);

	settings->buffer_size =
		min_u64(align_up(survey->buffer_size + ROOM_FOR_ERRORS, WORD), image->buffer_size);
	if (image->policy != DTRACEOPT_BUFPOLICY_SWITCH)
		settings->buffer_size = image->buffer_size;
	if (survey->is_recorded) {
		settings->buffer_size = max_u64(image->buffer_size, ROOM_FOR_TRAILS);
		settings->policy = DTRACEOPT_BUFPOLICY_SWITCH;
		return;
	}
	settings->end_reserve = image->end_reserve;
	settings->aggregation_size = image->aggregation_size;
	settings->bucket_mask =
		power_of_two_from(min_u64(tallies, image->aggregation_size) / BYTES_PER_BUCKET +
				  2) -
		1;
	settings->tallies = (settings->bucket_mask + 1) * sizeof(uint32_t);
	settings->tallies_size = settings->tallies + align_up(tallies, WORD);
}

static void plan_variables(const struct image *image, struct settings *settings)
{
	settings->globals = image->globals.offset;
	settings->globals_size = image->globals.size;
	settings->cell_states = image->cell_states.offset;
	settings->cell_reaches = image->cell_reaches.offset;
	settings->cells = image->cells.offset;
	settings->cell_count = image->cell_count;
	settings->cell_size = image->cell_size;
	settings->cell_value_size = image->cell_value_size;
	settings->speculation_states = image->speculation_states.offset;
	settings->speculations = image->speculations.offset;
	settings->speculation_count = image->speculation_count;
	settings->speculation_size = image->speculation_size;
	settings->variables_size =
		align_up(image->speculations.offset + image->speculations.size, WORD);
}

static int find_namespace(struct bpf *bpf, struct error *error)
{
	struct stat status;

	if (stat("/proc/self/ns/pid", &status) != 0)
		return error_from_errno(error,
					"cannot tell which PID namespace this is: mount /proc");
	bpf->is_on_host = status.st_ino == HOST_PID_NAMESPACE;
	bpf->settings.namespace_inode = status.st_ino;
	/* Within the kernel, a minor number has 20 bits. */
	bpf->settings.namespace_device =
		device_major(status.st_dev) << 20 | device_minor(status.st_dev);
	return 0;
}

int plan_settings(struct bpf *bpf, struct error *error)
{
	const struct driver *driver = bpf->driver;
	const struct image *image = bpf->image;
	struct settings *settings = &bpf->settings;
	struct survey survey = { .is_recorded = driver->run.witness != NULL };

	*settings = (struct settings){
		.string_size = image->string_size,
		.policy = image->policy,
		.only_cpu = (uint64_t)(int64_t)image->only_cpu,
		.home_cpu = driver->run.home_cpu,
		.cpu_count = driver->run.cpu_count,
		.error_entry = image->error_entry,
		.zone_name = image->zone_name,
		.random_seed = image->random_seed,
		.control_size = sizeof(struct control) +
				(driver->run.cpu_count + 1) * sizeof(struct cpu_state),
		.image_size = image->size +
			      (driver->engine_states[ENGINE_USER] ? ROOM_FOR_LATE_PROBES : 0),
	};
	if (find_namespace(bpf, error) != 0 || take_survey(driver, image, &survey, error) != 0)
		return -1;
	plan_workspace(image, &survey, settings);
	plan_buffers(image, &survey, settings);
	plan_variables(image, settings);
	if (survey.keeps_notes)
		place(&settings->variables_size, &settings->notes,
		      (uint64_t)NOTE_COUNT * (WORD + NOTE_SIZE));
	bpf->needs_thread_clocks = survey.reads_vtimestamp;
	place(&settings->variables_size, &settings->thread_clocks,
	      survey.reads_vtimestamp ? THREAD_CLOCKS * sizeof(struct thread_clock) : 0);
	if (settings->variables_size > AREA_SIZE_MAX + AREA_SIZE_MAX / 2)
		return error_set(error, E2BIG,
				 "the kernel cannot hold so many variables and speculations: lower "
				 "dynvarsize, nspec or specsize");
	if (settings->workspace_mask >= AREA_SIZE_MAX)
		return error_set(error, E2BIG,
				 "a firing would need over %d MB in the kernel: lower strsize",
				 AREA_SIZE_MAX >> 20);
	return 0;
}
