/*
 * Types that scripts and the built-in names take for granted. On illumos they come from the
 * kernel. A script or a C header may declare any of them afresh.
 */
typedef uint32_t uid_t, gid_t, mode_t, major_t, minor_t, socklen_t, ipaddr_t, in_addr_t;
typedef uint16_t in_port_t, sa_family_t;
typedef int32_t processorid_t, psetid_t, chipid_t, lgrp_id_t, zoneid_t, projid_t, taskid_t;
typedef enum { B_FALSE, B_TRUE } boolean_t;
typedef int32_t wchar_t, clockid_t, key_t;
typedef uint32_t lwpid_t;
typedef short pri_t;
typedef int64_t off_t, off64_t, offset_t, time_t, clock_t, suseconds_t, intmax_t, blkcnt_t, daddr_t;
typedef uint64_t dev_t, ino_t, ino64_t, u_offset_t, uintmax_t;
typedef long long hrtime_t, longlong_t;
typedef unsigned char u_char, u_int8_t;
typedef unsigned short u_short, u_int16_t;
typedef unsigned int u_int, u_int32_t;
typedef unsigned long u_long, u_int64_t;
typedef char *caddr_t;

typedef struct in6_addr {
	union {
		uint8_t _S6_u8[16];
		uint16_t _S6_u16[8];
		uint32_t _S6_u32[4];
	} _S6_un;
} in6_addr_t;

typedef struct timespec {
	time_t tv_sec;
	long tv_nsec;
} timespec_t, timestruc_t;

struct timeval {
	time_t tv_sec;
	suseconds_t tv_usec;
};

typedef struct iovec {
	void *iov_base;
	size_t iov_len;
} iovec_t;

struct sockaddr {
	sa_family_t sa_family;
	char sa_data[14];
};

struct in_addr {
	in_addr_t s_addr;
};

struct sockaddr_in {
	sa_family_t sin_family;
	in_port_t sin_port;
	struct in_addr sin_addr;
	char sin_zero[8];
};

struct sockaddr_in6 {
	sa_family_t sin6_family;
	in_port_t sin6_port;
	uint32_t sin6_flowinfo;
	struct in6_addr sin6_addr;
	uint32_t sin6_scope_id;
};

struct sockaddr_un {
	sa_family_t sun_family;
	char sun_path[108];
};

/* Kernel objects, whose members come from the running kernel. */
typedef struct task_struct kthread_t;
typedef struct file file_t;
typedef struct mutex kmutex_t;
typedef struct rw_semaphore krwlock_t;
typedef struct sk_buff mblk_t;

inline int NULL = 0;
