/* The entries that build a program's own probes into it. Both cover all of a handle's providers. */
#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "base/prefix.h"
#include "base/replace.h"
#include "libdtrace/compile/compiler.h"
#include "libdtrace/usdt/usdt.h"

uint32_t usdt_fingerprint(const struct interface *interface)
{
	uLong sum = 0;

	VECTOR_EACH (probe, &interface->probes)
		sum = crc32_z(sum, (const Bytef *)probe->semaphore, strlen(probe->semaphore) + 1);
	return (uint32_t)sum;
}

/* What this gives lasts until parser_end. */
static int read_interface(struct compiler *compiler, struct interface *interface)
{
	if (start_parser(compiler) < 0)
		return -1;
	return parser_interface(compiler->parser, interface) < 0
		       ? fail_from_parser(compiler, EDT_COMPILER)
		       : 0;
}

/* This is how builds ask SystemTap's dtrace for semaphores that other modules can see. */
static bool exports_semaphores(const struct compiler *compiler)
{
	static const char flag[] = "-DSTAP_SDT_V2";

	VECTOR_EACH (argument, &compiler->cpp_arguments) {
		if (strcspn(*argument, "=") == strlen(flag) && has_prefix(*argument, flag))
			return true;
	}
	return false;
}

int dtrace_program_header(dtrace_hdl_t *dtp, FILE *out, const char *file)
{
	struct interface interface = { 0 };
	struct buffer text = { 0 };
	int code = 0;

	if (!dtp || !out)
		return handle_fail_code(dtp, EINVAL);
	if (read_interface(dtp->compiler, &interface) < 0)
		return -1;
	usdt_write_header(&text, &interface, file ? file : "", exports_semaphores(dtp->compiler));
	parser_end(dtp->compiler->parser, true);
	if (text.failed)
		code = ENOMEM;
	else if (fwrite(text.bytes, 1, text.size, out) < text.size || fflush(out) != 0)
		code = errno;
	buffer_free(&text);
	return code ? handle_fail_code(dtp, code) : 0;
}

int dtrace_program_link(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, unsigned int dflags,
			const char *file, int objc, char *const objv[])
{
	struct interface interface = { 0 };
	struct buffer object = { 0 };
	struct usdt_target target;
	struct error error;

	(void)pgp;
	if (!dtp || !file || objc < 0 || (objc > 0 && !objv) ||
	    (dflags & ~(unsigned int)DTRACE_D_MASK))
		return handle_fail_code(dtp, EINVAL);
	for (int i = 0; i < objc; i++) {
		if (!objv[i])
			return handle_fail_code(dtp, EINVAL);
		if (are_same_file(file, objv[i]))
			return handle_fail(dtp, EINVAL, "the output would replace the object %s",
					   objv[i]);
	}
	if (usdt_choose_target(&target, dtp->compiler->link_bits, objv, objc, &error) < 0)
		return handle_fail_error(dtp, &error);
	if (read_interface(dtp->compiler, &interface) < 0)
		return -1;

	int result = usdt_write_object(&object, &interface, &target, &error);

	parser_end(dtp->compiler->parser, true);
	if (result == 0 && replace_file(file, object.bytes, object.size) < 0)
		result = error_from_errno(&error, "failed to write %s", file);
	buffer_free(&object);
	return result < 0 ? handle_fail_error(dtp, &error) : 0;
}
