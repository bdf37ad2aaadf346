/* Prints a description for people. Its strings are already escaped. */
#include <inttypes.h>

#include "libdtrace/dump/tree.h"

typedef void item_printer(struct buffer *out, json_object *item, size_t index);

static json_object *member(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

/* NULL for null. */
static const char *text_of(json_object *object, const char *key)
{
	return json_object_get_string(member(object, key));
}

static uint64_t number_of(json_object *object, const char *key)
{
	return json_object_get_uint64(member(object, key));
}

static bool flag_of(json_object *object, const char *key)
{
	return json_object_get_boolean(member(object, key));
}

static size_t length_of(json_object *object, const char *key)
{
	return json_object_array_length(member(object, key));
}

static void print_each(struct buffer *out, json_object *object, const char *key,
		       item_printer *print)
{
	json_object *array = member(object, key);

	for (size_t i = 0; i < json_object_array_length(array); i++)
		print(out, json_object_array_get_idx(array, i), i);
}

/* These two print nothing for 0 or null. */
static void print_number(struct buffer *out, json_object *object, const char *key)
{
	if (number_of(object, key))
		buffer_printf(out, ", %s %" PRIu64, key, number_of(object, key));
}

static void print_text(struct buffer *out, json_object *object, const char *key, const char *before,
		       const char *after)
{
	if (text_of(object, key))
		buffer_printf(out, "%s%s%s", before, text_of(object, key), after);
}

/* ---- Programs ---- */

static void print_instruction(struct buffer *out, json_object *instruction, size_t index)
{
	buffer_printf(out, "    %02zu: %08" PRIx64 "    %s\n", index,
		      number_of(instruction, "word"), text_of(instruction, "text"));
}

static void print_variable(struct buffer *out, json_object *variable, size_t index)
{
	(void)index;
	buffer_printf(out, "    variable %s: id %" PRIu64 ", %s %s%s%s, %s\n",
		      text_of(variable, "name"), number_of(variable, "id"),
		      text_of(variable, "scope"), text_of(variable, "kind"),
		      flag_of(variable, "read") ? ", read" : "",
		      flag_of(variable, "written") ? ", written" : "", text_of(variable, "type"));
}

static void print_relocation(struct buffer *out, json_object *relocation, size_t index)
{
	(void)index;
	buffer_printf(out, "    %s relocation: DT_INTEGER[%" PRIu64 "] is %s",
		      text_of(relocation, "space"), number_of(relocation, "integer"),
		      text_of(relocation, "symbol"));
	print_number(out, relocation, "addend");
	buffer_putc(out, '\n');
}

static void print_code(struct buffer *out, json_object *code)
{
	if (!code)
		return;
	print_text(out, code, "returns", "    returns ", "\n");
	print_each(out, code, "instructions", print_instruction);
	print_each(out, code, "variables", print_variable);
	print_each(out, code, "relocations", print_relocation);
}

static void print_action(struct buffer *out, json_object *action, size_t index)
{
	buffer_printf(out, "  Action %zu: ", index);
	if (text_of(action, "name"))
		buffer_puts(out, text_of(action, "name"));
	else
		buffer_printf(out, "kind 0x%" PRIx64, number_of(action, "kind"));
	print_text(out, action, "format", " \"", "\"");
	print_text(out, action, "aggregation", " into @", "");
	print_number(out, action, "keys");
	print_number(out, action, "argument");
	print_number(out, action, "statement");
	buffer_putc(out, '\n');
	print_code(out, member(action, "code"));
}

static void print_enabling(struct buffer *out, json_object *enabling, size_t index)
{
	buffer_printf(out, "\nEnabling %zu: %s:%s:%s:%s", index, text_of(enabling, "provider"),
		      text_of(enabling, "module"), text_of(enabling, "function"),
		      text_of(enabling, "name"));
	print_number(out, enabling, "id");
	print_number(out, enabling, "line");
	buffer_puts(out, member(enabling, "predicate") ? "\n  Predicate\n" : "\n");
	print_code(out, member(enabling, "predicate"));
	print_each(out, enabling, "actions", print_action);
}

static void print_option(struct buffer *out, json_object *option, size_t index)
{
	buffer_puts(out, index ? "  " : "\nOptions\n  ");
	if (text_of(option, "name"))
		buffer_puts(out, text_of(option, "name"));
	else
		buffer_printf(out, "option %" PRIu64, number_of(option, "number"));
	if (member(option, "number"))
		buffer_printf(out, " = %" PRId64, json_object_get_int64(member(option, "value")));
	else
		print_text(out, option, "value", " = ", "");
	buffer_putc(out, '\n');
}

/* ---- Providers ---- */

static void print_type(struct buffer *out, json_object *type, size_t index)
{
	buffer_printf(out, "%s%s", index ? ", " : "", json_object_get_string(type));
}

static void print_offset(struct buffer *out, json_object *offset, size_t index)
{
	const int64_t value = json_object_get_int64(offset);

	buffer_printf(out, "%s%s0x%" PRIxMAX, index ? ", " : "", value < 0 ? "-" : "",
		      imaxabs(value));
}

static void print_offsets(struct buffer *out, json_object *probe, const char *key,
			  const char *title)
{
	if (!length_of(probe, key))
		return;
	buffer_printf(out, "    %s: ", title);
	print_each(out, probe, key, print_offset);
	print_text(out, probe, "offsets_from", " from the ", "\n");
}

static void print_probe(struct buffer *out, json_object *probe, size_t index)
{
	json_object *relocation = member(probe, "relocation");

	(void)index;
	buffer_printf(out, "  Probe %s(", text_of(probe, "name"));
	print_each(out, probe, "native_types", print_type);
	buffer_printf(out, ")%s%s\n", *text_of(probe, "function") ? " in " : "",
		      text_of(probe, "function"));
	for (size_t i = 0; i < length_of(probe, "mapping"); i++) {
		json_object *type = json_object_array_get_idx(member(probe, "translated_types"), i);
		json_object *source = json_object_array_get_idx(member(probe, "mapping"), i);

		buffer_printf(out, "    args[%zu]: %s, from argument %d\n", i,
			      json_object_get_string(type), json_object_get_int(source));
	}
	buffer_printf(out, "    address: 0x%" PRIx64, number_of(probe, "address"));
	if (relocation) {
		buffer_printf(out, ", %s relocation against %s", text_of(relocation, "type"),
			      text_of(relocation, "symbol"));
		print_number(out, relocation, "addend");
	}
	buffer_putc(out, '\n');
	print_offsets(out, probe, "offsets", "call sites");
	print_offsets(out, probe, "enabled_offsets", "is-enabled sites");
}

static void print_provider(struct buffer *out, json_object *provider, size_t index)
{
	static const char *const parts[] = { "provider", "module", "function", "name", "args" };

	(void)index;
	print_text(out, provider, "name", "\nProvider ", "\n");
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		buffer_printf(out, "  attributes %s %s\n",
			      text_of(member(provider, "attributes"), parts[i]), parts[i]);
	print_each(out, provider, "probes", print_probe);
}

/* ---- Images ---- */

static void print_section(struct buffer *out, json_object *section, size_t index)
{
	if (!index)
		buffer_puts(out,
			    "\nSections\n"
			    "  INDEX NAME             TYPE   OFFSET     SIZE ALIGN ENTRY LOAD\n");
	buffer_printf(out,
		      "  %5zu %-10s %#10" PRIx64 " %8" PRIu64 " %8" PRIu64 " %5" PRIu64 " %5" PRIu64
		      " %s\n",
		      index, text_of(section, "name"), number_of(section, "type"),
		      number_of(section, "offset"), number_of(section, "size"),
		      number_of(section, "alignment"), number_of(section, "entry_size"),
		      flag_of(section, "loadable") ? "yes" : "no");
}

static void print_comment(struct buffer *out, json_object *comment, size_t index)
{
	(void)index;
	buffer_printf(out, "  comment \"%s\"\n", json_object_get_string(comment));
}

static void print_image(struct buffer *out, json_object *image, size_t index)
{
	buffer_printf(out, "\nImage %zu", index);
	if (*text_of(image, "place"))
		print_text(out, image, "place", ": ", "");
	buffer_printf(out,
		      "\n  DOF version %" PRIu64 ", %s, %s-endian, %" PRIu64 " bytes, %" PRIu64
		      " loadable\n",
		      number_of(image, "version"), text_of(image, "model"),
		      text_of(image, "byte_order"), number_of(image, "size"),
		      number_of(image, "loadable_size"));
	if (text_of(image, "section"))
		buffer_printf(
			out, "  offset %" PRIu64 ", address 0x%" PRIx64 ", machine 0x%" PRIx64 "\n",
			number_of(image, "offset"), number_of(image, "address"),
			number_of(image, "machine"));
	print_each(out, image, "comments", print_comment);
	print_each(out, image, "sections", print_section);
	print_each(out, image, "options", print_option);
	print_each(out, image, "enablings", print_enabling);
	print_each(out, image, "providers", print_provider);
}

void print_description(struct buffer *out, json_object *root)
{
	const size_t count = length_of(root, "images");

	buffer_printf(out, "%s file with %zu DOF image%s\n", text_of(root, "container"), count,
		      count == 1 ? "" : "s");
	print_each(out, root, "images", print_image);
}
