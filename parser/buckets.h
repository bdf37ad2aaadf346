/* The bucket layouts of lquantize() and llquantize(). */
#ifndef PARSER_BUCKETS_H
#define PARSER_BUCKETS_H

#include "parser/builtins.h"

/*
 * Returns the layout as its action's argument; 0 for other functions. earlier is the layout that
 * the aggregation already has, or NULL.
 */
uint64_t check_buckets(const struct call *call, const uint64_t *earlier);

#endif
