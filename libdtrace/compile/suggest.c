/* Finds what a probe description that matches nothing may have meant. */
#include <stddef.h>
#include <string.h>

#include "libdtrace/compile/compiler.h"

/* illumos's system calls that Linux has under names too different for spelling to find. */
static const char *const renamed_calls[][2] = {
	{ "exece", "execve" },
	{ "forksys", "clone" },
	{ "fork1", "clone" },
	{ "rexit", "exit_group" },
	{ "pollsys", "poll" },
	{ "so_socket", "socket" },
	{ "lwp_park", "futex" },
	{ "lwp_create", "clone" },
	{ "lwp_exit", "exit" },
	{ "llseek", "lseek" },
	{ "waitsys", "wait4" },
	{ "sigaction", "rt_sigaction" },
	{ "lwp_sigmask", "rt_sigprocmask" },
	{ "lwp_kill", "tgkill" },
	{ "fdsync", "fsync" },
	{ "yield", "sched_yield" },
	{ "pread", "pread64" },
	{ "pwrite", "pwrite64" },
	{ "send", "sendto" },
	{ "recv", "recvfrom" },
	{ "fstatat", "newfstatat" },
	{ "fstatat64", "newfstatat" },
	{ "gtime", "time" },
};

/* A pattern's fields, from the likeliest to be wrong to the least. */
static const size_t field_offsets[] = {
	offsetof(dtrace_probedesc_t, dtpd_func),
	offsetof(dtrace_probedesc_t, dtpd_name),
	offsetof(dtrace_probedesc_t, dtpd_provider),
	offsetof(dtrace_probedesc_t, dtpd_mod),
};

struct search {
	struct spelling spelling;
	size_t offset;
};

static int offer_probe(dtrace_hdl_t *dtp, const dtrace_probedesc_t *probe, void *argument)
{
	struct search *search = argument;

	(void)dtp;
	spelling_offer(&search->spelling, (const char *)probe + search->offset);
	return 0;
}

static bool advise_renamed(const dtrace_probedesc_t *pattern, char advice[SPELLING_ADVICE_SIZE])
{
	for (size_t i = 0;
	     i < COUNT_OF(renamed_calls) && strcmp(pattern->dtpd_provider, "syscall") == 0; i++) {
		if (strcmp(pattern->dtpd_func, renamed_calls[i][0]) == 0)
			return snprintf(advice, SPELLING_ADVICE_SIZE, "did you mean '%s'?",
					renamed_calls[i][1]) > 0;
	}
	return false;
}

static int stop_at_first(dtrace_hdl_t *dtp, const dtrace_probedesc_t *probe, void *found)
{
	(void)dtp, (void)probe;
	*(bool *)found = true;
	return 1;
}

static bool advise_if_matched(dtrace_hdl_t *dtp, const char *const fields[4],
			      char advice[SPELLING_ADVICE_SIZE])
{
	dtrace_probedesc_t guess = { .dtpd_id = DTRACE_IDNONE };
	char of_target[DTRACE_PROVNAMELEN];
	bool found = false;

	snprintf(guess.dtpd_provider, sizeof(guess.dtpd_provider), "%.*s", DTRACE_PROVNAMELEN - 1,
		 fields[0]);
	snprintf(guess.dtpd_mod, sizeof(guess.dtpd_mod), "%.*s", DTRACE_MODNAMELEN - 1, fields[1]);
	snprintf(guess.dtpd_func, sizeof(guess.dtpd_func), "%.*s", DTRACE_FUNCNAMELEN - 1,
		 fields[2]);
	snprintf(guess.dtpd_name, sizeof(guess.dtpd_name), "%.*s", DTRACE_NAMELEN - 1, fields[3]);
	dtrace_probe_iter(dtp, &guess, stop_at_first, &found);
	snprintf(of_target, sizeof(of_target), "pid%d", (int)dtp->target);
	return found && snprintf(advice, SPELLING_ADVICE_SIZE, "did you mean '%s:%s:%s:%s'?",
				 strcmp(guess.dtpd_provider, of_target) == 0 ? "pid$target"
									     : guess.dtpd_provider,
				 guess.dtpd_mod, guess.dtpd_func, guess.dtpd_name) > 0;
}

/* A short description is filled from the right, so a missing colon leaves it with no provider. */
static bool advise_shifted(dtrace_hdl_t *dtp, const dtrace_probedesc_t *pattern,
			   char advice[SPELLING_ADVICE_SIZE])
{
	const char *first = pattern->dtpd_mod, *second = pattern->dtpd_func,
		   *last = pattern->dtpd_name;
	const char *const guesses[][4] = {
		{ first, "", second, last },
		{ first, second, last, "entry" },
		{ first[0] ? "" : second, "", "", last },
		{ first[0] ? "" : second, "", last, "entry" },
	};

	for (size_t i = 0; i < COUNT_OF(guesses) && !pattern->dtpd_provider[0]; i++) {
		if (guesses[i][0][0] && advise_if_matched(dtp, guesses[i], advice))
			return true;
	}
	return false;
}

static bool advise_library(dtrace_hdl_t *dtp, const dtrace_probedesc_t *pattern,
			   char advice[SPELLING_ADVICE_SIZE])
{
	char module[sizeof("lib") + DTRACE_MODNAMELEN];
	const char *const guess[] = { pattern->dtpd_provider, module, pattern->dtpd_func,
				      pattern->dtpd_name };

	snprintf(module, sizeof(module), "lib%s", pattern->dtpd_mod);
	return pattern->dtpd_mod[0] && advise_if_matched(dtp, guess, advice);
}

static bool advise_quoting(const dtrace_probedesc_t *pattern, char advice[SPELLING_ADVICE_SIZE])
{
	return strcmp(pattern->dtpd_provider, "pid") == 0 &&
	       snprintf(advice, SPELLING_ADVICE_SIZE,
			"did you mean 'pid$target'? A shell removes $target unless it is in single "
			"quotes") > 0;
}

/* Opens up one field at a time, and ranks what the probes that then match have there. */
void advise_probe(dtrace_hdl_t *dtp, const dtrace_probedesc_t *pattern,
		  char advice[SPELLING_ADVICE_SIZE])
{
	if (advise_renamed(pattern, advice) || advise_quoting(pattern, advice) ||
	    advise_shifted(dtp, pattern, advice) || advise_library(dtp, pattern, advice))
		return;
	for (size_t i = 0; i < COUNT_OF(field_offsets) && advice[0] == '\0'; i++) {
		struct search search = { .spelling.wanted =
						 (const char *)pattern + field_offsets[i],
					 .offset = field_offsets[i] };
		dtrace_probedesc_t wider = *pattern;

		if (search.spelling.wanted[0] == '\0')
			continue;
		((char *)&wider)[search.offset] = '\0';
		dtrace_probe_iter(dtp, &wider, offer_probe, &search);
		spelling_advise(&search.spelling, "", advice);
	}
}
