/* An index of a DIF object's variables, so that a pass over its code takes linear time. */
#include "dif/variables.h"

#include <stddef.h>

/* The id, kind and scope lie side by side, and together they are the key. */
#define KEY_SIZE (offsetof(dtrace_difv_t, dtdv_flags) - offsetof(dtrace_difv_t, dtdv_id))

static const void *key_of(const dtrace_difv_t *variable)
{
	return (const char *)variable + offsetof(dtrace_difv_t, dtdv_id);
}

bool dif_index_variables(struct table *index, const dtrace_difo_t *object)
{
	for (uint32_t i = 0; i < object->dtdo_varlen; i++) {
		dtrace_difv_t *variable = &object->dtdo_vartab[i];

		if (!table_put(index, key_of(variable), KEY_SIZE, variable))
			return false;
	}
	return true;
}

const dtrace_difv_t *dif_find_variable(const struct table *index, uint32_t id, uint8_t kind,
				       uint8_t scope)
{
	const dtrace_difv_t wanted = { .dtdv_id = id, .dtdv_kind = kind, .dtdv_scope = scope };

	return table_get(index, key_of(&wanted), KEY_SIZE);
}
