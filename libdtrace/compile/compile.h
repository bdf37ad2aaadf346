/* The compile pipeline, as the rest of the library sees it. */
#ifndef LIBDTRACE_COMPILE_COMPILE_H
#define LIBDTRACE_COMPILE_COMPILE_H

#include <dtrace/ext.h>
#include <stdbool.h>

#include "base/spelling.h"

struct compiler;
struct dof_program;

/* NULL when memory runs out. */
struct compiler *compiler_new(dtrace_hdl_t *dtp);
void compiler_free(struct compiler *compiler);

/* Returns 0, or -1 with the handle's error set, or 1 if name is not a compile-time option. */
int compiler_set_option(struct compiler *compiler, const char *name, const char *value);
/* Whether a compilation is under way, so that an option now being set comes from a #pragma. */
bool compiler_is_busy(const struct compiler *compiler);
/* Whether the option defaultargs is set, which lets $target be 0 in an expression. */
bool compiler_has_default_arguments(const struct compiler *compiler);
/* Fails as compiling would if one of the program's descriptions matches no probe. */
int require_matches(struct compiler *compiler, const struct dof_program *program);
/* Fails unless the constants that programs have used are those of the system that is traced. */
int require_own_constants(dtrace_hdl_t *dtp);
/* The compile-time part of dtrace_option_iter(). */
int each_compile_option(dtrace_option_f *func, void *arg);
/* Names the options of every kind that are spelt most like name. */
void advise_option(const char *name, char advice[SPELLING_ADVICE_SIZE]);

#endif
