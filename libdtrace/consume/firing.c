/* Takes one firing through the consumer's callbacks, and each of its records to its action. */
#include <errno.h>
#include <string.h>

#include "libdtrace/consume/actions.h"
#include "libdtrace/handle.h"

/* ---- Flow indentation ---- */

/* A probe runs its clauses in the order of their EPIDs, so going back means a new firing. */
static bool is_same_firing(const struct enabled_clause *earlier, const struct enabled_clause *later)
{
	return earlier && later && earlier->probe.dtpd_id == later->probe.dtpd_id &&
	       earlier->layout->dtepd_epid < later->layout->dtepd_epid;
}

/* Of several clauses on one probe, the first shows the entry and the last shows the return. */
static void set_flow(struct consumer *consumer, dtrace_probedata_t *firing,
		     const struct enabled_clause *clause, const struct enabled_clause *next)
{
	const bool is_system_call = strcmp(clause->probe.dtpd_provider, "syscall") == 0;

	if (clause->flow == DTRACEFLOW_ENTRY && !is_same_firing(consumer->previous, clause)) {
		firing->dtpda_flow = DTRACEFLOW_ENTRY;
		firing->dtpda_prefix = is_system_call ? " => " : " -> ";
		consumer->indent += 2;
	} else if (clause->flow == DTRACEFLOW_RETURN && !is_same_firing(clause, next)) {
		firing->dtpda_flow = DTRACEFLOW_RETURN;
		firing->dtpda_prefix = is_system_call ? " <= " : " <- ";
		if (consumer->indent > 0)
			consumer->indent -= 2;
		firing->dtpda_indent = consumer->indent;
	}
}

/* ---- Actions ---- */

typedef int formatted_action(dtrace_hdl_t *dtp, const struct print_format *format,
			     struct arguments *arguments);

static int act_printf(dtrace_hdl_t *dtp, const struct print_format *format,
		      struct arguments *arguments)
{
	return dtp->settings.renderer->formatted(dtp, format, arguments);
}

static int act_with_format(dtrace_hdl_t *dtp, formatted_action *action, struct arguments *arguments)
{
	static const struct print_format no_format = { .text = "" };
	const uint16_t id = arguments->records->dtrd_format;
	const struct print_format *format = id ? lookup_format(dtp, id) : &no_format;

	return format ? action(dtp, format, arguments) : -1;
}

/* The third argument of tracemem() comes first, and can only shorten what is shown. */
static int show_value(dtrace_hdl_t *dtp, struct arguments *arguments)
{
	uint64_t limit = 0;
	struct value value;

	if (arguments_next_is(arguments, DTRACEACT_TRACEMEM_DYNSIZE) &&
	    arguments_take(arguments, &value))
		limit = value_unsigned(value);
	if (!arguments_take(arguments, &value) || value.size == 0)
		return 0;
	if (limit > 0 && limit < value.size)
		value.size = (uint32_t)limit;
	value.flags = statement_value_flags(dtp, value.record, 0);
	dtp->settings.renderer->value(dtp, value);
	return 0;
}

static int act(dtrace_hdl_t *dtp, struct arguments *arguments)
{
	switch (arguments->records->dtrd_action) {
	case DTRACEACT_PRINTF:
		return act_with_format(dtp, act_printf, arguments);
	case DTRACEACT_PRINTA:
		return act_with_format(dtp, act_printa, arguments);
	case DTRACEACT_SYSTEM:
		return act_with_format(dtp, act_system, arguments);
	case DTRACEACT_FREOPEN:
		return act_with_format(dtp, act_freopen, arguments);
	case DTRACEACT_LIBACT:
		return act_library(dtp, arguments);
	default:
		return show_value(dtp, arguments);
	}
}

/* ---- Callbacks ---- */

/* Turns a callback's result into 1 to go ahead, 0 to skip, or a failure. */
static int obey(dtrace_hdl_t *dtp, int verdict)
{
	if (verdict == DTRACE_CONSUME_THIS || verdict == DTRACE_CONSUME_NEXT)
		return verdict == DTRACE_CONSUME_THIS;
	return handle_fail_code(dtp, verdict == DTRACE_CONSUME_ABORT ? EDT_DIRABORT : EDT_BADRVAL);
}

/* The library's own jobs are not offered to the callback. */
static int offer_record(dtrace_hdl_t *dtp, const struct audience *audience,
			const dtrace_probedata_t *firing, const dtrace_recdesc_t *record)
{
	if (!audience->on_record || record->dtrd_action == DTRACEACT_LIBACT)
		return 1;
	return obey(dtp, audience->on_record(firing, record, audience->argument));
}

