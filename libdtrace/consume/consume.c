/*
 * A pass takes a snapshot of each CPU's buffer and merges them by time. The snapshots are taken one
 * after another, so a firing later than the earliest of them waits for the next pass: some other
 * CPU may still have one that comes before it.
 */
#include "libdtrace/consume/consume.h"

#include <errno.h>
#include <string.h>

#include "libdtrace/handle.h"

/* The strictest alignment of any record, which moving a queue's data must keep. */
enum { RECORD_ALIGNMENT = sizeof(uint64_t) };

/* ---- Snapshots ---- */

int consumer_snapshot(dtrace_hdl_t *dtp, int request, int cpu, dtrace_bufdesc_t *snapshot)
{
	const bool is_principal = request == DTRACEIOC_BUFSNAP;
	const size_t size =
		(size_t)option_or(dtp, is_principal ? DTRACEOPT_BUFSIZE : DTRACEOPT_AGGSIZE, 0);
	struct consumer *consumer = &dtp->consumer;

	*snapshot = (dtrace_bufdesc_t){ .dtbd_cpu = (uint32_t)cpu, .dtbd_size = size };
	if (size > consumer->snapshot_size) {
		free(consumer->snapshot);
		consumer->snapshot = malloc(size);
		consumer->snapshot_size = consumer->snapshot ? size : 0;
		if (!consumer->snapshot)
			return handle_fail_code(dtp, EDT_NOMEM);
	}
	snapshot->dtbd_data = consumer->snapshot;
	consumer->snapshot_count++;

	const int result = size > 0 ? handle_ioctl(dtp, request, snapshot) : 0;

	/* ENOENT is a CPU with no buffer, and EBUSY one that is kept until tracing stops. */
	if (result < 0 && errno != ENOENT && errno != EBUSY)
		return handle_fail_driver(dtp);
	if (result < 0 || size == 0) {
		*snapshot = (dtrace_bufdesc_t){ .dtbd_timestamp = UINT64_MAX };
		return 0;
	}
	if (snapshot->dtbd_size > size || snapshot->dtbd_oldest > snapshot->dtbd_size)
		return handle_fail_code(dtp, EDT_DOFFSET);
	if (report_cpu_drops(dtp, cpu, is_principal ? DTRACEDROP_PRINCIPAL : DTRACEDROP_AGGREGATION,
			     snapshot->dtbd_drops) < 0)
		return -1;
	return result > 0;
}

/* ---- Queues ---- */

/* Pads with DTRACE_EPIDNONE, so that the bytes keep the alignment that they had in the snapshot. */
static void queue_append(struct cpu_queue *queue, const dtrace_bufdesc_t *snapshot, size_t from,
			 size_t to)
{
	if (from == to)
		return;
	buffer_repeat(&queue->data, 0, (from - queue->data.size) % RECORD_ALIGNMENT);
	buffer_append(&queue->data, snapshot->dtbd_data + from, to - from);
}

static void queue_discard_consumed(struct cpu_queue *queue)
{
	const size_t consumed = queue->head < queue->data.size
					? queue->head - queue->head % RECORD_ALIGNMENT
					: queue->data.size;

	if (consumed == 0)
		return;
	memmove(queue->data.bytes, queue->data.bytes + consumed, queue->data.size - consumed);
	buffer_truncate(&queue->data, queue->data.size - consumed);
	queue->head -= consumed;
}

/* Returns 1 if the driver has more for this CPU. */
static int queue_refill(dtrace_hdl_t *dtp, struct cpu_queue *queue)
{
	dtrace_bufdesc_t snapshot;
	const int has_more = consumer_snapshot(dtp, DTRACEIOC_BUFSNAP, queue->cpu, &snapshot);

	if (has_more < 0)
		return -1;
	queue_discard_consumed(queue);
	queue->older_end = queue->data.size;
	queue->older_time = queue->snapshot_time;
	queue->snapshot_time = snapshot.dtbd_timestamp;
	queue_append(queue, &snapshot, snapshot.dtbd_oldest, snapshot.dtbd_size);
	queue_append(queue, &snapshot, 0, snapshot.dtbd_oldest);
	return queue->data.failed ? handle_fail_code(dtp, EDT_NOMEM) : has_more;
}

static uint64_t head_rank(const dtrace_hdl_t *dtp, const struct cpu_queue *queue)
{
	dtrace_rechdr_t header;

	if (queue->clause->is_begin)
		return 0;
	if (!option_is_set(dtp, DTRACEOPT_TEMPORAL))
		return 1;

	/* No firing is later than its snapshot, so one that claims to be cannot block the queue. */
	memcpy(&header, queue->data.bytes + queue->head, sizeof(header));
	return min_u64(DTRACE_RECORD_LOAD_TIMESTAMP(&header),
		       queue->head < queue->older_end ? queue->older_time : queue->snapshot_time);
}

