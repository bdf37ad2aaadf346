/* A small program that has one of everything that DOF can hold. */
#ifndef TESTS_SUPPORT_SAMPLE_PROGRAM_H
#define TESTS_SUPPORT_SAMPLE_PROGRAM_H

#include "base/buffer.h"
#include "dof/program.h"

/*
 * Two enablings share a predicate that returns $target, and four actions in three statements:
 * printf(), an aggregation, and print() of a struct. A third enabling is bare.
 */
struct dof_program *sample_program(void);
struct buffer sample_image(uint32_t statement_base);

/* These fail the test if they fail. */
struct buffer image_of(const struct dof_program *program, uint32_t statement_base);
struct dof_program *program_of(const struct buffer *image);

#endif
