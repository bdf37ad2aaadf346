/* The static probes that a runtime fires only if it was started with some switch. */
#include <string.h>

#include "driver/user/user.h"
#include "object/proc.h"

static const struct runtime_switch {
	const char *provider;
	const char *names[5]; /* globs */
	const char *signs[2]; /* either, in the command line or the environment, turns it on */
	const char *remedy;
} switches[] = {
	{ "php",
	  { "compile-file-*", "execute-*", "function-*", "error" },
	  { "USE_ZEND_DTRACE=1" },
	  "PHP needs USE_ZEND_DTRACE=1 in its environment" },
	{ "hotspot",
	  { "method-entry", "method-return" },
	  { "+DTraceMethodProbes", "+ExtendedDTraceProbes" },
	  "the JVM needs -XX:+DTraceMethodProbes" },
	{ "hotspot",
	  { "object-alloc" },
	  { "+DTraceAllocProbes", "+ExtendedDTraceProbes" },
	  "the JVM needs -XX:+DTraceAllocProbes" },
	{ "hotspot",
	  { "monitor-*" },
	  { "+DTraceMonitorProbes", "+ExtendedDTraceProbes" },
	  "the JVM needs -XX:+DTraceMonitorProbes" },
};

static bool governs(const struct runtime_switch *row, const struct note *note)
{
	for (size_t i = 0; i < COUNT_OF(row->names) && row->names[i]; i++)
		if (strcmp(row->provider, note->provider) == 0 &&
		    probe_glob(row->names[i], note->name))
			return true;
	return false;
}

static bool file_shows(const struct runtime_switch *row, pid_t pid, const char *name)
{
	struct buffer text = { 0 };
	bool is_shown = false;

	proc_read(pid, name, &text);
	for (size_t i = 0; i < COUNT_OF(row->signs) && row->signs[i]; i++)
		is_shown |= memmem(buffer_text(&text), text.size, row->signs[i],
				   strlen(row->signs[i])) != NULL;
	buffer_free(&text);
	return is_shown;
}

const char *missing_runtime_switch(pid_t pid, const struct note *note)
{
	for (const struct runtime_switch *row = switches; row < switches + COUNT_OF(switches);
	     row++)
		if (governs(row, note))
			return file_shows(row, pid, "cmdline") || file_shows(row, pid, "environ")
				       ? NULL
				       : row->remedy;
	return NULL;
}
