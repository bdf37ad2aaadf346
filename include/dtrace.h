/*
 * libdtrace: compile D programs, run them and read what they record. Names, constants and struct
 * layouts are those of illumos's library, so that its consumers and language bindings work here.
 *
 * A typical consumer opens a handle, sets options, compiles and executes programs, calls
 * dtrace_go(), alternates dtrace_sleep() and dtrace_work() until the work is done, and then stops,
 * prints the aggregations and closes. Unless a comment says otherwise, a function that fails
 * returns -1 or NULL and leaves the reason in dtrace_errno().
 */
#ifndef _DTRACE_H
#define _DTRACE_H

#include <gelf.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/dtrace.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DTRACE_VERSION 3

/* Opaque: a tracing session, a compiled program and a traced process. */
typedef struct dtrace_hdl dtrace_hdl_t;
typedef struct dtrace_prog dtrace_prog_t;
struct ps_prochandle;

typedef struct dtrace_vector dtrace_vector_t;
typedef struct dtrace_aggdata dtrace_aggdata_t;

/* ---- Sessions ---- */

#define DTRACE_O_NODEV 0x01 /* compile only: no probes are known, and nothing can run */
#define DTRACE_O_NOSYS 0x02 /* leave the kernel's symbols and types out */
#define DTRACE_O_LP64 0x04  /* compile for 64-bit programs, as is the default */
#define DTRACE_O_ILP32 0x08 /* compile for 32-bit programs; refused */
#define DTRACE_O_MASK 0x0f

/* On failure these store the error number in *errp. */
dtrace_hdl_t *dtrace_open(int version, int flags, int *errp);
dtrace_hdl_t *dtrace_vopen(int version, int flags, int *errp, const dtrace_vector_t *vector,
			   void *arg);
void dtrace_close(dtrace_hdl_t *dtp);

/* Starts tracing, which fires BEGIN; and ends it, which fires END. */
int dtrace_go(dtrace_hdl_t *dtp);
int dtrace_stop(dtrace_hdl_t *dtp);
/* Blocks until dtrace_work() has something to do, or a signal arrives. */
void dtrace_sleep(dtrace_hdl_t *dtp);

/* An errno value, or an EDT_* number from <dtrace/ext.h>. */
int dtrace_errno(dtrace_hdl_t *dtp);
/* dtp may be NULL. The text lasts until the handle's next failure. */
const char *dtrace_errmsg(dtrace_hdl_t *dtp, int error);
const char *dtrace_faultstr(dtrace_hdl_t *dtp, int fault);
const char *dtrace_subrstr(dtrace_hdl_t *dtp, int subr);

/* value is NULL for an option that takes none. */
int dtrace_setopt(dtrace_hdl_t *dtp, const char *name, const char *value);
int dtrace_getopt(dtrace_hdl_t *dtp, const char *name, dtrace_optval_t *value);

/* Forgets where modules lie, after some have come or gone. */
void dtrace_update(dtrace_hdl_t *dtp);
/* The driver's file descriptor, or -1 when it has none. */
int dtrace_ctlfd(dtrace_hdl_t *dtp);

/* ---- Programs ---- */

typedef struct dtrace_proginfo {
	dtrace_attribute_t dpi_descattr; /* the weakest attributes of any probe description */
	dtrace_attribute_t dpi_stmtattr; /* the weakest attributes of any statement */
	unsigned int dpi_aggregates;	 /* actions that aggregate */
	unsigned int dpi_recgens;	 /* actions that fill the principal buffer */
	unsigned int dpi_matches;	 /* probes matched; set by dtrace_program_exec() */
	unsigned int dpi_speculations;	 /* clauses that speculate */
} dtrace_proginfo_t;

