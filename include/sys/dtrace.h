/*
 * The binary interface between a D compiler, a consumer and the driver. Every name, number and
 * layout is illumos's, so that programs and DOF images written for it work here.
 *
 * In order: basic types, stability, DIF (the byte code), actions, DOF (the file format),
 * descriptions, options, and the requests that carry them.
 */
#ifndef _SYS_DTRACE_H
#define _SYS_DTRACE_H

#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Basic types ---- */

/* illumos has these in its system headers. */
typedef unsigned int uint_t;
typedef int processorid_t;
typedef int zoneid_t;
typedef long long hrtime_t;

typedef uint32_t dtrace_id_t;	   /* a probe */
typedef uint32_t dtrace_epid_t;	   /* one clause enabled on one probe */
typedef uint32_t dtrace_aggid_t;   /* one aggregating action of one EPID */
typedef int64_t dtrace_aggvarid_t; /* an @variable, which many actions may feed */
typedef uint32_t dtrace_cacheid_t;
typedef uint16_t dtrace_actkind_t; /* DTRACEACT_* or DTRACEAGG_* */
typedef int64_t dtrace_optval_t;

#define DTRACE_IDNONE 0
#define DTRACE_EPIDNONE 0
#define DTRACE_AGGIDNONE 0
#define DTRACE_AGGVARIDNONE 0
#define DTRACE_CACHEIDNONE 0
#define DTRACE_PROVNONE 0
#define DTRACE_METAPROVNONE 0
#define DTRACE_ARGNONE (-1)
#define DTRACE_CPUALL (-1)

/* Sizes of name fields, counting the NUL. */
#define DTRACE_PROVNAMELEN 64
#define DTRACE_MODNAMELEN 64
#define DTRACE_FUNCNAMELEN 128
#define DTRACE_NAMELEN 64
#define DTRACE_FULLNAMELEN                                                                         \
	(DTRACE_PROVNAMELEN + DTRACE_MODNAMELEN + DTRACE_FUNCNAMELEN + DTRACE_NAMELEN + 4)
#define DTRACE_ARGTYPELEN 128

/* Which field the last part of a shortened probe description names. */
typedef enum dtrace_probespec {
	DTRACE_PROBESPEC_NONE = -1,
	DTRACE_PROBESPEC_PROVIDER,
	DTRACE_PROBESPEC_MOD,
	DTRACE_PROBESPEC_FUNC,
	DTRACE_PROBESPEC_NAME
} dtrace_probespec_t;

/* Declares a pointer member that takes eight bytes whatever the size of a pointer. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a member name */
#if __SIZEOF_POINTER__ == 8
#define DTRACE_PTR(type, name) type *name
#elif __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define DTRACE_PTR(type, name)                                                                     \
	type *name;                                                                                \
	uint32_t name##pad
#else
#define DTRACE_PTR(type, name)                                                                     \
	uint32_t name##pad;                                                                        \
	type *name
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- Stability and privilege ---- */

/* How likely an interface is to change. A higher level promises more. */
typedef uint8_t dtrace_stability_t;

#define DTRACE_STABILITY_INTERNAL 0
#define DTRACE_STABILITY_PRIVATE 1
#define DTRACE_STABILITY_OBSOLETE 2
#define DTRACE_STABILITY_EXTERNAL 3
#define DTRACE_STABILITY_UNSTABLE 4
#define DTRACE_STABILITY_EVOLVING 5
#define DTRACE_STABILITY_STABLE 6
#define DTRACE_STABILITY_STANDARD 7
#define DTRACE_STABILITY_MAX DTRACE_STABILITY_STANDARD

/* How widely an interface is the same. A higher class covers more machines. */
typedef uint8_t dtrace_class_t;

#define DTRACE_CLASS_UNKNOWN 0
#define DTRACE_CLASS_CPU 1
#define DTRACE_CLASS_PLATFORM 2
#define DTRACE_CLASS_GROUP 3
#define DTRACE_CLASS_ISA 4
#define DTRACE_CLASS_COMMON 5
#define DTRACE_CLASS_MAX DTRACE_CLASS_COMMON

typedef struct dtrace_attribute {
	dtrace_stability_t dtat_name;
	dtrace_stability_t dtat_data;
	dtrace_class_t dtat_class;
} dtrace_attribute_t;

/* A provider's promise for each field of its probes' names, and for their arguments. */
typedef struct dtrace_pattr {
	dtrace_attribute_t dtpa_provider;
	dtrace_attribute_t dtpa_mod;
	dtrace_attribute_t dtpa_func;
	dtrace_attribute_t dtpa_name;
	dtrace_attribute_t dtpa_args;
} dtrace_pattr_t;

#define DTRACE_PRIV_NONE 0x00
#define DTRACE_PRIV_KERNEL 0x01
#define DTRACE_PRIV_USER 0x02
#define DTRACE_PRIV_PROC 0x04
#define DTRACE_PRIV_OWNER 0x08
#define DTRACE_PRIV_ZONEOWNER 0x10
#define DTRACE_PRIV_ALL 0x1f

/* Who may use a provider. */
typedef struct dtrace_ppriv {
	uint32_t dtpp_flags; /* DTRACE_PRIV_* */
	uid_t dtpp_uid;
	zoneid_t dtpp_zoneid;
} dtrace_ppriv_t;

/* ---- DIF: instructions ---- */

#define DIF_VERSION_1 1
#define DIF_VERSION_2 2
#define DIF_VERSION DIF_VERSION_2

#define DIF_DIR_NREGS 8 /* 64-bit integer registers */
#define DIF_DTR_NREGS 8 /* slots of the tuple stack, which holds keys and call arguments */
#define DIF_REG_R0 0	/* reads as zero, and is never written */

/* Arithmetic and moves */
#define DIF_OP_OR 1
#define DIF_OP_XOR 2
#define DIF_OP_AND 3
#define DIF_OP_SLL 4
#define DIF_OP_SRL 5
#define DIF_OP_SRA 46
#define DIF_OP_SUB 6
#define DIF_OP_ADD 7
#define DIF_OP_MUL 8
#define DIF_OP_SDIV 9
#define DIF_OP_UDIV 10
#define DIF_OP_SREM 11
#define DIF_OP_UREM 12
#define DIF_OP_NOT 13
#define DIF_OP_MOV 14
#define DIF_OP_SETX 37
#define DIF_OP_SETS 38

/* Comparisons, and the branches that read their result. A final U means unsigned. */
#define DIF_OP_CMP 15
#define DIF_OP_TST 16
#define DIF_OP_SCMP 39
#define DIF_OP_BA 17
#define DIF_OP_BE 18
#define DIF_OP_BNE 19
#define DIF_OP_BG 20
#define DIF_OP_BGU 21
#define DIF_OP_BGE 22
#define DIF_OP_BGEU 23
#define DIF_OP_BL 24
#define DIF_OP_BLU 25
#define DIF_OP_BLE 26
#define DIF_OP_BLEU 27
#define DIF_OP_RET 35
#define DIF_OP_NOP 36

