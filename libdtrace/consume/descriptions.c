/* Fetches and checks the driver's descriptions of clauses, aggregations and formats. */
#include "libdtrace/consume/descriptions.h"

#include <errno.h>
#include <string.h>

#include "libdtrace/aggregate/statistics.h"
#include "libdtrace/handle.h"
#include "libdtrace/output/printf.h"

typedef void *description_fetcher(dtrace_hdl_t *dtp, uint32_t id);

/* The index grows only for an id that the driver knows, so a wild one costs no memory. */
static void *learn(dtrace_hdl_t *dtp, description_index *index, uint32_t id,
		   description_fetcher *fetch)
{
	void *description = fetch(dtp, id);

	while (description && index->count <= id) {
		if (!arena_push(&dtp->arena, index, NULL)) {
			handle_fail_code(dtp, EDT_NOMEM);
			return NULL;
		}
	}
	if (description)
		index->items[id] = description;
	return description;
}

static inline void *describe(dtrace_hdl_t *dtp, description_index *index, uint32_t id,
			     description_fetcher *fetch)
{
	return id < index->count && index->items[id] ? index->items[id]
						     : learn(dtp, index, id, fetch);
}

static bool ask(dtrace_hdl_t *dtp, int request, void *description, const char *what, uint32_t id)
{
	if (handle_ioctl(dtp, request, description) >= 0)
		return true;
	if (errno == EINVAL)
		handle_fail(dtp, EDT_DMISMATCH, "the trace data is corrupt: there is no %s %u",
			    what, id);
	else
		handle_fail_driver(dtp);
	return false;
}

static bool records_fit(const dtrace_recdesc_t *records, int count, uint32_t size)
{
	for (int i = 0; i < count; i++) {
		if (records[i].dtrd_offset > size ||
		    records[i].dtrd_size > size - records[i].dtrd_offset)
			return false;
	}
	return count >= 0;
}

static void *refuse_layout(dtrace_hdl_t *dtp)
{
	handle_fail_code(dtp, EDT_DOFFSET);
	return NULL;
}

/* ---- Clauses ---- */

/* True of "entry", and of USDT names such as "function-entry". */
static bool ends_with_word(const char *name, const char *word)
{
	const char *dash = strrchr(name, '-');

	return strcmp(dash ? dash + 1 : name, word) == 0;
}

static void classify_clause(const dtrace_hdl_t *dtp, struct enabled_clause *clause)
{
	const dtrace_probedesc_t *probe = &clause->probe;
	const dtrace_eprobedesc_t *layout = clause->layout;

	if (ends_with_word(probe->dtpd_name, "entry"))
		clause->flow = DTRACEFLOW_ENTRY;
	else if (ends_with_word(probe->dtpd_name, "return"))
		clause->flow = DTRACEFLOW_RETURN;
	else
		clause->flow = DTRACEFLOW_NONE;
	clause->is_begin = strcmp(probe->dtpd_provider, "dtrace") == 0 &&
			   strcmp(probe->dtpd_name, "BEGIN") == 0;
	clause->reports_faults = dtp->programs.error_statement && layout->dtepd_nrecs > 0 &&
				 layout->dtepd_rec[0].dtrd_uarg == dtp->programs.error_statement;
}

/* A clause that leaves no data has no size, yet faults and aggregations still name it. */
static bool clause_is_sound(const dtrace_eprobedesc_t *layout)
{
	return layout->dtepd_size == 0 ||
	       (layout->dtepd_size >= sizeof(dtrace_rechdr_t) &&
		records_fit(layout->dtepd_rec, layout->dtepd_nrecs, layout->dtepd_size));
}

