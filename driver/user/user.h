/* The user engine as the library holds it: the processes that it traces, and their modules. */
#ifndef DRIVER_USER_USER_H
#define DRIVER_USER_USER_H

#include <dtrace/dof.h>
#include <pthread.h>

#include "base/table.h"
#include "driver/engine.h"
#include "driver/user/protocol.h"
#include "driver/user/supervisor/start.h"
#include "object/names.h"

/* A program or library at its place in one process. It lasts until the engine is closed. */
struct module {
	struct object *object;
	const char *name;   /* of the file, without its directory */
	const char *alias;  /* the name by which a program was started, or NULL */
	const char *path;   /* as the process sees it */
	const char *source; /* the path by which its object was opened */
	struct range code;  /* its first mapping of code */
	uint64_t code_end;  /* of its last */
	uint64_t bias;
	struct file_place file;
	uint64_t version;      /* when the file was last written, or 0 */
	size_t probes_in_vain; /* how many of the target's probes are known to give it no patch */
	size_t counted_at; /* the module_count that it last made; 0 once a matching has seen it */
	bool is_program;
	bool is_vdso;	/* it has no file, and no pattern matches it */
	bool is_loader; /* a static program is its own */
	bool is_copy;	/* the program has mapped its code, and no loader has mapped its data */
	bool is_mapped; /* when the process was last looked at */
	bool needs_no_guards; /* it has been searched for them in vain */
	bool has_reported_notes;
	bool has_read_declarations;
	VECTOR(const dtrace_dof_provider_t *) declared; /* by the DOF in it */
};

typedef VECTOR(struct module *) module_vector;

/*
 * A process that was started or grabbed, and the way to its supervisor; or a descendant: a program
 * that such a supervisor has offered.
 */
struct target {
	pid_t pid;
	int requests;
	int events;
	struct target *root; /* of a descendant; else NULL */
	uint64_t serial;
	uint64_t last_offered; /* the newest serial that its supervisor has told of */
	bool has_called_exec;  /* and goes on as its own descendant */
	bool has_changed;      /* a descendant whose modules have yet to be matched and patched */
	bool is_held;	       /* and not yet continued */
	bool was_started;      /* and not grabbed */
	bool was_spawned;
	bool has_memory;
	bool has_plans;
	bool has_patches;			 /* for probes, and not just for the hook */
	bool wants_hook;			 /* some description could match a library */
	bool has_hook;				 /* or has been refused one */
	bool has_ended;				 /* or has been released */
	VECTOR(const struct probe *) pid_probes; /* all that are enabled */
	int exit_status;			 /* as the delegate has seen it */
	struct activation *activation;		 /* NULL for a descendant */
};

/* Whether it tells of new code: from its loader, or from the mmap that comes with any patches. */
static inline bool target_announces(const struct target *target)
{
	return target->has_hook || target->has_plans;
}

static inline bool target_is_stranger(const struct target *target)
{
	return target->root && !target->root->pid;
}

/* The bpf engine, once it has taken over the probes of our processes. */
struct delegate {
	void *self; /* NULL until then */
	int (*place)(void *self, struct target *target, struct error *error);
	/* As wait would give it, for a process that has ended. */
	int (*exit_status)(void *self, pid_t pid);
};

/* A file whose code is mapped, but which cannot be opened. */
struct lost_file {
	const char *name;
	uint64_t inode;
	bool is_deleted;
	bool is_overwritten;
};

/* The modules that have been seen in a target, or in one of its descendants. */
struct module_list {
	pid_t pid;
	module_vector modules;
	VECTOR(struct lost_file) lost_files;
	copy_vector copies; /* not in the arena */

	uint64_t looked_at; /* the engine's generation then */
};

enum { DEFAULT_PATCH_AFTER = 1000, NEVER_PATCH = INT32_MAX };

/* Listens for what the loaders' hooks announce. */
struct load_watch {
	const struct engine_memory *memory; /* NULL unless it is listening */
	pthread_t thread;
	int bell;
	size_t modules_matched; /* the engine's module_count at the last matching */
	bool is_over;
	bool has_failed;
	bool was_late;
};

struct user {
	struct driver *driver;
	struct arena arena;
	VECTOR(struct target *) targets;
	VECTOR(struct target *) descendants; /* that lived at the last census */
	const struct engine_memory *memory;  /* while probes are enabled */
	struct table notices;		     /* those that descendants need not repeat */
	struct plan_cache plan_cache;
	bool follows_descendants;  /* some description could match in any process */
	struct table module_lists; /* by pid */
	struct table objects;	   /* by inode and path */
	uint64_t generation;	   /* grows whenever processes may have changed their mappings */
	int poller;		   /* of the targets' event sockets, or -1 */
	size_t module_count; /* grows each time that a look finds one that no matching has seen */
	struct names names;
	struct load_watch load_watch;
	struct delegate delegate;
	struct target nobody; /* the root of strangers */
	bool has_strangers;
	enum hold_point hold_point;
	VECTOR(const char *) origins; /* of the signatures that the programs rest on */
	const char *debug_tree;	      /* or NULL */
	const char *module_directory; /* where libraries that are not yet loaded may be; or NULL */
	const struct image *image; /* once tracing starts, unless only the interpreter is to run */
	bool only_interprets;
	uint32_t patch_after; /* or NEVER_PATCH */
	bool refuses_breakpoints;
	bool implies_pid; /* a description that names no provider matches pid probes too */
};

