/* Freestanding, for the agent. */
#ifndef OBJECT_COPY_SIZE_H
#define OBJECT_COPY_SIZE_H

/* Smaller mappings are not taken for copies of a file's code: JIT compilers make many of them. */
#define CODE_COPY_SIZE_MIN (512U << 10)

#endif
