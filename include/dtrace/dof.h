/*
 * DOF as a file format: finding it in object files, and reading and writing the providers in it.
 * None of this needs a handle or a driver, and all input is checked. See dtrace_dof(3).
 */
#ifndef DTRACE_DOF_H
#define DTRACE_DOF_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/dtrace.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Apple's and Oracle's. Apple's offsets are signed, and count from the start of the image. */
#define DOF_VERSION_3 3
/* FreeBSD's relocation: add the address of the field itself. */
#define DOF_RELO_DOFREL 2

/* A function that fails returns NULL and fills this in, unless it is NULL too. */
typedef struct dtrace_dof_error {
	int code; /* an errno value: EINVAL for bad input */
	char message[1024];
} dtrace_dof_error_t;

/* ---- Finding images ---- */

typedef enum {
	DTRACE_DOF_RAW,
	DTRACE_DOF_ELF,
	DTRACE_DOF_MACHO,
	DTRACE_DOF_FAT_MACHO,
} dtrace_dof_container_t;

/* One image in a file. Only its magic number has been checked. */
typedef struct dtrace_dof_image {
	const void *bytes; /* at any alignment */
	size_t size;
	uint64_t offset;     /* in the file */
	uint64_t address;    /* in memory, as linked */
	const char *section; /* such as ".SUNW_dof" or "__TEXT,__dof_demo"; NULL in a raw file */
	uint32_t machine;    /* ELF's e_machine, or Mach-O's cputype */
	const char *place; /* in printable words, for a message; empty at the start of a raw file */
} dtrace_dof_image_t;

typedef struct dtrace_dof_file {
	dtrace_dof_container_t container;
	const dtrace_dof_image_t *images;
	size_t image_count;
	const void *bytes; /* the whole file, whose notes say where probes are; may be NULL */
	size_t size;
} dtrace_dof_file_t;

/* The result points into bytes, which must outlive it. */
dtrace_dof_file_t *dtrace_dof_extract(const void *bytes, size_t size, dtrace_dof_error_t *error);
/* Reads the rest of the stream, and keeps what it read. */
dtrace_dof_file_t *dtrace_dof_fextract(FILE *stream, dtrace_dof_error_t *error);
void dtrace_dof_file_free(dtrace_dof_file_t *file);

/* ---- Providers ---- */

/* The sites of one probe within one function. */
typedef struct dtrace_dof_probe {
	const char *function;
	const char *name;

	uint64_t address;	 /* what the offsets count from, before any relocation */
	uint64_t address_offset; /* where the image holds it; encoding ignores this */
	uint32_t relocation;	 /* DOF_RELO_*: how the address is to be adjusted */
	const char *symbol;	 /* the relocation's; NULL with DOF_RELO_NONE */
	uint64_t addend;

	const char *const *native_types; /* of the values that the program passes */
	size_t native_count;
	/* Of args[]. To encode, NULL stands for the native types, and for no reordering. */
	const char *const *translated_types;
	const uint8_t *mapping; /* for each of args[], the native value that it comes from */
	size_t translated_count;

	const uint32_t *offsets; /* of the sites that fire the probe */
	size_t offset_count;
	const uint32_t *enabled_offsets; /* of the sites that ask whether it is enabled */
	size_t enabled_offset_count;
} dtrace_dof_probe_t;

typedef struct dtrace_dof_provider {
	const char *name;
	dtrace_pattr_t attributes;
	const dtrace_dof_probe_t *probes;
	size_t probe_count;
} dtrace_dof_provider_t;

typedef struct dtrace_dof_section {
	dof_sec_t header;  /* in the host's byte order */
	const void *bytes; /* header.dofs_size of them, aligned, in the image's byte order */
} dtrace_dof_section_t;

typedef struct dtrace_dof {
	/* To encode, 0 stands for the host's data model and byte order, and for version 2. */
	uint8_t model;	  /* DOF_MODEL_* */
	uint8_t encoding; /* DOF_ENCODE_* */
	uint8_t version;  /* DOF_VERSION_* */
	const dtrace_dof_provider_t *providers;
	size_t provider_count;

	/* The image as it was read. Encoding ignores these. */
	dof_hdr_t header; /* in the host's byte order */
	const dtrace_dof_section_t *sections;
	size_t section_count;
} dtrace_dof_t;

/* The result keeps no pointer into bytes. */
dtrace_dof_t *dtrace_dof_decode(const void *bytes, size_t size, dtrace_dof_error_t *error);
void dtrace_dof_free(dtrace_dof_t *dof);
/* An image of the providers, for the caller to free(). */
void *dtrace_dof_encode(const dtrace_dof_t *dof, size_t *size, dtrace_dof_error_t *error);

/* ---- Showing images ---- */

typedef enum { DTRACE_DOF_TEXT, DTRACE_DOF_JSON } dtrace_dof_format_t;

/* What dtrace --dump-dof prints, for the caller to free(). */
char *dtrace_dof_describe(const dtrace_dof_file_t *file, dtrace_dof_format_t format,
			  dtrace_dof_error_t *error);

#ifdef __cplusplus
}
#endif

#endif
