/* Turns the kernel's BTF into the signatures that the compiler takes. */
#include <bpf/btf.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "driver/bpf/bpf.h"

enum { STARS_MAX = 8, WORD = sizeof(uint64_t) };

struct converter {
	const struct kernel_module *module;
	struct arena *arena;
	struct probe_signature *signature;
	struct table indices; /* from an id and whether it is wanted whole, to 1 + its index */
	bool lacks_memory;
};

static const char *name_of(const struct btf *btf, const struct btf_type *type)
{
	return btf__name_by_offset(btf, type->name_off);
}

static uint32_t unqualified(const struct btf *btf, uint32_t id)
{
	while (btf_is_mod(btf__type_by_id(btf, id)))
		id = btf__type_by_id(btf, id)->type;
	return id;
}

const struct btf_type *bare_type(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	while (btf_is_mod(type) || btf_is_typedef(type))
		type = btf__type_by_id(btf, type->type);
	return type;
}

bool is_signed_type(const struct btf_type *type)
{
	return btf_is_int(type) ? btf_int_encoding(type) & BTF_INT_SIGNED
				: btf_is_any_enum(type) && btf_kflag(type);
}

uint32_t words_of_type(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = bare_type(btf, id);

	return btf_is_composite(type) || btf_is_int(type) ? (type->size + WORD - 1) / WORD : 1;
}

static enum foreign_kind kind_of(const struct btf_type *type)
{
	static const uint8_t kinds[NR_BTF_KINDS] = {
		[BTF_KIND_PTR] = FOREIGN_POINTER,	  [BTF_KIND_ARRAY] = FOREIGN_ARRAY,
		[BTF_KIND_STRUCT] = FOREIGN_STRUCT,	  [BTF_KIND_UNION] = FOREIGN_UNION,
		[BTF_KIND_ENUM] = FOREIGN_ENUM,		  [BTF_KIND_ENUM64] = FOREIGN_ENUM,
		[BTF_KIND_TYPEDEF] = FOREIGN_TYPEDEF,	  [BTF_KIND_FLOAT] = FOREIGN_FLOAT,
		[BTF_KIND_FUNC_PROTO] = FOREIGN_FUNCTION,
	};

	if (btf_is_int(type))
		return is_signed_type(type) ? FOREIGN_SIGNED : FOREIGN_UNSIGNED;
	if (btf_is_fwd(type))
		return btf_kflag(type) ? FOREIGN_UNION : FOREIGN_STRUCT;
	return btf_kind(type) < NR_BTF_KINDS ? kinds[btf_kind(type)] : FOREIGN_VOID;
}

/* ---- Finding by name ---- */

static struct foreign_member enumerator_at(const struct btf *btf, const struct btf_type *type,
					   uint32_t index)
{
	if (btf_is_enum(type))
		return (struct foreign_member){ btf__name_by_offset(btf,
								    btf_enum(type)[index].name_off),
						.value = btf_enum(type)[index].val };
	return (struct foreign_member){ btf__name_by_offset(btf, btf_enum64(type)[index].name_off),
					.value = (int64_t)btf_enum64_value(
						&btf_enum64(type)[index]) };
}

static bool answers(const struct btf *btf, const struct btf_type *type, uint32_t kind,
		    const char *name)
{
	if (kind == FOREIGN_ENUMERATOR) {
		for (uint32_t i = 0; btf_is_any_enum(type) && i < btf_vlen(type); i++)
			if (strcmp(enumerator_at(btf, type, i).name, name) == 0)
				return true;
		return false;
	}
	return (kind == FOREIGN_VARIABLE ? btf_is_var(type)
					 : kind_of(type) == kind && !btf_is_fwd(type)) &&
	       strcmp(name_of(btf, type), name) == 0;
}

static uint32_t find_between(const struct btf *btf, uint32_t from, uint32_t to, uint32_t kind,
			     const char *name)
{
	for (uint32_t id = from; id < to; id++)
		if (answers(btf, btf__type_by_id(btf, id), kind, name))
			return id;
	return 0;
}

