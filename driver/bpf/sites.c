/* The fbt and sdt providers: the functions and tracepoints that the kernel's BTF describes. */
#include <bpf/btf.h>
#include <string.h>

#include "base/prefix.h"
#include "driver/bpf/bpf.h"

#define TRACEPOINT_PREFIX "btf_trace_"

enum { VALUE_WORDS_MAX = 2 };

/* A probe on one of these would fire within every firing, or while the kernel patches its code. */
static const char *const tracing_itself[] = {
	/* What runs a program */
	"bpf_*", "__bpf_*", "___bpf_*", "__traceiter_*", "__probestub_*", "array_map_*", "rcu_*",
	"__rcu_*", "migrate_disable", "migrate_enable", "preempt_count_*", "preempt_schedule*",
	"trace_hardirqs_*", "trace_preempt_*", "lock_acquire", "lock_release", "lock_is_held*",
	"debug_smp_processor_id", "__this_cpu_preempt_check",
	/* What attaches one */
	"ftrace_*", "__ftrace_*", "arch_ftrace_*", "text_poke*", "__text_poke*", "smp_text_poke*",
	/* What ours call */
	"copy_from_kernel_nofault*", "strncpy_from_kernel_nofault", "copy_from_user_nofault",
	"strncpy_from_user_nofault", "nmi_uaccess_okay", "ktime_get_mono_fast_ns", "ns_match",
	"task_active_pid_ns", "__task_pid_nr_ns",
	/* What walks the stack for them */
	"unwind_*", "__unwind_*", "orc_*", "__orc_*", "perf_callchain_*", "get_perf_callchain",
	"get_callchain_entry", "put_callchain_entry", "stack_access_ok", "get_stack_info*",
	"in_task_stack", "in_entry_stack", "kernel_text_address", "__kernel_text_address",
	"core_kernel_text", "is_bpf_text_address", "is_module_text_address", "__module_address",
	"__module_text_address", "is_ftrace_trampoline", "__is_insn_slot_addr", NULL
};

/* The kernel could never free what waits for one of these to return. */
static const char *const never_returning[] = { "do_exit",
					       "do_group_exit",
					       "do_task_dead",
					       "make_task_dead",
					       "__x64_sys_exit*",
					       "__ia32_sys_exit*",
					       "kthread_exit",
					       "kthread_complete_and_exit",
					       "panic",
					       "__module_put_and_kthread_exit",
					       "cpu_startup_entry",
					       NULL };

struct offer {
	struct bpf *bpf;
	struct probe_table *table;
	const struct dof_probe_pattern *pattern;
	const struct provider *provider;
	const struct kernel_module *module;
	bool is_renamed; /* the pattern has illumos's name for the module */
};

static bool add_site(const struct offer *offer, struct kernel_site site, const char *function,
		     const char *name)
{
	struct probe model = {
		.provider = offer->provider,
		.fields = { offer->provider->name, offer->module->name, function, name },
		.engines = ENGINE_BIT(ENGINE_BPF),
	};

	if (!probe_glob(offer->pattern->name, name))
		return true;

	struct probe *probe = probe_find(offer->table, model.fields);

	if (!probe) {
		model.data = (uintptr_t)arena_copy(&offer->bpf->arena, &site, sizeof(site));
		probe = model.data ? probe_add(offer->table, &model) : NULL;
	}
	return probe && (!offer->is_renamed || probe_select(offer->table, probe));
}

/* The kernel's trampolines pass only so much. A last parameter of no type stands for "...". */
static bool has_plain_prototype(const struct btf *btf, const struct btf_type *prototype)
{
	uint32_t words = 0;

	for (uint32_t i = 0; i < btf_vlen(prototype); i++) {
		const uint32_t type = btf_params(prototype)[i].type;
		const uint32_t more = type ? words_of_type(btf, type) : 0;

		if (more == 0 || more > VALUE_WORDS_MAX)
			return false;
		words += more;
	}
	return words <= FIRING_ARGUMENTS && !btf_is_composite(bare_type(btf, prototype->type));
}

/* The kernel finds a function by its name, so one that shares it might get another's types. */
static bool has_one_place(const struct kernel_symbols *symbols, const char *module,
			  const char *name)
{
	const struct kernel_symbol *symbol = kallsyms_named(symbols, module, name);

	for (const struct kernel_symbol *other = symbol; other && (other = other->namesake);)
		if (strcmp(other->module, module) == 0)
			return false;
	return symbol && symbol->is_code && !symbol->is_off_limits;
}

