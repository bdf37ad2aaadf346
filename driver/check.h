/* Whether a clause is one that the runtime can carry out. */
#ifndef DRIVER_CHECK_H
#define DRIVER_CHECK_H

#include "driver/options.h"

/* Its DIF has been verified. Adds what it uses to demands. */
int check_enabling(const struct dof_enabling *enabling, struct demands *demands,
		   struct error *error);

#endif
