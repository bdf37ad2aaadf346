/* From D source to a program: preprocess, parse, and emit each clause as it is checked. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "libdtrace/compile/compiler.h"
#include "parser/attributes.h"

struct compiler *compiler_new(dtrace_hdl_t *dtp)
{
	struct compiler *compiler = calloc(1, sizeof(*compiler));

	if (!compiler)
		return NULL;
	compiler->dtp = dtp;
	compiler->settings.version = D_VERSION_LATEST;
	compiler->machine = (struct dif_machine){ DIF_DIR_NREGS, DIF_DTR_NREGS };
	compiler->option_flags = only_compiles(dtp) ? DTRACE_C_ZDEFS : 0;
	compiler->cpp_path = "cpp";
	compiler->descriptions.arena = &compiler->description_arena;
	return compiler;
}

void compiler_free(struct compiler *compiler)
{
	parser_free(compiler->parser);
	arena_free(&compiler->description_arena);
	arena_free(&compiler->arena);
	free(compiler);
}

bool compiler_is_busy(const struct compiler *compiler)
{
	return compiler->is_busy;
}

unsigned int compiler_flags(const struct compiler *compiler)
{
	return compiler->option_flags | compiler->call_flags;
}

void apply_flags(struct compiler *compiler)
{
	const unsigned int flags = compiler_flags(compiler);
	struct parser_settings *settings = &compiler->settings;

	settings->enforce_attributes = flags & DTRACE_C_EATTR;
	settings->allow_empty = flags & DTRACE_C_EMPTY;
	settings->allow_unused_arguments = flags & DTRACE_C_ARGREF;
	settings->default_arguments = flags & DTRACE_C_DEFARG;
	settings->prefer_probes = flags & DTRACE_C_PSPEC;
	settings->show_tags = flags & DTRACE_C_ETAGS;
	settings->directives_only = flags & DTRACE_C_CTL;
}

int fail_from_parser(struct compiler *compiler, int code)
{
	const char *message = parser_message(compiler->parser);

	return message ? handle_fail(compiler->dtp, code, "%s", message)
		       : handle_fail_code(compiler->dtp, EDT_NOMEM);
}

int refuse_from_handle(struct compiler *compiler, struct refusal *refusal)
{
	const int code = dtrace_errno(compiler->dtp);

	return error_set(&refusal->error, code == EDT_NOMEM ? ENOMEM : code, "%s",
			 dtrace_errmsg(compiler->dtp, code));
}

static int set_option(void *context, const char *name, const char *value, struct refusal *refusal)
{
	struct compiler *compiler = context;

	if (dtrace_setopt(compiler->dtp, name, value) == 0)
		return 0;
	refuse_from_handle(compiler, refusal);
	if (refusal->error.code == EDT_BADOPTNAME) {
		/* Advice belongs below the source line, not within the message. */
		refusal->error.message[strcspn(refusal->error.message, "\n")] = '\0';
		advise_option(name, refusal->advice);
	}
	return -1;
}

static uint32_t string_size(void *context)
{
	const struct compiler *compiler = context;

	return (uint32_t)min_u64(max_u64((uint64_t)compiler->dtp->options[DTRACEOPT_STRSIZE], 1),
				 TYPE_SIZE_MAX);
}

int start_parser(struct compiler *compiler)
{
	const struct parser_host host = { compiler,	     set_option,      string_size,
					  find_probes,	     probe_arguments, has_dependency,
					  find_foreign_type, adapt_constant };

	if (!compiler->parser)
		compiler->parser = parser_new(&host, &compiler->settings);
	return compiler->parser ? 0 : handle_fail_code(compiler->dtp, EDT_NOMEM);
}

bool compiler_has_default_arguments(const struct compiler *compiler)
{
	return compiler->option_flags & DTRACE_C_DEFARG;
}

static bool add_setting(struct dof_program *program, const char *name)
{
	return arena_push(&program->arena, &program->settings, (struct dof_setting){ name, NULL });
}

/* Whoever loads the program's image must be as lenient. */
static bool pass_on_leniency(struct compiler *compiler, struct dof_program *program)
{
	if ((compiler_flags(compiler) & DTRACE_C_ZDEFS) && !add_setting(program, "zdefs"))
		return false;
	return !compiler_has_default_arguments(compiler) || !dof_program_uses_target(program) ||
	       add_setting(program, "defaultargs");
}

static int compile_clauses(struct compiler *compiler, const struct source *source,
			   struct dof_program *program, dtrace_proginfo_t *info)
{
	const struct checked_clause *clause;
	int status;

