/* Drives the driver with hand-written DIF, and fires probes as an engine's threads would. */
#include "tests/support/session.h"

#include <check.h>
#include <ctype.h>
#include <errno.h>

#include "dof/write.h"

const dtrace_difo_t *session_code(struct session *session, uint32_t size, const dif_instr_t *code,
				  size_t length)
{
	static char strings[] = "array";
	static dtrace_difv_t array = { .dtdv_id = SESSION_ARRAY,
				       .dtdv_kind = DIFV_KIND_ARRAY,
				       .dtdv_flags = DIFV_F_REF | DIFV_F_MOD,
				       .dtdv_type.dtdt_size = sizeof(uint64_t) };
	struct arena *arena = &session->program.arena;
	const dtrace_difo_t object = {
		.dtdo_buf = arena_copy(arena, code, length * sizeof(*code)),
		.dtdo_len = (uint_t)length,
		.dtdo_inttab = ARENA_NEW(arena, uint64_t),
		.dtdo_intlen = 1,
		.dtdo_strtab = strings,
		.dtdo_strlen = sizeof(strings),
		.dtdo_vartab = &array,
		.dtdo_varlen = 1,
		.dtdo_rtype.dtdt_size = size,
	};

	return arena_copy(arena, &object, sizeof(object));
}

const dtrace_difo_t *session_argument(struct session *session, unsigned int index)
{
	return CODE(session, sizeof(uint64_t), DIF_INSTR_LDV(DIF_OP_LDGS, DIF_VAR_ARG0 + index, 1),
		    DIF_INSTR_RET(1));
}

const dtrace_difo_t *session_constant(struct session *session, uint32_t size, uint64_t value)
{
	const dtrace_difo_t *code = CODE(session, size, DIF_INSTR_SETX(0, 1), DIF_INSTR_RET(1));

	code->dtdo_inttab[0] = value;
	return code;
}

void session_clause(struct session *session, const char *probe, const struct dof_action *actions,
		    size_t count)
{
	struct dof_program *program = &session->program;
	struct dof_enabling enabling = {
		.probe = { DTRACE_IDNONE, "syscall", "", probe, "entry" },
		.actions = arena_copy(&program->arena, actions, count * sizeof(*actions)),
		.action_count = (uint32_t)count,
	};

	if (isupper((unsigned char)probe[0]))
		enabling.probe = (struct dof_probe_pattern){ DTRACE_IDNONE, "", "", "", probe };
	ck_assert(arena_push(&program->arena, &program->enablings, enabling));
}

void session_option(struct session *session, uint32_t option, dtrace_optval_t value)
{
	ck_assert(arena_push(&session->program.arena, &session->program.options,
			     (struct dof_option){ option, value }));
}

int session_request(struct session *session, int request, void *argument)
{
	return driver_ioctl(session->driver, request, argument);
}

void session_open(struct session *session, const char *engine)
{
	struct driver_setting setting = { "engine", engine };

	*session = (struct session){ .driver = driver_open() };
	ck_assert_int_eq(session_request(session, DRIVERIOC_SET, &setting), 0);
	session->driver->has_process = true;
}

int session_enable(struct session *session)
{
	struct buffer image = { 0 };
	struct error error;

	ck_assert_int_eq(dof_write(&image, &session->program, 0, &error), 0);

	const int result = session_request(session, DTRACEIOC_ENABLE, image.bytes);
	const int code = errno;

	buffer_free(&image);
	session->program.enablings.count = 0;
	errno = code;
	return result;
}

int session_go(struct session *session)
{
	processorid_t cpu;

	return session_request(session, DTRACEIOC_GO, &cpu);
}

void session_start(struct session *session)
{
	ck_assert_msg(session_enable(session) >= 0 && session_go(session) == 0, "%s",
		      session->driver->error.message);

	const struct image *image = session->driver->run.memory.image;

	session->data = malloc(max_u64(image->buffer_size, image->aggregation_size));
}

void session_stop(struct session *session)
{
	processorid_t cpu;

	ck_assert_int_eq(session_request(session, DTRACEIOC_STOP, &cpu), 0);
}

int session_snapshot(struct session *session, int request, uint32_t cpu, dtrace_bufdesc_t *buffer)
{
	*buffer = (dtrace_bufdesc_t){ .dtbd_cpu = cpu, .dtbd_data = session->data };

	const int result = session_request(session, request, buffer);

	if (result < 0)
		ck_abort_msg("%s", session->driver->error.message);
	return result;
}

dtrace_status_t session_status(struct session *session)
{
	dtrace_status_t status;

	ck_assert_int_eq(session_request(session, DTRACEIOC_STATUS, &status), 0);
	return status;
}

void session_close(struct session *session)
{
	driver_close(session->driver);
	arena_free(&session->program.arena);
	free(session->data);
}

static uint64_t host_value(struct firing *firing, enum host_value which, uint64_t index)
{
	const struct session_thread *thread = (const struct session_thread *)firing;

	(void)index;
	if (which == HOST_TIMESTAMP)
		return thread->timestamp;
	return which == HOST_CPU ? thread->cpu : 0;
}

void session_thread_start(struct session_thread *thread, const struct session *session)
{
	static const struct host host = { .value = host_value };
	const struct engine_memory *memory = &session->driver->run.memory;

	*thread = (struct session_thread){ .slot = runtime_claim_slot(memory->image,
								      memory->segment) };
	thread->firing = (struct firing){
		.image = memory->image,
		.segment = memory->segment,
		.slot = runtime_slot(memory->image, memory->segment, (uint32_t)thread->slot),
		.host = &host,
		.arguments = thread->arguments,
		.argument_count = COUNT_OF(thread->arguments),
	};
}

uint32_t session_entry(const struct session *session, const char *call)
{
	const char *const fields[] = { "syscall", "", call, "entry" };

	return probe_find(&session->driver->probes, fields)->entry;
}

void session_fire(struct session_thread *thread, uint32_t entry, uint64_t first, uint64_t second)
{
	thread->firing.entry = entry;
	thread->arguments[0] = first;
	thread->arguments[1] = second;
	runtime_fire(&thread->firing);
}
