/* --record: drains the runtime's journal into an event file. Without a file, all of it is idle. */
#ifndef DRIVER_RECORDER_H
#define DRIVER_RECORDER_H

#include <stdio.h>

#include "base/arena.h"
#include "base/table.h"
#include "driver/driver.h"
#include "driver/echo.h"

struct trail;

struct recorder {
	char *path;
	FILE *file; /* open from GO until the driver closes, or a write fails */
	struct arena arena;
	struct table symbols; /* those that have been asked for */
	void *copy;	      /* of one trail */
	size_t declared;      /* how many enablings' probes have been written */
	uint64_t tail;
	uint64_t timestamp;
	uint64_t skipped_seen;
	uint64_t overflows_seen;
	uint64_t unmarked; /* losses that no line shows yet */
	uint64_t lost;	   /* that have not been reported */
	bool consumer_has_seen;
	struct echo echo;
};

int recorder_set(struct driver *driver, const char *path);
/* Once the image and segment exist, and before anything fires. */
int recorder_start(struct driver *driver);
/*
 * Writes at most so many trails; true if there were any. A failure to write ends the run, through a
 * DRIVER_FAILURE.
 */
bool recorder_drain(struct driver *driver, size_t most);
bool recorder_awaits_consumer(const struct driver *driver);
/* Around each DRIVERIOC_WAIT: between two of those, the consumer has looked at every record. */
void recorder_before_wait(struct driver *driver);
void recorder_after_wait(struct driver *driver);
/* After END. */
void recorder_finish(struct driver *driver);
/*
 * DRIVERIOC_SYMBOL while the file is open. An address keeps its first name, as it will in a replay.
 */
int recorder_find_symbol(struct driver *driver, struct driver_symbol *symbol);
void recorder_free(struct recorder *recorder);

/* For the echo. Those that write return -1 with errno set, for recorder_check_written. */
int recorder_declare_probes(struct driver *driver);
int recorder_write_trail(struct driver *driver, struct trail *trail);
void recorder_check_written(struct driver *driver, int result);
void recorder_lose(struct recorder *recorder, uint64_t count);

#endif
