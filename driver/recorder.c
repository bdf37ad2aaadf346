/*
 * The tracer's side of recording. The journal is shared memory, so a trail is copied, then judged.
 */
#include "driver/recorder.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/sorted.h"
#include "driver/core.h"
#include "driver/events/write.h"

int recorder_set(struct driver *driver, const char *path)
{
	if (driver->phase != PHASE_LOADING)
		return error_set(&driver->error, EBUSY, "tracing has already been started");
	driver->recorder.path = arena_strdup(&driver->recorder.arena, path);
	return driver->recorder.path ? 0 : error_no_memory(&driver->error);
}

void recorder_check_written(struct driver *driver, int result)
{
	struct recorder *recorder = &driver->recorder;
	struct error error;

	if (result >= 0)
		return;
	error_from_errno(&error, "failed to write %s", recorder->path);
	driver_tell(driver, DRIVER_FAILURE, "%s", error.message);
	fclose(recorder->file);
	recorder->file = NULL;
}

static int compare_probes(const void *a, const void *b)
{
	const dtrace_id_t left = (*(const struct enabling *const *)a)->probe->id;
	const dtrace_id_t right = (*(const struct enabling *const *)b)->probe->id;

	return compare_u64(left, right);
}

/* A provider may have matched the probe under another name, such as a.out. */
static struct probe_line line_for(const struct driver *driver, const struct enabling *enabling)
{
	const struct dof_probe_pattern *pattern =
		&enabling_clause(&driver->enablings, enabling)->source->probe;
	const char *const *fields = enabling->probe->fields;

	return (struct probe_line){
		fields,
		enabling->probe->id,
		probe_glob(pattern->module, fields[PROBE_MODULE]) ? NULL : pattern->module,
		probe_glob(pattern->function, fields[PROBE_FUNCTION]) ? NULL : pattern->function,
		NULL,
	};
}

static int declare_first(struct recorder *recorder, const struct probe *probe,
			 struct probe_line line)
{
	struct arena arena = { 0 };

	line.signature = probe->is_typed ? probe->provider->signature(&arena, probe, true) : NULL;
	errno = ENOMEM;

	const int result = probe->is_typed && !line.signature
				   ? -1
				   : events_write_declaration(recorder->file, &line);

	arena_free(&arena);
	return result;
}

/* In the order of their ids, which the replay is to give them too. */
int recorder_declare_probes(struct driver *driver)
{
	struct recorder *recorder = &driver->recorder;
	const size_t count = driver->enablings.published - recorder->declared;
	const struct enabling **fresh =
		count > 0 ? calloc(count, sizeof(const struct enabling *)) : NULL;
	int result = 0;

	if (!fresh)
		return count > 0 ? -1 : 0;
	for (size_t i = 0; i < count; i++)
		fresh[i] = &driver->enablings.list.items[recorder->declared++];
	qsort(fresh, count, sizeof(const struct enabling *), compare_probes);
	for (size_t i = 0; i < count && result == 0; i++) {
		const struct probe_line line = line_for(driver, fresh[i]);

		if (i == 0 || fresh[i]->probe != fresh[i - 1]->probe)
			result = declare_first(recorder, fresh[i]->probe, line);
		else if (line.module || line.function)
			result = events_write_declaration(recorder->file, &line);
	}
	free(fresh);
	return result;
}

static int write_types(const struct driver *driver)
{
	VECTOR_EACH (known, &driver->types.list) {
		if (events_write_type(driver->recorder.file, known->key, known->answer) < 0)
			return -1;
	}
	return 0;
}

/* So that a replay can tell a probe that never fired from one that was never enabled. */
static int write_descriptions(const struct driver *driver)
{
	const struct enablings *enablings = &driver->enablings;

	for (size_t i = 0; i < enablings->clauses.count; i++) {
		if (!sim_is_later_part(enablings, i) &&
		    events_write_description(driver->recorder.file,
					     &enablings->clauses.items[i].source->probe) < 0)
			return -1;
	}
	return 0;
}

int recorder_start(struct driver *driver)
{
	struct recorder *recorder = &driver->recorder;
	const struct events_header header = { driver->target, true,
					      driver->run.memory.image->random_seed,
					      identity_of_self() };

	if (!recorder->path)
		return 0;
	recorder->symbols.arena = &recorder->arena;
	recorder->copy = arena_alloc(&recorder->arena, TRAIL_SIZE_MAX);
	if (!recorder->copy)
		return error_no_memory(&driver->error);
	recorder->file = fopen(recorder->path, "we");
	if (!recorder->file || events_write_header(recorder->file, &header) < 0 ||
	    write_descriptions(driver) < 0 || write_types(driver) < 0 ||
	    fflush(recorder->file) != 0)
		return error_from_errno(&driver->error, "failed to write %s", recorder->path);
	return 0;
}

void recorder_lose(struct recorder *recorder, uint64_t count)
{
	recorder->lost += count;
	recorder->unmarked += count;
}

/* Whatever a traced process has done to a trail, the line must be one that can be read back. */
int recorder_write_trail(struct driver *driver, struct trail *trail)
{
	struct recorder *recorder = &driver->recorder;
	const struct probe *probe = probe_by_id(&driver->probes, trail->probe_id);

	if (!probe || !probe->entry || probe->id == PROBE_ERROR || trail->pid > INT32_MAX ||
	    trail->tid > INT32_MAX) {
		recorder_lose(recorder, 1);
		return 0;
	}
	trail->timestamp = recorder->timestamp = max_u64(trail->timestamp, recorder->timestamp);
	trail->cpu %= EVENT_CPU_LIMIT;
	trail->drops = (uint32_t)min_u64(trail->drops + recorder->unmarked, INT32_MAX);
	recorder->unmarked = 0;
	return events_write_event(recorder->file, probe, trail);
}

