/*
 * What this libdtrace offers beyond illumos's <dtrace.h>: its error numbers, what illumos's
 * consumers get from libproc and libctf, programs as DOF files, and simulation.
 */
#ifndef DTRACE_EXT_H
#define DTRACE_EXT_H

#include <dtrace.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The version of this toolchain, as opposed to that of the language or the interface. */
#define DTRACE_RELEASE "0.1.0"

/* Results of dtrace_errno() that are not errno values. The numbers are illumos's. */
#define EDT_BASE 1000

enum {
	EDT_VERSION = EDT_BASE,
	EDT_VERSINVAL,
	EDT_VERSUNDEF,
	EDT_VERSREDUCED,
	EDT_CTF,
	EDT_COMPILER,
	EDT_NOTUPREG,
	EDT_NOMEM,
	EDT_INT2BIG,
	EDT_STR2BIG,
	EDT_NOMOD,
	EDT_NOPROV,
	EDT_NOPROBE,
	EDT_NOSYM,
	EDT_NOSYMADDR,
	EDT_NOTYPE,
	EDT_NOVAR,
	EDT_NOAGG,
	EDT_BADSCOPE,
	EDT_BADSPEC,
	EDT_BADSPCV,
	EDT_BADID,
	EDT_NOTLOADED,
	EDT_NOCTF,
	EDT_DATAMODEL,
	EDT_DIFVERS,
	EDT_BADAGG,
	EDT_FIO,
	EDT_DIFINVAL,
	EDT_DIFSIZE,
	EDT_DIFFAULT,
	EDT_BADPROBE,
	EDT_BADPGLOB,
	EDT_NOSCOPE,
	EDT_NODECL,
	EDT_DMISMATCH,
	EDT_DOFFSET,
	EDT_DALIGN,
	EDT_BADOPTNAME,
	EDT_BADOPTVAL,
	EDT_BADOPTCTX,
	EDT_CPPFORK,
	EDT_CPPEXEC,
	EDT_CPPENT,
	EDT_CPPERR,
	EDT_SYMOFLOW,
	EDT_ACTIVE,
	EDT_DESTRUCTIVE,
	EDT_NOANON,
	EDT_ISANON,
	EDT_ENDTOOBIG,
	EDT_NOCONV,
	EDT_BADCONV,
	EDT_BADERROR,
	EDT_ERRABORT,
	EDT_DROPABORT,
	EDT_DIRABORT,
	EDT_BADRVAL,
	EDT_BADNORMAL,
	EDT_BUFTOOSMALL,
	EDT_BADTRUNC,
	EDT_BUSY,
	EDT_ACCESS,
	EDT_NOENT,
	EDT_BRICKED,
	EDT_HARDWIRE,
	EDT_ELFVERSION,
	EDT_NOBUFFERED,
	EDT_UNSTABLE,
	EDT_BADSETOPT,
	EDT_BADSTACKPC,
	EDT_BADAGGVAR,
	EDT_OVERSION,
	EDT_ENABLING_ERR,
	EDT_NOPROBES,
	EDT_CANTLOAD,
};

/* Writes a type's name as snprintf would, and returns text. */
char *dtrace_type_name(dtrace_hdl_t *dtp, const dtrace_typeinfo_t *type, char *text, size_t size);

/*
 * form is NULL for an option that needs no value, the choices with '|' between them, or a kind of
 * value in capitals, such as SIZE or FILE. A result other than 0 ends the walk, and is returned.
 */
typedef int dtrace_option_f(const char *name, const char *form, void *arg);
/* Each option of dtrace_setopt() that has an effect. */
int dtrace_option_iter(dtrace_option_f *func, void *arg);

typedef enum { DTRACE_PROC_LIVE, DTRACE_PROC_EXITED, DTRACE_PROC_KILLED } dtrace_procstate_t;

typedef struct dtrace_procinfo {
	pid_t dtpi_pid;
	dtrace_procstate_t dtpi_state;
	int dtpi_status; /* the exit status, or the signal that killed it */
} dtrace_procinfo_t;

/* What was known of the process when dtrace_sleep() last returned. */
const dtrace_procinfo_t *dtrace_proc_info(const struct ps_prochandle *process);

/* The value of the oformat option. In any but "text", a consumer adds nothing to the output. */
const char *dtrace_output_format(dtrace_hdl_t *dtp);

/* Called from dtrace_sleep() with remarks that concern no created or grabbed process. */
typedef void dtrace_handle_notice_f(const char *message, void *arg);
int dtrace_handle_notice(dtrace_hdl_t *dtp, dtrace_handle_notice_f *func, void *arg);

/* A line of the run's account: something that makes the results less than was asked for. */
typedef struct dtrace_shortfall {
	pid_t dtsf_pid;	      /* the created or grabbed process that it concerns, or 0 */
	int dtsf_signal;      /* if it is that the process was killed; else 0 */
	const char *dtsf_msg; /* what is lacking and the remedy, with no newline */
} dtrace_shortfall_t;

/* Returns DTRACE_CONSUME_THIS, or DTRACE_CONSUME_NEXT to keep the line out of JSON output. */
typedef int dtrace_handle_shortfall_f(const dtrace_shortfall_t *shortfall, void *arg);
int dtrace_handle_shortfall(dtrace_hdl_t *dtp, dtrace_handle_shortfall_f *func, void *arg);

/*
 * One DOF image of all the programs and of the options that are set, with $target left open. Its
 * size is its header's dofh_filesz. Free it with dtrace_dof_destroy().
 */
void *dtrace_dof_combine(dtrace_hdl_t *dtp, dtrace_prog_t *const *programs, size_t count);
/*
 * Makes a program of an image from any DTrace, and sets the options that it holds. The image is
 * checked, and not kept. Its variables are numbered from the start, so no other program should
 * share its handle.
 */
dtrace_prog_t *dtrace_dof_load(dtrace_hdl_t *dtp, const void *image, size_t size);

/* Chooses the simulator for good, and reads its events unless path is NULL. Call it first. */
int dtrace_simulate(dtrace_hdl_t *dtp, const char *path);
/* Has dtrace_go() start a file that dtrace_simulate() can replay. */
int dtrace_record(dtrace_hdl_t *dtp, const char *path);

/* line is 0 if it is not known. A result other than 0 ends the walk, and is returned. */
typedef int dtrace_idle_f(const dtrace_probedesc_t *description, unsigned int line, void *arg);
/* After a run on the simulator: each description of a clause whose actions never ran for it. */
int dtrace_idle_iter(dtrace_hdl_t *dtp, dtrace_idle_f *func, void *arg);
/* After a replay: 1 if it asked for what its recording lacks, or that has drops; else 0. */
int dtrace_replay_has_gaps(dtrace_hdl_t *dtp);

#ifdef __cplusplus
}
#endif

#endif