#define DTRACE_C_DIFV 0x0001   /* list each DIF object on standard error */
#define DTRACE_C_EMPTY 0x0002  /* accept a program with no clauses */
#define DTRACE_C_ZDEFS 0x0004  /* accept descriptions that match no probe */
#define DTRACE_C_EATTR 0x0008  /* enforce the minimum attributes, the amin option */
#define DTRACE_C_CPP 0x0010    /* run the C preprocessor first */
#define DTRACE_C_KNODEF 0x0020 /* accept unresolved kernel symbols */
#define DTRACE_C_UNODEF 0x0040 /* accept unresolved user symbols */
#define DTRACE_C_PSPEC 0x0080  /* read an ambiguous word as a probe name, not a type */
#define DTRACE_C_ETAGS 0x0100  /* start each error message with its tag */
#define DTRACE_C_ARGREF 0x0200 /* accept macro arguments that nothing uses */
#define DTRACE_C_DEFARG 0x0800 /* a missing macro argument is 0 or "" */
#define DTRACE_C_NOLIBS 0x1000 /* load no D libraries */
#define DTRACE_C_CTL 0x2000    /* process control directives only */
#define DTRACE_C_MASK 0x3bff

/* A program belongs to its handle. argv holds the macro arguments, from $0. */
dtrace_prog_t *dtrace_program_strcompile(dtrace_hdl_t *dtp, const char *source,
					 dtrace_probespec_t spec, unsigned int cflags, int argc,
					 char *const argv[]);
dtrace_prog_t *dtrace_program_fcompile(dtrace_hdl_t *dtp, FILE *fp, unsigned int cflags, int argc,
				       char *const argv[]);

/* Enables the program's probes. info may be NULL. */
int dtrace_program_exec(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, dtrace_proginfo_t *info);
void dtrace_program_info(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, dtrace_proginfo_t *info);

#define DTRACE_D_STRIP 0x01  /* leave out the sections that the driver does not load */
#define DTRACE_D_PROBES 0x02 /* include provider and probe definitions */
#define DTRACE_D_MASK 0x03

/* What dtrace -G and dtrace -h write. Both cover every provider that the handle has seen. */
int dtrace_program_link(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, unsigned int dflags,
			const char *file, int objc, char *const objv[]);
int dtrace_program_header(dtrace_hdl_t *dtp, FILE *out, const char *file);

/* DOF images: of a program, of the options that are set, and of the error handler's clause. */
void *dtrace_dof_create(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, unsigned int dflags);
void *dtrace_getopt_dof(dtrace_hdl_t *dtp);
void *dtrace_geterr_dof(dtrace_hdl_t *dtp);
void dtrace_dof_destroy(dtrace_hdl_t *dtp, void *dof);

/* ---- Statements ---- */

typedef struct dtrace_stmtdesc {
	dtrace_ecbdesc_t *dtsd_ecbdesc;	    /* the probe description and predicate */
	dtrace_actdesc_t *dtsd_action;	    /* the statement's first action */
	dtrace_actdesc_t *dtsd_action_last; /* and its last */
	void *dtsd_aggdata;		    /* private to the library */
	void *dtsd_fmtdata;		    /* private to the library */
	void *dtsd_strdata;		    /* private to the library */
	void (*dtsd_callback)(void);	    /* for the consumer's own use */
	void *dtsd_data;		    /* for the consumer's own use */
	dtrace_attribute_t dtsd_descattr;
	dtrace_attribute_t dtsd_stmtattr;
} dtrace_stmtdesc_t;

/* A result other than 0 ends the iteration, and becomes its result. */
typedef int dtrace_stmt_f(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, dtrace_stmtdesc_t *stmt,
			  void *arg);

int dtrace_stmt_iter(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, dtrace_stmt_f *func, void *arg);

/* A statement made by hand: create it, give it actions, and then either add or destroy it. */
dtrace_stmtdesc_t *dtrace_stmt_create(dtrace_hdl_t *dtp, dtrace_ecbdesc_t *ecb);
dtrace_actdesc_t *dtrace_stmt_action(dtrace_hdl_t *dtp, dtrace_stmtdesc_t *stmt);
/* Ends the clause that stmt's ecb stands for in pgp, or else starts a clause with that ecb. */
int dtrace_stmt_add(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, dtrace_stmtdesc_t *stmt);
void dtrace_stmt_destroy(dtrace_hdl_t *dtp, dtrace_stmtdesc_t *stmt);

