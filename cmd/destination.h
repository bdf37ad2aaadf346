/* Where a session's output goes. */
#ifndef CMD_DESTINATION_H
#define CMD_DESTINATION_H

#include "cmd/messages.h"
#include "cmd/session.h"

/*
 * For a format that programs read, takes standard output for the session alone: what is started
 * from now on writes to standard error.
 */
enum status destination_reserve(struct session *session);
enum status destination_open(struct session *session);
/* Turns status into a failure if the output could not be written. */
int destination_close(struct session *session, int status);

#endif
