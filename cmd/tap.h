/* The lines of the Test Anything Protocol. No name or output can forge one, or steer a terminal. */
#ifndef CMD_TAP_H
#define CMD_TAP_H

#include <stdbool.h>
#include <stdio.h>

void tap_result(bool passed, size_t number, const char *name);
/* Prints all of a file, from its start, as comments. */
void tap_comments(FILE *file);

#endif
