/* The text of --help. */
#ifndef CMD_USAGE_H
#define CMD_USAGE_H

#include <stdio.h>

void print_usage(FILE *out);
void print_options(FILE *out);

#endif
