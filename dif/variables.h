/* Finds the entry in a DIF object's variable table that an instruction refers to. */
#ifndef DIF_VARIABLES_H
#define DIF_VARIABLES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/dtrace.h>

#include "base/table.h"

/* Fills an empty table, for the caller to free. False when memory runs out. */
bool dif_index_variables(struct table *index, const dtrace_difo_t *object);
/* NULL when there is none. Of entries that agree in all three, this finds the last. */
const dtrace_difv_t *dif_find_variable(const struct table *index, uint32_t id, uint8_t kind,
				       uint8_t scope);

#endif
