/* Splits provider:module:function:name, where the module and the function may hold colons too. */
#ifndef BASE_FIELDS_H
#define BASE_FIELDS_H

#include <stdbool.h>

enum { FIELD_PROVIDER, FIELD_MODULE, FIELD_FUNCTION, FIELD_NAME, FIELD_COUNT };

/*
 * Cuts the text in place. Its last part goes to fields[last], and those before it fill leftwards;
 * the other fields are left alone. False if there are too many parts.
 */
bool fields_split(char *text, int last, const char *fields[FIELD_COUNT]);

#endif
