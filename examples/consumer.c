/*
 * Runs a D program until it exits, and then reads its counts and sums from the aggregation buffer.
 *
 *	cc consumer.c $(pkg-config --cflags --libs dtrace) -o consumer
 *	./consumer 'tick-10ms { @[probename] = count(); } tick-1s { exit(0); }'
 */
#include <dtrace.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The library prints each record, except the status that exit() leaves. */
static int choose_record(const dtrace_probedata_t *data, const dtrace_recdesc_t *record, void *arg)
{
	(void)data, (void)arg;
	return record && record->dtrd_action != DTRACEACT_EXIT ? DTRACE_CONSUME_THIS
							       : DTRACE_CONSUME_NEXT;
}

/* Record 0 is the aggregation's id, the keys follow it, and the value comes last. */
static int show_entry(const dtrace_aggdata_t *entry, void *arg)
{
	const dtrace_recdesc_t *records = entry->dtada_desc->dtagd_rec;
	int64_t total;

	(void)arg;
	if (entry->dtada_desc->dtagd_nrecs != 3)
		return DTRACE_AGGWALK_NEXT;

	const dtrace_recdesc_t *key = &records[1], *value = &records[2];

	/* Only a key larger than any integer can be a string. */
	if (key->dtrd_action != DTRACEACT_DIFEXPR || key->dtrd_size <= sizeof(int64_t) ||
	    (value->dtrd_action != DTRACEAGG_COUNT && value->dtrd_action != DTRACEAGG_SUM))
		return DTRACE_AGGWALK_NEXT;
	memcpy(&total, entry->dtada_data + value->dtrd_offset, sizeof(total));
	printf("%.*s: %" PRId64 "\n", (int)key->dtrd_size, entry->dtada_data + key->dtrd_offset,
	       total);
	return DTRACE_AGGWALK_NEXT;
}

static int show_fault(const dtrace_errdata_t *data, void *arg)
{
	(void)arg;
	fprintf(stderr, "consumer: %s", data->dteda_msg);
	return DTRACE_HANDLE_OK;
}

static int trace(dtrace_hdl_t *dtp, const char *source, const char *engine)
{
	dtrace_workstatus_t status = DTRACE_WORKSTATUS_OKAY;

	if (dtrace_setopt(dtp, "bufsize", "1m") < 0 || dtrace_setopt(dtp, "aggsize", "1m") < 0 ||
	    dtrace_handle_err(dtp, show_fault, NULL) < 0 ||
	    (engine && dtrace_setopt(dtp, "engine", engine) < 0))
		return -1;

	dtrace_prog_t *program =
		dtrace_program_strcompile(dtp, source, DTRACE_PROBESPEC_NAME, 0, 0, NULL);

	if (!program || dtrace_program_exec(dtp, program, NULL) < 0 || dtrace_go(dtp) < 0)
		return -1;
	while (status == DTRACE_WORKSTATUS_OKAY) {
		dtrace_sleep(dtp);
		status = dtrace_work(dtp, stdout, NULL, choose_record, NULL);
	}
	if (status == DTRACE_WORKSTATUS_ERROR)
		return -1;
	return dtrace_aggregate_walk_keysorted(dtp, show_entry, NULL);
}

int main(int argc, char **argv)
{
	int error;

	if (argc < 2 || argc > 3) {
		fprintf(stderr, "usage: consumer PROGRAM [ENGINE]\n");
		return 2;
	}

	dtrace_hdl_t *dtp = dtrace_open(DTRACE_VERSION, 0, &error);

	if (!dtp) {
		fprintf(stderr, "consumer: %s\n", dtrace_errmsg(NULL, error));
		return 1;
	}

	const int failed = trace(dtp, argv[1], argv[2]) < 0;

	if (failed)
		fprintf(stderr, "consumer: %s\n", dtrace_errmsg(dtp, dtrace_errno(dtp)));
	dtrace_close(dtp);
	return failed;
}
