/* The sizes, offsets and numbers of <sys/dtrace.h>, against those of illumos on LP64. */
#include <assert.h>
#include <stddef.h>
#include <sys/dtrace.h>

#include "tests/support/suite.h"

#define SIZE(type, bytes) static_assert(sizeof(type) == (bytes), #type)
#define OFFSET(type, member, bytes) static_assert(offsetof(type, member) == (bytes), #member)
#define NUMBER(name, value) static_assert((name) == (value), #name)

SIZE(dof_hdr_t, 64);
SIZE(dof_sec_t, 32);
SIZE(dof_provider_t, 44);
SIZE(dof_probe_t, 48);
SIZE(dof_ecbdesc_t, 24);
SIZE(dof_probedesc_t, 24);
SIZE(dof_actdesc_t, 32);
SIZE(dof_relodesc_t, 24);
SIZE(dof_optdesc_t, 16);
SIZE(dof_helper_t, 80);
SIZE(dtrace_difv_t, 20);
SIZE(dtrace_probedesc_t, 324);
SIZE(dtrace_recdesc_t, 32);
SIZE(dtrace_eprobedesc_t, 56);
SIZE(dtrace_aggdesc_t, 72);
SIZE(dtrace_fmtdesc_t, 16);
SIZE(dtrace_bufdesc_t, 48);
SIZE(dtrace_status_t, 88);
SIZE(dtrace_conf_t, 48);
SIZE(dtrace_argdesc_t, 268);
SIZE(dtrace_providerdesc_t, 92);
SIZE(dtrace_rechdr_t, 12);

OFFSET(dof_hdr_t, dofh_secoff, 32);
OFFSET(dof_probe_t, dofpr_enoffidx, 36);
OFFSET(dtrace_probedesc_t, dtpd_name, 260);
OFFSET(dtrace_recdesc_t, dtrd_format, 14);
OFFSET(dtrace_eprobedesc_t, dtepd_rec, 24);
OFFSET(dtrace_aggdesc_t, dtagd_id, 20);
OFFSET(dtrace_aggdesc_t, dtagd_rec, 40);
OFFSET(dtrace_bufdesc_t, dtbd_data, 24);
OFFSET(dtrace_status_t, dtst_exiting, 81);

NUMBER(DTRACEIOC_PROVIDER, 0x64747201);
NUMBER(DTRACEIOC_ENABLE, 0x64747206);
NUMBER(DTRACEIOC_AGGDESC, 0x6474720f);
NUMBER(DTRACEIOC_REPLICATE, 0x64747212);
NUMBER(DTRACEHIOC_ADDDOF, 0x64746803);
NUMBER(DIF_OP_XLARG, 79);
NUMBER(DIF_VAR_ERRNO, 0x120);
NUMBER(DIF_SUBR_TOUPPER, 44);
NUMBER(DIF_SUBR_MAX, 48);
NUMBER(DTRACEOPT_TEMPORAL, 27);
NUMBER(DTRACEOPT_ZONE, 31);
NUMBER(DTRACEACT_TRACEMEM_DYNSIZE, 7);
NUMBER(DTRACEAGG_COUNT, 0x701);
NUMBER(DTRACEAGG_LLQUANTIZE, 0x709);
NUMBER(DOF_SECT_PRENOFFS, 26);

START_TEST(encodes_instructions)
{
	ck_assert_uint_eq(DIF_INSTR_FMT(DIF_OP_ADD, 1, 2, 1), 0x07010201);
	ck_assert_uint_eq(DIF_INSTR_STV(DIF_OP_STTS, 0x501, 1), 0x2d050101);
	ck_assert_uint_eq(DIF_INSTR_BRANCH(DIF_OP_BE, 0xabcdef), 0x12abcdef);
	ck_assert_uint_eq(DIF_INSTR_VAR(0x2d050101), 0x501);
}

START_TEST(gives_the_values_of_quantize_buckets)
{
	const int last = DTRACE_QUANTIZE_NBUCKETS - 1;

	ck_assert_int_eq(DTRACE_QUANTIZE_BUCKETVAL(0), INT64_MIN / 2);
	ck_assert_int_eq(DTRACE_QUANTIZE_BUCKETVAL(62), -1);
	ck_assert_int_eq(DTRACE_QUANTIZE_BUCKETVAL(DTRACE_QUANTIZE_ZEROBUCKET), 0);
	ck_assert_int_eq(DTRACE_QUANTIZE_BUCKETVAL(64), 1);
	ck_assert_int_eq(DTRACE_QUANTIZE_BUCKETVAL(last), INT64_C(1) << 62);
}

START_TEST(unpacks_arguments)
{
	const uint64_t argument = 0x000a0002fffffffb;

	ck_assert_int_eq(DTRACE_LQUANTIZE_STEP(argument), 10);
	ck_assert_int_eq(DTRACE_LQUANTIZE_LEVELS(argument), 2);
	ck_assert_int_eq(DTRACE_LQUANTIZE_BASE(argument), -5);
	ck_assert_int_eq(DTRACE_LLQUANTIZE_FACTOR(argument), 10);
	ck_assert_int_eq(DTRACE_LLQUANTIZE_LOW(argument), 2);
	ck_assert_int_eq(DTRACE_LLQUANTIZE_HIGH(argument), 0xffff);
	ck_assert_int_eq(DTRACE_LLQUANTIZE_NSTEP(argument), 0xfffb);
	ck_assert_uint_eq(DTRACE_USTACK_ARG(20, 512), 0x20000000014);
}

void add_tests(TCase *tests)
{
	tcase_add_test(tests, encodes_instructions);
	tcase_add_test(tests, gives_the_values_of_quantize_buckets);
	tcase_add_test(tests, unpacks_arguments);
}
