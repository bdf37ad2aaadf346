/* Finds, in the running kernel's BTF, the offsets and numbers that the routines ask for by name. */
#include <bpf/btf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/prefix.h"
#include "driver/bpf/bpf.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define NOT_FOUND UINT64_MAX

static bool index_tags(struct kernel_types *types)
{
	for (uint32_t id = 1; id < btf__type_cnt(types->btf); id++) {
		const struct btf_type *type = btf__type_by_id(types->btf, id);

		if (!type->name_off || !(btf_is_composite(type) || btf_is_any_enum(type)))
			continue;

		const char *name = btf__name_by_offset(types->btf, type->name_off);

		if (!table_get_name(&types->tags, name) &&
		    !table_put_name(&types->tags, name, (void *)(uintptr_t)id))
			return false;
	}
	return true;
}

struct btf *kernel_btf(struct kernel_types *types, struct error *error)
{
	if (types->btf)
		return types->btf;
	types->btf = btf__parse_raw(BTF_PATH);
	if (!types->btf)
		error_set(error, errno == ENOMEM ? ENOMEM : ENOTSUP,
			  "this needs the kernel's types, and " BTF_PATH " cannot be read (%s): "
			  "mount /sys, or use a kernel that has CONFIG_DEBUG_INFO_BTF",
			  strerror(errno));
	else if (!index_tags(types) && error_no_memory(error))
		kernel_types_free(types);
	return types->btf;
}

static bool is_called(const struct btf *btf, uint32_t name_offset, const char *name, size_t length)
{
	const char *own = btf__name_by_offset(btf, name_offset);

	return strncmp(own, name, length) == 0 && own[length] == '\0';
}

/* Looks into members that have no name too. */
static uint64_t member_offset(const struct btf *btf, uint32_t id, const char *path)
{
	const struct btf_type *type = btf__type_by_id(btf, (uint32_t)btf__resolve_type(btf, id));
	const size_t length = strcspn(path, ".");

	for (uint32_t i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		uint64_t within = NOT_FOUND;

		if (!member->name_off)
			within = member_offset(btf, member->type, path);
		else if (is_called(btf, member->name_off, path, length))
			within = path[length] ? member_offset(btf, member->type, path + length + 1)
					      : 0;
		if (within != NOT_FOUND)
			return btf_member_bit_offset(type, i) / 8 + within;
	}
	return NOT_FOUND;
}

static uint64_t enumerator(const struct btf *btf, const struct btf_type *type, const char *name)
{
	for (uint32_t i = 0; btf_is_enum(type) && i < btf_vlen(type); i++)
		if (is_called(btf, btf_enum(type)[i].name_off, name, strlen(name)))
			return (uint32_t)btf_enum(type)[i].val;
	return NOT_FOUND;
}

int kernel_constant(struct kernel_types *types, const char *symbol, uint64_t *value,
		    struct error *error)
{
	const struct btf *btf = kernel_btf(types, error);
	const char *tag = strchr(symbol, '.') + 1;
	const size_t length = strcspn(tag, ".");
	char name[128];

	if (!btf)
		return -1;
	snprintf(name, sizeof(name), "%.*s", (int)length, tag);

	const uint32_t id = (uint32_t)(uintptr_t)table_get_name(&types->tags, name);

	if (!id)
		*value = NOT_FOUND;
	else if (!tag[length])
		*value = btf__type_by_id(btf, id)->size;
	else if (has_prefix(symbol, "enum."))
		*value = enumerator(btf, btf__type_by_id(btf, id), tag + length + 1);
	else
		*value = member_offset(btf, id, tag + length + 1);
	return 0;
}

void kernel_types_free(struct kernel_types *types)
{
	btf__free(types->btf);
	table_free(&types->tags);
	*types = (struct kernel_types){ .btf = NULL };
}