static int consume_records(dtrace_hdl_t *dtp, const struct audience *audience,
			   dtrace_probedata_t *firing)
{
	const dtrace_eprobedesc_t *layout = firing->dtpda_edesc;
	const dtrace_recdesc_t *records = layout->dtepd_rec;
	const size_t count = (size_t)layout->dtepd_nrecs;
	char *const data = firing->dtpda_data;

	for (size_t i = 0; i < count;) {
		struct arguments arguments = { &records[i], count - i, 0, data,
					       layout->dtepd_size };

		firing->dtpda_data = data + records[i].dtrd_offset;

		const int is_wanted = offer_record(dtp, audience, firing, &records[i]);

		if (is_wanted < 0)
			return -1;
		if (is_wanted) {
			output_begin(dtp, audience->stream, firing);
			if (act(dtp, &arguments) < 0 || output_flush(dtp, &records[i], NULL, 0) < 0)
				return -1;
		}
		i += max_u64(arguments.taken, 1);
	}
	firing->dtpda_data = data;
	if (audience->on_record &&
	    audience->on_record(firing, NULL, audience->argument) == DTRACE_CONSUME_ABORT)
		return handle_fail_code(dtp, EDT_DIRABORT);
	return 0;
}

/* For a renderer that shows the firing itself, which in text is left to the consumer. */
static int consume_and_end(dtrace_hdl_t *dtp, const struct audience *audience,
			   dtrace_probedata_t *firing)
{
	dtrace_rechdr_t header;

	memcpy(&header, firing->dtpda_data, sizeof(header));
	dtp->output.timestamp = DTRACE_RECORD_LOAD_TIMESTAMP(&header);
	if (consume_records(dtp, audience, firing) < 0)
		return -1;
	output_begin(dtp, audience->stream, firing);
	return output_end(dtp, dtp->settings.renderer->end_firing);
}

int consume_firing(dtrace_hdl_t *dtp, const struct audience *audience, int cpu, char *data,
		   struct enabled_clause *clause, const struct enabled_clause *next)
{
	dtrace_probedata_t firing = { .dtpda_handle = dtp,
				      .dtpda_edesc = clause->layout,
				      .dtpda_pdesc = &clause->probe,
				      .dtpda_cpu = cpu,
				      .dtpda_flow = DTRACEFLOW_NONE,
				      .dtpda_prefix = "| ",
				      .dtpda_indent = dtp->consumer.indent };

	firing.dtpda_data = data;
	if (clause->reports_faults)
		return report_fault(dtp, &firing);
	if (option_is_set(dtp, DTRACEOPT_FLOWINDENT))
		set_flow(&dtp->consumer, &firing, clause, next);
	dtp->consumer.previous = clause;

	int result =
		audience->on_probe ? obey(dtp, audience->on_probe(&firing, audience->argument)) : 1;

	if (result > 0)
		result = (dtp->settings.renderer->end_firing ? consume_and_end : consume_records)(
			dtp, audience, &firing);
	dtp->output.firing = NULL;
	return result;
}

/* ---- The same actions, for a consumer that walks the records itself ---- */

static int act_directly(dtrace_hdl_t *dtp, formatted_action *action,
			const struct print_format *format, struct arguments arguments)
{
	if (!format)
		return handle_fail_code(dtp, EINVAL);
	if (action(dtp, format, &arguments) < 0 ||
	    output_flush(dtp, arguments.records, NULL, 0) < 0)
		return -1;
	return (int)arguments.taken;
}

#define DIRECT_ACTION(name, action)                                                                \
	int name(dtrace_hdl_t *dtp, FILE *fp, void *fmtdata, const dtrace_probedata_t *data,       \
		 const dtrace_recdesc_t *recs, unsigned int nrecs, const void *buf, size_t len)    \
	{                                                                                          \
		output_begin(dtp, fp, (dtrace_probedata_t *)data);                                 \
		return act_directly(dtp, action, fmtdata,                                          \
				    (struct arguments){ recs, nrecs, 0, buf, len });               \
	}

DIRECT_ACTION(dtrace_fprintf, act_printf)
DIRECT_ACTION(dtrace_fprinta, act_printa)
DIRECT_ACTION(dtrace_system, act_system)
DIRECT_ACTION(dtrace_freopen, act_freopen)
