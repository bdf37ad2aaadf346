/* dtrace(1). Everything here goes through libdtrace's public headers. */
#include <string.h>

#include "cmd/build.h"
#include "cmd/dump.h"
#include "cmd/files.h"
#include "cmd/messages.h"
#include "cmd/session.h"
#include "cmd/test.h"
#include "cmd/usage.h"

static int emit_dof(struct session *session)
{
	const struct arguments *arguments = session->arguments;
	enum status status = STATUS_SUCCESS;

	if (arguments->programs.count == 0)
		return usage_error("--emit-dof requires one or more scripts or enabling options");

	dof_hdr_t *image =
		dtrace_dof_combine(session->dtp, session->programs, arguments->programs.count);

	if (!image)
		return fail_with_handle(session->dtp, "failed to create DOF image for '%s'",
					arguments->dof_path);
	if (strcmp(arguments->dof_path, "-") == 0)
		fwrite(image, 1, image->dofh_filesz, session->out);
	else if (replace_file(arguments->dof_path, image, image->dofh_filesz) < 0)
		status = fail_with_errno("failed to write %s", arguments->dof_path);
	dtrace_dof_destroy(session->dtp, image);
	return status;
}

static int run(const struct arguments *arguments)
{
	switch (arguments->mode) {
	case MODE_LIST:
		return session_run(arguments, list_probes);
	case MODE_EMIT_DOF:
		return session_run(arguments, emit_dof);
	case MODE_HEADER:
	case MODE_OBJECT:
		return session_run(arguments, build_probes);
	case MODE_DUMP_DOF:
		return dump_dof(arguments);
	case MODE_TEST:
		return run_tests(arguments);
	case MODE_VERSION:
		printf("dtrace: %s\n", _dtrace_version);
		break;
	case MODE_RELEASE:
		printf("dtrace %s (%s)\n", DTRACE_RELEASE, _dtrace_version);
		break;
	case MODE_OPTIONS:
		print_options(stdout);
		break;
	case MODE_HELP:
		print_usage(stdout);
		break;
	default:
		return session_run(arguments, trace);
	}
	return fflush(stdout) == 0 && !ferror(stdout) ? STATUS_SUCCESS
						      : fail_with_errno("failed to write output");
}

int main(int argc, char **argv)
{
	struct arguments arguments = { 0 };
	int status = arguments_read(&arguments, argc, argv);

	survive_failed_writes();
	if (status == STATUS_SUCCESS)
		status = run(&arguments);
	arguments_free(&arguments);
	return status;
}
