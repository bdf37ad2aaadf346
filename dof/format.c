/* One table of section layouts, from which the reader and the writer take sizes and byte order. */
#include "dof/format.h"

#include "base/macros.h"

#define BYTES(type) #type, "1", 1, 1, DOF_SHAPE_BYTES
#define RECORD(type, entry, alignment, fields)                                                     \
#type, fields, sizeof(entry), alignment, DOF_SHAPE_RECORD
#define ARRAY(type, entry, alignment, fields)                                                      \
#type, fields, sizeof(entry), alignment, DOF_SHAPE_ARRAY

#define DIF_TYPE_FIELDS "11114"

static const struct dof_layout standard[] = {
	[DOF_SECT_NONE] = { BYTES(NONE) },
	[DOF_SECT_COMMENTS] = { BYTES(COMMENTS) },
	[DOF_SECT_SOURCE] = { BYTES(SOURCE) },
	[DOF_SECT_ECBDESC] = { RECORD(ECBDESC, dof_ecbdesc_t, 8, "44448") },
	[DOF_SECT_PROBEDESC] = { RECORD(PROBEDESC, dof_probedesc_t, 4, "444444") },
	[DOF_SECT_ACTDESC] = { ARRAY(ACTDESC, dof_actdesc_t, 8, "444488") },
	[DOF_SECT_DIFOHDR] = { RECORD(DIFOHDR, dtrace_diftype_t, 4, DIF_TYPE_FIELDS) },
	[DOF_SECT_DIF] = { ARRAY(DIF, dif_instr_t, 4, "4") },
	[DOF_SECT_STRTAB] = { BYTES(STRTAB) },
	[DOF_SECT_VARTAB] = { ARRAY(VARTAB, dtrace_difv_t, 4, "44112" DIF_TYPE_FIELDS) },
	[DOF_SECT_RELTAB] = { ARRAY(RELTAB, dof_relodesc_t, 8, "4488") },
	[DOF_SECT_TYPTAB] = { ARRAY(TYPTAB, dtrace_diftype_t, 4, DIF_TYPE_FIELDS) },
	[DOF_SECT_URELHDR] = { RECORD(URELHDR, dof_relohdr_t, 4, "444") },
	[DOF_SECT_KRELHDR] = { RECORD(KRELHDR, dof_relohdr_t, 4, "444") },
	[DOF_SECT_OPTDESC] = { ARRAY(OPTDESC, dof_optdesc_t, 8, "448") },
	/* Version 1 has no dofpv_prenoffs, so that is read as a word after the record. */
	[DOF_SECT_PROVIDER] = { RECORD(PROVIDER, uint32_t[10], 4, "4444444444") },
	[DOF_SECT_PROBES] = { ARRAY(PROBES, dof_probe_t, 8, "84444441124224") },
	[DOF_SECT_PRARGS] = { ARRAY(PRARGS, uint8_t, 1, "1") },
	[DOF_SECT_PROFFS] = { ARRAY(PROFFS, uint32_t, 4, "4") },
	[DOF_SECT_INTTAB] = { ARRAY(INTTAB, uint64_t, 8, "8") },
	[DOF_SECT_UTSNAME] = { BYTES(UTSNAME) },
	[DOF_SECT_XLTAB] = { ARRAY(XLTAB, dof_xlref_t, 4, "444") },
	[DOF_SECT_XLMEMBERS] = { ARRAY(XLMEMBERS, dof_xlmember_t, 4, "44" DIF_TYPE_FIELDS) },
	[DOF_SECT_XLIMPORT] = { RECORD(XLIMPORT, dof_xlator_t, 4, "444444") },
	[DOF_SECT_XLEXPORT] = { RECORD(XLEXPORT, dof_xlator_t, 4, "444444") },
	[DOF_SECT_PREXPORT] = { ARRAY(PREXPORT, dof_secidx_t, 4, "4") },
	[DOF_SECT_PRENOFFS] = { ARRAY(PRENOFFS, uint32_t, 4, "4") },
};

#define OURS(type) (DOF_SECT_##type - DOF_SECT_NOTES)

static const struct dof_layout ours[] = {
	[OURS(NOTES)] = { RECORD(NOTES, struct dof_notes, 4, "444444444") },
	[OURS(STATEMENTS)] = { ARRAY(STATEMENTS, struct dof_packed_statement, 4, "44444") },
	[OURS(VALUES)] = { BYTES(VALUES) },
	[OURS(TYPES)] = { ARRAY(TYPES, struct dof_packed_type, 4, "411114444") },
	[OURS(MEMBERS)] = { ARRAY(MEMBERS, struct dof_packed_member, 8, "44448") },
	[OURS(LINES)] = { ARRAY(LINES, uint32_t, 4, "4") },
	[OURS(SETTINGS)] = { ARRAY(SETTINGS, struct dof_packed_setting, 4, "44") },
};

const struct dof_layout *dof_layout(uint32_t type)
{
	static const struct dof_layout unknown = { BYTES(unknown) };

	if (type < COUNT_OF(standard))
		return &standard[type];
	return type - DOF_SECT_NOTES < COUNT_OF(ours) ? &ours[type - DOF_SECT_NOTES] : &unknown;
}

void dof_swap(void *entry, const char *fields)
{
	uint8_t *field = entry;

	for (; *fields; fields++) {
		const int width = *fields - '0';

		for (int low = 0, high = width - 1; low < high; low++, high--) {
			const uint8_t byte = field[low];

			field[low] = field[high];
			field[high] = byte;
		}
		field += width;
	}
}