/* What the data of a pid probe or a static probe points at. */
struct pid_probe {
	struct target *target;
	const struct module *module;
	enum probe_point point;	 /* an offset is the probe's name */
	bool is_named;		 /* some description gives its function without a glob */
	const struct note *note; /* the first site of a static probe */
};

extern const struct engine user_engine;
extern const struct provider pid_provider;
extern const struct provider usdt_provider;

/* NULL unless it is a pid probe or a static probe. */
static inline const struct pid_probe *probe_place(const struct probe *probe)
{
	return probe->provider == &pid_provider || probe->provider == &usdt_provider
		       ? (const struct pid_probe *)(uintptr_t)probe->data
		       : NULL;
}

/* providers/pid.c */
bool module_matches(const char *pattern, const struct module *module);
bool function_matches(const char *pattern, const struct symbol *symbol);
/* The process that a provider's name spells out, or 0. */
pid_t named_pid(const char *provider);

typedef VECTOR(const struct symbol *) symbol_vector;

/* functions.c: adds the functions that a pattern takes, by address. False without memory. */
bool functions_choose(struct object *object, const char *pattern, symbol_vector *chosen);

/* switches.c: what a process needs, and seems to lack, to fire a static probe; or NULL. */
const char *missing_runtime_switch(pid_t pid, const struct note *note);

/* targets.c */
struct target *target_find(const struct user *user, pid_t pid);
/* These return NULL with error set. */
struct target *target_start(struct user *user, const struct assignment *assignment,
			    struct error *error);
struct target *target_grab(struct user *user, pid_t pid, struct error *error);
void target_close(struct target *target);
/* Whether /proc is of our PID namespace. If not, its numbers name other processes. */
bool is_proc_ours(void);
/* Has a descriptor wake the consumer. Sets errno on failure. */
int user_poll(struct user *user, int descriptor);

/* A request and its reply. */
struct call {
	enum message_kind kind;
	uint64_t value; /* in and out */
	const void *payload;
	size_t size;
	const int *descriptors; /* two, for REQUEST_SHARE */
	struct buffer *answer;	/* optional */
};

int target_call(struct target *target, struct call *call, struct error *error);
void target_forward_events(struct user *user, struct target *target);
/* Posts a notice, unless it is a descendant's and has been given before. */
void target_notify(struct user *user, const struct target *target,
		   const struct driver_event *event);

/* descendants.c */
/* Matches, patches and continues the programs that a supervisor has offered. */
void descendants_serve(struct user *user, struct target *root);
/* After a loader's announcement. False when memory runs out. */
bool descendants_look_again(struct user *user);
void descendants_update(struct user *user);

/* strangers.c. False when memory runs out. */
bool strangers_scan(struct user *user);
/* The process is new, or has new code. */
bool strangers_note(struct user *user, pid_t pid);
void strangers_forget(struct user *user, pid_t pid);

/* delegation.c */
/* Whether the bpf engine is chosen, or still could be. */
bool user_may_delegate(const struct user *user);
bool user_needs_kernel(void *self);
int user_hand_over(struct user *user, struct delegate delegate, struct error *error);
/* In place of the engine's enable, after that. */
int user_enable_delegated(struct user *user, const struct engine_memory *memory,
			  struct probe *const *probes, size_t count, struct error *error);

/* modules.c */
/* Looks at the process again if it may have changed. NULL when memory runs out. */
const struct module_list *module_list_of(struct user *user, pid_t pid);
const module_vector *modules_of(struct user *user, pid_t pid);
int modules_find_symbol(struct user *user, struct driver_symbol *symbol, struct error *error);
int name_user_symbol(struct driver *driver, struct names *names, struct driver_symbol *symbol,
		     struct error *error);
/* So that they have names even if the supervisor is killed. False when memory runs out. */
bool modules_hold_files(struct user *user, pid_t pid);
/* The pid has come to mean another program, or none. */
void modules_forget(struct user *user, pid_t pid);
void modules_free(struct user *user);

/* awaited.c: the file that a process is likely to load under a name. False when memory runs out. */
bool find_awaited_library(struct user *user, pid_t pid, const struct module *program,
			  const char *name, struct object **object);
int set_module_directory(struct user *user, const char *path, struct error *error);

/* signatures.c */
const struct probe_signature *pid_signature(struct arena *arena, const struct probe *probe,
					    bool is_whole);
int find_type(void *self, pid_t target, struct driver_type *request, struct error *error);
int require_origin(struct user *user, const char *origin, struct error *error);
int check_origins(struct user *user, struct probe *const *probes, size_t count,
		  struct error *error);

/* declared.c */
const dtrace_pattr_t *usdt_attributes(const struct probe *probe);
const struct probe_signature *usdt_signature(struct arena *arena, const struct probe *probe,
					     bool is_whole);

/* enable.c */
int target_enable(struct user *user, struct target *target, const struct engine_memory *memory,
		  struct probe *const *probes, size_t count, struct error *error);
/* Patches the modules that have enabled probes but no patches, having been loaded again. */
int target_restore(struct user *user, struct target *target, struct error *error);

int target_enable_descendant(struct user *user, struct target *target, struct error *error);

typedef VECTOR(struct plan_request) request_vector;

/*
 * For a delegate: what a module has yet to be asked for, with any hook last. False without memory.
 */
bool target_requests(struct user *user, struct target *target, struct module *module,
		     request_vector *requests, struct plan_report *report);
int target_report(struct user *user, struct target *target, const struct plan_report *report,
		  struct error *error);

/* loads.c */
int loads_watch(struct user *user, const struct engine_memory *memory, struct error *error);
void loads_serve(struct user *user);
void loads_unwatch(struct user *user);

#endif
