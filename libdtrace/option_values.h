/* How the values of run-time options are written. */
#ifndef LIBDTRACE_OPTION_VALUES_H
#define LIBDTRACE_OPTION_VALUES_H

#include <dtrace.h>
#include <stdbool.h>

enum { OPTION_TEXT_SIZE = 32 };

/* False if the text is not of the right form. It is NULL for an option that was given no value. */
typedef bool option_parser(const char *text, dtrace_optval_t *value);

/* A flag or a count. A flag that is on has the value 0. */
option_parser parse_plain;
option_parser parse_size, parse_string_size;
/* A rate is kept as the nanoseconds between two events. A bare number is in hertz. */
option_parser parse_rate;
option_parser parse_policy, parse_resize;

/* Writes a value in the form that a parser reads. */
void spell_option_value(option_parser *parse, dtrace_optval_t value, char text[OPTION_TEXT_SIZE]);

/* The index of text in a list that ends with NULL, or -1. */
int find_word(const char *text, const char *const *words);

#endif
