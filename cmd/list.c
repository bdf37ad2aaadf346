/* dtrace -l, and the stability reports of -v. */
#include <errno.h>

#include "cmd/messages.h"
#include "cmd/session.h"

struct listing {
	dtrace_id_t last; /* that was printed */
	struct session *session;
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

static void print_details(dtrace_hdl_t *dtp, FILE *out, bool is_terminal,
			  const dtrace_probeinfo_t *info)
{
	char name[DTRACE_ARGTYPELEN];

	print_attributes(out, "Probe Description", info->dtp_attr);
	print_attributes(out, "Argument", info->dtp_arga);
	fputs("\n\tArgument Types\n", out);
	for (int i = 0; i < info->dtp_argc; i++)
		print_names(out, is_terminal, "\t\targs[%d]: %s\n", i,
			    dtrace_type_name(dtp, &info->dtp_argv[i], name, sizeof(name)));
	fputs(info->dtp_argc == 0 ? "\t\tNone\n\n" : "\n", out);
}

static int print_probe(dtrace_hdl_t *dtp, const dtrace_probedesc_t *probe, void *argument)
{
	struct listing *listing = argument;
	struct session *session = listing->session;
	dtrace_probeinfo_t info;

	listing->last = probe->dtpd_id;
	print_names(session->out, session->is_terminal, "%5u %10s %17s %33s %s\n", probe->dtpd_id,
		    probe->dtpd_provider, probe->dtpd_mod, probe->dtpd_func, probe->dtpd_name);
	if (session->arguments->is_verbose && dtrace_probe_info(dtp, probe, &info) == 0)
		print_details(dtp, session->out, session->is_terminal, &info);
	if (ferror(session->out) && !session->write_error)
		session->write_error = errno;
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
		if (!(listing->session->arguments->compile_flags & DTRACE_C_ZDEFS))
			listing->status = STATUS_FAILURE;
		fail_with_handle(dtp, "failed to match %s:%s:%s:%s", pattern->dtpd_provider,
				 pattern->dtpd_mod, pattern->dtpd_func, pattern->dtpd_name);
	}
	return 0;
}

int list_probes(struct session *session)
{
	const struct arguments *arguments = session->arguments;
	const dtrace_probedesc_t everything = { 0 };
	dtrace_probedesc_t probe;
	struct listing listing = { .session = session };
	dtrace_hdl_t *dtp = session->dtp;

	/* A pid probe exists only once a description has called for it. */
	if (arguments->processes.count > 0 && dtrace_setopt(dtp, "impliedpid", NULL) < 0)
		return fail_with_handle(dtp, "failed to list probes");
	fprintf(session->out, "%5s %10s %17s %33s %s\n", "ID", "PROVIDER", "MODULE", "FUNCTION",
		"NAME");
	for (size_t i = 0; i < arguments->programs.count; i++) {
		if (dtrace_stmt_iter(dtp, session->programs[i], list_statement, &listing) < 0)
			return fail_with_handle(dtp, "failed to list probes");
	}
	if (arguments->programs.count > 0)
		return listing.status;
	if (dtrace_probe_iter(dtp, &everything, print_probe, &listing) < 0)
		return fail_with_handle(dtp, "failed to list probes");
	/* fbt and sdt probes match only what no other does, so they are reached by their ids. */
	while (dtrace_id2desc(dtp, listing.last + 1, &probe) == 0 &&
	       print_probe(dtp, &probe, &listing) == 0)
		continue;
	return listing.status;
}
