/* Puts questions to the supervisor, and warns it of a seccomp filter that is about to come. */
#include "driver/user/x86_64/agent/ask.h"

#include <linux/prctl.h>
#include <linux/seccomp.h>

#include "driver/runtime/system_call.h"

/* There may be no clock to read. A pause takes from 3 to 50 nanoseconds, by the processor. */
#define PATIENCE_PAUSES (1U << 27)
#define NAP_NANOSECONDS 500000

static struct conversation *conversation_of(struct agent_thread *thread)
{
	return (void *)((char *)thread - AGENT_THREAD_OFFSET + AGENT_CONVERSATION_OFFSET);
}

static bool is_answered(const struct agent_thread *thread)
{
	return SHARED_LOAD(thread->answered) == thread->asked;
}

static void post(const struct agent_settings *settings, struct agent_thread *thread,
		 struct question question)
{
	struct segment *segment = (struct segment *)settings->segment;

	conversation_of(thread)->question = question;
	SHARED_STORE(thread->asked, thread->asked + 1);
	SHARED_ADD(segment->bells[(uint32_t)thread->tid % SEGMENT_BELLS], 1);
}

bool ask(const struct agent_settings *settings, struct agent_thread *thread,
	 struct question question, void *bytes, uint64_t *answer)
{
	struct conversation *conversation = conversation_of(thread);

	/* Having given up once, the thread does not wait again until the supervisor is back. */
	if (!is_answered(thread))
		return false;
	if (question.kind == QUESTION_WRITE)
		__builtin_memcpy(conversation->bytes, bytes, question.size);
	post(settings, thread, question);
	for (uint32_t pauses = 0; !is_answered(thread); pauses++) {
		if (pauses == PATIENCE_PAUSES || !supervisor_lives(settings))
			return false;
		__builtin_ia32_pause();
	}
	*answer = conversation->answer;
	if (question.kind == QUESTION_READ || question.kind == QUESTION_DESCRIBE)
		__builtin_memcpy(bytes, conversation->bytes, min_u64(*answer, question.size));
	return true;
}

/* Programs find out what the kernel supports with calls that are bound to fail; those give 0. */
static uint32_t confinement_by(uint64_t number, const uint64_t *arguments)
{
	const uint32_t operation = (uint32_t)arguments[0], detail = (uint32_t)arguments[1];
	const bool has_filter = arguments[2] != 0;

	if ((uint32_t)number == SYS_prctl && operation == PR_SET_SECCOMP) {
		if (detail == SECCOMP_MODE_STRICT)
			return CONFINED | CONFINED_STRICTLY;
		return has_filter ? CONFINED : 0;
	}
	if ((uint32_t)number != SYS_seccomp)
		return 0;
	if (operation == SECCOMP_SET_MODE_STRICT && detail == 0)
		return CONFINED | CONFINED_STRICTLY;
	if (operation == SECCOMP_SET_MODE_FILTER && has_filter)
		return CONFINED | (detail & SECCOMP_FILTER_FLAG_TSYNC ? CONFINED_ALL_THREADS : 0);
	return 0;
}

/* With no limit, since to go on unheard could be fatal. */
static void await_answer(const struct agent_settings *settings, const struct agent_thread *thread)
{
	const long nap[2] = { 0, NAP_NANOSECONDS };

	while (!is_answered(thread) && supervisor_lives(settings))
		system_call(SYS_nanosleep, (long)nap, 0, 0, 0);
}

void watch_call(const struct agent_settings *settings, struct agent_thread *thread, uint64_t number,
		const uint64_t *arguments)
{
	const uint32_t confinement = confinement_by(number, arguments);

	if (!(confinement & ~SHARED_LOAD(settings->confinement)))
		return;
	await_answer(settings, thread);
	post(settings, thread,
	     (struct question){ .kind = QUESTION_CONFINE, .subject = confinement });
	await_answer(settings, thread);
}
