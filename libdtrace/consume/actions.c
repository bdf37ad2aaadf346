/* printa(), and the actions that change aggregations, options or the output file. */
#include "libdtrace/consume/actions.h"

#include <errno.h>
#include <string.h>

#include "libdtrace/aggregate/walk.h"
#include "libdtrace/handle.h"
#include "libdtrace/output/rows.h"

/*
 * Unless the script slows aggrate, an action sees all that was aggregated before it. One snapshot
 * serves a whole pass, so that nothing arrives between a printa() and the trunc() after it.
 */
static int freshen_aggregations(dtrace_hdl_t *dtp)
{
	if (dtp->consumer.aggregations_are_fresh || run_aggregations_may_lag(dtp))
		return 0;
	dtp->consumer.aggregations_are_fresh = true;
	return aggregate_store_refresh(dtp);
}

int act_printa(dtrace_hdl_t *dtp, const struct print_format *format, struct arguments *arguments)
{
	VECTOR(dtrace_aggvarid_t) variables = { 0 };
	struct value id;
	int result = freshen_aggregations(dtp);

	while (result == 0 && arguments_next_is(arguments, DTRACEACT_PRINTA) &&
	       arguments_take(arguments, &id)) {
		if (!vector_push(&variables, value_signed(id)))
			result = handle_fail_code(dtp, EDT_NOMEM);
	}
	if (result == 0 && variables.count == 0)
		result = handle_fail_code(dtp, EDT_BADAGG);
	if (result == 0)
		result = rows_print(dtp, format->pieces.count ? format : NULL, variables.items,
				    variables.count);
	vector_free(&variables);
	return result;
}

/* ---- Library actions ---- */

static int normalize_entry(const dtrace_aggdata_t *data, void *normal)
{
	((dtrace_aggdata_t *)data)->dtada_normal = *(const uint64_t *)normal;
	return DTRACE_AGGWALK_NORMALIZE;
}

static int keep_or_remove_entry(const dtrace_aggdata_t *data, void *argument)
{
	uint64_t *to_keep = argument;

	(void)data;
	if (*to_keep == 0)
		return DTRACE_AGGWALK_REMOVE;
	--*to_keep;
	return DTRACE_AGGWALK_NEXT;
}

static int change_entries(dtrace_hdl_t *dtp, struct value id, const struct order *order,
			  dtrace_aggregate_f *change, uint64_t argument)
{
	const dtrace_aggvarid_t variable = value_signed(id);

	if (freshen_aggregations(dtp) < 0)
		return -1;
	return aggregate_walk(dtp, &variable, order, change, &argument);
}

static void announce_clearing(dtrace_hdl_t *dtp, struct value id)
{
	if (dtp->settings.renderer->cleared)
		dtp->settings.renderer->cleared(dtp, value_signed(id));
}

static int act_clear(dtrace_hdl_t *dtp, const struct value *values)
{
	announce_clearing(dtp, values[0]);
	return change_entries(dtp, values[0], NULL, aggregate_clear_entry, 0);
}

static int act_denormalize(dtrace_hdl_t *dtp, const struct value *values)
{
	return change_entries(dtp, values[0], NULL, normalize_entry, 1);
}

static int act_normalize(dtrace_hdl_t *dtp, const struct value *values)
{
	const int64_t normal = value_signed(values[1]);

	if (normal == 0)
		return report_action_failure(dtp, "couldn't normalize() by 0");
	return change_entries(dtp, values[0], NULL, normalize_entry, (uint64_t)normal);
}

/* A positive count keeps the greatest values, and a negative one the least. */
static int act_trunc(dtrace_hdl_t *dtp, const struct value *values)
{
	const int64_t count = value_signed(values[1]);
	const struct order order = { .is_reversed = count > 0 };

	if (count == 0)
		announce_clearing(dtp, values[0]);
	return change_entries(dtp, values[0], count ? &order : NULL, keep_or_remove_entry,
			      count < 0 ? -(uint64_t)count : (uint64_t)count);
}

