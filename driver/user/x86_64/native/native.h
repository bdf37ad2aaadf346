/*
 * Compiles DIF to x86-64. A site's own code does what is common and cannot fault. At anything else
 * it hands over to the runtime, which goes on from the same statement with the general code.
 */
#ifndef DRIVER_USER_X86_64_NATIVE_NATIVE_H
#define DRIVER_USER_X86_64_NATIVE_NATIVE_H

#include "base/buffer.h"
#include "driver/runtime/image.h"
#include "driver/user/agent.h"

/*
 * The code starts with the address of the agent's entry, and has an agent_site at record. Appends a
 * function for entry.S to call, and points the site to it, unless it could only hand over.
 */
void native_compile(struct buffer *code, const struct image *image, size_t record);

#endif
