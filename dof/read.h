/* Unpacks a program from a DOF image that nobody vouches for. */
#ifndef DOF_READ_H
#define DOF_READ_H

#include <stddef.h>

#include "base/error.h"
#include "dof/program.h"

/*
 * Takes either byte order, at any alignment. The program keeps no pointer into bytes; free it with
 * dof_program_free. NULL on failure, with EINVAL and a message that names the section, or ENOMEM.
 *
 * Every index in the result is in range and every DIF object has passed dif_verify. Enablings that
 * share a section in the image share its actions or DIF object in the program. Whether a sequence
 * of actions makes sense is for the driver to judge.
 *
 * An action's statement counts from 1 in this program; the image's dofa_uarg is that plus
 * statement_base. Another compiler's image describes no statements: each run of actions with one
 * dofa_uarg then gets a statement that holds what the actions themselves reveal.
 */
struct dof_program *dof_read(const void *bytes, size_t size, struct error *error);

/*
 * The same for a program that will not run: it may have options, subroutines, built-in variables
 * and translators that we do not know. Sets *shared_numbers_only if our names for the numbers on
 * which the DTraces differ do not hold for it.
 */
struct dof_program *dof_read_to_show(const void *bytes, size_t size, bool *shared_numbers_only,
				     struct error *error);

/*
 * The size that an image claims, for DTRACEIOC_ENABLE, whose argument comes without one. Reads one
 * dof_hdr_t, and returns that header's size if it is not DOF, so that dof_read can say why.
 */
size_t dof_claimed_size(const void *header);

#endif
