/* dtrace -l, and the stability reports of -v. */
#include <string.h>

#include "cmd/messages.h"
#include "cmd/session.h"

struct listing {
	const struct session *session;
	const dtrace_ecbdesc_t *previous;
	enum status status;
};

void print_attributes(FILE *out, const char *title, dtrace_attribute_t attributes)
{
	fprintf(out, "\n\t%s Attributes\n", title);
	fprintf(out, "\t\tIdentifier Names: %s\n", dtrace_stability_name(attributes.dtat_name));
	fprintf(out, "\t\tData Semantics:   %s\n", dtrace_stability_name(attributes.dtat_data));
	fprintf(out, "\t\tDependency Class: %s\n", dtrace_class_name(attributes.dtat_class));
}

static void print_details(dtrace_hdl_t *dtp, FILE *out, const dtrace_probeinfo_t *info)
{
	char name[DTRACE_ARGTYPELEN];

	print_attributes(out, "Probe Description", info->dtp_attr);
	print_attributes(out, "Argument", info->dtp_arga);
	fputs("\n\tArgument Types\n", out);
	for (int i = 0; i < info->dtp_argc; i++)
		fprintf(out, "\t\targs[%d]: %s\n", i,
			dtrace_type_name(dtp, &info->dtp_argv[i], name, sizeof(name)));
	fputs(info->dtp_argc == 0 ? "\t\tNone\n\n" : "\n", out);
}

static int print_probe(dtrace_hdl_t *dtp, const dtrace_probedesc_t *probe, void *argument)
{
	const struct session *session = ((const struct listing *)argument)->session;
	dtrace_probeinfo_t info;

	fprintf(session->out, "%5u %10s %17s %33s %s\n", probe->dtpd_id, probe->dtpd_provider,
		probe->dtpd_mod, probe->dtpd_func, probe->dtpd_name);
	if (session->arguments->is_verbose && dtrace_probe_info(dtp, probe, &info) == 0)
		print_details(dtp, session->out, &info);
	return ferror(session->out);
}

static int list_statement(dtrace_hdl_t *dtp, dtrace_prog_t *program, dtrace_stmtdesc_t *statement,
			  void *argument)
{
	struct listing *listing = argument;
	const dtrace_probedesc_t *pattern = &statement->dtsd_ecbdesc->dted_probe;

	(void)program;
	if (statement->dtsd_ecbdesc == listing->previous)
		return 0;
	listing->previous = statement->dtsd_ecbdesc;
	if (dtrace_probe_iter(dtp, pattern, print_probe, listing) < 0) {
		fflush(listing->session->out);
		listing->status =
			fail_with_handle(dtp, "failed to match %s:%s:%s:%s", pattern->dtpd_provider,
					 pattern->dtpd_mod, pattern->dtpd_func, pattern->dtpd_name);
	}
	return 0;
}

static int stop_at_first(dtrace_hdl_t *dtp, const dtrace_probedesc_t *probe, void *argument)
{
	(void)dtp, (void)probe, (void)argument;
	return 1;
}

/* pid probes exist only once they have been asked for. */
static enum status ask_for_pid_probes(dtrace_hdl_t *dtp, const struct ps_prochandle *process)
{
	static const char *const names[] = { "entry", "return" };
	dtrace_probedesc_t pattern = { 0 };

	snprintf(pattern.dtpd_provider, sizeof(pattern.dtpd_provider), "pid%d",
		 (int)dtrace_proc_info(process)->dtpi_pid);
	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++) {
		snprintf(pattern.dtpd_name, sizeof(pattern.dtpd_name), "%s", names[i]);
		if (dtrace_probe_iter(dtp, &pattern, stop_at_first, NULL) < 0 &&
		    dtrace_errno(dtp) != EDT_NOPROBE)
			return fail_with_handle(dtp, "failed to list the probes of %s",
						pattern.dtpd_provider);
	}
	return STATUS_SUCCESS;
}

int list_probes(struct session *session)
{
	const struct arguments *arguments = session->arguments;
	struct listing listing = { .session = session };
	dtrace_hdl_t *dtp = session->dtp;

	for (size_t i = 0; i < arguments->processes.count; i++) {
		if (ask_for_pid_probes(dtp, session->processes[i]) != STATUS_SUCCESS)
			return STATUS_FAILURE;
	}
	fprintf(session->out, "%5s %10s %17s %33s %s\n", "ID", "PROVIDER", "MODULE", "FUNCTION",
		"NAME");
	for (size_t i = 0; i < arguments->programs.count; i++) {
		if (dtrace_stmt_iter(dtp, session->programs[i], list_statement, &listing) < 0)
			return fail_with_handle(dtp, "failed to list probes");
	}
	if (arguments->programs.count == 0 &&
	    dtrace_probe_iter(dtp, NULL, print_probe, &listing) < 0)
		return fail_with_handle(dtp, "failed to list probes");
	return listing.status;
}