static int write_trails(struct driver *driver, size_t most)
{
	struct recorder *recorder = &driver->recorder;
	struct segment *segment = driver->run.memory.segment;
	const char *ring = SPAN_AT(segment, char, driver->run.memory.image->journal);
	const uint64_t head = SHARED_LOAD(segment->journal.head);
	struct trail *trail = recorder->copy;

	for (; most > 0 && recorder->tail < head && head - recorder->tail <= JOURNAL_SIZE; most--) {
		const uint64_t position = journal_place(recorder->tail);
		const uint32_t size =
			SHARED_LOAD(*(const uint32_t *)(ring + position % JOURNAL_SIZE));

		if (size < sizeof(*trail) || size > TRAIL_SIZE_MAX || size % sizeof(uint64_t))
			break;
		memcpy(trail, ring + position % JOURNAL_SIZE, size);
		trail->size = size;
		recorder->tail = position + size;
		SHARED_STORE(segment->journal.tail, recorder->tail);
		if (recorder_write_trail(driver, trail) < 0)
			return -1;
	}
	if (most > 0 && recorder->tail != head) {
		recorder_lose(recorder, 1);
		recorder->tail = align_up(head, sizeof(uint64_t));
		SHARED_STORE(segment->journal.tail, recorder->tail);
	}
	return fflush(recorder->file);
}

static int write_echoes(struct driver *driver, size_t most)
{
	return echo_trails(driver, most) < 0 ? -1 : fflush(driver->recorder.file);
}

bool recorder_drain(struct driver *driver, size_t most)
{
	struct recorder *recorder = &driver->recorder;
	const uint64_t tail = recorder->tail, timestamp = recorder->timestamp;

	if (!recorder->file)
		return false;

	struct journal *journal = &driver->run.memory.segment->journal;

	recorder_check_written(
		driver,
		recorder_declare_probes(driver) < 0
			? -1
			: (driver->run.witness ? write_echoes : write_trails)(driver, most));
	SHARED_STORE(journal->is_stalled, 0);
	recorder_lose(recorder, count_since(&journal->skipped, &recorder->skipped_seen));
	recorder->lost += count_since(&journal->overflows, &recorder->overflows_seen);
	return recorder->tail != tail || recorder->timestamp != timestamp;
}

bool recorder_awaits_consumer(const struct driver *driver)
{
	return driver->recorder.file &&
	       SHARED_LOAD(driver->run.memory.segment->journal.awaits_consumer);
}

void recorder_before_wait(struct driver *driver)
{
	if (driver->recorder.consumer_has_seen && !records_are_waiting(&driver->run))
		SHARED_STORE(driver->run.memory.segment->journal.awaits_consumer, 0);
}

void recorder_after_wait(struct driver *driver)
{
	driver->recorder.consumer_has_seen = recorder_awaits_consumer(driver);
}

void recorder_finish(struct driver *driver)
{
	struct recorder *recorder = &driver->recorder;

	recorder_drain(driver, SIZE_MAX);
	if (recorder->lost > 0)
		driver_tell(driver, DRIVER_SHORTFALL,
			    "%" PRIu64 " firing%s dropped from the recording; trace fewer probes, "
			    "or have them read less",
			    recorder->lost, recorder->lost == 1 ? "" : "s");
	/* Losses after the last firing still need a line, and END is harmless to add. */
	if (recorder->file && recorder->unmarked > 0) {
		struct trail end = { .size = sizeof(end),
				     .timestamp = recorder->timestamp,
				     .drops = (uint32_t)min_u64(recorder->unmarked, INT32_MAX) };

		recorder_check_written(
			driver, events_write_event(recorder->file,
						   probe_by_id(&driver->probes, PROBE_END), &end));
	}
	if (recorder->file)
		recorder_check_written(driver, fflush(recorder->file));
}

struct named_address {
	struct symbol_key key;
	struct driver_symbol answer; /* with no object if there was none */
};

enum { ADDRESS_KEY_SIZE = offsetof(struct named_address, answer) };

int recorder_find_symbol(struct driver *driver, struct driver_symbol *symbol)
{
	const struct engine *engine = open_engine(driver);
	struct recorder *recorder = &driver->recorder;
	struct named_address fresh = { symbol_key_of(symbol), *symbol };
	struct named_address *known = table_get(&recorder->symbols, &fresh, ADDRESS_KEY_SIZE);

	if (!known) {
		if (engine->symbol(driver->engine_states[driver->engine], &fresh.answer,
				   &driver->error) != 0)
			fresh.answer =
				(struct driver_symbol){ .pid = symbol->pid,
							.address = symbol->address,
							.layout = symbol->layout,
							.follows_call = symbol->follows_call };
		known = arena_copy(&recorder->arena, &fresh, sizeof(fresh));
		if (!known || !table_put(&recorder->symbols, known, ADDRESS_KEY_SIZE, known))
			return error_no_memory(&driver->error);
		recorder_check_written(driver,
				       events_write_symbol(recorder->file, &known->answer) < 0
					       ? -1
					       : fflush(recorder->file));
	}
	*symbol = known->answer;
	return symbol->object ? 0 : error_set(&driver->error, ENOENT, "the address has no name");
}

void recorder_free(struct recorder *recorder)
{
	if (recorder->file)
		fclose(recorder->file);
	echo_free(&recorder->echo);
	arena_free(&recorder->arena);
}
