/* The sizes of a task's name. Freestanding. */
#ifndef BASE_TASK_NAME_H
#define BASE_TASK_NAME_H

enum {
	TASK_NAME_LENGTH = 15,	 /* what Linux keeps of it, as comm */
	PROGRAM_NAME_SIZE = 256, /* the name of the file that was executed, with its NUL */
};

#endif