static uint32_t find_own(const struct kernel_module *module, uint32_t kind, const char *name)
{
	return find_between(module->btf, module->first_id, btf__type_cnt(module->btf), kind, name);
}

/* The first of that name among the module's own types, or else among the kernel's. 0 if none. */
static uint32_t find_named(const struct kernel_module *module, uint32_t kind, const char *name)
{
	const bool is_kernel = module->first_id == 1;
	const uint32_t own = is_kernel ? 0 : find_own(module, kind, name);
	const uint32_t tagged = (uint32_t)(uintptr_t)table_get_name(module->kernel_tags, name);

	if (own || (kind <= FOREIGN_ENUM && !tagged))
		return own;
	if (kind <= FOREIGN_ENUM && kind_of(btf__type_by_id(module->btf, tagged)) == kind)
		return tagged;
	return find_between(module->btf, 1,
			    is_kernel ? btf__type_cnt(module->btf) : module->first_id, kind, name);
}

/* ---- Converting ---- */

static uint32_t convert(struct converter *converter, uint32_t id, bool is_whole);

static uint32_t add_type(struct converter *converter, struct foreign_type type)
{
	converter->lacks_memory |=
		!arena_push(converter->arena, &converter->signature->types, type);
	return (uint32_t)converter->signature->types.count - 1;
}

static struct foreign_member convert_member(struct converter *converter,
					    const struct btf_type *type, uint32_t index)
{
	const struct btf *btf = converter->module->btf;

	if (btf_is_any_enum(type))
		return enumerator_at(btf, type, index);
	return (struct foreign_member){ btf__name_by_offset(btf, btf_members(type)[index].name_off),
					convert(converter, btf_members(type)[index].type, true),
					btf_member_bitfield_size(type, index),
					btf_member_bit_offset(type, index) };
}

/* They take their places first, because those of their own types come after. */
static void convert_members(struct converter *converter, const struct btf_type *type,
			    struct foreign_type *made)
{
	struct probe_signature *signature = converter->signature;

	made->size = type->size;
	made->target = (uint32_t)signature->members.count;
	made->count = btf_vlen(type);
	converter->lacks_memory |=
		made->count > 0 &&
		!arena_reserve(converter->arena, &signature->members, made->count);
	if (!converter->lacks_memory)
		signature->members.count += made->count;
	for (uint32_t i = 0; i < made->count && !converter->lacks_memory; i++) {
		const struct foreign_member member = convert_member(converter, type, i);

		signature->members.items[made->target + i] = member;
	}
}

/* A struct behind a pointer is only declared, unless its name would lead to another. */
static bool can_be_asked_for(const struct kernel_module *module, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(module->btf, id);

	return type->name_off &&
	       find_named(module, kind_of(type), name_of(module->btf, type)) == id;
}

static struct foreign_type describe(struct converter *converter, uint32_t id, bool is_whole)
{
	const struct btf_type *type = btf__type_by_id(converter->module->btf, id);
	struct foreign_type made = { name_of(converter->module->btf, type), kind_of(type), 0, 0,
				     0 };

	if (btf_is_int(type) || btf_is_float(type)) {
		made.size = type->size;
	} else if (btf_is_ptr(type)) {
		made.size = WORD;
		made.target = convert(converter, type->type, false);
	} else if (btf_is_typedef(type)) {
		made.target = convert(converter, type->type, is_whole);
	} else if (btf_is_array(type)) {
		made.target = convert(converter, btf_array(type)->type, true);
		made.count = btf_array(type)->nelems;
	} else if (btf_is_any_enum(type) || (btf_is_composite(type) && is_whole)) {
		convert_members(converter, type, &made);
	}
	return made;
}

