/*
 * The structs that providers hand to scripts. Each is stated once, as a list of members, which
 * gives both the C struct that engines fill and the table that the compiler declares in D.
 * Freestanding.
 */
#ifndef DIF_STRUCTS_H
#define DIF_STRUCTS_H

#include <stddef.h>
#include <stdint.h>

enum { DIF_NAME_SIZE = 256, DIF_PATH_SIZE = 1024 };

/* The pr_state of a running thread: illumos's SONPROC. */
enum { DIF_STATE_ON_CPU = 6 };

/* The pr_syscall of a thread that is in none. Linux gives the number 0 to read(2). */
enum { DIF_NO_SYSCALL = -1 };

/* pr_clname, by Linux's scheduling policy. */
#define DIF_CLASS_NAMES                                                                            \
	{                                                                                          \
		"TS", "FF", "RR", "B", "ISO", "IDL", "DLN"                                         \
	}

/*
 * VALUE(struct, C type, D type, name), or TEXT(struct, D type, name, size). Text lies in the struct
 * itself, ends with a NUL and is padded with zeros.
 */
#define DIF_PSINFO_MEMBERS(VALUE, TEXT, S)                                                         \
	VALUE(S, int32_t, "int", pr_nlwp)                                                          \
	VALUE(S, int32_t, "int", pr_pid)                                                           \
	VALUE(S, int32_t, "int", pr_ppid)                                                          \
	VALUE(S, int32_t, "int", pr_pgid)                                                          \
	VALUE(S, int32_t, "int", pr_sid)                                                           \
	VALUE(S, uint32_t, "uint32_t", pr_uid)                                                     \
	VALUE(S, uint32_t, "uint32_t", pr_euid)                                                    \
	VALUE(S, uint32_t, "uint32_t", pr_gid)                                                     \
	VALUE(S, uint32_t, "uint32_t", pr_egid)                                                    \
	VALUE(S, int32_t, "int", pr_argc)                                                          \
	VALUE(S, uint64_t, "uintptr_t", pr_addr)                                                   \
	VALUE(S, uint64_t, "uint64_t", pr_ttydev)                                                  \
	VALUE(S, uint64_t, "uintptr_t", pr_argv)                                                   \
	VALUE(S, uint64_t, "uintptr_t", pr_envp)                                                   \
	TEXT(S, "char", pr_fname, 16)                                                              \
	TEXT(S, "char", pr_psargs, 80)                                                             \
	VALUE(S, int32_t, "int", pr_taskid)                                                        \
	VALUE(S, int32_t, "int", pr_projid)                                                        \
	VALUE(S, int32_t, "int", pr_zoneid)                                                        \
	VALUE(S, int8_t, "char", pr_dmodel)

#define DIF_LWPSINFO_MEMBERS(VALUE, TEXT, S)                                                       \
	VALUE(S, int32_t, "int", pr_flag)                                                          \
	VALUE(S, int32_t, "int", pr_lwpid)                                                         \
	VALUE(S, uint64_t, "uintptr_t", pr_addr)                                                   \
	VALUE(S, uint64_t, "uintptr_t", pr_wchan)                                                  \
	VALUE(S, int8_t, "char", pr_stype)                                                         \
	VALUE(S, int8_t, "char", pr_state)                                                         \
	VALUE(S, int8_t, "char", pr_sname)                                                         \
	VALUE(S, int32_t, "int", pr_pri)                                                           \
	VALUE(S, int32_t, "int", pr_onpro)                                                         \
	TEXT(S, "char", pr_clname, 8)                                                              \
	TEXT(S, "char", pr_name, 16)                                                               \
	VALUE(S, int16_t, "short", pr_syscall)

#define DIF_FILEINFO_MEMBERS(VALUE, TEXT, S)                                                       \
	TEXT(S, "string", fi_name, DIF_NAME_SIZE)                                                  \
	TEXT(S, "string", fi_dirname, DIF_PATH_SIZE)                                               \
	TEXT(S, "string", fi_pathname, DIF_PATH_SIZE)                                              \
	TEXT(S, "string", fi_fs, DIF_NAME_SIZE)                                                    \
	TEXT(S, "string", fi_mount, DIF_PATH_SIZE)                                                 \
	VALUE(S, int64_t, "int64_t", fi_offset)                                                    \
	VALUE(S, int32_t, "int", fi_oflags)

