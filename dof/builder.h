/*
 * Assembles a DOF image from sections, with no regard to what they mean. Like a buffer, a builder
 * remembers a failure, so that its user checks once at the end.
 */
#ifndef DOF_BUILDER_H
#define DOF_BUILDER_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/table.h"
#include "dof/format.h"

/* The section that holds the strings of dof_builder_string. */
#define DOF_BUILDER_STRINGS 0

struct dof_builder {
	struct buffer *image;	/* until the end, the sections' contents alone */
	struct buffer sections; /* dof_sec_t[] */
	struct buffer strings;
	struct table string_offsets;
	bool strings_placed;
};

/* image must be empty. */
void dof_builder_start(struct dof_builder *builder, struct buffer *image);
/* Completes the image and frees the rest. Fails with ENOMEM or E2BIG. */
int dof_builder_finish(struct dof_builder *builder, struct error *error);

/* text must outlive the builder. */
dof_stridx_t dof_builder_string(struct dof_builder *builder, const char *text);
/* Adds the strings one after another, and returns the offset of the first. */
dof_stridx_t dof_builder_string_run(struct dof_builder *builder, const char *const *texts,
				    size_t count);
/* Starts a section. Loadable ones come first, and so do all calls of dof_builder_string. */
dof_secidx_t dof_builder_section(struct dof_builder *builder, uint32_t type);
/* Adds to the newest section. */
void dof_builder_append(struct dof_builder *builder, const void *bytes, size_t size);
/* A whole section of count entries, or DOF_SECIDX_NONE when there are none. */
dof_secidx_t dof_builder_table(struct dof_builder *builder, uint32_t type, const void *entries,
			       size_t count);

#endif
