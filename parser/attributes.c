/* Reading and writing stability attributes and versions. */
#include "parser/attributes.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/macros.h"
#include "parser/parser.h"

const char *stability_name(dtrace_stability_t stability)
{
	static const char *const names[] = { "Internal", "Private",  "Obsolete", "External",
					     "Unstable", "Evolving", "Stable",	 "Standard" };

	return stability < COUNT_OF(names) ? names[stability] : NULL;
}

const char *class_name(dtrace_class_t class)
{
	static const char *const names[] = {
		"Unknown", "CPU", "Platform", "Group", "ISA", "Common"
	};

	return class < COUNT_OF(names) ? names[class] : NULL;
}

static bool parse_part(const char **text, const char *(*name_of)(uint8_t), uint8_t *part)
{
	const size_t length = strcspn(*text, "/");

	if (**text == '\0')
		return true;
	for (*part = 0; name_of(*part); (*part)++) {
		if (strlen(name_of(*part)) == length &&
		    !strncasecmp(*text, name_of(*part), length)) {
			*text += length + ((*text)[length] == '/');
			return true;
		}
	}
	return false;
}

bool attributes_parse(const char *text, dtrace_attribute_t *attributes)
{
	dtrace_attribute_t parsed = ATTRIBUTES_HIGHEST;

	if (!parse_part(&text, stability_name, &parsed.dtat_name) ||
	    !parse_part(&text, stability_name, &parsed.dtat_data) ||
	    !parse_part(&text, class_name, &parsed.dtat_class) || *text != '\0')
		return false;
	*attributes = parsed;
	return true;
}

bool attributes_format(dtrace_attribute_t attributes, char text[ATTRIBUTES_TEXT_SIZE])
{
	const char *name = stability_name(attributes.dtat_name);
	const char *data = stability_name(attributes.dtat_data);
	const char *class = class_name(attributes.dtat_class);

	return name && data && class &&
	       snprintf(text, ATTRIBUTES_TEXT_SIZE, "%s/%s/%s", name, data, class) > 0;
}

dtrace_attribute_t attributes_min(dtrace_attribute_t a, dtrace_attribute_t b)
{
	return (dtrace_attribute_t){ (uint8_t)min_u64(a.dtat_name, b.dtat_name),
				     (uint8_t)min_u64(a.dtat_data, b.dtat_data),
				     (uint8_t)min_u64(a.dtat_class, b.dtat_class) };
}

bool attributes_below(dtrace_attribute_t attributes, dtrace_attribute_t minimum)
{
	return attributes.dtat_name < minimum.dtat_name ||
	       attributes.dtat_data < minimum.dtat_data ||
	       attributes.dtat_class < minimum.dtat_class;
}

bool version_parse(const char *text, uint32_t *version)
{
	static const unsigned long limits[] = { 0xff, 0xfff, 0xfff };
	uint32_t parts[COUNT_OF(limits)] = { 0 };

	for (size_t i = 0; i < COUNT_OF(limits) && isdigit((unsigned char)*text); i++) {
		char *end;
		const unsigned long part = strtoul(text, &end, 10);

		if (part > limits[i] || (*end != '\0' && *end != '.'))
			return false;
		parts[i] = (uint32_t)part;
		*version = D_VERSION(parts[0], parts[1], parts[2]);
		if (*end == '\0')
			return true;
		text = end + 1;
	}
	return false;
}