#define DIF_CPUINFO_MEMBERS(VALUE, TEXT, S)                                                        \
	VALUE(S, int32_t, "int", cpu_id)                                                           \
	VALUE(S, int32_t, "int", cpu_pset)                                                         \
	VALUE(S, int32_t, "int", cpu_chip)                                                         \
	VALUE(S, int32_t, "int", cpu_lgrp)

#define DIF_BUFINFO_MEMBERS(VALUE, TEXT, S)                                                        \
	VALUE(S, int32_t, "int", b_flags)                                                          \
	VALUE(S, uint64_t, "size_t", b_bcount)                                                     \
	VALUE(S, uint64_t, "uintptr_t", b_addr)                                                    \
	VALUE(S, uint64_t, "uint64_t", b_lblkno)                                                   \
	VALUE(S, uint64_t, "uint64_t", b_blkno)                                                    \
	VALUE(S, uint64_t, "size_t", b_resid)                                                      \
	VALUE(S, uint64_t, "size_t", b_bufsize)                                                    \
	VALUE(S, uint64_t, "uintptr_t", b_iodone)                                                  \
	VALUE(S, int32_t, "int", b_error)                                                          \
	VALUE(S, uint64_t, "uint64_t", b_edev)

#define DIF_DEVINFO_MEMBERS(VALUE, TEXT, S)                                                        \
	VALUE(S, int32_t, "int", dev_major)                                                        \
	VALUE(S, int32_t, "int", dev_minor)                                                        \
	VALUE(S, int32_t, "int", dev_instance)                                                     \
	TEXT(S, "string", dev_name, DIF_NAME_SIZE)                                                 \
	TEXT(S, "string", dev_statname, DIF_NAME_SIZE)                                             \
	TEXT(S, "string", dev_pathname, DIF_PATH_SIZE)

#define DIF_SIGINFO_MEMBERS(VALUE, TEXT, S)                                                        \
	VALUE(S, int32_t, "int", si_signo)                                                         \
	VALUE(S, int32_t, "int", si_errno)                                                         \
	VALUE(S, int32_t, "int", si_code)

/* X(tag, members). In C the struct is dif_TAG; in D it is struct TAG, and TAG_t. */
#define DIF_STRUCTS(X)                                                                             \
	X(psinfo, DIF_PSINFO_MEMBERS)                                                              \
	X(lwpsinfo, DIF_LWPSINFO_MEMBERS)                                                          \
	X(fileinfo, DIF_FILEINFO_MEMBERS)                                                          \
	X(cpuinfo, DIF_CPUINFO_MEMBERS)                                                            \
	X(bufinfo, DIF_BUFINFO_MEMBERS)                                                            \
	X(devinfo, DIF_DEVINFO_MEMBERS)                                                            \
	X(siginfo, DIF_SIGINFO_MEMBERS)

#define DIF_DECLARE_VALUE(tag, c_type, d_type, name) c_type name;
#define DIF_DECLARE_TEXT(tag, d_type, name, size) char name[size];
#define DIF_DECLARE_STRUCT(tag, MEMBERS)                                                           \
	struct dif_##tag {                                                                         \
		MEMBERS(DIF_DECLARE_VALUE, DIF_DECLARE_TEXT, tag)                                  \
	};

DIF_STRUCTS(DIF_DECLARE_STRUCT)

/*
 * Members are naturally aligned, so declaring them in order gives their offsets. A member of type
 * "string" is laid out as char[length], and an expression that names it has the type string.
 */
struct dif_member {
	const char *name;
	const char *type; /* in D; of one element, if the member is an array */
	uint32_t length;  /* 0 unless the member is text */
	uint32_t offset;
	uint32_t size;
};

struct dif_struct {
	const char *tag;  /* psinfo */
	const char *name; /* psinfo_t */
	uint32_t size;
	const struct dif_member *members;
	uint32_t member_count;
};

extern const struct dif_struct dif_structs[];
extern const size_t dif_struct_count;

/* These return NULL for an unknown name. */
const struct dif_struct *dif_struct_find(const char *name);
const struct dif_member *dif_member_find(const struct dif_struct *type, const char *name);

#endif
