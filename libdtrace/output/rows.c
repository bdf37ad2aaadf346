/* printa(), and the printing of the aggregations that no printa() has shown. */
#include "libdtrace/output/rows.h"

#include "libdtrace/aggregate/statistics.h"
#include "libdtrace/aggregate/walk.h"
#include "libdtrace/handle.h"

struct printing {
	dtrace_hdl_t *dtp;
	const struct print_format *format;
	bool is_printa;
	dtrace_aggvarid_t variable; /* of the last row */
	const dtrace_aggvarid_t *joined;
};

size_t row_key_count(const struct row *row)
{
	return (size_t)row->key->dtada_desc->dtagd_nrecs - 2;
}

struct value row_key(const dtrace_hdl_t *dtp, const struct row *row, size_t index)
{
	const dtrace_recdesc_t *records = row->key->dtada_desc->dtagd_rec;
	struct value key = value_at(row->key->dtada_data, &records[index + 1]);

	key.flags = statement_value_flags(dtp, &records[row_key_count(row) + 1], index + 1);
	return key;
}

bool row_has_variable(const struct row *row, size_t index)
{
	return !row->variables ||
	       row->variables[index] == row->values[index]->dtada_desc->dtagd_varid;
}

const char *aggregate_name(const dtrace_hdl_t *dtp, const dtrace_aggdata_t *data)
{
	const struct enabled_statement *statement =
		statement_of(dtp, aggregate_value_record(data->dtada_desc));
	const char *name = statement ? statement->meaning->aggregation : NULL;

	return name && strcmp(name, "_") != 0 ? name : "";
}

static int print_row(struct printing *printing, const dtrace_aggdata_t *key,
		     const dtrace_aggdata_t *const *values, size_t count)
{
	dtrace_hdl_t *dtp = printing->dtp;
	const dtrace_aggvarid_t variable = key->dtada_desc->dtagd_varid;
	const struct row row = { printing->format, key,
				 values,	   count,
				 printing->joined, variable != printing->variable };

	if (!printing->is_printa && (key->dtada_desc->dtagd_flags & DTRACE_AGD_PRINTED))
		return DTRACE_AGGWALK_NEXT;
	for (size_t i = 0; printing->is_printa && i < count; i++)
		values[i]->dtada_desc->dtagd_flags |= DTRACE_AGD_PRINTED;
	printing->variable = variable;
	return dtp->settings.renderer->row(dtp, &row) < 0 ? DTRACE_AGGWALK_ERROR
							  : DTRACE_AGGWALK_NEXT;
}

static int print_entry(const dtrace_aggdata_t *data, void *printing)
{
	return print_row(printing, data, &data, 1);
}

static int print_joined(const dtrace_aggdata_t **data, const int count, void *printing)
{
	return print_row(printing, data[0], data + 1, (size_t)count - 1);
}

int rows_print(dtrace_hdl_t *dtp, const struct print_format *format, dtrace_aggvarid_t *variables,
	       size_t count)
{
	struct printing printing = { dtp, format, true, DTRACE_AGGVARIDNONE, variables };
	const struct order order = order_from_options(dtp);

	if (dtp->settings.renderer->table)
		dtp->settings.renderer->table(dtp, format);

	const int result = count == 1
				   ? aggregate_walk(dtp, variables, &order, print_entry, &printing)
				   : dtrace_aggregate_walk_joined(dtp, variables, (int)count,
								  print_joined, &printing);

	return result < 0 ? -1 : output_end(dtp, dtp->settings.renderer->end_rows);
}

int dtrace_aggregate_print(dtrace_hdl_t *dtp, FILE *fp, dtrace_aggregate_walk_f *walk)
{
	struct printing printing = { dtp, NULL, false, DTRACE_AGGVARIDNONE, NULL };

	output_begin(dtp, fp, NULL);
	if ((walk ? walk : dtrace_aggregate_walk_sorted)(dtp, print_entry, &printing) < 0 ||
	    output_end(dtp, dtp->settings.renderer->end_rows) < 0)
		return -1;
	/* Naming the keys may have added to the account. */
	if (dtp->account.is_closed)
		processes_deliver_events(dtp);
	return output_end(dtp, dtp->settings.renderer->end_run);
}
