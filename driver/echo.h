/*
 * --record on an engine whose clauses run in the kernel, where a firing cannot wait for its turn.
 * There each leaves only its trail. The tracer puts the trails in order, saves them, and fires them
 * as the simulator will. What is printed thus comes from the recording itself.
 */
#ifndef DRIVER_ECHO_H
#define DRIVER_ECHO_H

#include "base/buffer.h"
#include "base/vector.h"

struct driver;
struct probe;

struct waiting_trail {
	uint64_t timestamp;
	size_t offset;
};

struct echo {
	struct buffer bytes;
	VECTOR(struct waiting_trail) waiting; /* in time order, from taken on */
	size_t taken;
	struct buffer tidied;
	uint64_t gathered_at; /* every firing that had ended by then has been gathered */
	uint64_t event_time;  /* when the driver's oldest event was first held back; or 0 */
	const uint32_t *kernel_activity;
};

/* For the engine: trails, one after another. */
void echo_take(struct driver *driver, const char *bytes, uint64_t size);
/* Has the kernel fire BEGIN, END or a tick. The first two are echoed at once. */
void echo_own_probe(struct driver *driver, const struct probe *probe);
/* Echoes at most so many trails, and stops where the consumer must have its turn. */
int echo_trails(struct driver *driver, size_t most);
/* Whether the driver's events, such as the end of a process, must wait for earlier firings. */
bool echo_holds_events(struct driver *driver);
void echo_free(struct echo *echo);

#endif
