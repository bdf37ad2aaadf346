/* Puts questions to the supervisor, and warns it of a seccomp filter or a new name that is about to
 * come. */
#include "driver/user/x86_64/agent/ask.h"

#include "driver/runtime/system_call.h"

/* There may be no clock to read. A pause takes from 3 to 50 nanoseconds, by the processor. */
#define PATIENCE_PAUSES (1U << 27)
#define NAP_NANOSECONDS 500000
#define SLEEP_NANOSECONDS 10000000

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

/* In place of a stop, so with no limit. */
static void ring_and_sleep(const struct agent_settings *settings, const struct agent_thread *thread)
{
	struct segment *segment = (struct segment *)settings->segment;
	const long sleep[2] = { 0, SLEEP_NANOSECONDS };

	SHARED_ADD(segment->doorbell, 1);
	system_call(SYS_futex, (long)&segment->doorbell, FUTEX_WAKE, INT32_MAX, 0);
	for (;;) {
		const uint32_t answers = SHARED_LOAD(segment->answers);

		if (is_answered(thread) || !supervisor_lives(settings))
			return;
		system_call(SYS_futex, (long)&segment->answers, FUTEX_WAIT, answers, (long)sleep);
	}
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
	if (settings->call_entries)
		ring_and_sleep(settings, thread);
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

/* With no limit, since to go on unheard could be fatal. */
static void await_answer(const struct agent_settings *settings, const struct agent_thread *thread)
{
	const long nap[2] = { 0, NAP_NANOSECONDS };

	while (!is_answered(thread) && supervisor_lives(settings))
		system_call(SYS_nanosleep, (long)nap, 0, 0, 0);
}

bool changes_execname(const struct agent_settings *settings, const struct agent_thread *thread,
		      uint64_t number, const uint64_t *arguments)
{
	return is_renaming(number, arguments[0]) && settings->follows_name &&
	       thread->tid == settings->pid;
}

void watch_call(const struct agent_settings *settings, struct agent_thread *thread, uint64_t number,
		const uint64_t *arguments)
{
	const uint32_t confinement = confinement_by(number, arguments);

	if (changes_execname(settings, thread, number, arguments)) {
		await_answer(settings, thread);
		post(settings, thread,
		     (struct question){ .kind = QUESTION_RENAME, .subject = arguments[1] });
		ring_and_sleep(settings, thread);
	}
	if (!(confinement & ~SHARED_LOAD(settings->confinement)))
		return;
	await_answer(settings, thread);
	post(settings, thread,
	     (struct question){ .kind = QUESTION_CONFINE, .subject = confinement });
	await_answer(settings, thread);
}