	if (parser_begin(compiler->parser, source) < 0)
		return fail_from_parser(compiler, EDT_COMPILER);
	while ((status = parser_next(compiler->parser, &clause)) > 0) {
		if (emit_clause(compiler, program, clause) < 0)
			return -1;
		info->dpi_descattr = attributes_min(info->dpi_descattr, clause->probe_attributes);
		info->dpi_stmtattr =
			attributes_min(info->dpi_stmtattr, clause->statement_attributes);
	}
	if (status < 0)
		return fail_from_parser(compiler, EDT_COMPILER);
	return pass_on_leniency(compiler, program) ? 0 : handle_fail_code(compiler->dtp, EDT_NOMEM);
}

static dtrace_prog_t *compile_source(struct compiler *compiler, const struct source *source)
{
	dtrace_proginfo_t info = { .dpi_descattr = ATTRIBUTES_HIGHEST,
				   .dpi_stmtattr = ATTRIBUTES_HIGHEST };
	struct dof_program *program = dof_program_new();
	dtrace_prog_t *result = NULL;

	if (!program) {
		handle_fail_code(compiler->dtp, EDT_NOMEM);
		return NULL;
	}
	if (compile_clauses(compiler, source, program, &info) == 0)
		result = program_adopt(compiler->dtp, program, &info);
	else
		dof_program_free(program);
	parser_end(compiler->parser, result != NULL);
	forget_descriptions(compiler);
	return result;
}

static bool arguments_are_valid(const struct source *source, unsigned int cflags)
{
	if (source->argument_count < 0 || (source->argument_count > 0 && !source->arguments))
		return false;
	for (int i = 0; i < source->argument_count; i++) {
		if (!source->arguments[i])
			return false;
	}
	return (cflags & ~(unsigned int)DTRACE_C_MASK) == 0 &&
	       source->last_field >= DTRACE_PROBESPEC_PROVIDER &&
	       source->last_field <= DTRACE_PROBESPEC_NAME;
}

static int prepare(struct compiler *compiler, struct buffer *text)
{
	if (text->failed)
		return handle_fail_code(compiler->dtp, EDT_NOMEM);
	if (start_parser(compiler) < 0 || load_libraries(compiler) < 0)
		return -1;
	return compiler_flags(compiler) & DTRACE_C_CPP ? preprocess(compiler, text) : 0;
}

/* Frees text. */
static dtrace_prog_t *compile(struct compiler *compiler, struct buffer *text, struct source source,
			      unsigned int cflags)
{
	dtrace_prog_t *program = NULL;

	compiler->call_flags = cflags;
	compiler->is_busy = true;
	apply_flags(compiler);
	if (!arguments_are_valid(&source, cflags)) {
		handle_fail_code(compiler->dtp, EINVAL);
	} else if (prepare(compiler, text) == 0) {
		compiler->kernel = (struct kernel_lookup){ .reach = REACH_NONE };
		source.text = buffer_text(text);
		source.size = text->size;
		source.is_preprocessed = compiler_flags(compiler) & DTRACE_C_CPP;
		do {
			compiler->kernel.objects_made = 0;
			program = compile_source(compiler, &source);
		} while (!program && reach_further(compiler));
		compiler->kernel = (struct kernel_lookup){ .reach = REACH_NONE };
	}
	compiler->call_flags = 0;
	compiler->is_busy = false;
	apply_flags(compiler);
	buffer_free(text);
	return program;
}

dtrace_prog_t *dtrace_program_strcompile(dtrace_hdl_t *dtp, const char *source,
					 dtrace_probespec_t spec, unsigned int cflags, int argc,
					 char *const argv[])
{
	struct buffer text = { 0 };

	if (!dtp || !source) {
		handle_fail_code(dtp, EINVAL);
		return NULL;
	}
	buffer_puts(&text, source);
	return compile(dtp->compiler, &text,
		       (struct source){ .kind = SOURCE_TEXT,
					.last_field = spec,
					.argument_count = argc,
					.arguments = argv },
		       cflags);
}

int read_stream(dtrace_hdl_t *dtp, FILE *fp, struct buffer *text)
{
	struct error error;

	if (!dtp || !fp)
		return handle_fail_code(dtp, EINVAL);
	/* The parser is the one to say that a source is too large. */
	if (buffer_read(text, fp, SOURCE_SIZE_MAX) == 0 || errno == EFBIG)
		return 0;
	error_from_errno(&error, "%s", dtrace_errmsg(NULL, EDT_FIO));
	buffer_free(text);
	return error.code == ENOMEM ? handle_fail_code(dtp, EDT_NOMEM)
				    : handle_fail(dtp, EDT_FIO, "%s", error.message);
}

dtrace_prog_t *dtrace_program_fcompile(dtrace_hdl_t *dtp, FILE *fp, unsigned int cflags, int argc,
				       char *const argv[])
{
	struct buffer text = { 0 };

	if (read_stream(dtp, fp, &text) < 0)
		return NULL;
	return compile(dtp->compiler, &text,
		       (struct source){ .kind = SOURCE_FILE,
					.last_field = DTRACE_PROBESPEC_NAME,
					.argument_count = argc,
					.arguments = argv },
		       cflags);
}
