/* Compiles the built-in variables that need no system call. */
#include <time.h>

#include "base/clock.h"
#include "driver/user/x86_64/native/compiler.h"

enum { STACK_ALIGNMENT = 16, SAVED_BY_ENTRY = 3 * WORD };

/* The settings follow the agent's code, whose entry's address starts the plan's code. */
void load_setting(struct compiler *compiler, unsigned int opcode, unsigned int to, size_t offset)
{
	const struct agent_exports *exports = (const void *)agent_image;

	encode(compiler->code, LOAD, to, (struct operand_at){ .where = IN_CODE });
	encode(compiler->code, opcode, to,
	       in_memory(to,
			 align_up(agent_image_size, AGENT_PAGE_SIZE) - exports->entry + offset));
}

bool constant_variable(const struct compiler *compiler, uint64_t variable, uint64_t *value)
{
	if (variable >= DIF_VAR_PROBEPROV && variable <= DIF_VAR_PROBENAME)
		*value = region_address(REGION_IMAGE,
					compiler->probe->fields[variable - DIF_VAR_PROBEPROV]);
	else if (variable == DIF_VAR_EPID)
		*value = compiler->enabling->epid;
	else if (variable == DIF_VAR_ID)
		*value = compiler->probe->id;
	else
		return false;
	return true;
}

/* Leaves the time in RAX, or 0 if the vDSO cannot give it. */
static void call_clock(struct compiler *compiler)
{
	/* Of those that a call may change, only these can hold something that the frame lacks. */
	static const uint8_t clobbered[] = { R10, SLOT };
	const uint64_t depth =
		SAVED_BY_ENTRY + frame_end(compiler) + LOCALS_SIZE + sizeof(clobbered) * WORD;
	const int32_t room = (int32_t)(sizeof(struct timespec) + depth % STACK_ALIGNMENT);
	struct buffer *code = compiler->code;
	struct jump_target done = { 0 };

	/* The vDSO may have any register in use when a signal's frame has to be built. */
	for (unsigned int which = RDX; which <= R15; which++)
		if (which != RSP)
			use(compiler, which);
	encode_with_number(code, WITH_NUMBER, NUMBER_SUBTRACT, in_register(RSP), LOCALS_SIZE);
	for (size_t i = 0; i < sizeof(clobbered); i++)
		encode_push(code, clobbered[i]);
	encode_with_number(code, WITH_NUMBER, NUMBER_SUBTRACT, in_register(RSP), room);
	load_setting(compiler, LOAD, RAX, offsetof(struct agent_settings, clock_gettime));
	encode(code, TEST, RAX, in_register(RAX));
	encode_jump(code, IF_EQUAL, &done);
	encode_constant(code, RDI, CLOCK_MONOTONIC);
	encode(code, LOAD, RSI, in_register(RSP));
	encode(code, INDIRECT | NARROW, INDIRECT_CALL, in_register(RAX));
	encode(code, TEST | NARROW, RAX, in_register(RAX));
	encode_constant(code, RAX, 0);
	encode_jump(code, IF_NOT_EQUAL, &done);
	encode_with_number(code, MULTIPLY_BY_NUMBER, RAX,
			   in_memory(RSP, offsetof(struct timespec, tv_sec)),
			   (int32_t)NANOSECONDS_PER_SECOND);
	encode(code, ADD, RAX, in_memory(RSP, offsetof(struct timespec, tv_nsec)));
	place_target(code, &done);
	encode_with_number(code, WITH_NUMBER, NUMBER_ADD, in_register(RSP), room);
	for (size_t i = sizeof(clobbered); i-- > 0;)
		encode_pop(code, clobbered[i]);
	encode_with_number(code, WITH_NUMBER, NUMBER_ADD, in_register(RSP), LOCALS_SIZE);
}

/* It holds still for the firing, also once the runtime has taken over. */
static void load_timestamp(struct compiler *compiler, unsigned int to)
{
	struct buffer *code = compiler->code;
	struct jump_target known = { 0 };

	compiler->uses_timestamp = true;
	encode(code, LOAD, RAX, timestamp_at());
	encode(code, TEST, RAX, in_register(RAX));
	encode_jump(code, IF_NOT_EQUAL, &known);
	call_clock(compiler);
	encode(code, STORE, RAX, timestamp_at());
	encode(code, TEST, RAX, in_register(RAX));
	hand_over_if(compiler, IF_EQUAL);
	place_target(code, &known);
	encode(code, LOAD, to, in_register(RAX));
}

void load_variable(struct compiler *compiler, unsigned int to, uint64_t variable)
{
	if (variable >= DIF_VAR_ARG0 && variable <= DIF_VAR_ARG9)
		load_argument(compiler, to, variable - DIF_VAR_ARG0);
	else if (variable == DIF_VAR_TIMESTAMP)
		load_timestamp(compiler, to);
	else if (variable == DIF_VAR_PID)
		load_setting(compiler, LOAD | NARROW, to, offsetof(struct agent_settings, pid));
	else if (variable == DIF_VAR_TID)
		encode(compiler->code, LOAD | NARROW, to,
		       (struct operand_at){ IN_THREAD, 0, offsetof(struct agent_thread, tid) });
	else
		compiler->is_beyond_us = true;
}