/* ---- Consuming records ---- */

typedef enum { DTRACEFLOW_ENTRY, DTRACEFLOW_RETURN, DTRACEFLOW_NONE } dtrace_flowkind_t;

/* What a probe or record callback returns. */
#define DTRACE_CONSUME_ERROR (-1)
#define DTRACE_CONSUME_THIS 0  /* let the library print it */
#define DTRACE_CONSUME_NEXT 1  /* skip it */
#define DTRACE_CONSUME_ABORT 2 /* stop, failing with EDT_DIRABORT */

typedef struct dtrace_probedata {
	dtrace_hdl_t *dtpda_handle;
	dtrace_eprobedesc_t *dtpda_edesc; /* the layout of the clause's records */
	dtrace_probedesc_t *dtpda_pdesc;  /* the probe that fired */
	int dtpda_cpu;
	char *dtpda_data;	      /* the firing's header, or the record at hand */
	dtrace_flowkind_t dtpda_flow; /* this and the rest serve flowindent */
	const char *dtpda_prefix;
	int dtpda_indent;
} dtrace_probedata_t;

/* Called for each firing; then for each of its records, and last with a NULL record. */
typedef int dtrace_consume_probe_f(const dtrace_probedata_t *data, void *arg);
typedef int dtrace_consume_rec_f(const dtrace_probedata_t *data, const dtrace_recdesc_t *rec,
				 void *arg);

/* Output goes to fp, or to the buffered handler when fp is NULL. Either callback may be NULL. */
int dtrace_consume(dtrace_hdl_t *dtp, FILE *fp, dtrace_consume_probe_f *pfunc,
		   dtrace_consume_rec_f *rfunc, void *arg);

#define DTRACE_STATUS_NONE 0	/* not tracing, or not yet time to ask */
#define DTRACE_STATUS_OKAY 1	/* tracing */
#define DTRACE_STATUS_EXITED 2	/* exit() ran; tracing has stopped */
#define DTRACE_STATUS_FILLED 3	/* a fill buffer is full; tracing has stopped */
#define DTRACE_STATUS_STOPPED 4 /* dtrace_stop() was called */

int dtrace_status(dtrace_hdl_t *dtp);

typedef enum {
	DTRACE_WORKSTATUS_ERROR = -1,
	DTRACE_WORKSTATUS_OKAY,
	DTRACE_WORKSTATUS_DONE
} dtrace_workstatus_t;

/* Checks the status, snapshots aggregations and consumes records, as far as each is due. */
dtrace_workstatus_t dtrace_work(dtrace_hdl_t *dtp, FILE *fp, dtrace_consume_probe_f *pfunc,
				dtrace_consume_rec_f *rfunc, void *arg);

/* ---- Formats ---- */

/* A parsed format belongs to its handle. */
void *dtrace_printf_create(dtrace_hdl_t *dtp, const char *format);
void *dtrace_printa_create(dtrace_hdl_t *dtp, const char *format);
/* Copies the format's text as snprintf would, and returns the size it needs with its NUL. */
size_t dtrace_printf_format(dtrace_hdl_t *dtp, void *fmtdata, char *text, size_t size);

/* Each acts on the records that recs describes within buf, and returns how many it used. */
int dtrace_fprintf(dtrace_hdl_t *dtp, FILE *fp, void *fmtdata, const dtrace_probedata_t *data,
		   const dtrace_recdesc_t *recs, unsigned int nrecs, const void *buf, size_t len);
int dtrace_fprinta(dtrace_hdl_t *dtp, FILE *fp, void *fmtdata, const dtrace_probedata_t *data,
		   const dtrace_recdesc_t *recs, unsigned int nrecs, const void *buf, size_t len);
int dtrace_system(dtrace_hdl_t *dtp, FILE *fp, void *fmtdata, const dtrace_probedata_t *data,
		  const dtrace_recdesc_t *recs, unsigned int nrecs, const void *buf, size_t len);
