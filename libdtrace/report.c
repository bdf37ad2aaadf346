/* Installs handlers, and words the drops and faults that they are told of. */
#include "libdtrace/report.h"

#include <errno.h>
#include <inttypes.h>

#include "base/escape.h"
#include "libdtrace/handle.h"
#include "libdtrace/value.h"

/* ---- Installing ---- */

static int check_vacant(dtrace_hdl_t *dtp, bool is_taken, bool is_given)
{
	if (is_taken)
		return handle_fail_code(dtp, EALREADY);
	return is_given ? 0 : handle_fail_code(dtp, EINVAL);
}

#define INSTALL(dtp, slot, func, arg)                                                              \
	(check_vacant(dtp, (dtp)->handlers.slot != NULL, (func) != NULL) < 0                       \
		 ? -1                                                                              \
		 : ((dtp)->handlers.slot = (func), (dtp)->handlers.slot##_argument = (arg), 0))

int dtrace_handle_err(dtrace_hdl_t *dtp, dtrace_handle_err_f *func, void *arg)
{
	return INSTALL(dtp, error, func, arg);
}

int dtrace_handle_drop(dtrace_hdl_t *dtp, dtrace_handle_drop_f *func, void *arg)
{
	return INSTALL(dtp, drop, func, arg);
}

int dtrace_handle_proc(dtrace_hdl_t *dtp, dtrace_handle_proc_f *func, void *arg)
{
	return INSTALL(dtp, process, func, arg);
}

int dtrace_handle_notice(dtrace_hdl_t *dtp, dtrace_handle_notice_f *func, void *arg)
{
	return INSTALL(dtp, notice, func, arg);
}

int dtrace_handle_shortfall(dtrace_hdl_t *dtp, dtrace_handle_shortfall_f *func, void *arg)
{
	return INSTALL(dtp, shortfall, func, arg);
}

int dtrace_handle_setopt(dtrace_hdl_t *dtp, dtrace_handle_setopt_f *func, void *arg)
{
	return INSTALL(dtp, setopt, func, arg);
}

int dtrace_handle_buffered(dtrace_hdl_t *dtp, dtrace_handle_buffered_f *func, void *arg)
{
	return INSTALL(dtp, buffered, func, arg);
}

/* ---- Drops ---- */

/* The two kinds that are counted by CPU have no total in dtrace_status_t. */
#define DROP(kind, noun, detail, offset, remedy) [kind] = { #kind, noun, detail, offset, remedy }
#define TOTAL(member) offsetof(dtrace_status_t, dtst_##member)

static const struct drop_kind {
	const char *tag;
	const char *noun;
	const char *detail;
	size_t total_offset;
	const char *remedy;
} drop_kinds[] = {
	DROP(DTRACEDROP_PRINCIPAL, "drop", "", 0, "a larger bufsize is the usual remedy"),
	DROP(DTRACEDROP_AGGREGATION, "aggregation drop", "", 0,
	     "a larger aggsize is the usual remedy"),
	DROP(DTRACEDROP_DYNAMIC, "dynamic variable drop", "", TOTAL(dyndrops),
	     "raise dynvarsize, and assign 0 to variables that are no longer needed"),
	DROP(DTRACEDROP_DYNRINSE, "dynamic variable drop", " with non-empty rinsing list",
	     TOTAL(dyndrops_rinsing), "raise dynvarsize or cleanrate"),
	DROP(DTRACEDROP_DYNDIRTY, "dynamic variable drop", " with non-empty dirty list",
	     TOTAL(dyndrops_dirty), "raise dynvarsize or cleanrate"),
	DROP(DTRACEDROP_SPEC, "speculative drop", "", TOTAL(specdrops), "raise specsize"),
	DROP(DTRACEDROP_SPECBUSY, "failed speculation", " (available buffer(s) still busy)",
	     TOTAL(specdrops_busy), "raise nspec"),
	DROP(DTRACEDROP_SPECUNAVAIL, "failed speculation", " (no speculative buffer available)",
	     TOTAL(specdrops_unavail), "raise nspec"),
	DROP(DTRACEDROP_STKSTROVERFLOW, "jstack()/ustack() string table overflow", "",
	     TOTAL(stkstroverflows), "raise jstackstrsize"),
	DROP(DTRACEDROP_DBLERROR, "error", " in ERROR probe enabling", TOTAL(dblerrors),
	     "mend the ERROR clause"),
};

static uint64_t status_total(const dtrace_status_t *status, size_t kind)
{
	return *(const uint64_t *)((const char *)status + drop_kinds[kind].total_offset);
}

void report_drop_totals(dtrace_hdl_t *dtp)
{
	for (size_t kind = 0; kind < COUNT_OF(drop_kinds); kind++) {
		const struct drop_kind *words = &drop_kinds[kind];
		const uint64_t total = kind < DTRACEDROP_DYNAMIC
					       ? dtp->run.cpu_drops[kind]
					       : status_total(&dtp->run.reported, kind);

		if (total > 0)
			account_add(dtp, 0, 0,
				    "the results are incomplete (%ss%s: %" PRIu64 "); %s",
				    words->noun, words->detail, total, words->remedy);
	}
}

static int report_drops(dtrace_hdl_t *dtp, int cpu, dtrace_dropkind_t kind, uint64_t drops,
			uint64_t total)
{
	const struct drop_kind *words = &drop_kinds[kind];
	char tag[48] = "";
	char place[32] = "";
	char message[256];
	const dtrace_dropdata_t data = { dtp, cpu, kind, drops, total, message };

	if (dtp->settings.drop_tags)
		snprintf(tag, sizeof(tag), "[%s] ", words->tag);
	if (cpu != DTRACE_CPUALL)
		snprintf(place, sizeof(place), " on CPU %d", cpu);
	snprintf(message, sizeof(message), "%s%" PRIu64 " %s%s%s%s\n", tag, drops, words->noun,
		 drops > 1 ? "s" : "", words->detail, place);
	json_report_drops(dtp, &data, words->tag);
	if (!dtp->handlers.drop ||
	    dtp->handlers.drop(&data, dtp->handlers.drop_argument) == DTRACE_HANDLE_ABORT)
		return handle_fail_code(dtp, EDT_DROPABORT);
	return 0;
}

int report_cpu_drops(dtrace_hdl_t *dtp, int cpu, dtrace_dropkind_t kind, uint64_t drops)
{
	if (drops == 0)
		return 0;
	dtp->run.cpu_drops[kind] += drops;
	return report_drops(dtp, cpu, kind, drops, dtp->run.cpu_drops[kind]);
}

int report_status(dtrace_hdl_t *dtp, const dtrace_status_t *status)
{
	for (size_t kind = DTRACEDROP_DYNAMIC; kind < COUNT_OF(drop_kinds); kind++) {
		const size_t offset = drop_kinds[kind].total_offset;
		const uint64_t total = status_total(status, kind);
		uint64_t *reported = (uint64_t *)((char *)&dtp->run.reported + offset);
		const uint64_t drops = total - *reported;

		if (total <= *reported)
			continue;
		*reported = total;
		if (report_drops(dtp, DTRACE_CPUALL, (dtrace_dropkind_t)kind, drops, total) < 0)
			return -1;
	}
	return 0;
}

/* ---- Faults ---- */

static int report_error(dtrace_hdl_t *dtp, dtrace_errdata_t data, const char *what)
{
	const dtrace_probedesc_t *probe = data.dteda_pdesc;
	char message[ERROR_MESSAGE_SIZE + DTRACE_FULLNAMELEN + 64];

	snprintf(message, sizeof(message),
		 "error on enabled probe ID %u (ID %u: %s:%s:%s:%s): %s\n",
		 data.dteda_edesc->dtepd_epid, data.dteda_edesc->dtepd_probeid,
		 probe->dtpd_provider, probe->dtpd_mod, probe->dtpd_func, probe->dtpd_name, what);
	data.dteda_handle = dtp;
	data.dteda_msg = message;
	json_report_error(dtp, &data, what);
	if (!dtp->handlers.error ||
	    dtp->handlers.error(&data, dtp->handlers.error_argument) == DTRACE_HANDLE_ABORT)
		return handle_fail_code(dtp, EDT_ERRABORT);
	return 0;
}

static void describe_fault(const dtrace_errdata_t *data, char *text, size_t size)
{
	const int fault = data->dteda_fault;
	char address[32] = "";
	char action[32] = "predicate";
	char offset[32] = "";

	if (fault == DTRACEFLT_BADADDR || fault == DTRACEFLT_BADALIGN ||
	    fault == DTRACEFLT_BADSTACK)
		snprintf(address, sizeof(address), " (0x%" PRIx64 ")", data->dteda_addr);
	if (data->dteda_action != 0)
		snprintf(action, sizeof(action), "action #%d", data->dteda_action);
	if (data->dteda_offset != -1)
		snprintf(offset, sizeof(offset), " at DIF offset %d", data->dteda_offset);
	snprintf(text, size, "%s%s in %s%s", dtrace_faultstr(NULL, fault), address, action, offset);
}

int report_fault(dtrace_hdl_t *dtp, const dtrace_probedata_t *firing)
{
	const dtrace_recdesc_t *records = firing->dtpda_edesc->dtepd_rec;
	uint64_t fields[FAULT_FIELDS];
	char what[160];

	if (firing->dtpda_edesc->dtepd_nrecs != FAULT_FIELDS)
		return handle_fail_code(dtp, EDT_BADERROR);
	for (int i = 0; i < FAULT_FIELDS; i++)
		fields[i] = value_unsigned(value_at(firing->dtpda_data, &records[i]));

	struct enabled_clause *clause = lookup_clause(dtp, (dtrace_epid_t)fields[FAULT_EPID]);

	if (!clause)
		return -1;

	const dtrace_errdata_t data = { .dteda_edesc = clause->layout,
					.dteda_pdesc = &clause->probe,
					.dteda_cpu = firing->dtpda_cpu,
					.dteda_action = (int)fields[FAULT_ACTION],
					.dteda_offset = (int)fields[FAULT_OFFSET],
					.dteda_fault = (int)fields[FAULT_KIND],
					.dteda_addr = fields[FAULT_ADDRESS] };

	describe_fault(&data, what, sizeof(what));
	return report_error(dtp, data, what);
}

int report_action_failure(dtrace_hdl_t *dtp, const char *format, ...)
{
	const dtrace_probedata_t *firing = dtp->output.firing;
	char what[ERROR_MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	if (!firing)
		return handle_fail(dtp, EDT_ERRABORT, "%s", what);

	const dtrace_errdata_t data = { .dteda_edesc = firing->dtpda_edesc,
					.dteda_pdesc = firing->dtpda_pdesc,
					.dteda_cpu = firing->dtpda_cpu,
					.dteda_action = -1,
					.dteda_offset = -1,
					.dteda_fault = DTRACEFLT_LIBRARY };

	return report_error(dtp, data, what);
}

int report_simulated(dtrace_hdl_t *dtp, const char *what, const struct buffer *text)
{
	struct buffer message = { 0 };

	buffer_printf(&message, "simulated: would %s \"", what);
	escape_as_literal(&message, buffer_text(text), text->size);
	buffer_putc(&message, '"');

	const bool failed = message.failed || text->failed;

	if (!failed && dtp->handlers.notice)
		dtp->handlers.notice(buffer_text(&message), dtp->handlers.notice_argument);
	buffer_free(&message);
	return failed ? handle_fail_code(dtp, EDT_NOMEM) : 0;
}
