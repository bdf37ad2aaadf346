/* The provider structs as a table, for those who meet them by name. */
#include "dif/structs.h"

#include <string.h>

#include "base/macros.h"

#define DESCRIBE_VALUE(tag, c_type, d_type, name)                                                  \
	{ #name, d_type, 0, offsetof(struct dif_##tag, name), sizeof(c_type) },
#define DESCRIBE_TEXT(tag, d_type, name, size)                                                     \
	{ #name, d_type, size, offsetof(struct dif_##tag, name), size },
#define DESCRIBE_MEMBERS(tag, MEMBERS)                                                             \
	static const struct dif_member tag##_members[] = { MEMBERS(DESCRIBE_VALUE, DESCRIBE_TEXT,  \
								   tag) };
#define DESCRIBE_STRUCT(tag, MEMBERS)                                                              \
	{ #tag, #tag "_t", sizeof(struct dif_##tag), tag##_members, COUNT_OF(tag##_members) },

DIF_STRUCTS(DESCRIBE_MEMBERS)

const struct dif_struct dif_structs[] = { DIF_STRUCTS(DESCRIBE_STRUCT) };
const size_t dif_struct_count = COUNT_OF(dif_structs);

const struct dif_struct *dif_struct_find(const char *name)
{
	for (size_t i = 0; i < dif_struct_count; i++)
		if (strcmp(dif_structs[i].name, name) == 0)
			return &dif_structs[i];
	return NULL;
}

const struct dif_member *dif_member_find(const struct dif_struct *type, const char *name)
{
	for (uint32_t i = 0; i < type->member_count; i++)
		if (strcmp(type->members[i].name, name) == 0)
			return &type->members[i];
	return NULL;
}
