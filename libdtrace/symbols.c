/* Asks the driver what an address is, and words the answer. */
#include "libdtrace/symbols.h"

#include <inttypes.h>
#include <limits.h>

#include "driver/driver.h"
#include "driver/markers.h"
#include "libdtrace/handle.h"
#include "libdtrace/output/fields.h"
#include "libdtrace/value.h"

static bool ask_vector(dtrace_hdl_t *dtp, struct driver_symbol *symbol)
{
	GElf_Sym found = { 0 };
	dtrace_syminfo_t info = { 0 };

	if (dtp->vector->dtv_lookup_by_addr(dtp->vector_argument, symbol->address, &found, &info))
		return false;
	symbol->object = info.dts_object;
	symbol->name = info.dts_name;
	symbol->start = found.st_value;
	symbol->size = found.st_size;
	return true;
}

static bool find_symbol(dtrace_hdl_t *dtp, struct code_address place, struct driver_symbol *symbol)
{
	*symbol = (struct driver_symbol){ .pid = place.pid,
					  .address = place.address,
					  .layout = place.layout,
					  .follows_call = place.follows_call,
					  .is_undated = place.is_undated };
	if (marker_name(place.address)) {
		symbol->object = marker_name(place.address);
		return true;
	}
	if (place.layout != DRIVER_LATEST_LAYOUT)
		symbol->snapshot = dtp->consumer.snapshot_count;
	if (place.pid == 0 && dtp->vector && dtp->vector->dtv_lookup_by_addr)
		return ask_vector(dtp, symbol) && symbol->object;
	return place.pid >= 0 && handle_ioctl(dtp, DRIVERIOC_SYMBOL, symbol) >= 0 && symbol->object;
}

static void print_after(struct buffer *text, const char *prefix, uint64_t number)
{
	buffer_puts(text, prefix);
	print_hexadecimal(text, number, 0);
}

void symbol_describe(dtrace_hdl_t *dtp, struct buffer *text, struct code_address place,
		     enum symbol_detail detail)
{
	struct driver_symbol symbol;

	if (!find_symbol(dtp, place, &symbol)) {
		print_after(text, "0x", place.address);
		return;
	}
	buffer_puts(text, symbol.object);
	if (detail == SYMBOL_MODULE || marker_name(place.address))
		return;
	buffer_putc(text, '`');
	if (!symbol.name) {
		print_after(text, "0x", place.address);
		return;
	}
	buffer_puts(text, symbol.name);
	if (detail == SYMBOL_OFFSET && place.address > symbol.start)
		print_after(text, "+0x", place.address - symbol.start);
}

void symbol_describe_frame(dtrace_hdl_t *dtp, struct buffer *text, struct code_address place)
{
	struct driver_symbol symbol;

	if (!find_symbol(dtp, place, &symbol)) {
		buffer_puts(text, "[unknown]");
		return;
	}
	buffer_puts(text, symbol.object);
	if (marker_name(place.address))
		return;
	buffer_putc(text, '`');
	if (symbol.name || !symbol.unnamed) {
		buffer_puts(text, symbol.name ? symbol.name : "[unknown]");
		return;
	}
	print_after(text, "[0x", symbol.unnamed);
	buffer_putc(text, ']');
}

/* The number that first came with this text. Short of memory, a key merely shows more than once. */
static uint64_t first_seen(dtrace_hdl_t *dtp, const char *text, uint64_t number)
{
	struct table *seen = &dtp->descriptions.modules;

	seen->arena = &dtp->arena;

	const uint64_t *known = table_get_name(seen, text);

	if (known)
		return *known;

	const char *name = arena_strdup(&dtp->arena, text);
	uint64_t *kept = arena_copy(&dtp->arena, &number, sizeof(number));

	if (name && kept)
		table_put_name(seen, name, kept);
	return number;
}

/*
 * The driver gives a function's start in place of its module's, so the first address seen serves.
 */