/* Loads, signed (S) or not (U), of 1, 2, 4 or 8 bytes (B, H, W, X) */
#define DIF_OP_LDSB 28
#define DIF_OP_LDSH 29
#define DIF_OP_LDSW 30
#define DIF_OP_LDUB 31
#define DIF_OP_LDUH 32
#define DIF_OP_LDUW 33
#define DIF_OP_LDX 34

/* The same from the traced process */
#define DIF_OP_ULDSB 64
#define DIF_OP_ULDSH 65
#define DIF_OP_ULDSW 66
#define DIF_OP_ULDUB 67
#define DIF_OP_ULDUH 68
#define DIF_OP_ULDUW 69
#define DIF_OP_ULDX 70

/* The same with a check of the consumer's privilege */
#define DIF_OP_RLDSB 71
#define DIF_OP_RLDSH 72
#define DIF_OP_RLDSW 73
#define DIF_OP_RLDUB 74
#define DIF_OP_RLDUH 75
#define DIF_OP_RLDUW 76
#define DIF_OP_RLDX 77

/* Scratch memory and stores */
#define DIF_OP_ALLOCS 58
#define DIF_OP_COPYS 59
#define DIF_OP_STB 60
#define DIF_OP_STH 61
#define DIF_OP_STW 62
#define DIF_OP_STX 63

/* Variables: global, thread or local (G, T, L); scalar, built-in array or associative (S, A, AA) */
#define DIF_OP_LDGA 40
#define DIF_OP_STGA 80
#define DIF_OP_LDGS 41
#define DIF_OP_STGS 42
#define DIF_OP_LDGAA 52
#define DIF_OP_STGAA 54
#define DIF_OP_LDTA 43
#define DIF_OP_LDTS 44
#define DIF_OP_STTS 45
#define DIF_OP_LDTAA 53
#define DIF_OP_STTAA 55
#define DIF_OP_LDLS 56
#define DIF_OP_STLS 57

/* The tuple stack, subroutines and translators */
#define DIF_OP_PUSHTR 48
#define DIF_OP_PUSHTV 49
#define DIF_OP_POPTS 50
#define DIF_OP_FLUSHTS 51
#define DIF_OP_CALL 47
#define DIF_OP_XLATE 78
#define DIF_OP_XLARG 79

/* The opcode is the top byte. The rest is three 8-bit fields, 16 and 8 bits, or a 24-bit label. */
typedef uint32_t dif_instr_t;

#define DIF_REGISTER_MAX 0xff
#define DIF_INTOFF_MAX 0xffff
#define DIF_STROFF_MAX 0xffff
#define DIF_VARIABLE_MAX 0xffff
#define DIF_SUBROUTINE_MAX 0xffff

/* Taking an instruction apart */
#define DIF_INSTR_OP(word) (((word) >> 24) & 0xff)
#define DIF_INSTR_R1(word) (((word) >> 16) & 0xff)
#define DIF_INSTR_R2(word) (((word) >> 8) & 0xff)
#define DIF_INSTR_RD(word) (0xff & (word))
#define DIF_INSTR_RS(word) DIF_INSTR_RD(word)
#define DIF_INSTR_TYPE(word) DIF_INSTR_R1(word)
#define DIF_INSTR_LABEL(word) (0xffffff & (word))
#define DIF_INSTR_VAR(word) (((word) >> 8) & 0xffff)
#define DIF_INSTR_INTEGER(word) DIF_INSTR_VAR(word)
#define DIF_INSTR_STRING(word) DIF_INSTR_VAR(word)
#define DIF_INSTR_SUBR(word) DIF_INSTR_VAR(word)
#define DIF_INSTR_XLREF(word) DIF_INSTR_VAR(word)

/* Putting one together. A 16-bit operand goes in as r2, and spills into the place of r1. */
#define DIF_INSTR_FMT(op, r1, r2, rd)                                                              \
	((dif_instr_t)(op) << 24 | (dif_instr_t)(r1) << 16 | (dif_instr_t)(r2) << 8 |              \
	 (dif_instr_t)(rd))
#define DIF_INSTR_NOP DIF_INSTR_FMT(DIF_OP_NOP, 0, 0, 0)
#define DIF_INSTR_POPTS DIF_INSTR_FMT(DIF_OP_POPTS, 0, 0, 0)
#define DIF_INSTR_FLUSHTS DIF_INSTR_FMT(DIF_OP_FLUSHTS, 0, 0, 0)
#define DIF_INSTR_RET(rd) DIF_INSTR_FMT(DIF_OP_RET, 0, 0, rd)
#define DIF_INSTR_BRANCH(op, label) DIF_INSTR_FMT(op, 0, 0, label)
#define DIF_INSTR_TST(r1) DIF_INSTR_FMT(DIF_OP_TST, r1, 0, 0)
#define DIF_INSTR_CMP(op, r1, r2) DIF_INSTR_FMT(op, r1, r2, 0)
#define DIF_INSTR_NOT(r1, rd) DIF_INSTR_FMT(DIF_OP_NOT, r1, 0, rd)
#define DIF_INSTR_MOV(r1, rd) DIF_INSTR_FMT(DIF_OP_MOV, r1, 0, rd)
#define DIF_INSTR_LOAD(op, address, rd) DIF_INSTR_FMT(op, address, 0, rd)
#define DIF_INSTR_STORE(op, value, address) DIF_INSTR_FMT(op, value, 0, address)
#define DIF_INSTR_ALLOCS(size, rd) DIF_INSTR_FMT(DIF_OP_ALLOCS, size, 0, rd)
#define DIF_INSTR_COPYS(from, size, to) DIF_INSTR_FMT(DIF_OP_COPYS, from, size, to)
#define DIF_INSTR_SETX(index, rd) DIF_INSTR_FMT(DIF_OP_SETX, 0, index, rd)
#define DIF_INSTR_SETS(offset, rd) DIF_INSTR_FMT(DIF_OP_SETS, 0, offset, rd)
#define DIF_INSTR_LDA(op, variable, index, rd) DIF_INSTR_FMT(op, variable, index, rd)
#define DIF_INSTR_LDV(op, variable, rd) DIF_INSTR_FMT(op, 0, variable, rd)
#define DIF_INSTR_STV(op, variable, rs) DIF_INSTR_FMT(op, 0, variable, rs)
#define DIF_INSTR_PUSHTS(op, type, size, rs) DIF_INSTR_FMT(op, type, size, rs)
#define DIF_INSTR_CALL(subroutine, rd) DIF_INSTR_FMT(DIF_OP_CALL, 0, subroutine, rd)
#define DIF_INSTR_XLATE(op, index, rd) DIF_INSTR_FMT(op, 0, index, rd)