int dtrace_freopen(dtrace_hdl_t *dtp, FILE *fp, void *fmtdata, const dtrace_probedata_t *data,
		   const dtrace_recdesc_t *recs, unsigned int nrecs, const void *buf, size_t len);

/* ---- Handlers ---- */

/* What a handler returns. */
#define DTRACE_HANDLE_ABORT (-1)
#define DTRACE_HANDLE_OK 0

typedef struct dtrace_errdata {
	dtrace_hdl_t *dteda_handle;
	dtrace_eprobedesc_t *dteda_edesc; /* the clause that faulted */
	dtrace_probedesc_t *dteda_pdesc;
	int dteda_cpu;
	int dteda_action; /* counted from 1; 0 is the predicate */
	int dteda_offset; /* into the DIF, or -1 */
	int dteda_fault;  /* DTRACEFLT_* */
	uint64_t dteda_addr;
	const char *dteda_msg; /* a whole line, ready to print */
} dtrace_errdata_t;

/* With no handler a fault in a probe goes unreported, and a drop makes dtrace_work() fail. */
typedef int dtrace_handle_err_f(const dtrace_errdata_t *data, void *arg);
int dtrace_handle_err(dtrace_hdl_t *dtp, dtrace_handle_err_f *func, void *arg);

typedef enum {
	DTRACEDROP_PRINCIPAL,
	DTRACEDROP_AGGREGATION,
	DTRACEDROP_DYNAMIC,
	DTRACEDROP_DYNRINSE,
	DTRACEDROP_DYNDIRTY,
	DTRACEDROP_SPEC,
	DTRACEDROP_SPECBUSY,
	DTRACEDROP_SPECUNAVAIL,
	DTRACEDROP_STKSTROVERFLOW,
	DTRACEDROP_DBLERROR
} dtrace_dropkind_t;

typedef struct dtrace_dropdata {
	dtrace_hdl_t *dtdda_handle;
	int dtdda_cpu; /* DTRACE_CPUALL for the kinds that are not counted by CPU */
	dtrace_dropkind_t dtdda_kind;
	uint64_t dtdda_drops;  /* since the last report */
	uint64_t dtdda_total;  /* since tracing began */
	const char *dtdda_msg; /* a whole line, ready to print */
} dtrace_dropdata_t;

typedef int dtrace_handle_drop_f(const dtrace_dropdata_t *data, void *arg);
int dtrace_handle_drop(dtrace_hdl_t *dtp, dtrace_handle_drop_f *func, void *arg);

/* Called from dtrace_sleep(). message is NULL when the process has ended. */
typedef void dtrace_handle_proc_f(struct ps_prochandle *process, const char *message, void *arg);
int dtrace_handle_proc(dtrace_hdl_t *dtp, dtrace_handle_proc_f *func, void *arg);

/* Which part of an aggregation's entry a piece of buffered output shows. */
#define DTRACE_BUFDATA_AGGKEY 0x0001
#define DTRACE_BUFDATA_AGGVAL 0x0002
#define DTRACE_BUFDATA_AGGFORMAT 0x0004 /* the text around the key and value */
#define DTRACE_BUFDATA_AGGLAST 0x0008	/* the entry's last piece */

typedef struct dtrace_bufdata {
	dtrace_hdl_t *dtbda_handle;
	const char *dtbda_buffered; /* the text */
	dtrace_probedata_t *dtbda_probe;
	const dtrace_recdesc_t *dtbda_recdesc;
	const dtrace_aggdata_t *dtbda_aggdata;
	uint32_t dtbda_flags;
} dtrace_bufdata_t;

typedef int dtrace_handle_buffered_f(const dtrace_bufdata_t *data, void *arg);
int dtrace_handle_buffered(dtrace_hdl_t *dtp, dtrace_handle_buffered_f *func, void *arg);

/* Reports each option that the setopt() action changes. */
typedef struct dtrace_setoptdata {
	dtrace_hdl_t *dtsda_handle;
	const dtrace_probedata_t *dtsda_probe;
	const char *dtsda_option;
	dtrace_optval_t dtsda_oldval;
	dtrace_optval_t dtsda_newval;
} dtrace_setoptdata_t;