static uint64_t module_representative(dtrace_hdl_t *dtp, struct code_address place,
				      const char *module)
{
	char key[sizeof("-2147483648 4294967295 ") + NAME_MAX];

	struct code_address first = place;
	struct driver_symbol there;

	snprintf(key, sizeof(key), "%d %s", place.pid, module);
	first.address = first_seen(dtp, key, place.address);
	if (find_symbol(dtp, first, &there) && strcmp(there.object, module) == 0)
		return first.address;
	/* In this layout the module is elsewhere. */
	snprintf(key, sizeof(key), "%d/%" PRIu32 " %s", place.pid, place.layout, module);
	return first_seen(dtp, key, place.address);
}

/* What the value would print in a layout. */
static void describe_in(dtrace_hdl_t *dtp, struct buffer *text, struct value value, uint32_t layout)
{
	struct symbolic_value part = { .detail = SYMBOL_OFFSET };
	const bool is_single = value_as_symbol(value, &part);

	print_after(text, "\n", (uint32_t)value_word(value, 0));
	for (size_t i = 0; is_single ? i == 0 : value_stack_frame(value, i, &part.place); i++) {
		part.place.layout = layout;
		print_after(text, "\n", part.place.address);
		buffer_putc(text, ' ');
		symbol_describe(dtp, text, part.place, part.detail);
	}
}

uint32_t layout_representative(dtrace_hdl_t *dtp, struct value value)
{
	uint32_t layout = recorded_address(value_word(value, 0), 0).layout;
	struct buffer own = { 0 }, first = { 0 };

	if (layout == 0)
		return 0;
	describe_in(dtp, &own, value, layout);
	describe_in(dtp, &first, value, 0);
	if (!own.failed && !first.failed)
		layout = strcmp(own.bytes, first.bytes) == 0
				 ? 0
				 : (uint32_t)first_seen(dtp, own.bytes, layout);
	buffer_free(&own);
	buffer_free(&first);
	return layout;
}

/* Read as a return address, a function's start may belong to the function before it. */
static uint64_t function_representative(dtrace_hdl_t *dtp, struct code_address place,
					uint64_t start)
{
	struct driver_symbol symbol;

	place.address = start;
	return start +
	       (place.follows_call && find_symbol(dtp, place, &symbol) && symbol.start != start);
}

uint64_t symbol_representative(dtrace_hdl_t *dtp, struct code_address place,
			       enum symbol_detail detail)
{
	struct driver_symbol symbol;

	if (detail == SYMBOL_OFFSET || !find_symbol(dtp, place, &symbol))
		return place.address;
	if (detail == SYMBOL_MODULE)
		return module_representative(dtp, place, symbol.object);
	return symbol.name ? function_representative(dtp, place, symbol.start) : place.address;
}

static int copy_description(dtrace_hdl_t *dtp, struct code_address place, char *text, int size)
{
	const size_t room = text && size > 0 ? (size_t)size : 0;
	struct buffer description = { 0 };

	symbol_describe(dtp, &description, place, SYMBOL_OFFSET);

	const int length = description.failed
				   ? handle_fail_code(dtp, EDT_NOMEM)
				   : snprintf(text, room, "%s", buffer_text(&description));

	buffer_free(&description);
	return length;
}

int dtrace_addr2str(dtrace_hdl_t *dtp, uint64_t addr, char *text, int size)
{
	return copy_description(dtp, (struct code_address){ .address = addr }, text, size);
}

int dtrace_uaddr2str(dtrace_hdl_t *dtp, pid_t pid, uint64_t addr, char *text, int size)
{
	return copy_description(dtp, user_address(pid, addr), text, size);
}

int dtrace_lookup_by_addr(dtrace_hdl_t *dtp, GElf_Addr addr, GElf_Sym *sym, dtrace_syminfo_t *info)
{
	struct driver_symbol symbol;

	if (!find_symbol(dtp, (struct code_address){ .address = addr }, &symbol) ||
	    (sym && !symbol.name))
		return handle_fail_code(dtp, EDT_NOSYMADDR);
	if (sym)
		*sym = (GElf_Sym){ .st_value = symbol.start, .st_size = symbol.size };
	if (info)
		*info = (dtrace_syminfo_t){ .dts_object = symbol.object, .dts_name = symbol.name };
	return 0;
}

void dtrace_update(dtrace_hdl_t *dtp)
{
	dtp->descriptions.modules = (struct table){ 0 };
}