static int act_ftruncate(dtrace_hdl_t *dtp, const struct value *values)
{
	(void)values;
	return output_truncate(dtp);
}

static int change_option(dtrace_hdl_t *dtp, const char *name, const char *value)
{
	dtrace_setoptdata_t change = { dtp, dtp->output.firing, name, 0, 0 };

	if (dtrace_getopt(dtp, name, &change.dtsda_oldval) < 0 ||
	    dtrace_setopt(dtp, name, value) < 0 ||
	    dtrace_getopt(dtp, name, &change.dtsda_newval) < 0)
		return report_action_failure(dtp, "couldn't set option \"%s\" to \"%s\": %s", name,
					     value, dtrace_errmsg(dtp, dtp->error));
	if (dtp->handlers.setopt &&
	    dtp->handlers.setopt(&change, dtp->handlers.setopt_argument) == DTRACE_HANDLE_ABORT)
		return handle_fail_code(dtp, EDT_DIRABORT);
	return 0;
}

/* Where the script gives no value, the second record is the integer 0. */
static int act_setopt(dtrace_hdl_t *dtp, const struct value *values)
{
	const bool has_value = !value_is_integer(values[1]) || value_unsigned(values[1]) != 0;
	char *name = strndup(values[0].bytes, values[0].size);
	char *value = has_value ? strndup(values[1].bytes, values[1].size) : strdup("1");
	const int result =
		name && value ? change_option(dtp, name, value) : handle_fail_code(dtp, EDT_NOMEM);

	free(name);
	free(value);
	return result;
}

enum { LIBRARY_RECORDS_MAX = 2 };

static const struct library_action {
	enum dof_library_action number;
	unsigned int record_count;
	int (*act)(dtrace_hdl_t *dtp, const struct value *values);
} library_actions[] = {
	{ DOF_LIBACT_CLEAR, 1, act_clear },
	{ DOF_LIBACT_NORMALIZE, 2, act_normalize },
	{ DOF_LIBACT_DENORMALIZE, 1, act_denormalize },
	{ DOF_LIBACT_TRUNC, 2, act_trunc },
	{ DOF_LIBACT_FTRUNCATE, 1, act_ftruncate },
	{ DOF_LIBACT_SETOPT, 2, act_setopt },
};

static const struct library_action *find_library_action(uint64_t number)
{
	for (size_t i = 0; i < COUNT_OF(library_actions); i++) {
		if (library_actions[i].number == number)
			return &library_actions[i];
	}
	return NULL;
}

unsigned int library_action_record_count(uint64_t number)
{
	const struct library_action *action = find_library_action(number);

	return action ? action->record_count : 0;
}

int act_library(dtrace_hdl_t *dtp, struct arguments *arguments)
{
	const struct library_action *action = find_library_action(arguments->records->dtrd_arg);
	struct value values[LIBRARY_RECORDS_MAX];

	if (!action)
		return handle_fail_code(dtp, EDT_DMISMATCH);
	for (size_t taken = 0; taken < action->record_count; taken++) {
		if (!arguments_take(arguments, &values[taken]))
			return handle_fail_code(dtp, EDT_DMISMATCH);
	}
	return action->act(dtp, values);
}

/* ---- freopen() ---- */

/* freopen("") goes back to the first file. The compiler writes that format as ".". */
int act_freopen(dtrace_hdl_t *dtp, const struct print_format *format, struct arguments *arguments)
{
	const bool restores = strcmp(format->text, ".") == 0;
	struct buffer path = { 0 };
	int result = print_formatted(dtp, &path, format, arguments);

	if (result == 0 && path.failed)
		result = handle_fail_code(dtp, EDT_NOMEM);
	if (result == 0)
		result = output_sync(dtp);
	if (result == 0 && dtp->run.is_simulated)
		result = restores ? 0 : report_simulated(dtp, "send the output to", &path);
	else if (result == 0 && output_redirect(dtp, restores ? NULL : buffer_text(&path)) < 0)
		result = report_action_failure(dtp, "couldn't freopen() \"%s\": %s",
					       buffer_text(&path), strerror(errno));
	buffer_free(&path);
	return result;
}
