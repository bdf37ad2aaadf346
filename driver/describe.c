/*
 * Tells the consumer how to read records. It says how many it has room for, and learns the total.
 */
#include <errno.h>
#include <string.h>

#include "driver/enablings.h"

struct record_list {
	char *items; /* dtrace_recdesc_t, running past the end of the struct that declares one */
	int room;
	int count;
};

static void list_record(struct record_list *list, const struct enablings *enablings,
			const struct clause *clause, const struct image_action *action)
{
	const struct dof_action *source = &clause->source->actions[action - clause->image->actions];
	const void *format =
		source->format ? table_get_name(&enablings->format_numbers, source->format) : NULL;
	const dtrace_recdesc_t record = {
		.dtrd_action = action->kind,
		.dtrd_size = action->size,
		.dtrd_offset = action->offset,
		.dtrd_alignment = record_alignment(action->size),
		.dtrd_format = (uint16_t)(uintptr_t)format,
		.dtrd_arg = action->argument,
		.dtrd_uarg = source->statement
				     ? (uint64_t)source->statement + clause->statement_base
				     : 0,
	};

	if (list->count < list->room)
		memcpy(list->items + (size_t)list->count * sizeof(record), &record, sizeof(record));
	list->count++;
}

int describe_eprobe(struct enablings *enablings, dtrace_eprobedesc_t *description,
		    struct error *error)
{
	const struct enabling *enabling = enabling_by_epid(enablings, description->dtepd_epid);
	struct record_list list = { (char *)description + offsetof(dtrace_eprobedesc_t, dtepd_rec),
				    description->dtepd_nrecs, 0 };

	if (!enabling)
		return error_set(error, EINVAL, "there is no enabled probe %u",
				 description->dtepd_epid);

	const struct clause *clause = enabling_clause(enablings, enabling);

	for (uint32_t i = 0; i < clause->image->action_count; i++) {
		const struct image_action *action = &clause->image->actions[i];

		if (action->role == ROLE_PLAIN && !DTRACEACT_ISAGG(action->kind))
			list_record(&list, enablings, clause, action);
	}
	enablings->list.items[description->dtepd_epid - 1].has_data = true;
	description->dtepd_probeid = enabling->probe->id;
	description->dtepd_uarg = 0;
	description->dtepd_size = clause->image->record_size;
	description->dtepd_nrecs = list.count;
	return 0;
}

int describe_aggregation(struct enablings *enablings, dtrace_aggdesc_t *description,
			 struct error *error)
{
	const struct aggregation *aggregation = aggregation_by_id(enablings, description->dtagd_id);
	struct record_list list = { (char *)description + offsetof(dtrace_aggdesc_t, dtagd_rec),
				    description->dtagd_nrecs, 0 };

	if (!aggregation)
		return error_set(error, EINVAL, "there is no aggregation %u",
				 description->dtagd_id);

	const struct clause *clause =
		enabling_clause(enablings, enabling_by_epid(enablings, aggregation->epid));
	const struct image_action *last = &clause->image->actions[aggregation->action];

	for (const struct image_action *action = clause_first_key(clause->image, last);
	     action <= last; action++)
		if (action->role != ROLE_INCREMENT)
			list_record(&list, enablings, clause, action);
	enablings->list.items[aggregation->epid - 1].has_data = true;
	description->dtagd_epid = aggregation->epid;
	description->dtagd_size = last->offset + last->size;
	description->dtagd_nrecs = list.count;
	return 0;
}

int describe_format(const struct enablings *enablings, dtrace_fmtdesc_t *description,
		    struct error *error)
{
	if (description->dtfd_format < 1 || description->dtfd_format > enablings->formats.count)
		return error_set(error, EINVAL, "there is no format %u", description->dtfd_format);

	const char *format = enablings->formats.items[description->dtfd_format - 1];
	const int size = (int)strlen(format) + 1;

	if (description->dtfd_length < size)
		description->dtfd_length = size;
	else
		memcpy(description->dtfd_string, format, (size_t)size);
	return 0;
}
