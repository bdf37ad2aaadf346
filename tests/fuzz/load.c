/* A libFuzzer target: an image either is refused, or runs on the simulator to its end. */
#include <dtrace/ext.h>

#include "tests/fuzz/consume.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int error;
	dtrace_hdl_t *dtp = dtrace_open(DTRACE_VERSION, 0, &error);

	if (!dtp)
		abort();
	consume(dtp, dtrace_dof_load(dtp, data, size));
	dtrace_close(dtp);
	return 0;
}
