/* The argument types of a static probe: as its program's DOF declares them, or else by size. */
#include <errno.h>
#include <string.h>

#include "dof/provider.h"
#include "driver/user/user.h"
#include "object/notes.h"

#define DOF_SECTION ".SUNW_dof"

/* The images of several objects follow one another, with zeros between. False without memory. */
static bool read_images(struct module *module, struct arena *arena, const struct section *section)
{
	const uint8_t *end = section->bytes + (section->range.end - section->range.start);
	struct error error = { 0 };
	dof_hdr_t header;

	for (const uint8_t *at = section->bytes; end - at >= (ptrdiff_t)sizeof(header);) {
		dtrace_dof_t dof = { 0 };

		if (*at == 0) {
			at++;
			continue;
		}
		memcpy(&header, at, sizeof(header));
		if (header.dofh_filesz < sizeof(header) ||
		    header.dofh_filesz > (size_t)(end - at) ||
		    dof_read_providers(&dof, arena, at, header.dofh_filesz, &error) != 0)
			break;
		for (size_t i = 0; i < dof.provider_count; i++)
			if (!arena_push(arena, &module->declared, &dof.providers[i]))
				return false;
		at += header.dofh_filesz;
	}
	return error.code != ENOMEM;
}

static bool read_declarations(struct module *module)
{
	const struct section *section = object_section_named(module->object, DOF_SECTION);

	if (!module->has_read_declarations && section &&
	    !read_images(module, &module->object->arena, section))
		return false;
	module->has_read_declarations = true;
	return true;
}

const dtrace_pattr_t *usdt_attributes(const struct probe *probe)
{
	const struct pid_probe *place = (const struct pid_probe *)(uintptr_t)probe->data;

	if (!read_declarations((struct module *)place->module))
		return NULL;
	VECTOR_EACH (provider, &place->module->declared)
		if (strcmp((*provider)->name, place->note->provider) == 0)
			return &(*provider)->attributes;
	return NULL;
}

static const dtrace_dof_probe_t *declaration_of(const struct module *module,
						const struct note *note)
{
	VECTOR_EACH (provider, &module->declared) {
		if (strcmp((*provider)->name, note->provider) != 0)
			continue;
		for (size_t i = 0; i < (*provider)->probe_count; i++) {
			const dtrace_dof_probe_t *probe = &(*provider)->probes[i];

			if (strcmp(probe->name, note->name) == 0 &&
			    probe->native_count == note->operands.count)
				return probe;
		}
	}
	return NULL;
}

static struct foreign_argument declared_argument(struct arena *arena,
						 const dtrace_dof_probe_t *probe, size_t index)
{
	const uint8_t place = probe->mapping ? probe->mapping[index] : (uint8_t)index;
	const char *native = probe->native_types[place];
	const char *shown = probe->translated_types ? probe->translated_types[index] : native;

	/* A string that the program passes lies in its memory. */
	if (strcmp(native, "string") == 0)
		native = "char *";
	if (strcmp(shown, "string") == 0 && strchr(native, '*'))
		native = arena_printf(arena, "userland %s", native);
	return (struct foreign_argument){ .name = native,
					  .place = place,
					  .shown = native && strcmp(shown, native) != 0 ? shown
											: NULL };
}

static struct foreign_argument sized_argument(struct arena *arena, const struct note *note,
					      size_t index)
{
	const struct note_operand *operand = &note->operands.items[index];

	return (struct foreign_argument){
		.name = arena_printf(arena, "%sint%d_t", operand->is_signed ? "" : "u",
				     8 * operand->size),
		.place = (int32_t)index,
	};
}

const struct probe_signature *usdt_signature(struct arena *arena, const struct probe *probe,
					     bool is_whole)
{
	const struct pid_probe *place = (const struct pid_probe *)(uintptr_t)probe->data;
	struct probe_signature *signature = ARENA_NEW(arena, struct probe_signature);

	(void)is_whole;
	if (!signature || !read_declarations((struct module *)place->module))
		return NULL;

	const dtrace_dof_probe_t *declared = declaration_of(place->module, place->note);
	size_t count = place->note->operands.count;

	if (declared && declared->translated_types)
		count = declared->translated_count;
	signature->is_spelt = true;
	for (size_t i = 0; i < count; i++) {
		const struct foreign_argument argument =
			declared ? declared_argument(arena, declared, i)
				 : sized_argument(arena, place->note, i);

		if (!argument.name || !arena_push(arena, &signature->arguments, argument))
			return NULL;
	}
	return signature;
}
