/* The processes that the consumer has created or grabbed. The driver does the work on them. */
#ifndef LIBDTRACE_PROCESS_H
#define LIBDTRACE_PROCESS_H

#include <dtrace/ext.h>
#include <stdbool.h>

#include "base/vector.h"

struct ps_prochandle {
	dtrace_procinfo_t info;
};

struct processes {
	VECTOR(struct ps_prochandle *) all; /* in the handle's arena */
	bool has_target;
};

/* Passes all that the driver has to tell to the handlers and the account. */
void processes_deliver_events(dtrace_hdl_t *dtp);

#endif