/* ---- DIF: variables and subroutines ---- */

/* Two ranges of ids. In each, built-in variables come first and a script's own start at UBASE. */
#define DIF_VAR_ARRAY_MIN 0x0000
#define DIF_VAR_ARRAY_UBASE 0x0080
#define DIF_VAR_ARRAY_MAX 0x00ff
#define DIF_VAR_OTHER_MIN 0x0100
#define DIF_VAR_OTHER_UBASE 0x0500
#define DIF_VAR_OTHER_MAX 0xffff

/* Built-in arrays, for ldga */
#define DIF_VAR_ARGS 0
#define DIF_VAR_REGS 1
#define DIF_VAR_UREGS 2
#define DIF_VAR_VMREGS 3

/* Built-in scalars, for ldgs */
#define DIF_VAR_CURTHREAD 0x100
#define DIF_VAR_TIMESTAMP 0x101
#define DIF_VAR_VTIMESTAMP 0x102
#define DIF_VAR_IPL 0x103
#define DIF_VAR_EPID 0x104
#define DIF_VAR_ID 0x105
#define DIF_VAR_ARG0 0x106
#define DIF_VAR_ARG1 0x107
#define DIF_VAR_ARG2 0x108
#define DIF_VAR_ARG3 0x109
#define DIF_VAR_ARG4 0x10a
#define DIF_VAR_ARG5 0x10b
#define DIF_VAR_ARG6 0x10c
#define DIF_VAR_ARG7 0x10d
#define DIF_VAR_ARG8 0x10e
#define DIF_VAR_ARG9 0x10f
#define DIF_VAR_STACKDEPTH 0x110
#define DIF_VAR_CALLER 0x111
#define DIF_VAR_PROBEPROV 0x112
#define DIF_VAR_PROBEMOD 0x113
#define DIF_VAR_PROBEFUNC 0x114
#define DIF_VAR_PROBENAME 0x115
#define DIF_VAR_PID 0x116
#define DIF_VAR_TID 0x117
#define DIF_VAR_EXECNAME 0x118
#define DIF_VAR_ZONENAME 0x119
#define DIF_VAR_WALLTIMESTAMP 0x11a
#define DIF_VAR_USTACKDEPTH 0x11b
#define DIF_VAR_UCALLER 0x11c
#define DIF_VAR_PPID 0x11d
#define DIF_VAR_UID 0x11e
#define DIF_VAR_GID 0x11f
#define DIF_VAR_ERRNO 0x120
#define DIF_VAR_THREADNAME 0x121

/* Subroutines, for call. Each is the D function of the same name. */
#define DIF_SUBR_RAND 0
#define DIF_SUBR_MUTEX_OWNED 1
#define DIF_SUBR_MUTEX_OWNER 2
#define DIF_SUBR_MUTEX_TYPE_ADAPTIVE 3
#define DIF_SUBR_MUTEX_TYPE_SPIN 4
#define DIF_SUBR_RW_READ_HELD 5
#define DIF_SUBR_RW_WRITE_HELD 6
#define DIF_SUBR_RW_ISWRITER 7
#define DIF_SUBR_COPYIN 8
#define DIF_SUBR_COPYINSTR 9
#define DIF_SUBR_SPECULATION 10
#define DIF_SUBR_PROGENYOF 11
#define DIF_SUBR_STRLEN 12
#define DIF_SUBR_COPYOUT 13
#define DIF_SUBR_COPYOUTSTR 14
#define DIF_SUBR_ALLOCA 15
#define DIF_SUBR_BCOPY 16
#define DIF_SUBR_COPYINTO 17
#define DIF_SUBR_MSGDSIZE 18
#define DIF_SUBR_MSGSIZE 19
#define DIF_SUBR_GETMAJOR 20
#define DIF_SUBR_GETMINOR 21
#define DIF_SUBR_DDI_PATHNAME 22
#define DIF_SUBR_STRJOIN 23
#define DIF_SUBR_LLTOSTR 24
#define DIF_SUBR_BASENAME 25
#define DIF_SUBR_DIRNAME 26
#define DIF_SUBR_CLEANPATH 27
#define DIF_SUBR_STRCHR 28
#define DIF_SUBR_STRRCHR 29
#define DIF_SUBR_STRSTR 30
#define DIF_SUBR_STRTOK 31
#define DIF_SUBR_SUBSTR 32
#define DIF_SUBR_INDEX 33
#define DIF_SUBR_RINDEX 34
#define DIF_SUBR_HTONS 35
#define DIF_SUBR_HTONL 36
#define DIF_SUBR_HTONLL 37
#define DIF_SUBR_NTOHS 38
#define DIF_SUBR_NTOHL 39
#define DIF_SUBR_NTOHLL 40
#define DIF_SUBR_INET_NTOP 41
#define DIF_SUBR_INET_NTOA 42
#define DIF_SUBR_INET_NTOA6 43
#define DIF_SUBR_TOUPPER 44
#define DIF_SUBR_TOLOWER 45
#define DIF_SUBR_GETF 46
#define DIF_SUBR_JSON 47
#define DIF_SUBR_STRTOLL 48
#define DIF_SUBR_MAX DIF_SUBR_STRTOLL

/* ---- DIF: objects ---- */

#define DIF_TYPE_CTF 0 /* any C type */
#define DIF_TYPE_STRING 1

#define DIF_TF_BYREF 0x1  /* the register holds the value's address */
#define DIF_TF_BYUREF 0x2 /* the same, in the traced process */

typedef struct dtrace_diftype {
	uint8_t dtdt_kind;  /* DIF_TYPE_* */
	uint8_t dtdt_ckind; /* the C type's kind, numbered as in CTF */
	uint8_t dtdt_flags; /* DIF_TF_* */
	uint8_t dtdt_pad;
	uint32_t dtdt_size;
} dtrace_diftype_t;

#define DIFV_KIND_ARRAY 0
#define DIFV_KIND_SCALAR 1

#define DIFV_SCOPE_GLOBAL 0
#define DIFV_SCOPE_THREAD 1 /* self-> */
#define DIFV_SCOPE_LOCAL 2  /* this-> */

#define DIFV_F_REF 0x1 /* the object reads it */
#define DIFV_F_MOD 0x2 /* the object writes it */