static int offer_function(const struct offer *offer, uint32_t id, const char *name,
			  struct error *error)
{
	const struct btf *btf = offer->module->btf;
	const struct btf_type *prototype = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);
	const struct kernel_site entry = { offer->module, prototype, id, SITE_ENTRY },
				 exit = { offer->module, prototype, id, SITE_RETURN };

	if (!probe_glob(offer->pattern->function, name) || is_listed(name, tracing_itself) ||
	    !has_plain_prototype(btf, prototype))
		return 0;
	if (kallsyms_index(&offer->bpf->symbols, error) != 0)
		return -1;
	if (!has_one_place(&offer->bpf->symbols, offer->module->name, name))
		return 0;
	return add_site(offer, entry, name, "entry") && (is_listed(name, never_returning) ||
							 add_site(offer, exit, name, "return"))
		       ? 0
		       : error_no_memory(error);
}

/* Each has a typedef of a pointer to the functions that it calls. */
static int offer_tracepoint(const struct offer *offer, uint32_t id, const char *name,
			    struct error *error)
{
	if (!has_prefix(name, TRACEPOINT_PREFIX))
		return 0;

	const struct btf_type *pointer = bare_type(offer->module->btf, id);
	const struct btf_type *prototype =
		btf_is_ptr(pointer) ? bare_type(offer->module->btf, pointer->type) : pointer;

	if (!btf_is_func_proto(prototype) || btf_vlen(prototype) == 0)
		return 0;
	return add_site(offer, (struct kernel_site){ offer->module, prototype, 0, SITE_TRACEPOINT },
			"", name + strlen(TRACEPOINT_PREFIX))
		       ? 0
		       : error_no_memory(error);
}

static int offer_module(const struct offer *offer, struct error *error)
{
	const struct btf *btf = offer->module->btf;
	const bool wants_functions = offer->provider == &fbt_provider;

	for (uint32_t id = offer->module->first_id; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (btf_kind(type) == (wants_functions ? BTF_KIND_FUNC : BTF_KIND_TYPEDEF) &&
		    (wants_functions ? offer_function : offer_tracepoint)(
			    offer, id, btf__name_by_offset(btf, type->name_off), error) != 0)
			return -1;
	}
	return 0;
}

static int offer_modules(struct driver *driver, struct offer offer, struct error *error)
{
	const char *wanted = module_meant(offer.pattern->module);

	offer.bpf = driver_engine(driver, ENGINE_BPF);
	offer.is_renamed = wanted != offer.pattern->module;
	if (!offer.bpf)
		return error_no_memory(error);
	if (kernel_modules_list(offer.bpf, error) != 0)
		return -1;
	VECTOR_EACH (module, &offer.bpf->modules) {
		offer.module = module;
		if (probe_glob(wanted, module->name) &&
		    (kernel_module_open(offer.bpf, module, error) != 0 ||
		     offer_module(&offer, error) != 0))
			return -1;
	}
	return 0;
}

static int provide_functions(struct driver *driver, struct probe_table *table,
			     const struct dof_probe_pattern *pattern, struct error *error)
{
	if (!probe_glob(pattern->name, "entry") && !probe_glob(pattern->name, "return"))
		return 0;
	return offer_modules(
		driver,
		(struct offer){ .table = table, .pattern = pattern, .provider = &fbt_provider },
		error);
}

/* No tracepoint has a dash in its name, as most other static probes do. */
static int provide_tracepoints(struct driver *driver, struct probe_table *table,
			       const struct dof_probe_pattern *pattern, struct error *error)
{
	if (!probe_glob(pattern->function, "") ||
	    (strchr(pattern->name, '-') && !strchr(pattern->name, '[')))
		return 0;
	return offer_modules(
		driver,
		(struct offer){ .table = table, .pattern = pattern, .provider = &sdt_provider },
		error);
}

#define SITE_PROVIDER(owner, provides)                                                             \
	const struct provider owner##_provider = {                                                 \
		.name = #owner,                                                                    \
		.attributes = CODE_PROVIDER_ATTRIBUTES(PRIVATE, ISA),                              \
		.privileges = DTRACE_PRIV_KERNEL,                                                  \
		.provide = (provides),                                                             \
		.signature = site_signature,                                                       \
	}

SITE_PROVIDER(fbt, provide_functions);
SITE_PROVIDER(sdt, provide_tracepoints);
