/* Finds, in the running kernel's BTF, the offsets and numbers that the routines ask for by name. */
#include <bpf/btf.h>
#include <errno.h>
#include <string.h>

#include "base/prefix.h"
#include "driver/bpf/bpf.h"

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
	types->btf = btf__parse_raw(KERNEL_BTF_PATH);
	if (!types->btf)
		error_set(error, errno == ENOMEM ? ENOMEM : ENOTSUP,
			  "this needs the kernel's types, and " KERNEL_BTF_PATH
			  " cannot be read (%s): "
			  "mount /sys, or use a kernel that has CONFIG_DEBUG_INFO_BTF",
			  strerror(errno));
	else if (!index_tags(types) && error_no_memory(error))
		kernel_types_free(types);
	return types->btf;
}

/* Part of a symbol. */
struct slice {
	const char *start, *end;
};

static struct slice slice_before(const char *text, const char *separator)
{
	const char *end = strstr(text, separator);

	return (struct slice){ text, end ? end : text + strlen(text) };
}

static bool is_called(const struct btf *btf, uint32_t name_offset, struct slice name)
{
	const char *own = btf__name_by_offset(btf, name_offset);
	const size_t length = (size_t)(name.end - name.start);

	return strncmp(own, name.start, length) == 0 && own[length] == '\0';
}

/* Looks into members that have no name too. A bit-field has no offset in bytes. */
static uint64_t member_offset(const struct btf *btf, uint32_t id, struct slice path)
{
	const struct btf_type *type = btf__type_by_id(btf, (uint32_t)btf__resolve_type(btf, id));
	const struct slice first = slice_before(path.start, ".");

	for (uint32_t i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		uint64_t within = NOT_FOUND;

		if (!member->name_off)
			within = member_offset(btf, member->type, path);
		else if (!is_called(btf, member->name_off, first))
			continue;
		else if (first.end < path.end)
			within = member_offset(btf, member->type,
					       (struct slice){ first.end + 1, path.end });
		else if (btf_member_bitfield_size(type, i) == 0)
			within = 0;
		if (within != NOT_FOUND)
			return btf_member_bit_offset(type, i) / 8 + within;
	}
	return NOT_FOUND;
}

static uint64_t enumerator(const struct btf *btf, const struct btf_type *type, struct slice name)
{
	for (uint32_t i = 0; i < btf_vlen(type); i++)
		if (is_called(btf, btf_enum(type)[i].name_off, name))
			return (uint32_t)btf_enum(type)[i].val;
	return NOT_FOUND;
}

/* rest follows the tag: nothing for its size, or ".NAME", and then any "..ALTERNATIVE". */
static uint64_t constant_of(const struct btf *btf, uint32_t id, const char *rest)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	if (!*rest)
		return type->size;

	const struct slice name = slice_before(rest + 1, "..");
	const uint64_t value =
		btf_is_enum(type) ? enumerator(btf, type, name) : member_offset(btf, id, name);

	return value == NOT_FOUND && *name.end ? constant_of(btf, id, name.end + 1) : value;
}

int kernel_constant(struct kernel_types *types, const char *symbol, uint64_t *value,
		    struct error *error)
{
	const struct btf *btf = kernel_btf(types, error);
	const char *name = strchr(symbol, '.') + 1;
	const size_t length = strcspn(name, ".");

	if (!btf)
		return -1;
	if (has_prefix(symbol, "function.")) {
		*value = btf__find_by_name_kind(btf, name, BTF_KIND_FUNC) > 0;
		return 0;
	}

	const uint32_t id = (uint32_t)(uintptr_t)table_get(&types->tags, name, length);
	const struct slice wanted = slice_before(name, "..");

	*value = id ? constant_of(btf, id, name + length) : NOT_FOUND;
	if (*value != NOT_FOUND || has_prefix(symbol, "optional."))
		return 0;
	return error_set(error, ENOTSUP,
			 "this kernel has no %.*s, which the bpf engine reads: use a newer dtrace "
			 "or another kernel, or trace one process with -x engine=user",
			 (int)(wanted.end - wanted.start), wanted.start);
}

void kernel_types_free(struct kernel_types *types)
{
	btf__free(types->btf);
	table_free(&types->tags);
	*types = (struct kernel_types){ .btf = NULL };
}