/* A variable that a DIF object uses. Each scope has ids of its own. */
typedef struct dtrace_difv {
	uint32_t dtdv_name; /* an offset into dtdo_strtab */
	uint32_t dtdv_id;
	uint8_t dtdv_kind;
	uint8_t dtdv_scope;
	uint16_t dtdv_flags;
	dtrace_diftype_t dtdv_type;
} dtrace_difv_t;

struct dof_relodesc;
struct dt_node;

/* One compiled expression: its instructions and the tables that they index. */
typedef struct dtrace_difo {
	dif_instr_t *dtdo_buf;
	uint64_t *dtdo_inttab;
	char *dtdo_strtab;
	dtrace_difv_t *dtdo_vartab;
	uint_t dtdo_len; /* the lengths count elements */
	uint_t dtdo_intlen;
	uint_t dtdo_strlen;
	uint_t dtdo_varlen;
	dtrace_diftype_t dtdo_rtype; /* of the result */
	uint_t dtdo_refcnt;
	uint_t dtdo_destructive; /* nonzero if it writes to the traced process */
	struct dof_relodesc
		*dtdo_kreltab; /* entries of dtdo_inttab that stand for kernel symbols */
	struct dof_relodesc *dtdo_ureltab; /* and for user symbols */
	struct dt_node **dtdo_xlmtab;	   /* dynamic translators; always NULL here */
	uint_t dtdo_krelen;
	uint_t dtdo_urelen;
	uint_t dtdo_xlmlen;
} dtrace_difo_t;

/* Why a clause was cut short: arg4 of the ERROR probe. */
#define DTRACEFLT_UNKNOWN 0
#define DTRACEFLT_BADADDR 1
#define DTRACEFLT_BADALIGN 2
#define DTRACEFLT_ILLOP 3
#define DTRACEFLT_DIVZERO 4
#define DTRACEFLT_NOSCRATCH 5
#define DTRACEFLT_KPRIV 6
#define DTRACEFLT_UPRIV 7
#define DTRACEFLT_TUPOFLOW 8
#define DTRACEFLT_BADSTACK 9
#define DTRACEFLT_UNRECORDED 100 /* ours: a replayed script read what the recording lacks */
#define DTRACEFLT_LIBRARY 1000	 /* found by the consumer, not in a probe */

/* ---- Actions ---- */

/* The high byte of a kind is its class. Class 0 records the value of an expression. */
#define DTRACEACT_NONE 0
#define DTRACEACT_DIFEXPR 1
#define DTRACEACT_EXIT 2
#define DTRACEACT_PRINTF 3
#define DTRACEACT_PRINTA 4
#define DTRACEACT_LIBACT 5
#define DTRACEACT_TRACEMEM 6
#define DTRACEACT_TRACEMEM_DYNSIZE 7

#define DTRACEACT_PROC 0x100
#define DTRACEACT_USTACK (DTRACEACT_PROC + 1)
#define DTRACEACT_JSTACK (DTRACEACT_PROC + 2)
#define DTRACEACT_USYM (DTRACEACT_PROC + 3)
#define DTRACEACT_UMOD (DTRACEACT_PROC + 4)
#define DTRACEACT_UADDR (DTRACEACT_PROC + 5)

#define DTRACEACT_PROC_DESTRUCTIVE 0x200
#define DTRACEACT_STOP (DTRACEACT_PROC_DESTRUCTIVE + 1)
#define DTRACEACT_RAISE (DTRACEACT_PROC_DESTRUCTIVE + 2)
#define DTRACEACT_SYSTEM (DTRACEACT_PROC_DESTRUCTIVE + 3)
#define DTRACEACT_FREOPEN (DTRACEACT_PROC_DESTRUCTIVE + 4)

#define DTRACEACT_PROC_CONTROL 0x300

#define DTRACEACT_KERNEL 0x400
#define DTRACEACT_STACK (DTRACEACT_KERNEL + 1)
#define DTRACEACT_SYM (DTRACEACT_KERNEL + 2)
#define DTRACEACT_MOD (DTRACEACT_KERNEL + 3)

#define DTRACEACT_KERNEL_DESTRUCTIVE 0x500
#define DTRACEACT_BREAKPOINT (DTRACEACT_KERNEL_DESTRUCTIVE + 1)
#define DTRACEACT_PANIC (DTRACEACT_KERNEL_DESTRUCTIVE + 2)
#define DTRACEACT_CHILL (DTRACEACT_KERNEL_DESTRUCTIVE + 3)

#define DTRACEACT_SPECULATIVE 0x600
#define DTRACEACT_SPECULATE (DTRACEACT_SPECULATIVE + 1)
#define DTRACEACT_COMMIT (DTRACEACT_SPECULATIVE + 2)
#define DTRACEACT_DISCARD (DTRACEACT_SPECULATIVE + 3)

#define DTRACEACT_AGGREGATION 0x700
#define DTRACEAGG_COUNT (DTRACEACT_AGGREGATION + 1)
#define DTRACEAGG_MIN (DTRACEACT_AGGREGATION + 2)
#define DTRACEAGG_MAX (DTRACEACT_AGGREGATION + 3)
#define DTRACEAGG_AVG (DTRACEACT_AGGREGATION + 4)
#define DTRACEAGG_SUM (DTRACEACT_AGGREGATION + 5)
#define DTRACEAGG_STDDEV (DTRACEACT_AGGREGATION + 6)
#define DTRACEAGG_QUANTIZE (DTRACEACT_AGGREGATION + 7)
#define DTRACEAGG_LQUANTIZE (DTRACEACT_AGGREGATION + 8)
#define DTRACEAGG_LLQUANTIZE (DTRACEACT_AGGREGATION + 9)

#define DTRACEACT_CLASS(kind) (0xff00 & (kind))
#define DTRACEACT_ISAGG(kind) (DTRACEACT_CLASS(kind) == DTRACEACT_AGGREGATION)
#define DTRACEACT_ISSPECULATIVE(kind) (DTRACEACT_CLASS(kind) == DTRACEACT_SPECULATIVE)
#define DTRACEACT_ISDESTRUCTIVE(kind)                                                              \
	(DTRACEACT_CLASS(kind) == DTRACEACT_KERNEL_DESTRUCTIVE ||                                  \
	 DTRACEACT_CLASS(kind) == DTRACEACT_PROC_DESTRUCTIVE)
#define DTRACEACT_ISPRINTFLIKE(kind)                                                               \
	((kind) == DTRACEACT_PRINTF || (kind) == DTRACEACT_PRINTA || (kind) == DTRACEACT_SYSTEM || \
	 (kind) == DTRACEACT_FREOPEN)

