/* Puts DIF objects together from their sections. */
#include "dif/opcodes.h"
#include "dif/verify.h"
#include "dof/reader.h"

/* What a DTrace kernel gives a string whose size is left at 0. */
enum { DEFAULT_STRING_SIZE = 256 };

/*
 * Copies a table for the one object that may have it, and stores its length. Were tables shared,
 * a small image could ask for a large one to be verified any number of times.
 */
static void *take_table(struct dof_reader *reader, dtrace_difo_t *object,
			const struct dof_section *table, uint_t *length)
{
	struct dof_slot *slot = &reader->slots[table->index];

	if (slot->owner) {
		DOF_INVALID(reader->error, "section %u is already part of a DIF object",
			    table->index);
		return NULL;
	}
	if (*length) {
		DOF_INVALID(reader->error, "the DIF object has two %s sections",
			    table->layout->name);
		return NULL;
	}
	slot->owner = object;
	*length = table->count;
	return dof_reader_copy(reader, table);
}

static int take_part(struct dof_reader *reader, dtrace_difo_t *object, dof_secidx_t link)
{
	if (link >= reader->image.header.dofh_secnum)
		return DOF_INVALID(reader->error, "section %u does not exist", link);

	const struct dof_section part = dof_image_section(&reader->image, link);

	if (part.header.dofs_type == DOF_SECT_XLTAB && reader->is_for_show)
		return 0;
	switch (part.header.dofs_type) {
	case DOF_SECT_DIF:
		object->dtdo_buf = take_table(reader, object, &part, &object->dtdo_len);
		return object->dtdo_buf ? 0 : -1;
	case DOF_SECT_INTTAB:
		object->dtdo_inttab = take_table(reader, object, &part, &object->dtdo_intlen);
		return object->dtdo_inttab ? 0 : -1;
	case DOF_SECT_STRTAB:
		object->dtdo_strtab = take_table(reader, object, &part, &object->dtdo_strlen);
		return object->dtdo_strtab ? 0 : -1;
	case DOF_SECT_VARTAB:
		object->dtdo_vartab = take_table(reader, object, &part, &object->dtdo_varlen);
		return object->dtdo_vartab ? 0 : -1;
	default:
		return DOF_INVALID(reader->error, "section %u (%s) cannot be part of a DIF object",
				   link, part.layout->name);
	}
}

static void fill_string_size(dtrace_diftype_t *type)
{
	if (type->dtdt_kind == DIF_TYPE_STRING && !type->dtdt_size)
		type->dtdt_size = DEFAULT_STRING_SIZE;
}

int dof_read_object(struct dof_reader *reader, const struct dof_section *section)
{
	dtrace_difo_t *object = dof_reader_array(reader, 1, sizeof(*object));
	dof_secidx_t link;

	if (!object)
		return -1;
	dof_image_entry(&reader->image, section, 0, &object->dtdo_rtype);
	for (uint32_t i = 0; dof_image_trailing_word(&reader->image, section, i, &link); i++) {
		if (take_part(reader, object, link) < 0)
			return -1;
	}
	fill_string_size(&object->dtdo_rtype);
	for (uint32_t i = 0; i < object->dtdo_varlen; i++)
		fill_string_size(&object->dtdo_vartab[i].dtdv_type);
	for (uint32_t i = 0; i < object->dtdo_len; i++)
		object->dtdo_destructive |= dif_is_destructive(object->dtdo_buf[i]);
	reader->slots[section->index].decoded = object;
	return 0;
}

int dof_read_relocations(struct dof_reader *reader, const struct dof_section *section)
{
	const struct dof_image *image = &reader->image;
	struct error *error = reader->error;
	struct dof_section part;
	dof_relohdr_t header;

	dof_image_entry(image, section, 0, &header);
	/* A provider's relocations are no part of a program. */
	if (dof_image_follow(image, header.dofr_tgtsec, DOF_SECT_PROBES, &part, error) == 0)
		return 0;
	if (dof_image_follow(image, header.dofr_tgtsec, DOF_SECT_INTTAB, &part, error) < 0 ||
	    dof_image_follow(image, header.dofr_strtab, DOF_SECT_STRTAB, &part, error) < 0 ||
	    dof_image_follow(image, header.dofr_relsec, DOF_SECT_RELTAB, &part, error) < 0)
		return -1;

	dtrace_difo_t *object = reader->slots[header.dofr_tgtsec].owner;

	if (!object || object != reader->slots[header.dofr_strtab].owner)
		return DOF_INVALID(error,
				   "its integers and strings are not those of one DIF object");
	if (section->header.dofs_type == DOF_SECT_KRELHDR) {
		object->dtdo_kreltab = take_table(reader, object, &part, &object->dtdo_krelen);
		return object->dtdo_kreltab ? 0 : -1;
	}
	object->dtdo_ureltab = take_table(reader, object, &part, &object->dtdo_urelen);
	return object->dtdo_ureltab ? 0 : -1;
}

int dof_verify_object(struct dof_reader *reader, const struct dof_section *section)
{
	enum dif_numbers numbers = DIF_NUMBERS_OURS;

	if (reader->is_for_show)
		numbers = DIF_NUMBERS_ANY;
	else if (dof_reader_shared_numbers_only(reader))
		numbers = DIF_NUMBERS_SHARED;
	return dif_verify_with(reader->slots[section->index].decoded, numbers, reader->error);
}
