/* Probe descriptions and stability attributes: their text, and what the driver says of them. */
#include <errno.h>
#include <string.h>

#include "base/glob.h"
#include "libdtrace/compile/compiler.h"
#include "parser/attributes.h"

static void bind_field(char *field, size_t size, const char *text, pid_t target)
{
	const char *mark = strstr(text, DOF_TARGET_SYMBOL);
	char bound[DESCRIPTION_SIZE_MAX];

	if (mark)
		snprintf(bound, sizeof(bound), "%.*s%d%s", (int)(mark - text), text, (int)target,
			 mark + strlen(DOF_TARGET_SYMBOL));
	glob_fit(field, size, mark ? bound : text);
}

dtrace_probedesc_t driver_pattern(const dtrace_hdl_t *dtp, const struct probe_name *probe)
{
	dtrace_probedesc_t pattern = { .dtpd_id = probe->id };

	bind_field(pattern.dtpd_provider, sizeof(pattern.dtpd_provider), probe->provider,
		   dtp->target);
	bind_field(pattern.dtpd_mod, sizeof(pattern.dtpd_mod), probe->module, dtp->target);
	bind_field(pattern.dtpd_func, sizeof(pattern.dtpd_func), probe->function, dtp->target);
	bind_field(pattern.dtpd_name, sizeof(pattern.dtpd_name), probe->name, dtp->target);
	return pattern;
}

int dtrace_xstr2desc(dtrace_hdl_t *dtp, dtrace_probespec_t spec, const char *text, int argc,
		     char *const argv[], dtrace_probedesc_t *probe)
{
	struct compiler *compiler = dtp->compiler;
	struct probe_name name;

	if (!text || !probe || spec < DTRACE_PROBESPEC_PROVIDER || spec > DTRACE_PROBESPEC_NAME ||
	    argc < 0)
		return handle_fail_code(dtp, EINVAL);
	if (start_parser(compiler) < 0)
		return -1;

	const struct source source = { .text = text,
				       .size = strlen(text),
				       .last_field = spec,
				       .argument_count = argc,
				       .arguments = argv };
	const int status = parser_describe(compiler->parser, &source, &name);

	if (status == 0)
		*probe = driver_pattern(dtp, &name);
	else
		fail_from_parser(compiler, strchr(text, '$') ? EDT_BADSPCV : EDT_BADSPEC);
	parser_end(compiler->parser, true);
	return status;
}

int dtrace_str2desc(dtrace_hdl_t *dtp, dtrace_probespec_t spec, const char *text,
		    dtrace_probedesc_t *probe)
{
	return dtrace_xstr2desc(dtp, spec, text, 0, NULL, probe);
}

static bool is_exact(const char *field)
{
	return field[0] != '\0' && !glob_has_wildcards(field);
}

dtrace_attribute_t pattern_attributes(dtrace_hdl_t *dtp, const dtrace_probedesc_t *pattern,
				      dtrace_attribute_t *of_arguments)
{
	const dtrace_attribute_t unknown = ATTRIBUTES(UNSTABLE, UNSTABLE, COMMON);
	dtrace_providerdesc_t provider = { 0 };

	*of_arguments = unknown;
	memcpy(provider.dtvd_name, pattern->dtpd_provider, sizeof(provider.dtvd_name));
	if (!is_exact(pattern->dtpd_provider) ||
	    handle_ioctl(dtp, DTRACEIOC_PROVIDER, &provider) < 0)
		return unknown;

	dtrace_attribute_t attributes = provider.dtvd_attr.dtpa_provider;

	if (is_exact(pattern->dtpd_mod))
		attributes = attributes_min(attributes, provider.dtvd_attr.dtpa_mod);
	if (is_exact(pattern->dtpd_func))
		attributes = attributes_min(attributes, provider.dtvd_attr.dtpa_func);
	if (is_exact(pattern->dtpd_name))
		attributes = attributes_min(attributes, provider.dtvd_attr.dtpa_name);
	*of_arguments = provider.dtvd_attr.dtpa_args;
	return attributes;
}

bool describe_argument(dtrace_hdl_t *dtp, dtrace_id_t id, int index, dtrace_argdesc_t *argument)
{
	*argument = (dtrace_argdesc_t){ .dtargd_id = id, .dtargd_ndx = index };
	return index <= UINT8_MAX && handle_ioctl(dtp, DTRACEIOC_PROBEARG, argument) == 0 &&
	       argument->dtargd_ndx != DTRACE_ARGNONE;
}

static int take_first(dtrace_hdl_t *dtp, const dtrace_probedesc_t *probe, void *first)
{
	(void)dtp;
	*(dtrace_probedesc_t *)first = *probe;
	return 1;
}

int first_probe(dtrace_hdl_t *dtp, const dtrace_probedesc_t *pattern, dtrace_probedesc_t *first)
{
	if (pattern->dtpd_id != DTRACE_IDNONE)
		return dtrace_id2desc(dtp, pattern->dtpd_id, first);
	return dtrace_probe_iter(dtp, pattern, take_first, first) < 0 ? -1 : 0;
}

/* A type is known to the public API only by its name. */
static bool add_argument_type(struct compiler *compiler, const dtrace_argdesc_t *argument)
{
	const char *shown =
		argument->dtargd_xlate[0] ? argument->dtargd_xlate : argument->dtargd_native;
	const char *name = arena_strndup(&compiler->description_arena, shown,
					 strnlen(shown, DTRACE_ARGTYPELEN));

	return name && arena_push(&compiler->arena, &compiler->probe_info_types,
				  (dtrace_typeinfo_t){ .dtt_object = "D", .dtt_ctfp = name });
}

int dtrace_probe_info(dtrace_hdl_t *dtp, const dtrace_probedesc_t *probe, dtrace_probeinfo_t *info)
{
	struct compiler *compiler = dtp->compiler;
	dtrace_probedesc_t first;
	dtrace_argdesc_t argument;

	if (!probe || !info)
		return handle_fail_code(dtp, EINVAL);
	if (first_probe(dtp, probe, &first) < 0)
		return -1;
	forget_descriptions(compiler);
	compiler->probe_info_types.count = 0;
	for (info->dtp_argc = 0; describe_argument(dtp, first.dtpd_id, info->dtp_argc, &argument);
	     info->dtp_argc++) {
		if (!add_argument_type(compiler, &argument))
			return handle_fail_code(dtp, EDT_NOMEM);
	}
	info->dtp_argv = compiler->probe_info_types.items;
	info->dtp_attr = pattern_attributes(dtp, probe->dtpd_id ? &first : probe, &info->dtp_arga);
	return 0;
}

char *dtrace_type_name(dtrace_hdl_t *dtp, const dtrace_typeinfo_t *type, char *text, size_t size)
{
	(void)dtp;
	snprintf(text, size, "%s", (const char *)type->dtt_ctfp);
	return text;
}

char *dtrace_attr2str(dtrace_attribute_t attr, char *text, size_t size)
{
	char whole[ATTRIBUTES_TEXT_SIZE];

	if (!attributes_format(attr, whole))
		return NULL;
	snprintf(text, size, "%s", whole);
	return text;
}

int dtrace_str2attr(const char *text, dtrace_attribute_t *attr)
{
	return text && attr && attributes_parse(text, attr) ? 0 : -1;
}

const char *dtrace_stability_name(dtrace_stability_t stability)
{
	return stability_name(stability);
}

const char *dtrace_class_name(dtrace_class_t dependency)
{
	return class_name(dependency);
}
