/* Attaches fbt and sdt probes. A program cannot tell where it fired, so each probe gets its own. */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "driver/bpf/bpf.h"
#include "driver/core.h"

enum {
	FUNCTION_PROBES_MAX =
		2000,		 /* the kernel takes some milliseconds to attach or detach each */
	FIRST_REFUSALS_MAX = 50, /* so many before any success have a common cause */
	WORD_BITS = 64,
	KERNEL_ENOTSUPP = 524, /* which the C library has no name for */
};

/* The kernel leaves anything at all above a narrow value. */
static struct site_table table_of(const struct probe *probe, const struct kernel_site *site)
{
	const struct btf *btf = site->module->btf;
	struct site_table table = { probe->entry, .count = site->kind == SITE_RETURN };

	for (uint32_t i = 0; i < site_value_count(site) && table.count < FIRING_ARGUMENTS; i++) {
		const struct btf_type *type = bare_type(btf, site_value_type(site, i));

		if (!btf_is_ptr(type) && type->size > 0 && type->size < sizeof(uint64_t))
			table.unused_bits[table.count] =
				(uint8_t)(WORD_BITS - type->size * CHAR_BIT);
		table.is_signed[table.count] = is_signed_type(type);
		table.count = (uint32_t)min_u64(
			table.count + words_of_type(btf, site_value_type(site, i)),
			FIRING_ARGUMENTS);
	}
	return table;
}

static bool is_btf_of(int descriptor, const char *module)
{
	char name[DTRACE_MODNAMELEN] = "";
	struct bpf_btf_info info;
	uint32_t size = sizeof(info);

	memset(&info, 0, sizeof(info));
	info.name = (uintptr_t)name;
	info.name_len = sizeof(name);
	return bpf_obj_get_info_by_fd(descriptor, &info, &size) == 0 && info.kernel_btf &&
	       strcmp(name, module) == 0;
}

/* Returns a descriptor of the kernel's own copy. */
static int open_module_btf(const char *module, struct error *error)
{
	for (uint32_t id = 0; bpf_btf_get_next_id(id, &id) == 0;) {
		const int descriptor = bpf_btf_get_fd_by_id(id);

		if (descriptor >= 0 && is_btf_of(descriptor, module))
			return descriptor;
		if (descriptor >= 0)
			close(descriptor);
	}
	return error_set(error, EINVAL,
			 errno == EPERM ? "fbt probes in the module %s need root, or CAP_SYS_ADMIN"
					: "the module %s is no longer loaded",
			 module);
}

static int attach_function(struct bpf *bpf, const struct kernel_site *site,
			   struct program_request request, struct error *error)
{
	const bool is_in_module = site->module != bpf->modules.items;

	request.type = BPF_PROG_TYPE_TRACING;
	request.attach_type = site->kind == SITE_RETURN ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY;
	request.attach_btf_id = site->id;
	request.attach_btf_descriptor =
		is_in_module ? open_module_btf(site->module->name, error) : 0;
	if (request.attach_btf_descriptor < 0)
		return -1;

	const int program = program_load(bpf, &request, error);

	if (is_in_module)
		close(request.attach_btf_descriptor);
	if (program < 0)
		return -1;

	int link = bpf_raw_tracepoint_open(NULL, program);

	if (link < 0 && errno == EPERM)
		link = error_set(error, EPERM,
				 "cannot enable %s: this kernel does not allow probes on its "
				 "functions: use sdt or another provider, or a kernel that does",
				 request.what);
	else if (link < 0 && errno == KERNEL_ENOTSUPP)
		link = error_set(error, ENOTSUP,
				 "cannot enable %s: the kernel cannot hook the function, which may "
				 "take more arguments than it allows (six, in Linux 6.1); try one "
				 "that calls it, or that it calls",
				 request.what);
	else if (link < 0)
		link = error_from_errno(error,
					"cannot enable %s: the kernel cannot hook the function; "
					"try one that calls it, or that it calls",
					request.what);
	return keep_attached(bpf, program, link, &request, error);
}

static int attach_site(struct bpf *bpf, struct probe *const *probe, struct error *error)
{
	static const char *const entries[] = { [SITE_ENTRY] = "fire_function_entry",
					       [SITE_RETURN] = "fire_function_return",
					       [SITE_TRACEPOINT] = "fire_tracepoint" };
	const struct kernel_site *site = (const struct kernel_site *)(uintptr_t)(*probe)->data;
	const struct site_table table = table_of(*probe, site);
	char what[DTRACE_FULLNAMELEN];
	const struct program_request request = { .what = what,
						 .entry = entries[site->kind],
						 .is_slow_to_detach = true,
						 .probes = probe,
						 .probe_count = 1,
						 .table = &table,
						 .table_size = sizeof(table) };

	snprintf(what, sizeof(what), PROBE_FORMAT, PROBE_FORMAT_ARGUMENTS(*probe));
	return site->kind == SITE_TRACEPOINT
		       ? attach_tracepoint(bpf, (*probe)->fields[PROBE_NAME], request, error)
		       : attach_function(bpf, site, request, error);
}

static bool concerns_every_probe(int code)
{
	return code == EPERM || code == ENOMEM || code == E2BIG || code == EMFILE;
}

/*
 * Only trying tells which functions the kernel can hook, so a glob may take in some that it cannot.
 */
int attach_sites(struct bpf *bpf, struct probe *const *probes, size_t count, struct error *error)
{
	struct error later;
	size_t functions = 0, refused = 0;

	for (size_t i = 0; i < count; i++)
		functions += probes[i]->provider == &fbt_provider;
	if (functions > FUNCTION_PROBES_MAX)
		return error_set(
			error, E2BIG,
			"the script matches %zu fbt probes, and the limit is %d because the "
			"kernel attaches each on its own: name a module or a narrower glob, "
			"or sample with profile-997 and stack()",
			functions, FUNCTION_PROBES_MAX);
	for (size_t i = 0; i < count; i++) {
		struct error *reason = refused == 0 ? error : &later;

		if (attach_site(bpf, &probes[i], reason) == 0)
			continue;
		if (concerns_every_probe(reason->code)) {
			if (reason != error)
				*error = later;
			return -1;
		}
		if (++refused == i + 1 && refused == min_u64(count, FIRST_REFUSALS_MAX))
			return -1;
	}
	if (refused > 0)
		driver_tell(bpf->driver, DRIVER_SHORTFALL,
			    "%zu of %zu fbt and sdt probes will not fire; the first: %s", refused,
			    count, error->message);
	return 0;
}