typedef int dtrace_handle_setopt_f(const dtrace_setoptdata_t *data, void *arg);
int dtrace_handle_setopt(dtrace_hdl_t *dtp, dtrace_handle_setopt_f *func, void *arg);

/* ---- Aggregations ---- */

#define DTRACE_A_PERCPU 0x0001 /* dtada_percpu is filled */
#define DTRACE_A_KEEPDELTA 0x0002
#define DTRACE_A_ANONYMOUS 0x0004
#define DTRACE_A_TOTAL 0x0008	  /* dtada_total is filled */
#define DTRACE_A_MINMAXBIN 0x0010 /* dtada_minbin and dtada_maxbin are filled */
#define DTRACE_A_HASNEGATIVES 0x0020
#define DTRACE_A_HASPOSITIVES 0x0040

/* The share of the full width that aggzoom gives the longest bar. */
#define DTRACE_AGGZOOM_MAX 0.95

/* What an aggregation callback returns. */
#define DTRACE_AGGWALK_ERROR (-1)
#define DTRACE_AGGWALK_NEXT 0
#define DTRACE_AGGWALK_ABORT 1
#define DTRACE_AGGWALK_CLEAR 2	     /* zero the value and keep the key */
#define DTRACE_AGGWALK_NORMALIZE 3   /* the callback has set dtada_normal */
#define DTRACE_AGGWALK_DENORMALIZE 4 /* set dtada_normal back to 1 */
#define DTRACE_AGGWALK_REMOVE 5

/* One key and its value. dtagd_rec[0] is the variable's id, and the last record is the value. */
struct dtrace_aggdata {
	dtrace_hdl_t *dtada_handle;
	dtrace_aggdesc_t *dtada_desc;
	dtrace_eprobedesc_t *dtada_edesc;
	dtrace_probedesc_t *dtada_pdesc;
	char *dtada_data;
	uint64_t dtada_normal; /* what to divide the value by */
	size_t dtada_size;
	char *dtada_delta;
	char **dtada_percpu; /* with aggpercpu: the value on each CPU */
	char **dtada_percpu_delta;
	int64_t dtada_total;
	uint16_t dtada_minbin;
	uint16_t dtada_maxbin;
	uint32_t dtada_flags;
};

/* In dtagd_flags: printa() has shown this aggregation, so dtrace_aggregate_print() does not. */
#define DTRACE_AGD_PRINTED 0x1

typedef int dtrace_aggregate_f(const dtrace_aggdata_t *data, void *arg);
typedef int dtrace_aggregate_walk_f(dtrace_hdl_t *dtp, dtrace_aggregate_f *func, void *arg);
/* data[0] holds the key, and the count - 1 after it the value in each aggregation. */
typedef int dtrace_aggregate_walk_joined_f(const dtrace_aggdata_t **data, const int count,
					   void *arg);

/* Adds what the driver has gathered to the library's copy, which the functions below work on. */
int dtrace_aggregate_snap(dtrace_hdl_t *dtp);
void dtrace_aggregate_clear(dtrace_hdl_t *dtp);
/* walk gives the order; NULL stands for dtrace_aggregate_walk_sorted. */
int dtrace_aggregate_print(dtrace_hdl_t *dtp, FILE *fp, dtrace_aggregate_walk_f *walk);

