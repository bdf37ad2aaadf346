/* What the walkers of each kind of object file share. */
#ifndef DOF_SEARCH_H
#define DOF_SEARCH_H

#include <dtrace/dof.h>
#include <errno.h>

#include "base/vector.h"
#include "dof/image.h"

struct dof_search {
	const uint8_t *bytes;
	uint64_t size;
	struct arena *arena;
	struct error *error;
	VECTOR(dtrace_dof_image_t) images;
	uint64_t taken; /* the bytes of the sections that hold DOF */
};

/* A section of an object file, as its header describes it. */
struct dof_candidate {
	const char *kind; /* what the file calls such a thing: "ELF section" */
	uint64_t number;
	const char *name;
	uint64_t offset; /* in the file */
	uint64_t size;
	uint64_t end; /* of the object that it is a part of */
	uint64_t address;
	uint32_t machine;
	bool is_marked; /* its name or type says that it is DOF */
};

/* Adds the images that the section holds, if any. */
int dof_search_section(struct dof_search *search, const struct dof_candidate *section);

int dof_search_elf(struct dof_search *search);
int dof_search_macho(struct dof_search *search);
int dof_search_fat_macho(struct dof_search *search);

/* Each looks at four bytes. */
bool dof_is_macho(const uint8_t *magic);
bool dof_is_fat_macho(const uint8_t *magic);

#endif
