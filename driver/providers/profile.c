/* The profile provider: tick-N and profile-N, made on demand from a rate or an interval. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/interval.h"
#include "base/prefix.h"
#include "driver/provider.h"

#define INTERVAL_MIN (SECOND / 5000)

static const char tick_prefix[] = "tick-";
static const char profile_prefix[] = "profile-";

bool probe_is_tick(const struct probe *probe)
{
	return probe->provider == &profile_provider &&
	       has_prefix(probe->fields[PROBE_NAME], tick_prefix);
}

/* 0 if the text is no interval. */
static uint64_t parse_interval(const char *text)
{
	char *suffix = NULL;
	const uint64_t number = isdigit((unsigned char)text[0]) ? strtoull(text, &suffix, 10) : 0;
	const int64_t interval = number > 0 ? interval_of(number, suffix) : 0;

	return interval > 0 ? (uint64_t)interval : 0;
}

static int offer(struct probe_table *table, const char *name, struct error *error)
{
	const bool is_tick = has_prefix(name, tick_prefix);

	if (!is_tick && !has_prefix(name, profile_prefix))
		return 0;

	const struct probe model = {
		.provider = &profile_provider,
		.fields = { profile_provider.name, "", "", name },
		.data = parse_interval(strchr(name, '-') + 1),
		.engines = EVERY_ENGINE,
		.needs_process = !is_tick,
	};

	if (model.data < INTERVAL_MIN || probe_ensure(table, &model))
		return 0;
	return error_no_memory(error);
}

static int populate(struct probe_table *table, struct error *error)
{
	static const char *const names[] = {
		"profile-97",	"profile-199",	"profile-499", "profile-997", "profile-1999",
		"profile-4001", "profile-4999", "tick-1",      "tick-10",     "tick-100",
		"tick-500",	"tick-1000",	"tick-5000",
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (offer(table, names[i], error) != 0)
			return -1;
	return 0;
}

static int provide(struct driver *driver, struct probe_table *table,
		   const struct dof_probe_pattern *pattern, struct error *error)
{
	(void)driver;
	if (!probe_glob(pattern->provider, profile_provider.name))
		return 0;
	return offer(table, pattern->name, error);
}

const struct provider profile_provider = {
	.name = "profile",
	.attributes = {
		PROVIDER_ATTRIBUTE(EVOLVING, COMMON),
		PROVIDER_ATTRIBUTE(UNSTABLE, UNKNOWN),
		PROVIDER_ATTRIBUTE(PRIVATE, UNKNOWN),
		PROVIDER_ATTRIBUTE(EVOLVING, COMMON),
		PROVIDER_ATTRIBUTE(EVOLVING, COMMON),
	},
	.privileges = DTRACE_PRIV_KERNEL | DTRACE_PRIV_USER,
	.populate = populate,
	.provide = provide,
};
