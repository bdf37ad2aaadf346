/* Reads and writes the values of options: flags, counts, sizes, rates and words. */
#include "libdtrace/option_values.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/interval.h"

int find_word(const char *text, const char *const *words)
{
	for (int i = 0; text && words[i]; i++) {
		if (strcasecmp(text, words[i]) == 0)
			return i;
	}
	return -1;
}

/* Reads a number with no sign, and returns what follows it; NULL if there is no number. */
static const char *parse_number(const char *text, dtrace_optval_t *number)
{
	char *end;

	if (!text || !isdigit((unsigned char)text[0]))
		return NULL;
	errno = 0;
	*number = strtoll(text, &end, 0);
	return errno ? NULL : end;
}

bool parse_plain(const char *text, dtrace_optval_t *value)
{
	static const char *const yes[] = { "yes", "enable", "enabled", "true", "on", "set", NULL };
	static const char *const no[] = { "no",	 "disable", "disabled", "false",
					  "off", "unset",   "",		NULL };

	*value = find_word(text, no) < 0 ? 0 : DTRACEOPT_UNSET;
	if (!text || *value == DTRACEOPT_UNSET || find_word(text, yes) >= 0)
		return true;

	const char *rest = parse_number(text, value);

	return rest && *rest == '\0';
}

bool parse_size(const char *text, dtrace_optval_t *value)
{
	static const char *const suffixes[] = { "", "k", "m", "g", "t", NULL };
	const int power = find_word(parse_number(text, value), suffixes);

	return power >= 0 && !__builtin_mul_overflow(*value, INT64_C(1) << (10 * power), value);
}

bool parse_string_size(const char *text, dtrace_optval_t *value)
{
	return parse_size(text, value) && *value > 0 && *value <= UINT32_MAX;
}

bool parse_rate(const char *text, dtrace_optval_t *value)
{
	const char *unit = parse_number(text, value);

	if (!unit)
		return false;
	*value = interval_of((uint64_t)*value, unit);
	return *value >= 0;
}

static const char *const buffer_policies[] = { [DTRACEOPT_BUFPOLICY_RING] = "ring",
					       [DTRACEOPT_BUFPOLICY_FILL] = "fill",
					       [DTRACEOPT_BUFPOLICY_SWITCH] = "switch",
					       NULL };

bool parse_policy(const char *text, dtrace_optval_t *value)
{
	*value = find_word(text, buffer_policies);
	return *value >= 0;
}

static const char *const resize_policies[] = {
	[DTRACEOPT_BUFRESIZE_AUTO] = "auto", [DTRACEOPT_BUFRESIZE_MANUAL] = "manual", NULL
};

bool parse_resize(const char *text, dtrace_optval_t *value)
{
	*value = find_word(text, resize_policies);
	return *value >= 0;
}

void spell_option_value(option_parser *parse, dtrace_optval_t value, char text[OPTION_TEXT_SIZE])
{
	const char *const *words = parse == parse_policy ? buffer_policies : NULL;

	if (parse == parse_resize)
		words = resize_policies;
	snprintf(text, OPTION_TEXT_SIZE, "%lld%s", (long long)value,
		 parse == parse_rate ? "ns" : "");
	for (dtrace_optval_t i = 0; words && words[i]; i++) {
		if (i == value)
			snprintf(text, OPTION_TEXT_SIZE, "%s", words[i]);
	}
}