/* quantize(): 63 buckets of negative powers of two, one for zero, and 63 of positive powers. */
#define DTRACE_QUANTIZE_ZEROBUCKET ((size_t)63)
#define DTRACE_QUANTIZE_NBUCKETS (2 * DTRACE_QUANTIZE_ZEROBUCKET + 1)
#define DTRACE_QUANTIZE_BUCKETVAL(bucket)                                                          \
	((int)(bucket) > 63   ? INT64_C(1) << (((int)(bucket)-64) & 63)                            \
	 : (int)(bucket) < 63 ? -(INT64_C(1) << ((62 - (int)(bucket)) & 63))                       \
			      : 0)

/* lquantize()'s argument, from the top: step (16 bits), levels (16), signed base (32). */
#define DTRACE_LQUANTIZE_STEPSHIFT 48
#define DTRACE_LQUANTIZE_LEVELSHIFT 32
#define DTRACE_LQUANTIZE_BASESHIFT 0
#define DTRACE_LQUANTIZE_STEPMASK UINT64_C(0xffff000000000000)
#define DTRACE_LQUANTIZE_LEVELMASK UINT64_C(0x0000ffff00000000)
#define DTRACE_LQUANTIZE_BASEMASK UINT64_C(0x00000000ffffffff)
#define DTRACE_LQUANTIZE_STEP(arg) ((uint16_t)((uint64_t)(arg) >> DTRACE_LQUANTIZE_STEPSHIFT))
#define DTRACE_LQUANTIZE_LEVELS(arg) ((uint16_t)((uint64_t)(arg) >> DTRACE_LQUANTIZE_LEVELSHIFT))
#define DTRACE_LQUANTIZE_BASE(arg) ((int32_t)(uint32_t)(arg))

/* llquantize()'s argument, 16 bits each from the top: factor, low and high magnitude, steps. */
#define DTRACE_LLQUANTIZE_FACTORSHIFT 48
#define DTRACE_LLQUANTIZE_LOWSHIFT 32
#define DTRACE_LLQUANTIZE_HIGHSHIFT 16
#define DTRACE_LLQUANTIZE_NSTEPSHIFT 0
#define DTRACE_LLQUANTIZE_FACTORMASK UINT64_C(0xffff000000000000)
#define DTRACE_LLQUANTIZE_LOWMASK UINT64_C(0x0000ffff00000000)
#define DTRACE_LLQUANTIZE_HIGHMASK UINT64_C(0x00000000ffff0000)
#define DTRACE_LLQUANTIZE_NSTEPMASK UINT64_C(0x000000000000ffff)
#define DTRACE_LLQUANTIZE_FACTOR(arg) ((uint16_t)((uint64_t)(arg) >> DTRACE_LLQUANTIZE_FACTORSHIFT))
#define DTRACE_LLQUANTIZE_LOW(arg) ((uint16_t)((uint64_t)(arg) >> DTRACE_LLQUANTIZE_LOWSHIFT))
#define DTRACE_LLQUANTIZE_HIGH(arg) ((uint16_t)((uint64_t)(arg) >> DTRACE_LLQUANTIZE_HIGHSHIFT))
#define DTRACE_LLQUANTIZE_NSTEP(arg) ((uint16_t)(arg))

/* The argument of ustack() and jstack(): bytes of string space above, frames below. */
#define DTRACE_USTACK_ARG(frames, strsize) ((uint64_t)(strsize) << 32 | (uint32_t)(frames))
#define DTRACE_USTACK_NFRAMES(arg) ((uint32_t)(arg))
#define DTRACE_USTACK_STRSIZE(arg) ((uint32_t)((uint64_t)(arg) >> 32))
/* Ours: the argument of usym(), umod() and uaddr() when the value is a return address. */
#define DTRACE_USYM_RETURN_ADDRESS 1

/* ---- DOF: the header and the section table ---- */

/* The bytes of dofh_ident */
#define DOF_ID_MAG0 0
#define DOF_ID_MAG1 1
#define DOF_ID_MAG2 2
#define DOF_ID_MAG3 3
#define DOF_ID_MODEL 4
#define DOF_ID_ENCODING 5
#define DOF_ID_VERSION 6
#define DOF_ID_DIFVERS 7
#define DOF_ID_DIFIREG 8
#define DOF_ID_DIFTREG 9
#define DOF_ID_PAD 10
#define DOF_ID_SIZE 16

#define DOF_MAG_STRING "\177DOF"
#define DOF_MAG_STRLEN 4
#define DOF_MAG_MAG0 0x7f
#define DOF_MAG_MAG1 'D'
#define DOF_MAG_MAG2 'O'
#define DOF_MAG_MAG3 'F'

#define DOF_MODEL_NONE 0
#define DOF_MODEL_ILP32 1
#define DOF_MODEL_LP64 2
#if __SIZEOF_POINTER__ == 8
#define DOF_MODEL_NATIVE DOF_MODEL_LP64
#else
#define DOF_MODEL_NATIVE DOF_MODEL_ILP32
#endif

#define DOF_ENCODE_NONE 0
#define DOF_ENCODE_LSB 1
#define DOF_ENCODE_MSB 2
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define DOF_ENCODE_NATIVE DOF_ENCODE_LSB
#else
#define DOF_ENCODE_NATIVE DOF_ENCODE_MSB
#endif

#define DOF_VERSION_1 1
#define DOF_VERSION_2 2 /* adds is-enabled probes */
#define DOF_VERSION DOF_VERSION_2

#define DOF_FL_VALID 0 /* the bits that dofh_flags may have: none */

/* The start of an image. All offsets in an image count from here. */
typedef struct dof_hdr {
	uint8_t dofh_ident[DOF_ID_SIZE];
	uint32_t dofh_flags;
	uint32_t dofh_hdrsize;
	uint32_t dofh_secsize; /* of one entry in the section table */
	uint32_t dofh_secnum;
	uint64_t dofh_secoff;
	uint64_t dofh_loadsz; /* up to the end of the last loadable section */
	uint64_t dofh_filesz;
	uint64_t dofh_pad;
} dof_hdr_t;

typedef uint32_t dof_secidx_t; /* an index into the section table */
typedef uint32_t dof_stridx_t; /* an offset into a string table */

#define DOF_SECIDX_NONE 0xffffffffU
#define DOF_STRIDX_NONE 0xffffffffU

typedef struct dof_sec {
	uint32_t dofs_type; /* DOF_SECT_* */
	uint32_t dofs_align;
	uint32_t dofs_flags;
	uint32_t dofs_entsize; /* 0 unless the section is an array */
	uint64_t dofs_offset;
	uint64_t dofs_size;
} dof_sec_t;

#define DOF_SECF_LOAD 1 /* the driver needs the section */

