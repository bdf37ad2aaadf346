/*
 * What the parts of the program reader share. They make one pass for each type of section, with
 * the types that are linked to first, so a section is decoded once however many others link to it.
 */
#ifndef DOF_READER_H
#define DOF_READER_H

#include <errno.h>

#include "dof/image.h"
#include "dof/program.h"

struct dof_slot {
	void *decoded;	      /* what the section became */
	dtrace_difo_t *owner; /* the DIF object that it is a part of */
};

struct dof_reader {
	struct dof_image image;
	struct arena *arena; /* owns what is read */
	struct dof_program *program;
	struct error *error;
	struct dof_slot *slots; /* one for each section */
	bool is_for_show;	/* nothing will run, so unknown numbers are let through */
	bool has_notes;
	uint32_t job_shift; /* from another compiler's DTRACEACT_LIBACT numbers to ours */
	const uint32_t *lines;
	uint32_t line_count;
};

struct dof_strings {
	const char *bytes;
	uint32_t size;
};

/* These fail, with the reader's error set, by returning NULL or -1. */
void *dof_reader_array(struct dof_reader *reader, size_t count, size_t size);
/* A copy of a section's entries in the arena. */
void *dof_reader_copy(struct dof_reader *reader, const struct dof_section *section);
/* The same for a table that a link names. All who ask for it get the one copy. */
const void *dof_reader_shared(struct dof_reader *reader, dof_secidx_t link, uint32_t type,
			      uint32_t *count);
int dof_reader_strings(struct dof_reader *reader, dof_secidx_t link, struct dof_strings *strings);
int dof_reader_string(struct dof_reader *reader, const struct dof_strings *strings, uint64_t offset,
		      const char **text);

/*
 * Apple and Oracle both write version 3, and give different meanings to the numbers past those that
 * every DTrace shares. Nothing in an image says whose it is. Ask after the pass over NOTES.
 */
bool dof_reader_shared_numbers_only(const struct dof_reader *reader);

/* The passes of read_dif.c and read_notes.c. Each takes one section. */
int dof_read_object(struct dof_reader *reader, const struct dof_section *section);
int dof_read_relocations(struct dof_reader *reader, const struct dof_section *section);
int dof_verify_object(struct dof_reader *reader, const struct dof_section *section);
int dof_read_notes(struct dof_reader *reader, const struct dof_section *section);
int dof_read_compiler(struct dof_reader *reader, const struct dof_section *section);

/*
 * Finds or makes the statement of a run of actions that share a dofa_uarg, and points them to it.
 */
int dof_assign_statement(struct dof_reader *reader, struct dof_action *actions, uint32_t count,
			 uint64_t uarg);

#endif
