/* The shape of each type of section, and the sections that we add to illumos's. */
#ifndef DOF_FORMAT_H
#define DOF_FORMAT_H

#include <stddef.h>
#include <stdint.h>
#include <sys/dtrace.h>

#define DOF_IMAGE_SIZE_MAX (256U << 20)

/* How many options have the same number in every DTrace. */
#define DOF_SHARED_OPTIONS 27

/* The version of our own sections. It changes when an older reader would misread them. */
#define DOF_NOTES_VERSION 1

/* None of these is loadable. The numbers lie far from any other DTrace's. */
enum dof_notes_section {
	DOF_SECT_NOTES = 0x64740001, /* struct dof_notes */
	DOF_SECT_STATEMENTS,	     /* struct dof_packed_statement[] */
	DOF_SECT_VALUES,	     /* uint8_t[]: enum dof_value_flag */
	DOF_SECT_TYPES,		     /* struct dof_packed_type[] */
	DOF_SECT_MEMBERS,	     /* struct dof_packed_member[] */
	DOF_SECT_LINES,		     /* uint32_t[]: one for each ECBDESC section, in order */
	DOF_SECT_SETTINGS,	     /* struct dof_packed_setting[] */
};

/* Says where the rest are. A table that would be empty is DOF_SECIDX_NONE. */
struct dof_notes {
	uint32_t version;
	uint32_t statement_base;
	dof_secidx_t strings;
	dof_secidx_t statements;
	dof_secidx_t values;
	dof_secidx_t types;
	dof_secidx_t members;
	dof_secidx_t lines;
	dof_secidx_t settings;
};

/* These follow the structs of dof/program.h, with indices in place of pointers. */
struct dof_packed_statement {
	dof_stridx_t aggregation; /* or DOF_STRIDX_NONE */
	uint32_t aggregation_id;
	uint32_t printed_type;
	uint32_t first_value;
	uint32_t action_count;
};

struct dof_packed_type {
	dof_stridx_t name;
	uint8_t kind;
	uint8_t is_signed;
	uint8_t is_char;
	uint8_t padding;
	uint32_t size;
	uint32_t element;
	uint32_t first_member;
	uint32_t count;
};

struct dof_packed_member {
	dof_stridx_t name;
	uint32_t type;
	uint32_t bits;
	uint32_t padding;
	int64_t value;
};

struct dof_packed_setting {
	dof_stridx_t name;
	dof_stridx_t value; /* or DOF_STRIDX_NONE */
};

enum dof_shape {
	DOF_SHAPE_BYTES,
	DOF_SHAPE_RECORD, /* one struct, which more bytes may follow */
	DOF_SHAPE_ARRAY,  /* entries that are dofs_entsize apart */
};

struct dof_layout {
	const char *name;
	const char *fields; /* of one entry: a digit for the bytes of each */
	uint32_t size;	    /* of one entry */
	uint32_t alignment;
	enum dof_shape shape;
};

/* Never NULL: a section of an unknown type is a run of bytes. */
const struct dof_layout *dof_layout(uint32_t type);
/* Turns one entry from either byte order to the other. */
void dof_swap(void *entry, const char *fields);

#endif