/* Section types, each with what it holds */
#define DOF_SECT_NONE 0
#define DOF_SECT_COMMENTS 1   /* text */
#define DOF_SECT_SOURCE 2     /* text */
#define DOF_SECT_ECBDESC 3    /* dof_ecbdesc_t */
#define DOF_SECT_PROBEDESC 4  /* dof_probedesc_t */
#define DOF_SECT_ACTDESC 5    /* dof_actdesc_t[] */
#define DOF_SECT_DIFOHDR 6    /* dof_difohdr_t */
#define DOF_SECT_DIF 7	      /* dif_instr_t[] */
#define DOF_SECT_STRTAB 8     /* strings, each ending in a NUL */
#define DOF_SECT_VARTAB 9     /* dtrace_difv_t[] */
#define DOF_SECT_RELTAB 10    /* dof_relodesc_t[] */
#define DOF_SECT_TYPTAB 11    /* dtrace_diftype_t[] */
#define DOF_SECT_URELHDR 12   /* dof_relohdr_t */
#define DOF_SECT_KRELHDR 13   /* dof_relohdr_t */
#define DOF_SECT_OPTDESC 14   /* dof_optdesc_t[] */
#define DOF_SECT_PROVIDER 15  /* dof_provider_t */
#define DOF_SECT_PROBES 16    /* dof_probe_t[] */
#define DOF_SECT_PRARGS 17    /* uint8_t[] */
#define DOF_SECT_PROFFS 18    /* uint32_t[] */
#define DOF_SECT_INTTAB 19    /* uint64_t[] */
#define DOF_SECT_UTSNAME 20   /* the writer's struct utsname */
#define DOF_SECT_XLTAB 21     /* dof_xlref_t[] */
#define DOF_SECT_XLMEMBERS 22 /* dof_xlmember_t[] */
#define DOF_SECT_XLIMPORT 23  /* dof_xlator_t */
#define DOF_SECT_XLEXPORT 24  /* dof_xlator_t */
#define DOF_SECT_PREXPORT 25  /* dof_secidx_t[] */
#define DOF_SECT_PRENOFFS 26  /* uint32_t[] */

/* Whether sections of a type must have DOF_SECF_LOAD. */
#define DOF_SEC_ISLOADABLE(type)                                                                   \
	((type) >= DOF_SECT_ECBDESC && (type) <= DOF_SECT_PRENOFFS && (type) != DOF_SECT_UTSNAME)

/* ---- DOF: programs ---- */

/* One probe description of one clause. */
typedef struct dof_ecbdesc {
	dof_secidx_t dofe_probes;  /* PROBEDESC */
	dof_secidx_t dofe_pred;	   /* DIFOHDR, or none */
	dof_secidx_t dofe_actions; /* ACTDESC, or none */
	uint32_t dofe_pad;
	uint64_t dofe_uarg;
} dof_ecbdesc_t;

typedef struct dof_probedesc {
	dof_secidx_t dofp_strtab;
	dof_stridx_t dofp_provider;
	dof_stridx_t dofp_mod;
	dof_stridx_t dofp_func;
	dof_stridx_t dofp_name;
	uint32_t dofp_id;
} dof_probedesc_t;

typedef struct dof_actdesc {
	dof_secidx_t dofa_difo;	  /* DIFOHDR, or none */
	dof_secidx_t dofa_strtab; /* unless none, dofa_arg is an offset into it */
	uint32_t dofa_kind;
	uint32_t dofa_ntuple; /* how many of the actions before it are an aggregation's key */
	uint64_t dofa_arg;
	uint64_t dofa_uarg; /* comes back in dtrd_uarg; the driver gives it no meaning */
} dof_actdesc_t;

/* A DIF object. Links to its code and its tables fill the rest of the section. */
typedef struct dof_difohdr {
	dtrace_diftype_t dofd_rtype;
	dof_secidx_t dofd_links[1];
} dof_difohdr_t;

/* Says which section a table of relocations applies to. */
typedef struct dof_relohdr {
	dof_secidx_t dofr_strtab;
	dof_secidx_t dofr_relsec;
	dof_secidx_t dofr_tgtsec;
} dof_relohdr_t;

#define DOF_RELO_NONE 0
#define DOF_RELO_SETX 1 /* a 64-bit value */

typedef struct dof_relodesc {
	dof_stridx_t dofr_name; /* the symbol */
	uint32_t dofr_type;
	uint64_t dofr_offset; /* in bytes, into the target section */
	uint64_t dofr_data;
} dof_relodesc_t;

typedef struct dof_optdesc {
	uint32_t dofo_option;	  /* DTRACEOPT_* */
	dof_secidx_t dofo_strtab; /* none, since every value is a number */
	uint64_t dofo_value;
} dof_optdesc_t;

/* ---- DOF: providers and translators ---- */

/* A dtrace_attribute_t in the top three bytes of a word. */
typedef uint32_t dof_attr_t;

#define DOF_ATTR(name, data, dependency)                                                           \
	((dof_attr_t)(name) << 24 | (dof_attr_t)(data) << 16 | (dof_attr_t)(dependency) << 8)
#define DOF_ATTR_NAME(attr) (((attr) >> 24) & 0xff)
#define DOF_ATTR_DATA(attr) (((attr) >> 16) & 0xff)
#define DOF_ATTR_CLASS(attr) (((attr) >> 8) & 0xff)

typedef struct dof_provider {
	dof_secidx_t dofpv_strtab;
	dof_secidx_t dofpv_probes;
	dof_secidx_t dofpv_prargs;
	dof_secidx_t dofpv_proffs;
	dof_stridx_t dofpv_name;
	dof_attr_t dofpv_provattr;
	dof_attr_t dofpv_modattr;
	dof_attr_t dofpv_funcattr;
	dof_attr_t dofpv_nameattr;
	dof_attr_t dofpv_argsattr;
	dof_secidx_t dofpv_prenoffs; /* from DOF_VERSION_2 on */
} dof_provider_t;

/* The sites of one USDT probe within one function. */
typedef struct dof_probe {
	uint64_t dofpr_addr; /* what the sites' offsets count from */
	dof_stridx_t dofpr_func;
	dof_stridx_t dofpr_name;
	dof_stridx_t dofpr_nargv; /* the first of the types that the program passes */
	dof_stridx_t dofpr_xargv; /* the first of the types that a script sees */
	uint32_t dofpr_argidx;	  /* into PRARGS */
	uint32_t dofpr_offidx;	  /* into PROFFS */
	uint8_t dofpr_nargc;
	uint8_t dofpr_xargc;
	uint16_t dofpr_noffs;
	uint32_t dofpr_enoffidx; /* into PRENOFFS */
	uint16_t dofpr_nenoffs;
	uint16_t dofpr_pad1;
	uint32_t dofpr_pad2;
} dof_probe_t;