/* In no particular order. */
int dtrace_aggregate_walk(dtrace_hdl_t *dtp, dtrace_aggregate_f *func, void *arg);
/* As the aggsort options say. */
int dtrace_aggregate_walk_sorted(dtrace_hdl_t *dtp, dtrace_aggregate_f *func, void *arg);
/* One aggregation after another, each by key or by value; rev reverses the order. */
int dtrace_aggregate_walk_keysorted(dtrace_hdl_t *dtp, dtrace_aggregate_f *func, void *arg);
int dtrace_aggregate_walk_valsorted(dtrace_hdl_t *dtp, dtrace_aggregate_f *func, void *arg);
int dtrace_aggregate_walk_keyrevsorted(dtrace_hdl_t *dtp, dtrace_aggregate_f *func, void *arg);
int dtrace_aggregate_walk_valrevsorted(dtrace_hdl_t *dtp, dtrace_aggregate_f *func, void *arg);
/* All aggregations mixed: the variable only breaks ties. */
int dtrace_aggregate_walk_keyvarsorted(dtrace_hdl_t *dtp, dtrace_aggregate_f *func, void *arg);
int dtrace_aggregate_walk_valvarsorted(dtrace_hdl_t *dtp, dtrace_aggregate_f *func, void *arg);
int dtrace_aggregate_walk_keyvarrevsorted(dtrace_hdl_t *dtp, dtrace_aggregate_f *func, void *arg);
int dtrace_aggregate_walk_valvarrevsorted(dtrace_hdl_t *dtp, dtrace_aggregate_f *func, void *arg);
/* Each key that any of the aggregations has, with zero where one lacks it. */
int dtrace_aggregate_walk_joined(dtrace_hdl_t *dtp, dtrace_aggvarid_t *variables, int count,
				 dtrace_aggregate_walk_joined_f *func, void *arg);

/* ---- Processes ---- */

/* The first process created or grabbed becomes $target. It is held until it is continued. */
struct ps_prochandle *dtrace_proc_create(dtrace_hdl_t *dtp, const char *file, char *const *argv);
struct ps_prochandle *dtrace_proc_grab(dtrace_hdl_t *dtp, pid_t pid, int flags);
void dtrace_proc_continue(dtrace_hdl_t *dtp, struct ps_prochandle *process);
/* Kills a created process, and lets a grabbed one go. */
void dtrace_proc_release(dtrace_hdl_t *dtp, struct ps_prochandle *process);

/* ---- Symbols and types ---- */

/* These stand in for an object's name. */
#define DTRACE_OBJ_EXEC ((const char *)0L)   /* the kernel's main image */
#define DTRACE_OBJ_RTLD ((const char *)1L)   /* its run-time linker */
#define DTRACE_OBJ_CDEFS ((const char *)2L)  /* "C": C's own types, and those from headers */
#define DTRACE_OBJ_DDEFS ((const char *)3L)  /* "D": those, and all that D declares */
#define DTRACE_OBJ_EVERY ((const char *)-1L) /* any object */
#define DTRACE_OBJ_KMODS ((const char *)-2L) /* any in the kernel */
#define DTRACE_OBJ_UMODS ((const char *)-3L) /* any outside it */

#define DTRACE_OBJ_F_KERNEL 0x1
#define DTRACE_OBJ_F_PRIMARY 0x2

typedef struct dtrace_objinfo {
	const char *dto_name;
	const char *dto_file;
	int dto_id;
	unsigned int dto_flags;
	GElf_Addr dto_text_va;
	GElf_Xword dto_text_size;
	GElf_Addr dto_data_va;
	GElf_Xword dto_data_size;
	GElf_Addr dto_bss_va;
	GElf_Xword dto_bss_size;
} dtrace_objinfo_t;

typedef int dtrace_obj_f(dtrace_hdl_t *dtp, const dtrace_objinfo_t *info, void *arg);

/* The only objects are "C" and "D", which hold types and no symbols. */
int dtrace_object_iter(dtrace_hdl_t *dtp, dtrace_obj_f *func, void *arg);
int dtrace_object_info(dtrace_hdl_t *dtp, const char *object, dtrace_objinfo_t *info);

typedef struct dtrace_syminfo {
	const char *dts_object;
	const char *dts_name;
	unsigned long dts_id;
} dtrace_syminfo_t;

/* Kernel symbols. sym and info may each be NULL. */
int dtrace_lookup_by_name(dtrace_hdl_t *dtp, const char *object, const char *name, GElf_Sym *sym,
			  dtrace_syminfo_t *info);
int dtrace_lookup_by_addr(dtrace_hdl_t *dtp, GElf_Addr addr, GElf_Sym *sym, dtrace_syminfo_t *info);

#define DTT_FL_USER 0x1

