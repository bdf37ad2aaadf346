/* The bpf engine's part in processes. The user engine finds their modules, probes and sites. */
#ifndef DRIVER_BPF_UPROBES_H
#define DRIVER_BPF_UPROBES_H

#include "driver/bpf/bpf.h"
#include "driver/user/user.h"

typedef VECTOR(int) link_vector;

/* Closes links on a thread of its own, since the kernel takes long over each. */
struct closer {
	link_vector retired; /* not yet handed over */
	link_vector closing;
	struct control *control; /* NULL unless loaders must not wait meanwhile */
	size_t helpers;		 /* further threads */
	pthread_t thread;
	bool is_started;
};

struct uprobes {
	struct bpf *bpf;
	struct user *user;
	bool has_batches; /* the kernel has uprobe_multi */
	/* Before Linux 6.12, a uprobe cannot be changed while any thread is in its handler. */
	bool locks_handlers;
	bool watches_leaders;

	int program; /* these two are -1 until they are needed */
	int hook_program;
	struct table clauses;		/* those that the program has */
	VECTOR(struct probe *) samples; /* enough probes to have them all */
	struct table processes;		/* by pid */
	struct closer closer;
	int writes; /* tells of those to probed files; -1 if inotify is refused */
	uint64_t mappings_checked_at;

	struct ring_buffer *ring;
	VECTOR(struct news) news; /* taken from the ring, and not yet acted on */
};

/* ---- uprobe_links.c ---- */

enum { ATTACH_UPROBE_MULTI = 48 }; /* BPF_TRACE_UPROBE_MULTI, which our headers may lack */

/* Uprobes in one file, for one process. The three arrays go together; offsets are the file's. */
struct uprobe_batch {
	const char *path;
	pid_t pid;
	int program;
	const uint64_t *offsets;
	const uint64_t *semaphores; /* 0 for none */
	const uint64_t *cookies;
	size_t count;
};

void uprobes_learn_kernel(struct uprobes *uprobes);
/*
 * Adds to links, and calls refused for each that the kernel will not take. Sets errno on failure.
 */
int uprobes_link(const struct uprobes *uprobes, struct uprobe_batch batch, link_vector *links,
		 void (*refused)(void *context, const uint64_t *cookie), void *context);
/* These two take them. Retired links are closed once there are many. */
void links_retire(struct uprobes *uprobes, link_vector *links);
void links_close_now(struct uprobes *uprobes, link_vector *links);
void links_close_retired(struct uprobes *uprobes);

/* ---- probed_files.c ---- */

/* Known as the kernel knows it: one file may have been read as several objects. */
struct probed_file {
	dev_t device;
	ino_t inode;
	int watch;	      /* for writes to it; or -1 */
	struct table entries; /* of the probes that it has */
	link_vector links;
	bool has_reported_mapping; /* one that the kernel puts no uprobes in */
};

/* Makes the record if there is none. NULL when memory runs out. */
struct probed_file *probed_file_of(struct uprobes *uprobes, pid_t pid, int descriptor);
/* Drops the requests that the file has had, and notes the rest. False when memory runs out. */
bool probed_file_keep_new(struct probed_file *file, request_vector *requests);
/* These tell of probed code in a mapping that the kernel puts no uprobes in. */
void uprobes_check_mappings_of(struct uprobes *uprobes, pid_t pid);
void uprobes_check_mappings(struct uprobes *uprobes);
void uprobes_clear_rewritten(struct uprobes *uprobes);
/* Takes the news from the ring first. */
void uprobes_clear_orphaned(struct uprobes *uprobes);
bool uprobes_are_in(const struct uprobes *uprobes, pid_t pid);
void uprobes_forget(struct uprobes *uprobes, pid_t pid);
void uprobes_remove_all(struct uprobes *uprobes);

/* ---- uprobes.c ---- */

/* Makes sure that the program has the clauses of these probes. */
int uprobes_cover(struct uprobes *uprobes, struct probe *const *probes, size_t count,
		  struct error *error);
/* Gives a target's modules the uprobes that they lack. self is the struct uprobes. */
int uprobes_place(void *self, struct target *target, struct error *error);

#endif