typedef struct dof_xlator {
	dof_secidx_t dofxl_members;
	dof_secidx_t dofxl_strtab;
	dof_stridx_t dofxl_argv; /* the first input type */
	uint32_t dofxl_argc;
	dof_stridx_t dofxl_type; /* the output type */
	dof_attr_t dofxl_attr;
} dof_xlator_t;

typedef struct dof_xlmember {
	dof_secidx_t dofxm_difo;
	dof_stridx_t dofxm_name;
	dtrace_diftype_t dofxm_type;
} dof_xlmember_t;

/* What the operand of an xlate or xlarg instruction stands for. */
typedef struct dof_xlref {
	dof_secidx_t dofxr_xlator;
	uint32_t dofxr_member;
	uint32_t dofxr_argn;
} dof_xlref_t;

/* ---- Descriptions of probes and enablings ---- */

/* A probe's name, or a pattern for names: an empty field matches anything. */
typedef struct dtrace_probedesc {
	dtrace_id_t dtpd_id;
	char dtpd_provider[DTRACE_PROVNAMELEN];
	char dtpd_mod[DTRACE_MODNAMELEN];
	char dtpd_func[DTRACE_FUNCNAMELEN];
	char dtpd_name[DTRACE_NAMELEN];
} dtrace_probedesc_t;

typedef struct dtrace_providerdesc {
	char dtvd_name[DTRACE_PROVNAMELEN];
	dtrace_pattr_t dtvd_attr;
	dtrace_ppriv_t dtvd_priv;
} dtrace_providerdesc_t;

/* The type of args[dtargd_ndx]. Past the last one, dtargd_ndx comes back as DTRACE_ARGNONE. */
typedef struct dtrace_argdesc {
	dtrace_id_t dtargd_id;
	int dtargd_ndx;
	int dtargd_mapping; /* which argN it comes from */
	char dtargd_native[DTRACE_ARGTYPELEN];
	char dtargd_xlate[DTRACE_ARGTYPELEN]; /* empty when it is not translated */
} dtrace_argdesc_t;

/* Asks that the clauses enabled for one pattern be enabled for another too. */
typedef struct dtrace_repldesc {
	dtrace_probedesc_t dtrpd_match;
	dtrace_probedesc_t dtrpd_create;
} dtrace_repldesc_t;

struct dtrace_predicate;

typedef struct dtrace_preddesc {
	dtrace_difo_t *dtpdd_difo;
	struct dtrace_predicate *dtpdd_predicate;
} dtrace_preddesc_t;

/* The linked forms of dof_actdesc_t and dof_ecbdesc_t. */
typedef struct dtrace_actdesc {
	dtrace_difo_t *dtad_difo;
	struct dtrace_actdesc *dtad_next;
	dtrace_actkind_t dtad_kind;
	uint32_t dtad_ntuple;
	uint64_t dtad_arg;
	uint64_t dtad_uarg;
	int dtad_refcnt;
} dtrace_actdesc_t;

typedef struct dtrace_ecbdesc {
	dtrace_actdesc_t *dted_action;
	dtrace_preddesc_t dted_pred;
	dtrace_probedesc_t dted_probe;
	uint64_t dted_uarg;
	int dted_refcnt;
} dtrace_ecbdesc_t;

/* ---- Descriptions of traced data ---- */

/* What each firing's data starts with. The time is in halves so that 4-byte alignment is enough. */
typedef struct dtrace_rechdr {
	dtrace_epid_t dtrh_epid;
	uint32_t dtrh_timestamp_hi;
	uint32_t dtrh_timestamp_lo;
} dtrace_rechdr_t;

#define DTRACE_RECORD_LOAD_TIMESTAMP(header)                                                       \
	((uint64_t)(header)->dtrh_timestamp_hi << 32 | (header)->dtrh_timestamp_lo)
#define DTRACE_RECORD_STORE_TIMESTAMP(header, time)                                                \
	((void)((header)->dtrh_timestamp_hi = (uint32_t)((uint64_t)(time) >> 32),                  \
		(header)->dtrh_timestamp_lo = (uint32_t)(time)))

/* Where one action's value lies in a firing's data, or in an aggregation's entry. */
typedef struct dtrace_recdesc {
	dtrace_actkind_t dtrd_action;
	uint32_t dtrd_size;
	uint32_t dtrd_offset;
	uint16_t dtrd_alignment;
	uint16_t dtrd_format; /* for DTRACEIOC_FORMAT; 0 when there is none */
	uint64_t dtrd_arg;
	uint64_t dtrd_uarg;
} dtrace_recdesc_t;

/* The layout of an EPID's data. dtepd_nrecs goes in as the room, and comes back as the count. */
typedef struct dtrace_eprobedesc {
	dtrace_epid_t dtepd_epid;
	dtrace_id_t dtepd_probeid;
	uint64_t dtepd_uarg;
	uint32_t dtepd_size; /* counting the dtrace_rechdr_t */
	int dtepd_nrecs;
	dtrace_recdesc_t dtepd_rec[1];
} dtrace_eprobedesc_t;

/* The same for an aggregation: the variable's id, the keys, and last the value. */
typedef struct dtrace_aggdesc {
	DTRACE_PTR(char, dtagd_name); /* the consumer fills in the first three members */
	dtrace_aggvarid_t dtagd_varid;
	int dtagd_flags;
	dtrace_aggid_t dtagd_id;
	dtrace_epid_t dtagd_epid;
	uint32_t dtagd_size;
	int dtagd_nrecs;
	uint32_t dtagd_pad;
	dtrace_recdesc_t dtagd_rec[1];
} dtrace_aggdesc_t;

/* The bytes that a description takes with all its records. */
#define DTRACE_SIZEOF_EPROBEDESC(desc)                                                             \
	(sizeof(dtrace_eprobedesc_t) +                                                             \
	 sizeof(dtrace_recdesc_t) *                                                                \
		 (size_t)((desc)->dtepd_nrecs > 1 ? (desc)->dtepd_nrecs - 1 : 0))
#define DTRACE_SIZEOF_AGGDESC(desc)                                                                \
	(sizeof(dtrace_aggdesc_t) +                                                                \
	 sizeof(dtrace_recdesc_t) *                                                                \
		 (size_t)((desc)->dtagd_nrecs > 1 ? (desc)->dtagd_nrecs - 1 : 0))

/* Fetches a format string. If dtfd_length is too small, only the length needed comes back. */
typedef struct dtrace_fmtdesc {
	DTRACE_PTR(char, dtfd_string);
	int dtfd_length;
	uint16_t dtfd_format;
} dtrace_fmtdesc_t;

