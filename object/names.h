/* Names the addresses of any process: from a layout to a file, and from the file to a symbol. */
#ifndef OBJECT_NAMES_H
#define OBJECT_NAMES_H

#include "object/layouts.h"

/* Appends what layouts_pack() gives, wherever the layouts are kept. False if it cannot. */
typedef bool layout_source(void *context, pid_t pid, uint32_t number, struct buffer *packed);

/* Zero it, and set the first members. */
struct names {
	layout_source *source;
	void *context;
	const char *debug_tree; /* or NULL */
	uint64_t generation;	/* raise it, above 0, whenever layouts may have grown */

	uint64_t moment; /* changes whenever files are worth checking again */
	bool has_met_ambiguity;
	struct arena arena;
	struct table files;
	struct table layouts;
};

struct name_question {
	pid_t pid;
	uint32_t layout;
	uint64_t address;
	bool follows_call; /* it is a frame's return address, so its function may end just before */
	bool is_undated;   /* it may be from any layout, so it has a name only if they all agree */
	uint64_t batch; /* questions that share one, other than 0, need the perf map read only once
			 */
};

/* The strings last until names_free(). */
struct name {
	const char *module; /* NULL if no file holds the address */
	const char *symbol; /* NULL if only the module is known */
	struct range range; /* of the symbol, or else of the module */
	uint64_t unnamed;   /* with no symbol: its function's address in the file, or 0 */

	/* Why there is no name. Each reason is given only once. */
	const char *overwritten; /* the name of the file, or NULL */
	bool is_ambiguous;	 /* the address is undated, and has had several */
	const char *map_switch;	 /* what its runtime needs in order to write a perf map; or NULL */
};

/* These two are false when memory runs out. */
bool names_find(struct names *names, struct name_question question, struct name *name);
/* Opens the files of the first layout now, while its source can be asked. */
bool names_open_files(struct names *names, pid_t pid);
void names_free(struct names *names);

#endif
