/*
 * The enablings of one clause share their actions and their DIF objects. A pass over a program
 * keeps what it has done in a table under these keys, so that it does each once.
 */
#ifndef DOF_SHARING_H
#define DOF_SHARING_H

#include <assert.h>

#include "dof/program.h"

/* Each gives a table's key and key_size arguments. The key lies in the program, so it lasts. */
#define DOF_CODE_KEY(field) (const void *)(field), sizeof(void *)
#define DOF_ACTIONS_KEY(enabling)                                                                  \
	(const char *)(enabling) + offsetof(struct dof_enabling, actions),                         \
		sizeof(void *) + sizeof(uint32_t)

static_assert(offsetof(struct dof_enabling, action_count) ==
		      offsetof(struct dof_enabling, actions) + sizeof(void *),
	      "the key of an enabling's actions is their address and their count");

#endif
