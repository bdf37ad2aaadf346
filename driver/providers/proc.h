/* The data of a proc probe. Freestanding. */
#ifndef DRIVER_PROVIDERS_PROC_H
#define DRIVER_PROVIDERS_PROC_H

enum proc_probe {
	PROC_SIMULATED, /* any that only the simulator fires */
	PROC_CREATE,
	PROC_EXEC,
	PROC_EXEC_FAILURE,
	PROC_EXEC_SUCCESS,
	PROC_EXIT,
	PROC_LWP_CREATE,
	PROC_LWP_EXIT,
	PROC_LWP_START,
	PROC_SIGNAL_HANDLE,
	PROC_SIGNAL_SEND,
	PROC_START,
	PROC_PROBE_COUNT, /* of those that the user engine fires too */
	PROC_FAULT = PROC_PROBE_COUNT,
	PROC_SIGNAL_DISCARD,
	PROC_KERNEL_PROBE_COUNT,
};

#endif
