/* Writes the lines of an event file. Each returns -1 with errno set. */
#ifndef DRIVER_EVENTS_WRITE_H
#define DRIVER_EVENTS_WRITE_H

#include "driver/events/read.h"

int events_write_header(FILE *file, const struct events_header *header);
int events_write_declaration(FILE *file, const struct probe_line *probe);
int events_write_description(FILE *file, const struct dof_probe_pattern *pattern);
int events_write_type(FILE *file, const char *key, const struct probe_signature *answer);
int events_write_symbol(FILE *file, const struct driver_symbol *symbol);
/* The trail's items may be anything: what makes no sense is left out. */
int events_write_event(FILE *file, const struct probe *probe, const struct trail *trail);

#endif
