/* -h and -G. */
#ifndef CMD_BUILD_H
#define CMD_BUILD_H

#include "cmd/session.h"

/* Readies a new handle for provider files. */
enum status prepare_to_build(const struct session *session);
/* Writes the header or the object, whole or not at all. */
int build_probes(struct session *session);

#endif
