/* The consumer's callbacks and handlers. */
#include "cmd/records.h"

#include <dtrace/ext.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "base/characters.h"
#include "cmd/messages.h"

/* The library's messages come with their newline. What was traced before them is shown first. */
static int pass_on(const struct records *records, const char *message)
{
	fflush(records->out);
	complain("%.*s", (int)(strlen(message) - 1), message);
	return DTRACE_HANDLE_OK;
}

static int on_fault(const dtrace_errdata_t *data, void *records)
{
	return pass_on(records, data->dteda_msg);
}

static int on_drop(const dtrace_dropdata_t *data, void *records)
{
	return pass_on(records, data->dtdda_msg);
}

static void on_notice(const char *message, void *records)
{
	fflush(((const struct records *)records)->out);
	complain("%s", message);
}

static void on_process(struct ps_prochandle *process, const char *message, void *argument)
{
	const struct records *records = argument;
	const dtrace_procinfo_t *info = dtrace_proc_info(process);
	const int pid = (int)info->dtpi_pid;

	if (message)
		complain("pid %d: %s", pid, message);
	else if (info->dtpi_state == DTRACE_PROC_KILLED)
		return; /* the account has that */
	else if (info->dtpi_status != 0)
		remark(records->dtp, "pid %d exited with status %d", pid, info->dtpi_status);
	else
		remark(records->dtp, "pid %d has exited", pid);
}

/* A terminal sends the signal that ends the run to the command too. */
static bool is_interruption(const struct records *records, int signal)
{
	return *records->interruptions > 0 &&
	       (signal == SIGINT || signal == SIGTERM || signal == SIGHUP);
}

static int on_shortfall(const dtrace_shortfall_t *shortfall, void *argument)
{
	struct records *records = argument;

	if (is_interruption(records, shortfall->dtsf_signal)) {
		remark(records->dtp, "%s", shortfall->dtsf_msg);
		return DTRACE_CONSUME_NEXT;
	}
	account_hold(&records->account, shortfall->dtsf_msg);
	return DTRACE_CONSUME_THIS;
}

static void read_options(struct records *records)
{
	const bool is_text = prints_text(records->dtp);

	records->is_quiet = !is_text || option_is_on(records->dtp, "quiet");
	records->shows_flow = is_text && option_is_on(records->dtp, "flowindent");
}

static int on_option(const dtrace_setoptdata_t *data, void *records)
{
	(void)data;
	read_options(records);
	return DTRACE_HANDLE_OK;
}

int records_listen(struct records *records)
{
	dtrace_hdl_t *dtp = records->dtp;

	read_options(records);
	if (dtrace_handle_err(dtp, on_fault, records) < 0 ||
	    dtrace_handle_drop(dtp, on_drop, records) < 0 ||
	    dtrace_handle_proc(dtp, on_process, records) < 0 ||
	    dtrace_handle_notice(dtp, on_notice, records) < 0 ||
	    dtrace_handle_shortfall(dtp, on_shortfall, records) < 0)
		return -1;
	return dtrace_handle_setopt(dtp, on_option, records);
}

static void print_heading(const struct records *records)
{
	if (records->shows_flow)
		fprintf(records->out, "%3s %-41s\n", "CPU", "FUNCTION");
	else if (!records->is_quiet)
		fprintf(records->out, "%3s %6s %32s\n", "CPU", "ID", "FUNCTION:NAME");
}

static void print_flow(FILE *out, bool is_terminal, const dtrace_probedata_t *data)
{
	enum { COLUMN_END = 45 };
	const dtrace_probedesc_t *probe = data->dtpda_pdesc;
	const bool shows_name = data->dtpda_flow == DTRACEFLOW_NONE;
	const int width = print_names(out, is_terminal, "%3d %*s%s%s%s%s", data->dtpda_cpu,
				      data->dtpda_indent, "", data->dtpda_prefix, probe->dtpd_func,
				      shows_name ? ":" : "", shows_name ? probe->dtpd_name : "");

	fprintf(out, "%*s ", width < COLUMN_END ? COLUMN_END - width : 0, "");
}

/* These write backwards from end, and return the start. */
static char *put_text(char *end, const char *text, size_t limit)
{
	const size_t length = strnlen(text, limit);

	return memcpy(end - length, text, length);
}

static char *put_number(char *end, unsigned int number)
{
	do
		*--end = (char)('0' + number % 10);
	while (number /= 10);
	return end;
}

static char *widen(char *start, char *end, ptrdiff_t width)
{
	return end - start < width ? end - width : start;
}

/* As "%3d %6u %32s " would, which takes longer than all else that a short record needs. */
static void print_probe(FILE *out, bool is_terminal, const dtrace_probedata_t *data)
{
	enum { CPU_WIDTH = 3, ID_WIDTH = 6, NAME_WIDTH = 32 };
	const dtrace_probedesc_t *probe = data->dtpda_pdesc;
	char line[2 * sizeof("4294967295") + DTRACE_FUNCNAMELEN + DTRACE_NAMELEN + 2];
	char *const end = line + sizeof(line);

	memset(line, ' ', sizeof(line));

	char *start = put_text(end - 1, probe->dtpd_name, DTRACE_NAMELEN);

	*--start = ':';
	start = widen(put_text(start, probe->dtpd_func, DTRACE_FUNCNAMELEN), end - 1, NAME_WIDTH);
	start = widen(put_number(start - 1, probe->dtpd_id), start - 1, ID_WIDTH);
	start = widen(put_number(start - 1, (unsigned int)data->dtpda_cpu), start - 1, CPU_WIDTH);
	write_inertly(out, is_terminal, start, (size_t)(end - start));
}

int records_begin_firing(const dtrace_probedata_t *data, void *argument)
{
	struct records *records = argument;

	if (*records->interruptions > 1)
		return DTRACE_CONSUME_ABORT;
	if (records->may_have_moved)
		records->is_terminal = isatty(fileno(records->out));
	records->may_have_moved = false;
	if (!records->has_heading)
		print_heading(records);
	records->has_heading = true;
	if (records->shows_flow)
		print_flow(records->out, records->is_terminal, data);
	else if (!records->is_quiet)
		print_probe(records->out, records->is_terminal, data);
	return DTRACE_CONSUME_THIS;
}

int records_take_record(const dtrace_probedata_t *data, const dtrace_recdesc_t *record,
			void *argument)
{
	struct records *records = argument;

	if (!record) {
		if (!records->is_quiet)
			fputc('\n', records->out);
		return DTRACE_CONSUME_NEXT;
	}
	records->may_have_moved |= record->dtrd_action == DTRACEACT_FREOPEN;
	if (record->dtrd_action != DTRACEACT_EXIT)
		return DTRACE_CONSUME_THIS;
	memcpy(&records->exit_status, data->dtpda_data, sizeof(records->exit_status));
	return DTRACE_CONSUME_NEXT;
}
