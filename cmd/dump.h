/* dtrace --dump-dof. */
#ifndef CMD_DUMP_H
#define CMD_DUMP_H

#include "cmd/arguments.h"

enum status dump_dof(const struct arguments *arguments);

#endif
