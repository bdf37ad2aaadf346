/* The running kernel's symbols, which are read from /proc/kallsyms when they are first needed. */
#ifndef DRIVER_BPF_KALLSYMS_H
#define DRIVER_BPF_KALLSYMS_H

#include "base/buffer.h"
#include "base/signature.h"
#include "base/table.h"
#include "base/vector.h"
#include "driver/bpf/abi.h"
#include "driver/driver.h"

struct kernel_symbol {
	uint64_t address;
	const char *name;
	const char *module;
	const struct kernel_symbol *namesake; /* the next with this name, once there is an index */
	bool is_code;
	bool is_off_limits; /* in a section that is freed after boot, or may not be instrumented */
};

/* A zeroed one has yet to be read. */
struct kernel_symbols {
	struct buffer text;
	VECTOR(struct kernel_symbol) list; /* by address */
	struct table by_name;
	uint64_t modules_hash; /* of the modules that were loaded then */
	bool is_read;
	bool has_addresses;
	bool has_told; /* the user, that there are none */
};

/* Modules come and go, so the symbols are read again when the list of them has changed. */
struct module_symbols {
	struct kernel_symbols latest;
	struct table names; /* copies that outlast latest, in an arena that the owner sets */
	bool is_checked;    /* lately */
};

int kallsyms_read(struct kernel_symbols *symbols, struct error *error);
/* Reads them, and prepares for kallsyms_named. */
int kallsyms_index(struct kernel_symbols *symbols, struct error *error);
/* The first in that module, or in any if it is NULL. NULL if there is none. */
const struct kernel_symbol *kallsyms_named(const struct kernel_symbols *symbols, const char *module,
					   const char *name);
/* False if no symbol covers the address. */
bool kallsyms_describe(const struct kernel_symbols *symbols, struct module_symbols *modules,
		       struct driver_symbol *symbol);
/* Fills in what kernel/stack.c calls code_bounds. */
void kallsyms_bound_code(const struct kernel_symbols *symbols, uint32_t bounds[CODE_BOUNDS_MAX]);
void kallsyms_free(struct kernel_symbols *symbols);

/* Whether a name matches one of a list that ends with NULL. A '*' may end each. */
bool is_listed(const char *name, const char *const *list);

#endif
