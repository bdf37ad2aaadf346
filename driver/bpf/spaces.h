/* The tracer's side of user stacks and their names. It exists only if a clause asks for them. */
#ifndef DRIVER_BPF_SPACES_H
#define DRIVER_BPF_SPACES_H

#include "driver/bpf/bpf.h"
#include "driver/bpf/spaces_abi.h"
#include "object/names.h"
#include "object/perf_map.h"

typedef VECTOR(struct unwind_row) row_vector;

/* Every distinct rule, by number. */
struct rule_book {
	struct arena arena;
	struct table numbers;
	VECTOR(struct numbered_rule *) rules;
};

struct numbered_rule {
	struct unwind_rule rule;
	uint32_t number;
};

struct code_file {
	uint64_t id;
	const char *path;
	int descriptor; /* -1 until it has been reached */
	int root;	/* of a process that has it elsewhere than we do, or -1 */
	struct file_version version;
	bool is_rebuilt; /* from a process's memory */
	row_vector rows; /* none until a stack has needed them */
};

struct reported_layout {
	uint64_t space;
	VECTOR(struct user_mapping) mappings;
};

struct perf_maps {
	struct table by_pid;
	VECTOR(struct process_perf_map *) sought; /* of live processes that have none yet */
	size_t turns;
	uint64_t searched_at;
};

struct spaces {
	struct driver *driver;
	struct spaces_area *area;
	int identifier; /* the program identify_file */
	struct arena arena;
	struct table files;   /* by id */
	struct table layouts; /* by space, and a process's latest by its pid alone */
	struct table stacks;  /* by ticket, until a record or a key takes them */
	struct rule_book book;
	uint32_t rows_given; /* to the kernel */
	uint32_t rules_given;
	struct perf_maps perf_maps;
	struct names names;
};

/* ---- unwind_rows.c. These are false when memory runs out. ---- */

bool rule_book_init(struct rule_book *book);
void rule_book_free(struct rule_book *book);
/* Gives at least one row. object may be NULL, for a file that is not ELF. */
bool rows_make(struct rule_book *book, const struct object *object, row_vector *rows);
uint32_t rows_find(const row_vector *rows, uint64_t offset);

/* ---- code_files.c ---- */

/* Adds it if it is new. NULL when memory runs out. */
struct code_file *code_file_add(struct spaces *spaces, uint64_t id, const char *path);
/* Tries to open it, by way of a process that has it mapped or had. */
void code_file_reach(struct spaces *spaces, struct code_file *file, pid_t pid,
		     const struct user_mapping *mapping);
/* The rows of a mapping's file, which the kernel then has too if they fit. NULL if it has gone. */
const row_vector *code_file_rows(struct spaces *spaces, const struct user_mapping *mapping);
/* Gives the kernel the tables of the target, and those that nearly every process needs. */
void code_files_preload(struct spaces *spaces, pid_t target);
/* The same for one mapping of a live process. */
void code_files_preload_mapping(struct spaces *spaces, pid_t pid, const struct mapping *found);
void code_files_free(struct spaces *spaces);

/* ---- perf_maps.c ---- */

/* Starts to look for the map of a process. */
void perf_maps_add(struct spaces *spaces, pid_t pid);
/* Looks again for some of those that have not been found, if it is time. */
void perf_maps_search(struct spaces *spaces);
void perf_maps_pack(const struct spaces *spaces, pid_t pid, struct buffer *packed);
void perf_maps_free(struct perf_maps *maps);

/* ---- spaces.c ---- */

int spaces_open(struct bpf *bpf, struct error *error);
/* These take NULL too. */
void spaces_read_reports(struct spaces *spaces);
void spaces_close(struct spaces *spaces);
/* The kernel_runtime function of that name. */
bool bpf_complete_stack(void *self, uint64_t *frames, size_t count);
int spaces_find_symbol(struct spaces *spaces, const char *debug_tree, struct driver_symbol *symbol,
		       struct error *error);

#endif
