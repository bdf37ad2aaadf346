/*
 * A DOF image as a table of sections, with no regard to what they mean. Once an image is open, its
 * sections are in bounds, aligned, apart, and of a size that suits their type. Whatever is read
 * through these functions comes in the host's byte order.
 */
#ifndef DOF_IMAGE_H
#define DOF_IMAGE_H

#include <stdbool.h>

#include "base/error.h"
#include "dof/format.h"

/* Borrows the bytes, and owns nothing. */
struct dof_image {
	const uint8_t *bytes;
	dof_hdr_t header;
	bool swapped; /* the bytes are not in the host's order */
};

struct dof_section {
	dof_secidx_t index;
	dof_sec_t header;
	const struct dof_layout *layout;
	uint32_t count; /* of entries: 1 for a record */
};

static inline bool lies_within(uint64_t offset, uint64_t size, uint64_t limit)
{
	return offset <= limit && size <= limit - offset;
}

/* bytes may have any alignment, and may go on past the image. Fails with EINVAL or ENOMEM. */
int dof_image_open(struct dof_image *image, const void *bytes, size_t size, struct error *error);
/* The size that the header at bytes claims, or 0 if it is not a DOF header. */
uint64_t dof_image_claimed_size(const void *bytes);

/* index must be below header.dofh_secnum. */
struct dof_section dof_image_section(const struct dof_image *image, dof_secidx_t index);
/* The same for an index that came from the image, and must name a section of that type. */
int dof_image_follow(const struct dof_image *image, dof_secidx_t link, uint32_t type,
		     struct dof_section *section, struct error *error);

/* Copies out one entry, of layout->size bytes. */
void dof_image_entry(const struct dof_image *image, const struct dof_section *section,
		     uint32_t index, void *entry);
/* Copies out all of a section's entries, side by side. */
void dof_image_entries(const struct dof_image *image, const struct dof_section *section,
		       void *entries);
/* Gets one of the 32-bit words that follow a record. False past the last. */
bool dof_image_trailing_word(const struct dof_image *image, const struct dof_section *section,
			     uint32_t index, uint32_t *word);

/* Turns a valid image, whose byte order is the host's, to the other order. */
void dof_image_reverse(void *bytes);

/* Puts the section's number and type in front of the message, and returns -1. */
int dof_blame(const struct dof_section *section, struct error *error);

#define DOF_INVALID(error, ...) error_set(error, EINVAL, __VA_ARGS__)

#endif