/* Returns the type's index in the signature. */
static uint32_t convert(struct converter *converter, uint32_t id, bool is_whole)
{
	id = unqualified(converter->module->btf, id);

	const struct btf_type *type = btf__type_by_id(converter->module->btf, id);

	if (btf_is_composite(type))
		is_whole = is_whole || !can_be_asked_for(converter->module, id);
	else if (!btf_is_typedef(type))
		is_whole = true;

	const uint32_t key = id << 1 | is_whole;
	const uintptr_t known = (uintptr_t)table_get(&converter->indices, &key, sizeof(key));

	if (known)
		return (uint32_t)known - 1;

	const uint32_t index = add_type(converter, (struct foreign_type){ .name = "" });
	const void *kept = arena_copy(converter->arena, &key, sizeof(key));

	converter->lacks_memory |= !kept || !table_put(&converter->indices, kept, sizeof(key),
						       (void *)((uintptr_t)index + 1));
	if (converter->lacks_memory)
		return 0;

	const struct foreign_type made = describe(converter, id, is_whole);

	converter->signature->types.items[index] = made;
	return index;
}

static const char *spell(struct arena *arena, const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, unqualified(btf, id));
	char stars[STARS_MAX + 1] = "";

	for (size_t i = 0; i < STARS_MAX && btf_is_ptr(type); i++) {
		stars[i] = '*';
		type = btf__type_by_id(btf, unqualified(btf, type->type));
	}

	const uint32_t kind = kind_of(type);
	const bool is_tagged = kind >= FOREIGN_STRUCT && kind <= FOREIGN_ENUM && type->name_off;

	return arena_printf(arena, "%s%s%s%s%s", is_tagged ? query_word(kind) : "",
			    is_tagged ? " " : "", type->name_off ? name_of(btf, type) : "void",
			    stars[0] ? " " : "", stars);
}

static struct converter converter_new(const struct kernel_module *module, struct arena *arena)
{
	struct converter converter = {
		module, arena, ARENA_NEW(arena, struct probe_signature), { .arena = arena }, false
	};

	if (converter.signature) {
		converter.signature->scope = module->name;
		converter.signature->origin = module->origin;
	}
	return converter;
}

static void add_argument(struct converter *converter, const char *name, uint32_t type,
			 int32_t place)
{
	converter->lacks_memory |=
		!name || !arena_push(converter->arena, &converter->signature->arguments,
				     (struct foreign_argument){ name, type, place, NULL });
}

/* ---- Probes ---- */

/* A tracepoint's first parameter is the kernel's own. */
uint32_t site_value_count(const struct kernel_site *site)
{
	if (site->kind == SITE_RETURN)
		return site->prototype->type != 0;
	return btf_vlen(site->prototype) - (site->kind == SITE_TRACEPOINT);
}

uint32_t site_value_type(const struct kernel_site *site, uint32_t index)
{
	if (site->kind == SITE_RETURN)
		return site->prototype->type;
	return btf_params(site->prototype)[index + (site->kind == SITE_TRACEPOINT)].type;
}

const struct probe_signature *site_signature(struct arena *arena, const struct probe *probe,
					     bool is_whole)
{
	const struct kernel_site *site = (const struct kernel_site *)(uintptr_t)probe->data;
	const struct btf *btf = site->module->btf;
	struct converter converter = converter_new(site->module, arena);
	uint32_t place = 0;

	if (!converter.signature)
		return NULL;
	if (site->kind == SITE_RETURN)
		add_argument(&converter, "int",
			     add_type(&converter, (struct foreign_type){ "int", FOREIGN_SIGNED,
									 sizeof(int32_t), 0, 0 }),
			     (int32_t)place++);
	for (uint32_t i = 0; i < site_value_count(site); i++) {
		const uint32_t id = site_value_type(site, i), words = words_of_type(btf, id);

		add_argument(&converter, spell(arena, btf, id),
			     is_whole ? convert(&converter, id, true) : 0,
			     place + words <= FIRING_ARGUMENTS ? (int32_t)place
							       : PLACE_OUT_OF_REACH);
		place += words;
	}
	return converter.lacks_memory ? NULL : converter.signature;
}

/* ---- Queries ---- */

