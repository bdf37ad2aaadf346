/* Enables the programs, and runs them until they exit, their processes end, or a signal comes. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>

#include "base/description.h"
#include "cmd/hints.h"
#include "cmd/messages.h"
#include "cmd/records.h"
#include "cmd/session.h"

/* The first signal ends tracing in good order. A second gives up on the output too. */
static volatile sig_atomic_t interruptions;

static void note_interruption(int number)
{
	(void)number;
	interruptions = interruptions + 1;
}

static void catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	const struct sigaction action = { .sa_handler = note_interruption, .sa_flags = SA_RESTART };
	struct sigaction before;

	for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++) {
		sigaction(numbers[i], &action, &before);
		/* nohup must still work. */
		if (numbers[i] == SIGHUP && before.sa_handler == SIG_IGN)
			sigaction(SIGHUP, &before, NULL);
	}
}

/* -s, or the one long flag that names a program. */
static bool is_file(const struct flag *program)
{
	return program->letter == 's' || program->letter > UCHAR_MAX;
}

static const char *kind_of(const struct flag *program)
{
	return is_file(program) ? "script" : "description";
}

/* A clause is named by what comes before its predicate and actions. */
static int name_length(const struct flag *program)
{
	const char *text = program->value, *end = text + strlen(text), *at = text;

	if (is_file(program))
		return (int)(end - text);
	/* The name of a function may hold a slash or a brace too. */
	do {
		at += strspn(at, ", \t\n");
		at += description_length(at, (size_t)(end - at), strcspn(at, ", \t\n{/;"),
					 program->letter == 'n');
	} while (at[strspn(at, " \t\n")] == ',');
	return (int)(at + strcspn(at, "{/;") - text);
}

static enum status enable_program(const struct session *session, size_t index,
				  unsigned int *matches)
{
	const struct flag *flag = &session->arguments->programs.items[index];
	dtrace_proginfo_t info;

	if (session->arguments->compile_only) {
		dtrace_program_info(session->dtp, session->programs[index], &info);
	} else if (dtrace_program_exec(session->dtp, session->programs[index], &info) < 0) {
		return fail_with_handle(session->dtp, "failed to enable '%.*s'", name_length(flag),
					flag->value);
	} else {
		if (session->arguments->mode != MODE_TEST)
			remark(session->dtp, "%s '%.*s' matched %u probe%s", kind_of(flag),
			       name_length(flag), flag->value, info.dpi_matches,
			       info.dpi_matches == 1 ? "" : "s");
		*matches += info.dpi_matches;
	}
	if (session->arguments->is_verbose) {
		FILE *out = prints_text(session->dtp) ? session->out : stderr;

		fprintf(out, "\nStability attributes for %s %.*s:\n", kind_of(flag),
			name_length(flag), flag->value);
		print_attributes(out, "Minimum Probe Description", info.dpi_descattr);
		print_attributes(out, "Minimum Statement", info.dpi_stmtattr);
		fputc('\n', out);
	}
	return STATUS_SUCCESS;
}

static enum status enable_programs(const struct session *session)
{
	const struct arguments *arguments = session->arguments;
	unsigned int matches = 0;

	for (size_t i = 0; i < arguments->programs.count; i++) {
		if (enable_program(session, i, &matches) != STATUS_SUCCESS)
			return STATUS_FAILURE;
	}
	/* Other tracers take their program after -e. */
	if (arguments->compile_only && arguments->programs.count == 0 && arguments->macro_count > 1)
		complain("-e only compiles what -s or -n gives it; a clause goes after -n");
	if (matches > 0 || arguments->compile_only || (arguments->compile_flags & DTRACE_C_ZDEFS))
		return STATUS_SUCCESS;
	complain("no probes %s", arguments->programs.count > 0 ? "matched" : "specified");
	if (arguments->programs.count == 0)
		hint_at_no_program(arguments);
	return STATUS_FAILURE;
}

static void report_size(const char *what, dtrace_optval_t asked, dtrace_optval_t given)
{
	const char *unit = " kmgt";

	(void)asked;
	for (; given > 0 && given % 1024 == 0 && unit[1] != '\0'; unit++)
		given /= 1024;
	complain("%s lowered to %lld%c%s", what, (long long)given, *unit,
		 *unit == ' ' ? "bytes" : "");
}

static void report_rate(const char *what, dtrace_optval_t asked, dtrace_optval_t given)
{
	const long long second = 1000000000;
	const char *change = given > asked ? "reduced" : "increased";

	if (given > 0 && given <= second && second % given == 0)
		complain("%s %s to %lld hz", what, change, second / given);
	else if (given % second == 0)
		complain("%s %s to once every %lld seconds", what, change, given / second);
	else
		complain("%s %s to once every %lld nanoseconds", what, change, (long long)given);
}