/* A snapshot of one CPU's principal or aggregation buffer. */
typedef struct dtrace_bufdesc {
	uint64_t dtbd_size;
	uint32_t dtbd_cpu;
	uint32_t dtbd_errors;
	uint64_t dtbd_drops;
	DTRACE_PTR(char, dtbd_data);
	uint64_t dtbd_oldest;	 /* where a ring buffer that has wrapped starts */
	uint64_t dtbd_timestamp; /* when the snapshot was taken */
} dtrace_bufdesc_t;

/* Totals since tracing began. */
typedef struct dtrace_status {
	uint64_t dtst_dyndrops;
	uint64_t dtst_dyndrops_rinsing;
	uint64_t dtst_dyndrops_dirty;
	uint64_t dtst_specdrops;
	uint64_t dtst_specdrops_busy;
	uint64_t dtst_specdrops_unavail;
	uint64_t dtst_errors;
	uint64_t dtst_filled; /* buffers that are full, under the fill policy */
	uint64_t dtst_stkstroverflows;
	uint64_t dtst_dblerrors; /* faults within the ERROR probe's own clauses */
	char dtst_killed;
	char dtst_exiting; /* exit() has run */
	char dtst_pad[6];
} dtrace_status_t;

/* The DIF machine that the driver offers. */
typedef struct dtrace_conf {
	uint_t dtc_difversion;
	uint_t dtc_difintregs;
	uint_t dtc_diftupregs;
	uint_t dtc_ctfmodel;
	uint_t dtc_pad[8];
} dtrace_conf_t;

/* ---- Options, each named as for -x ---- */

#define DTRACEOPT_BUFSIZE 0
#define DTRACEOPT_BUFPOLICY 1
#define DTRACEOPT_DYNVARSIZE 2
#define DTRACEOPT_AGGSIZE 3
#define DTRACEOPT_SPECSIZE 4
#define DTRACEOPT_NSPEC 5
#define DTRACEOPT_STRSIZE 6
#define DTRACEOPT_CLEANRATE 7
#define DTRACEOPT_CPU 8
#define DTRACEOPT_BUFRESIZE 9
#define DTRACEOPT_GRABANON 10
#define DTRACEOPT_FLOWINDENT 11
#define DTRACEOPT_QUIET 12
#define DTRACEOPT_STACKFRAMES 13
#define DTRACEOPT_USTACKFRAMES 14
#define DTRACEOPT_AGGRATE 15
#define DTRACEOPT_SWITCHRATE 16
#define DTRACEOPT_STATUSRATE 17
#define DTRACEOPT_DESTRUCTIVE 18
#define DTRACEOPT_STACKINDENT 19
#define DTRACEOPT_RAWBYTES 20
#define DTRACEOPT_JSTACKFRAMES 21
#define DTRACEOPT_JSTACKSTRSIZE 22
#define DTRACEOPT_AGGSORTKEY 23
#define DTRACEOPT_AGGSORTREV 24
#define DTRACEOPT_AGGSORTPOS 25
#define DTRACEOPT_AGGSORTKEYPOS 26
#define DTRACEOPT_TEMPORAL 27
#define DTRACEOPT_AGGHIST 28
#define DTRACEOPT_AGGPACK 29
#define DTRACEOPT_AGGZOOM 30
#define DTRACEOPT_ZONE 31
#define DTRACEOPT_MAX 32 /* the number of options */

/* Values. A flag is on when it has any value but DTRACEOPT_UNSET. */
#define DTRACEOPT_UNSET ((dtrace_optval_t)-2)
#define DTRACEOPT_BUFPOLICY_RING 0
#define DTRACEOPT_BUFPOLICY_FILL 1
#define DTRACEOPT_BUFPOLICY_SWITCH 2
#define DTRACEOPT_BUFRESIZE_AUTO 0
#define DTRACEOPT_BUFRESIZE_MANUAL 1

/* ---- Requests, each with what its argument points to ---- */

#define DTRACEIOC 0x64747200		     /* "dtr" */
#define DTRACEIOC_PROVIDER (DTRACEIOC | 1)   /* dtrace_providerdesc_t */
#define DTRACEIOC_PROBES (DTRACEIOC | 2)     /* dtrace_probedesc_t: the next from dtpd_id */
#define DTRACEIOC_BUFSNAP (DTRACEIOC | 4)    /* dtrace_bufdesc_t */
#define DTRACEIOC_PROBEMATCH (DTRACEIOC | 5) /* dtrace_probedesc_t: the next that matches */
#define DTRACEIOC_ENABLE (DTRACEIOC | 6)     /* a DOF image; returns the number of matches */
#define DTRACEIOC_AGGSNAP (DTRACEIOC | 7)    /* dtrace_bufdesc_t */
#define DTRACEIOC_EPROBE (DTRACEIOC | 8)     /* dtrace_eprobedesc_t */
#define DTRACEIOC_PROBEARG (DTRACEIOC | 9)   /* dtrace_argdesc_t */
#define DTRACEIOC_CONF (DTRACEIOC | 10)	     /* dtrace_conf_t */
#define DTRACEIOC_STATUS (DTRACEIOC | 11)    /* dtrace_status_t */
#define DTRACEIOC_GO (DTRACEIOC | 12)	     /* processorid_t: where BEGIN fired */
#define DTRACEIOC_STOP (DTRACEIOC | 13)	     /* processorid_t: where END fired */
#define DTRACEIOC_AGGDESC (DTRACEIOC | 15)   /* dtrace_aggdesc_t */
#define DTRACEIOC_FORMAT (DTRACEIOC | 16)    /* dtrace_fmtdesc_t */
#define DTRACEIOC_DOFGET (DTRACEIOC | 17)    /* dof_hdr_t, with dofh_loadsz bytes of room */
#define DTRACEIOC_REPLICATE (DTRACEIOC | 18) /* dtrace_repldesc_t */

/* A traced program registers its providers with these, on a DTrace kernel's helper device. */
#define DTRACEHIOC 0x64746800		   /* "dth" */
#define DTRACEHIOC_ADD (DTRACEHIOC | 1)	   /* a DOF image */
#define DTRACEHIOC_REMOVE (DTRACEHIOC | 2) /* takes the number that adding returned */
#define DTRACEHIOC_ADDDOF (DTRACEHIOC | 3) /* dof_helper_t */

typedef struct dof_helper {
	char dofhp_mod[DTRACE_MODNAMELEN];
	uint64_t dofhp_addr; /* where the module is loaded */
	uint64_t dofhp_dof;  /* the image's address */
} dof_helper_t;

/* The names and minor numbers of a DTrace kernel's devices */
#define DTRACEMNR_DTRACE "dtrace"
#define DTRACEMNR_HELPER "helper"
#define DTRACEMNRN_DTRACE 0
#define DTRACEMNRN_HELPER 1
#define DTRACEMNRN_CLONE 2

#ifdef __cplusplus
}
#endif

#endif
