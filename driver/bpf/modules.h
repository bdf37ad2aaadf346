/* The kernel and its modules as their BTF describes them: types, functions and tracepoints. */
#ifndef DRIVER_BPF_MODULES_H
#define DRIVER_BPF_MODULES_H

#include "base/signature.h"
#include "driver/driver.h"
#include "driver/provider.h"

struct bpf;
struct btf_type;

/* A module's BTF goes on from the kernel's, so its ids reach the kernel's types too. */
struct kernel_module {
	const char *name;
	struct btf *btf;    /* NULL until it is opened */
	uint32_t first_id;  /* of its own types */
	const char *origin; /* "NAME:ID", which tells one build from another */
	const struct table *kernel_tags;
};

typedef VECTOR(struct kernel_module) kernel_modules;

enum site_kind { SITE_ENTRY, SITE_RETURN, SITE_TRACEPOINT };

/* What the data of an fbt or sdt probe points at. */
struct kernel_site {
	const struct kernel_module *module;
	const struct btf_type *prototype;
	uint32_t id; /* of the function */
	enum site_kind kind;
};

extern const struct provider fbt_provider;
extern const struct provider sdt_provider;

/* ---- modules.c ---- */

/* Fills in bpf->modules, once, with the kernel first. */
int kernel_modules_list(struct bpf *bpf, struct error *error);
int kernel_module_open(struct bpf *bpf, struct kernel_module *module, struct error *error);
/* Gives the kernel's own name for those that illumos has for it. */
const char *module_meant(const char *name);
/* Fails unless that is the origin of the running kernel, or of a module in it. */
int require_kernel_origin(struct bpf *bpf, const char *origin, struct error *error);
void kernel_modules_free(kernel_modules *modules);

/* ---- kernel_types.c ---- */

/* Answers a query whose scope is the kernel's. */
int find_kernel_type(struct bpf *bpf, struct driver_type *request, struct error *error);
const struct probe_signature *site_signature(struct arena *arena, const struct probe *probe,
					     bool is_whole);
/* How many arguments the kernel passes, and the type of each. A return has its value alone. */
uint32_t site_value_count(const struct kernel_site *site);
uint32_t site_value_type(const struct kernel_site *site, uint32_t index);
/* The type behind typedefs and qualifiers. */
const struct btf_type *bare_type(const struct btf *btf, uint32_t id);
/* How many argN a value of the type takes. */
uint32_t words_of_type(const struct btf *btf, uint32_t id);
bool is_signed_type(const struct btf_type *type);

#endif