/* Starts tracing, and says where the driver did not grant what was asked. */
static enum status start(dtrace_hdl_t *dtp)
{
	struct {
		const char *option;
		const char *what;
		void (*report)(const char *what, dtrace_optval_t asked, dtrace_optval_t given);
		dtrace_optval_t asked;
	} requests[] = {
		{ "bufsize", "buffer size", report_size, 0 },
		{ "aggsize", "aggregation size", report_size, 0 },
		{ "specsize", "speculation size", report_size, 0 },
		{ "dynvarsize", "dynamic variable size", report_size, 0 },
		{ "cleanrate", "cleaning rate", report_rate, 0 },
		{ "statusrate", "status rate", report_rate, 0 },
	};
	const size_t count = sizeof(requests) / sizeof(requests[0]);

	for (size_t i = 0; i < count; i++)
		dtrace_getopt(dtp, requests[i].option, &requests[i].asked);
	if (dtrace_go(dtp) < 0)
		return fail_with_handle(dtp, "could not enable tracing");
	for (size_t i = 0; i < count; i++) {
		const dtrace_optval_t asked = requests[i].asked;
		dtrace_optval_t given = 0;

		dtrace_getopt(dtp, requests[i].option, &given);
		if (asked > 0 && given > 0 &&
		    (requests[i].report == report_size ? given + 8 <= asked : given != asked))
			requests[i].report(requests[i].what, asked, given);
	}
	if (option_is_on(dtp, "destructive"))
		remark(dtp, "allowing destructive actions");
	return STATUS_SUCCESS;
}

static bool processes_have_ended(const struct session *session)
{
	const size_t count = session->arguments->processes.count;

	for (size_t i = 0; i < count; i++) {
		if (dtrace_proc_info(session->processes[i])->dtpi_state == DTRACE_PROC_LIVE)
			return false;
	}
	return count > 0;
}

static enum status consume_to_the_end(const struct session *session, struct records *records)
{
	dtrace_hdl_t *dtp = session->dtp;

	for (dtrace_workstatus_t work = DTRACE_WORKSTATUS_OKAY; work != DTRACE_WORKSTATUS_DONE;) {
		if (!interruptions)
			dtrace_sleep(dtp);

		const bool is_interrupted = interruptions > 0;

		/* The terminal has echoed ^C on the current line. A replay would not print this. */
		if (is_interrupted && prints_text(dtp) && !session->arguments->recording_path)
			fputc('\n', session->out);
		if ((is_interrupted || processes_have_ended(session)) && dtrace_stop(dtp) < 0)
			return fail_with_handle(dtp, "couldn't stop tracing");
		work = dtrace_work(dtp, session->out, records_begin_firing, records_take_record,
				   records);
		if (interruptions > 1)
			return STATUS_SUCCESS;
		if (work == DTRACE_WORKSTATUS_ERROR && dtrace_errno(dtp) == EIO &&
		    dtrace_status(dtp) == DTRACE_STATUS_STOPPED) {
			complain("%s", dtrace_errmsg(dtp, EIO));
			records->exit_status = STATUS_FAILURE;
			break;
		}
		if (work == DTRACE_WORKSTATUS_ERROR)
			return fail_with_handle(dtp, "processing aborted");
		if (fflush(session->out) != 0 || ferror(session->out))
			return fail_with_errno("failed to write output");
		if (work != DTRACE_WORKSTATUS_DONE)
			account_warn(&records->account);
	}
	return STATUS_SUCCESS;
}

static int run_to_the_end(struct session *session, struct records *records)
{
	if (start(session->dtp) != STATUS_SUCCESS)
		return STATUS_FAILURE;
	for (size_t i = 0; i < session->arguments->processes.count; i++)
		dtrace_proc_continue(session->dtp, session->processes[i]);
	if (consume_to_the_end(session, records) != STATUS_SUCCESS)
		return STATUS_FAILURE;
	if (prints_text(session->dtp))
		fputc('\n', session->out);
	if (interruptions <= 1 && dtrace_aggregate_print(session->dtp, session->out, NULL) < 0)
		return fail_with_handle(session->dtp, "failed to print aggregations");
	/* Closing the handle may take a while. */
	if (fflush(session->out) != 0)
		return fail_with_errno("failed to write output");
	return records->exit_status;
}

int trace(struct session *session)
{
	struct records records = { .dtp = session->dtp,
				   .out = session->out,
				   .is_terminal = session->is_terminal,
				   .interruptions = &interruptions };

	if (enable_programs(session) != STATUS_SUCCESS)
		return STATUS_FAILURE;
	if (session->arguments->compile_only)
		return STATUS_SUCCESS;
	if (records_listen(&records) < 0)
		return fail_with_handle(session->dtp, "failed to establish handlers");
	catch_signals();

	const int status = run_to_the_end(session, &records);

	fflush(session->out);
	account_give(&records.account);
	return status;
}