static void *fetch_clause(dtrace_hdl_t *dtp, uint32_t epid)
{
	dtrace_eprobedesc_t head = { .dtepd_epid = epid, .dtepd_nrecs = 1 };

	if (!ask(dtp, DTRACEIOC_EPROBE, &head, "enabled probe", epid))
		return NULL;

	struct enabled_clause *clause = handle_alloc(dtp, sizeof(*clause));
	dtrace_eprobedesc_t *layout = handle_alloc(dtp, DTRACE_SIZEOF_EPROBEDESC(&head));

	if (!clause || !layout)
		return NULL;
	*layout = head;
	if (head.dtepd_nrecs > 1 && !ask(dtp, DTRACEIOC_EPROBE, layout, "enabled probe", epid))
		return NULL;
	if (layout->dtepd_nrecs != head.dtepd_nrecs || !clause_is_sound(layout))
		return refuse_layout(dtp);
	if (dtrace_id2desc(dtp, layout->dtepd_probeid, &clause->probe) < 0)
		return NULL;
	clause->layout = layout;
	classify_clause(dtp, clause);
	return clause;
}

struct enabled_clause *lookup_clause(dtrace_hdl_t *dtp, dtrace_epid_t epid)
{
	return describe(dtp, &dtp->descriptions.clauses, epid, fetch_clause);
}

/* ---- Aggregations ---- */

/* The store relies on the keys lying in order before the value. */
static bool aggregation_is_sound(const dtrace_aggdesc_t *layout)
{
	const dtrace_recdesc_t *records = layout->dtagd_rec;
	const int count = layout->dtagd_nrecs;
	uint32_t end = 0;

	if (count < 2 || !records_fit(records, count, layout->dtagd_size))
		return false;
	for (int i = 0; i < count; i++) {
		if (records[i].dtrd_offset < end)
			return false;
		end = records[i].dtrd_offset + records[i].dtrd_size;
	}
	return statistic_is_sound(&records[count - 1]);
}

static void *fetch_aggregation(dtrace_hdl_t *dtp, uint32_t id)
{
	dtrace_aggdesc_t head = { .dtagd_id = id, .dtagd_nrecs = 1 };

	if (!ask(dtp, DTRACEIOC_AGGDESC, &head, "aggregation", id))
		return NULL;

	dtrace_aggdesc_t *layout = handle_alloc(dtp, DTRACE_SIZEOF_AGGDESC(&head));

	if (!layout)
		return NULL;
	*layout = head;
	if (!ask(dtp, DTRACEIOC_AGGDESC, layout, "aggregation", id))
		return NULL;
	if (layout->dtagd_nrecs != head.dtagd_nrecs || !aggregation_is_sound(layout))
		return refuse_layout(dtp);

	const struct enabled_statement *statement =
		statement_of(dtp, aggregate_value_record(layout));
	const char *name = statement ? statement->meaning->aggregation : NULL;

	layout->dtagd_flags = 0;
	layout->dtagd_name = (char *)name;
	layout->dtagd_varid = name ? statement->meaning->aggregation_id : DTRACE_AGGVARIDNONE;
	return layout;
}

dtrace_aggdesc_t *lookup_aggregation(dtrace_hdl_t *dtp, dtrace_aggid_t id)
{
	return describe(dtp, &dtp->descriptions.aggregations, id, fetch_aggregation);
}

/* ---- Formats ---- */

static void *fetch_format(dtrace_hdl_t *dtp, uint32_t id)
{
	dtrace_fmtdesc_t request = { .dtfd_format = (uint16_t)id };

	if (!ask(dtp, DTRACEIOC_FORMAT, &request, "format", id))
		return NULL;

	char *text = handle_alloc(dtp, (size_t)(unsigned int)request.dtfd_length + 1);

	request.dtfd_string = text;
	if (!text || !ask(dtp, DTRACEIOC_FORMAT, &request, "format", id))
		return NULL;
	return dtrace_printf_create(dtp, text);
}

struct print_format *lookup_format(dtrace_hdl_t *dtp, uint16_t id)
{
	return describe(dtp, &dtp->descriptions.formats, id, fetch_format);
}
