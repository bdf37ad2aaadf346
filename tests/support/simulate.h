/* Compiles and runs D source on the simulator, through the public API. */
#ifndef TESTS_SUPPORT_SIMULATE_H
#define TESTS_SUPPORT_SIMULATE_H

#include <dtrace.h>

dtrace_hdl_t *open_simulator(void);
/* Compiles as -s does. NULL on failure. */
dtrace_prog_t *compile_text(dtrace_hdl_t *dtp, const char *source, unsigned int cflags);
const char *last_error(dtrace_hdl_t *dtp);
/* All that the program prints, with the message of any fault in its place. Free the result. */
char *output_of(const char *source);

#endif
