/* Gives each line of the account once, to the shortfall handler and to JSON output. */
#include "libdtrace/account.h"

#include <stdarg.h>

#include "driver/driver.h"
#include "libdtrace/handle.h"

/* A generated script may have thousands of descriptions that match nothing. */
enum { LINES_MAX = 100 };

static void deliver(dtrace_hdl_t *dtp, const dtrace_shortfall_t *shortfall)
{
	const struct handlers *handlers = &dtp->handlers;

	if (!handlers->shortfall ||
	    handlers->shortfall(shortfall, handlers->shortfall_argument) == DTRACE_CONSUME_THIS)
		json_report_shortfall(dtp, shortfall);
}

void account_add(dtrace_hdl_t *dtp, pid_t pid, int signal, const char *format, ...)
{
	struct account *account = &dtp->account;
	char line[ERROR_MESSAGE_SIZE + sizeof("pid 2147483647: ")];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	if (table_get_name(&account->lines, line))
		return;
	if (account->lines.count >= LINES_MAX && !account->is_closed && !signal) {
		account->omitted++;
		return;
	}

	char *kept = arena_strdup(&dtp->arena, line);

	/* Without memory, the line may only be given again. */
	account->lines.arena = &dtp->arena;
	if (kept)
		(void)table_put_name(&account->lines, kept, kept);
	deliver(dtp, &(dtrace_shortfall_t){ pid, signal, line });
}

void account_close(dtrace_hdl_t *dtp)
{
	struct account *account = &dtp->account;
	int unused = 0;

	/* A DTrace kernel behind a vector does not know this request. */
	if (!account->is_closed)
		handle_ioctl(dtp, DRIVERIOC_ACCOUNT, &unused);
	processes_deliver_events(dtp);
	account->is_closed = true;
	if (account->omitted > 0)
		account_add(dtp, 0, 0, "the account has no room for %zu more line%s",
			    account->omitted, account->omitted == 1 ? "" : "s");
	report_drop_totals(dtp);
}