/* illumos has a CTF container and a type id in the two middle members; here they are opaque. */
typedef struct dtrace_typeinfo {
	const char *dtt_object;
	const void *dtt_ctfp;
	long dtt_type;
	unsigned int dtt_flags;
} dtrace_typeinfo_t;

int dtrace_lookup_by_type(dtrace_hdl_t *dtp, const char *object, const char *name,
			  dtrace_typeinfo_t *type);
int dtrace_symbol_type(dtrace_hdl_t *dtp, const GElf_Sym *sym, const dtrace_syminfo_t *info,
		       dtrace_typeinfo_t *type);
/* The source is one type as a cast would hold it, such as "struct point *". */
int dtrace_type_strcompile(dtrace_hdl_t *dtp, const char *source, dtrace_typeinfo_t *type);
int dtrace_type_fcompile(dtrace_hdl_t *dtp, FILE *fp, dtrace_typeinfo_t *type);

/* ---- Probes ---- */

typedef struct dtrace_probeinfo {
	dtrace_attribute_t dtp_attr;	   /* of the probe's name */
	dtrace_attribute_t dtp_arga;	   /* of its arguments */
	const dtrace_typeinfo_t *dtp_argv; /* belongs to the handle */
	int dtp_argc;
} dtrace_probeinfo_t;

typedef int dtrace_probe_f(dtrace_hdl_t *dtp, const dtrace_probedesc_t *probe, void *arg);

/* Visits the probes that pattern matches, or all for NULL, until func returns other than 0. */
int dtrace_probe_iter(dtrace_hdl_t *dtp, const dtrace_probedesc_t *pattern, dtrace_probe_f *func,
		      void *arg);
int dtrace_probe_info(dtrace_hdl_t *dtp, const dtrace_probedesc_t *probe, dtrace_probeinfo_t *info);

/* ---- Another driver ---- */

/* What dtrace_vopen() uses in place of the built-in driver. Each gets that call's arg first. */
struct dtrace_vector {
	int (*dtv_ioctl)(void *arg, int request, void *argument);
	int (*dtv_lookup_by_addr)(void *arg, GElf_Addr addr, GElf_Sym *sym, dtrace_syminfo_t *info);
	int (*dtv_status)(void *arg, int cpu); /* -1 when there is no such CPU */
	long (*dtv_sysconf)(void *arg, int name);
};

/* ---- Text ---- */

/* These write as snprintf does, and return the length of the whole text. */
int dtrace_addr2str(dtrace_hdl_t *dtp, uint64_t addr, char *text, int size);
int dtrace_uaddr2str(dtrace_hdl_t *dtp, pid_t pid, uint64_t addr, char *text, int size);

/* spec says which field the last part of text is. The x form expands macro arguments. */
int dtrace_str2desc(dtrace_hdl_t *dtp, dtrace_probespec_t spec, const char *text,
		    dtrace_probedesc_t *probe);
int dtrace_xstr2desc(dtrace_hdl_t *dtp, dtrace_probespec_t spec, const char *text, int argc,
		     char *const argv[], dtrace_probedesc_t *probe);
int dtrace_id2desc(dtrace_hdl_t *dtp, dtrace_id_t id, dtrace_probedesc_t *probe);

#define DTRACE_DESC2STR_MAX 1024
#define DTRACE_ATTR2STR_MAX 64

char *dtrace_desc2str(const dtrace_probedesc_t *probe, char *text, size_t size);
char *dtrace_attr2str(dtrace_attribute_t attr, char *text, size_t size);
int dtrace_str2attr(const char *text, dtrace_attribute_t *attr);

/* NULL for a value that has no name. */
const char *dtrace_stability_name(dtrace_stability_t stability);
const char *dtrace_class_name(dtrace_class_t dependency);

/* Counts the kernel modules that hold providers. Linux has none. */
int dtrace_provider_modules(dtrace_hdl_t *dtp, const char **names, int count);

/* The version of the D language, as dtrace -V shows it. */
extern const char *const _dtrace_version;
/* Exported because consumers set it; nothing reads it. */
extern int _dtrace_debug;

#ifdef __cplusplus
}
#endif

#endif
