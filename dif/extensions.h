/*
 * Built-in variables and subroutines that this toolchain adds to DIF. illumos derives these values
 * from kernel structures; here each engine answers for them, so one DOF image runs on all of them.
 * The numbers lie in ranges that no other DTrace uses. Freestanding.
 */
#ifndef DIF_EXTENSIONS_H
#define DIF_EXTENSIONS_H

/*
 * X(constant, number, name in D, type in D). Variables are read with ldgs. A pointer is the D
 * address of a struct of dif/structs.h, which lasts until the end of the clause.
 */
#define DIF_EXTENSION_VARIABLES(X)                                                                 \
	X(DIF_VAR_CPU, 0x400, "cpu", "int")                                                        \
	X(DIF_VAR_CURPSINFO, 0x401, "curpsinfo", "psinfo_t *")                                     \
	X(DIF_VAR_CURLWPSINFO, 0x402, "curlwpsinfo", "lwpsinfo_t *")                               \
	X(DIF_VAR_CURCPU, 0x403, "curcpu", "cpuinfo_t *")                                          \
	X(DIF_VAR_CWD, 0x404, "cwd", "string")                                                     \
	X(DIF_VAR_ROOT, 0x405, "root", "string")

/* fds[fd] is *fdinfo(fd). */
#define DIF_EXTENSION_SUBROUTINES(X) X(DIF_SUBR_FDINFO, 0x400, "fdinfo", "fileinfo_t *(int)")

#define DIF_EXTENSION_CONSTANT(constant, number, name, type) constant = (number),

enum dif_extension_variable { DIF_EXTENSION_VARIABLES(DIF_EXTENSION_CONSTANT) };
enum dif_extension_subroutine { DIF_EXTENSION_SUBROUTINES(DIF_EXTENSION_CONSTANT) };

#endif