static int finish(const struct converter *converter, struct driver_type *request,
		  struct error *error)
{
	if (!converter->signature || converter->lacks_memory)
		return error_no_memory(error);
	request->answer = converter->signature;
	return 0;
}

static bool is_per_cpu(const struct kernel_module *module, uint32_t variable)
{
	for (uint32_t id = module->first_id; id < btf__type_cnt(module->btf); id++) {
		const struct btf_type *section = btf__type_by_id(module->btf, id);

		if (!btf_is_datasec(section) || !strstr(name_of(module->btf, section), "percpu"))
			continue;
		for (uint32_t i = 0; i < btf_vlen(section); i++)
			if (btf_var_secinfos(section)[i].type == variable)
				return true;
	}
	return false;
}

/* Most kernels describe only their per-CPU variables. Any other is taken for a word. */
static void add_variable(struct converter *converter, const struct kernel_symbol *symbol)
{
	const struct kernel_module *module = converter->module;
	const uint32_t id = symbol->is_code ? 0 : find_own(module, FOREIGN_VARIABLE, symbol->name);
	const struct foreign_type code = { "", FOREIGN_FUNCTION, 0, 0, 0 },
				  word = { "unsigned long", FOREIGN_UNSIGNED, WORD, 0, 0 };

	converter->lacks_memory |=
		!arena_push(converter->arena, &converter->signature->members,
			    (struct foreign_member){ "", .value = (int64_t)symbol->address });
	add_argument(converter, "",
		     id ? convert(converter, btf__type_by_id(module->btf, id)->type, true)
			: add_type(converter, symbol->is_code ? code : word),
		     id && is_per_cpu(module, id) ? PLACE_ON_EACH_CPU : 0);
}

static int find_variable(struct bpf *bpf, const char *scope, struct driver_type *request,
			 struct error *error)
{
	const char *name = request->query->name;

	if (kallsyms_index(&bpf->symbols, error) != 0)
		return -1;

	const struct kernel_symbol *symbol = kallsyms_named(&bpf->symbols, scope, name);
	struct kernel_module *owner = bpf->modules.items;

	if (!symbol && strcmp(scope, KERNEL_MODULE) == 0)
		symbol = kallsyms_named(&bpf->symbols, NULL, name);
	if (!symbol)
		return kallsyms_named(&bpf->symbols, NULL, "jiffies")
			       ? 0
			       : error_set(error, ENOTSUP,
					   "this kernel lists only its functions: its variables "
					   "need one that has CONFIG_KALLSYMS_ALL");
	VECTOR_EACH (module, &bpf->modules)
		if (strcmp(module->name, symbol->module) == 0)
			owner = module;
	if (kernel_module_open(bpf, owner, error) != 0)
		return -1;

	struct converter converter = converter_new(owner, &bpf->arena);

	if (converter.signature)
		add_variable(&converter, symbol);
	return finish(&converter, request, error);
}

/* What the kernel itself lacks, any module may have. */
int find_kernel_type(struct bpf *bpf, struct driver_type *request, struct error *error)
{
	const struct type_query *query = request->query;
	const char *scope = module_meant(query->scope);

	if (query->kind == FOREIGN_FUNCTION || strchr(scope, '`'))
		return 0;
	if (kernel_modules_list(bpf, error) != 0)
		return -1;
	if (query->kind == FOREIGN_VARIABLE)
		return find_variable(bpf, scope, request, error);
	VECTOR_EACH (module, &bpf->modules) {
		const bool is_named = strcmp(scope, module->name) == 0;

		if (!is_named && strcmp(scope, KERNEL_MODULE) != 0)
			continue;
		if (kernel_module_open(bpf, module, error) != 0)
			return -1;

		const uint32_t id = is_named ? find_named(module, query->kind, query->name)
					     : find_own(module, query->kind, query->name);

		if (!id)
			continue;

		struct converter converter = converter_new(module, &bpf->arena);

		if (converter.signature)
			add_argument(&converter, "", convert(&converter, id, true), 0);
		return finish(&converter, request, error);
	}
	return 0;
}