/* Moves past any padding, and finds out what the firing at the head is. */
static int queue_peek(dtrace_hdl_t *dtp, struct cpu_queue *queue)
{
	dtrace_epid_t epid = DTRACE_EPIDNONE;

	queue->clause = NULL;
	for (; queue->data.size - queue->head >= sizeof(epid); queue->head += sizeof(epid)) {
		memcpy(&epid, queue->data.bytes + queue->head, sizeof(epid));
		if (epid != DTRACE_EPIDNONE)
			break;
	}
	if (epid == DTRACE_EPIDNONE) {
		queue->head = queue->data.size;
		return 0;
	}

	struct enabled_clause *clause = lookup_clause(dtp, epid);

	if (!clause || clause->layout->dtepd_size == 0 ||
	    clause->layout->dtepd_size > queue->data.size - queue->head) {
		queue->head = queue->data.size;
		return clause ? handle_fail_code(dtp, EDT_DOFFSET) : -1;
	}
	queue->clause = clause;
	queue->rank = head_rank(dtp, queue);
	return 0;
}

/* ---- The merge ---- */

/* Between equal ranks, the CPU on which END fired comes last. */
static bool comes_before(const dtrace_hdl_t *dtp, const struct cpu_queue *a,
			 const struct cpu_queue *b)
{
	if (a->rank != b->rank)
		return a->rank < b->rank;
	return b->cpu == dtp->run.end_cpu || (a->cpu != dtp->run.end_cpu && a->cpu < b->cpu);
}

static void sift_down(dtrace_hdl_t *dtp, size_t at)
{
	struct cpu_queue **heap = dtp->consumer.heap;
	const size_t size = dtp->consumer.heap_size;

	for (size_t child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
		struct cpu_queue *sinking = heap[at];

		if (child + 1 < size && comes_before(dtp, heap[child + 1], heap[child]))
			child++;
		if (comes_before(dtp, sinking, heap[child]))
			return;
		heap[at] = heap[child];
		heap[child] = sinking;
	}
}

static int consume_up_to(dtrace_hdl_t *dtp, const struct audience *audience, uint64_t horizon)
{
	struct consumer *consumer = &dtp->consumer;

	for (size_t i = consumer->heap_size / 2; i-- > 0;)
		sift_down(dtp, i);
	while (consumer->heap_size > 0 && consumer->heap[0]->rank <= horizon) {
		struct cpu_queue *queue = consumer->heap[0];
		struct enabled_clause *clause = queue->clause;
		char *data = queue->data.bytes + queue->head;

		queue->head += clause->layout->dtepd_size;
		if (queue_peek(dtp, queue) < 0 ||
		    consume_firing(dtp, audience, queue->cpu, data, clause, queue->clause) < 0)
			return -1;
		if (!queue->clause)
			consumer->heap[0] = consumer->heap[--consumer->heap_size];
		sift_down(dtp, 0);
	}
	consumer->holds_records = consumer->heap_size > 0;
	return 0;
}

/* Returns 1 if the driver has more. */
static int consume_pass(dtrace_hdl_t *dtp, const struct audience *audience)
{
	struct consumer *consumer = &dtp->consumer;
	uint64_t horizon = UINT64_MAX;
	int has_more = 0;

	consumer->heap_size = 0;
	consumer->aggregations_are_fresh = false;
	for (size_t i = 0; i < consumer->queue_count; i++) {
		struct cpu_queue *queue = &consumer->queues[i];
		const int result = queue_refill(dtp, queue);

		if (result < 0 || queue_peek(dtp, queue) < 0)
			return -1;
		if (queue->clause)
			consumer->heap[consumer->heap_size++] = queue;
		if (result > 0 || !dtp->run.is_stopped)
			horizon = min_u64(horizon, queue->snapshot_time);
		has_more |= result;
	}
	if (!option_is_set(dtp, DTRACEOPT_TEMPORAL))
		horizon = UINT64_MAX;
	return consume_up_to(dtp, audience, horizon) < 0 ? -1 : has_more;
}

static int make_queues(dtrace_hdl_t *dtp)
{
	struct consumer *consumer = &dtp->consumer;
	const size_t count = (size_t)dtp->run.cpu_count;

	consumer->queues = handle_alloc(dtp, count * sizeof(*consumer->queues));
	consumer->heap = handle_alloc(dtp, count * sizeof(struct cpu_queue *));
	if (!consumer->queues || !consumer->heap)
		return -1;
	for (size_t i = 0; i < count; i++)
		consumer->queues[i].cpu = (int)i;
	consumer->queue_count = count;
	return 0;
}

int dtrace_consume(dtrace_hdl_t *dtp, FILE *fp, dtrace_consume_probe_f *pfunc,
		   dtrace_consume_rec_f *rfunc, void *arg)
{
	const struct audience audience = { fp, pfunc, rfunc, arg };
	int has_more;

	if (!dtp->run.is_active)
		return handle_fail_code(dtp, EINVAL);
	if (!run_take_turn(dtp, JOB_RECORDS) && run_is_paced(dtp, JOB_RECORDS))
		return 0;
	if (dtp->consumer.queue_count == 0 && make_queues(dtp) < 0)
		return -1;

	/* While probes fire there may always be more, and the caller must get its turn. */
	do
		has_more = consume_pass(dtp, &audience);
	while (has_more > 0 && dtp->run.is_stopped);
	if (has_more < 0)
		return -1;
	output_begin(dtp, fp, NULL);
	return output_end(dtp, dtp->settings.renderer->end_pass);
}

void consumer_free(struct consumer *consumer)
{
	for (size_t i = 0; i < consumer->queue_count; i++)
		buffer_free(&consumer->queues[i].data);
	free(consumer->snapshot);
}
