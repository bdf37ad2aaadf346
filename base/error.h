/* How a layer tells its caller what went wrong: a code to act on and a sentence to show. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/macros.h"

#define ERROR_MESSAGE_SIZE 1024

struct error {
	int code; /* an errno value */
	char message[ERROR_MESSAGE_SIZE];
};

/* Each of these returns -1, so that a failing function can end with one. */
int error_set(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3, 4);
/* Takes the code from errno, and appends ": " and its description. */
int error_from_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts "CONTEXT: " in front of the message that error already holds. */
int error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
int error_no_memory(struct error *error);

#endif
