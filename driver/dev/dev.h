/* The dev engine: a DTrace kernel does the work. docs/dev-engine.md describes it. */
#ifndef DRIVER_DEV_DEV_H
#define DRIVER_DEV_DEV_H

#include "driver/engine.h"

#define DEV_DEFAULT_PATH "/dev/dtrace/dtrace"

/* No request tells a kernel's CPU ids. They lie below this, and need not be consecutive. */
enum { DEV_CPU_LIMIT = 1024 };

extern const struct engine dev_engine;

#endif
