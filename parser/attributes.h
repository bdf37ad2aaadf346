/* Stability attributes and versions: their text, and how they combine. */
#ifndef PARSER_ATTRIBUTES_H
#define PARSER_ATTRIBUTES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/dtrace.h>

#define ATTRIBUTES(name, data, class)                                                              \
	((dtrace_attribute_t){ DTRACE_STABILITY_##name, DTRACE_STABILITY_##data,                   \
			       DTRACE_CLASS_##class })
#define ATTRIBUTES_STABLE ATTRIBUTES(STABLE, STABLE, COMMON)
#define ATTRIBUTES_PRIVATE ATTRIBUTES(PRIVATE, PRIVATE, UNKNOWN)
#define ATTRIBUTES_HIGHEST ATTRIBUTES(STANDARD, STANDARD, COMMON)

enum { ATTRIBUTES_TEXT_SIZE = 64 };

/* NULL for a number out of range. */
const char *stability_name(dtrace_stability_t stability);
const char *class_name(dtrace_class_t class);

/* Reads "Name/Data/Class" in any case. Parts left off at the end are the highest. */
bool attributes_parse(const char *text, dtrace_attribute_t *attributes);
/* False if a part is out of range. */
bool attributes_format(dtrace_attribute_t attributes, char text[ATTRIBUTES_TEXT_SIZE]);
dtrace_attribute_t attributes_min(dtrace_attribute_t a, dtrace_attribute_t b);
bool attributes_below(dtrace_attribute_t attributes, dtrace_attribute_t minimum);

/* Reads "major[.minor[.micro]]" into the form that D_VERSION gives. */
bool version_parse(const char *text, uint32_t *version);

#endif
