/* Compiles and runs D source on the simulator, through the public API. */
#ifndef TESTS_SUPPORT_SIMULATE_H
#define TESTS_SUPPORT_SIMULATE_H

#include <dtrace.h>

dtrace_hdl_t *open_simulator(void);
/* Compiles as -s does. NULL on failure. */
dtrace_prog_t *compile_text(dtrace_hdl_t *dtp, const char *source, unsigned int cflags);
/* And as -n does. */
dtrace_prog_t *compile_string(dtrace_hdl_t *dtp, const char *source, unsigned int cflags);
const char *last_error(dtrace_hdl_t *dtp);
/* All that the program prints, with the message of any fault in its place. Free the result. */
char *output_of(const char *source);
/* The same for a compiled program. These two close the handle. */
char *run_and_close(dtrace_hdl_t *dtp, dtrace_prog_t *program);
void expect_output(dtrace_hdl_t *dtp, dtrace_prog_t *program, const char *expected);
/* The handle's last failure has this number, and its message holds the phrase. */
void expect_error(dtrace_hdl_t *dtp, int error, const char *phrase);

/* The two halves of a run. They return -1 and leave the test alone; program may be NULL. */
int start_program(dtrace_hdl_t *dtp, dtrace_prog_t *program, FILE *out);
int work_until_done(dtrace_hdl_t *dtp, FILE *out);

#endif
