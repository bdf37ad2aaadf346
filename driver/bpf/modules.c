/* Finds the modules that have BTF, reads it, and tells one build from another. */
#include <bpf/btf.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "driver/bpf/bpf.h"

#define BTF_DIRECTORY "/sys/kernel/btf"

static int is_module_file(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && strcmp(entry->d_name, KERNEL_MODULE) != 0;
}

static bool add_module(struct bpf *bpf, const char *name)
{
	const struct kernel_module module = { arena_strdup(&bpf->arena, name),
					      .kernel_tags = &bpf->types.tags };

	return module.name && arena_push(&bpf->arena, &bpf->modules, module);
}

int kernel_modules_list(struct bpf *bpf, struct error *error)
{
	if (bpf->modules.count > 0)
		return 0;
	if (!kernel_btf(&bpf->types, error))
		return -1;

	struct dirent **entries = NULL;
	const int count = scandir(BTF_DIRECTORY, &entries, is_module_file, alphasort);

	if (count < 0)
		return error_from_errno(error, "cannot read " BTF_DIRECTORY);

	bool has_memory = add_module(bpf, KERNEL_MODULE);

	for (int i = 0; i < count; i++) {
		has_memory = has_memory && add_module(bpf, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	if (!has_memory)
		bpf->modules.count = 0;
	return has_memory ? 0 : error_no_memory(error);
}

int kernel_module_open(struct bpf *bpf, struct kernel_module *module, struct error *error)
{
	const bool is_kernel = module == bpf->modules.items;
	char path[sizeof(BTF_DIRECTORY "/") + NAME_MAX];
	uint32_t size = 0;

	if (module->origin)
		return 0;
	snprintf(path, sizeof(path), BTF_DIRECTORY "/%s", module->name);
	if (!module->btf)
		module->btf =
			is_kernel ? bpf->types.btf : btf__parse_raw_split(path, bpf->types.btf);
	if (!module->btf)
		return error_from_errno(error, "cannot read the types in %s", path);

	const void *bytes = btf__raw_data(module->btf, &size);

	module->first_id = is_kernel ? 1 : btf__type_cnt(bpf->types.btf);
	module->origin = bytes ? arena_printf(&bpf->arena, "%s:%08x%08x", module->name, size,
					      hash_bytes(bytes, size))
			       : NULL;
	if (module->origin)
		return 0;
	error_no_memory(error);
	return -1;
}

const char *module_meant(const char *name)
{
	return strcmp(name, "genunix") == 0 || strcmp(name, "unix") == 0 ? KERNEL_MODULE : name;
}

int require_kernel_origin(struct bpf *bpf, const char *origin, struct error *error)
{
	const int length = (int)strcspn(origin, ":");

	if (!origin[length])
		return error_set(error, EINVAL, "kernelid takes MODULE:ID");
	if (kernel_modules_list(bpf, error) != 0)
		return -1;
	VECTOR_EACH (module, &bpf->modules) {
		if (strncmp(module->name, origin, (size_t)length) != 0 || module->name[length])
			continue;
		if (kernel_module_open(bpf, module, error) != 0)
			return -1;
		return strcmp(module->origin, origin) == 0
			       ? 0
			       : error_set(error, ESTALE,
					   "the program uses the types of another build of %s: "
					   "compile it again on this kernel",
					   module->name);
	}
	return error_set(error, ESTALE,
			 "the program uses the types of the kernel module %.*s: load that first",
			 length, origin);
}

void kernel_modules_free(kernel_modules *modules)
{
	for (size_t i = 1; i < modules->count; i++)
		btf__free(modules->items[i].btf);
}
