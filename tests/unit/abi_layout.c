/* The sizes, offsets and numbers of the public headers, against those of illumos on LP64. */
#include <assert.h>
#include <dtrace.h>
#include <stddef.h>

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

/* <dtrace.h>. Bindings in other languages read these by offset. */
SIZE(dtrace_proginfo_t, 24);
OFFSET(dtrace_proginfo_t, dpi_descattr, 0);
OFFSET(dtrace_proginfo_t, dpi_stmtattr, 3);
OFFSET(dtrace_proginfo_t, dpi_aggregates, 8);
OFFSET(dtrace_proginfo_t, dpi_recgens, 12);
OFFSET(dtrace_proginfo_t, dpi_matches, 16);
OFFSET(dtrace_proginfo_t, dpi_speculations, 20);

SIZE(dtrace_stmtdesc_t, 72);
OFFSET(dtrace_stmtdesc_t, dtsd_ecbdesc, 0);
OFFSET(dtrace_stmtdesc_t, dtsd_action, 8);
OFFSET(dtrace_stmtdesc_t, dtsd_action_last, 16);
OFFSET(dtrace_stmtdesc_t, dtsd_aggdata, 24);
OFFSET(dtrace_stmtdesc_t, dtsd_fmtdata, 32);
OFFSET(dtrace_stmtdesc_t, dtsd_strdata, 40);
OFFSET(dtrace_stmtdesc_t, dtsd_callback, 48);
OFFSET(dtrace_stmtdesc_t, dtsd_data, 56);
OFFSET(dtrace_stmtdesc_t, dtsd_descattr, 64);
OFFSET(dtrace_stmtdesc_t, dtsd_stmtattr, 67);

SIZE(dtrace_probedata_t, 64);
OFFSET(dtrace_probedata_t, dtpda_handle, 0);
OFFSET(dtrace_probedata_t, dtpda_edesc, 8);
OFFSET(dtrace_probedata_t, dtpda_pdesc, 16);
OFFSET(dtrace_probedata_t, dtpda_cpu, 24);
OFFSET(dtrace_probedata_t, dtpda_data, 32);
OFFSET(dtrace_probedata_t, dtpda_flow, 40);
OFFSET(dtrace_probedata_t, dtpda_prefix, 48);
OFFSET(dtrace_probedata_t, dtpda_indent, 56);

SIZE(dtrace_errdata_t, 56);
OFFSET(dtrace_errdata_t, dteda_handle, 0);
OFFSET(dtrace_errdata_t, dteda_edesc, 8);
OFFSET(dtrace_errdata_t, dteda_pdesc, 16);
OFFSET(dtrace_errdata_t, dteda_cpu, 24);
OFFSET(dtrace_errdata_t, dteda_action, 28);
OFFSET(dtrace_errdata_t, dteda_offset, 32);
OFFSET(dtrace_errdata_t, dteda_fault, 36);
OFFSET(dtrace_errdata_t, dteda_addr, 40);
OFFSET(dtrace_errdata_t, dteda_msg, 48);

SIZE(dtrace_dropdata_t, 40);
OFFSET(dtrace_dropdata_t, dtdda_handle, 0);
OFFSET(dtrace_dropdata_t, dtdda_cpu, 8);
OFFSET(dtrace_dropdata_t, dtdda_kind, 12);
OFFSET(dtrace_dropdata_t, dtdda_drops, 16);
OFFSET(dtrace_dropdata_t, dtdda_total, 24);
OFFSET(dtrace_dropdata_t, dtdda_msg, 32);

SIZE(dtrace_bufdata_t, 48);
OFFSET(dtrace_bufdata_t, dtbda_handle, 0);
OFFSET(dtrace_bufdata_t, dtbda_buffered, 8);
OFFSET(dtrace_bufdata_t, dtbda_probe, 16);
OFFSET(dtrace_bufdata_t, dtbda_recdesc, 24);
OFFSET(dtrace_bufdata_t, dtbda_aggdata, 32);
OFFSET(dtrace_bufdata_t, dtbda_flags, 40);

SIZE(dtrace_setoptdata_t, 40);
OFFSET(dtrace_setoptdata_t, dtsda_handle, 0);
OFFSET(dtrace_setoptdata_t, dtsda_probe, 8);
OFFSET(dtrace_setoptdata_t, dtsda_option, 16);
OFFSET(dtrace_setoptdata_t, dtsda_oldval, 24);
OFFSET(dtrace_setoptdata_t, dtsda_newval, 32);

SIZE(dtrace_aggdata_t, 96);
OFFSET(dtrace_aggdata_t, dtada_handle, 0);
OFFSET(dtrace_aggdata_t, dtada_desc, 8);
OFFSET(dtrace_aggdata_t, dtada_edesc, 16);
OFFSET(dtrace_aggdata_t, dtada_pdesc, 24);
OFFSET(dtrace_aggdata_t, dtada_data, 32);
OFFSET(dtrace_aggdata_t, dtada_normal, 40);
OFFSET(dtrace_aggdata_t, dtada_size, 48);
OFFSET(dtrace_aggdata_t, dtada_delta, 56);
OFFSET(dtrace_aggdata_t, dtada_percpu, 64);
OFFSET(dtrace_aggdata_t, dtada_percpu_delta, 72);
OFFSET(dtrace_aggdata_t, dtada_total, 80);
OFFSET(dtrace_aggdata_t, dtada_minbin, 88);
OFFSET(dtrace_aggdata_t, dtada_maxbin, 90);
OFFSET(dtrace_aggdata_t, dtada_flags, 92);

SIZE(dtrace_objinfo_t, 72);
OFFSET(dtrace_objinfo_t, dto_name, 0);
OFFSET(dtrace_objinfo_t, dto_file, 8);
OFFSET(dtrace_objinfo_t, dto_id, 16);
OFFSET(dtrace_objinfo_t, dto_flags, 20);
OFFSET(dtrace_objinfo_t, dto_text_va, 24);
OFFSET(dtrace_objinfo_t, dto_text_size, 32);
OFFSET(dtrace_objinfo_t, dto_data_va, 40);
OFFSET(dtrace_objinfo_t, dto_data_size, 48);
OFFSET(dtrace_objinfo_t, dto_bss_va, 56);
OFFSET(dtrace_objinfo_t, dto_bss_size, 64);

SIZE(dtrace_syminfo_t, 24);
OFFSET(dtrace_syminfo_t, dts_object, 0);
OFFSET(dtrace_syminfo_t, dts_name, 8);
OFFSET(dtrace_syminfo_t, dts_id, 16);

SIZE(dtrace_typeinfo_t, 32);
OFFSET(dtrace_typeinfo_t, dtt_object, 0);
OFFSET(dtrace_typeinfo_t, dtt_ctfp, 8);
OFFSET(dtrace_typeinfo_t, dtt_type, 16);
OFFSET(dtrace_typeinfo_t, dtt_flags, 24);

SIZE(dtrace_probeinfo_t, 24);
OFFSET(dtrace_probeinfo_t, dtp_attr, 0);
OFFSET(dtrace_probeinfo_t, dtp_arga, 3);
OFFSET(dtrace_probeinfo_t, dtp_argv, 8);
OFFSET(dtrace_probeinfo_t, dtp_argc, 16);

SIZE(dtrace_vector_t, 32);
OFFSET(dtrace_vector_t, dtv_ioctl, 0);
OFFSET(dtrace_vector_t, dtv_lookup_by_addr, 8);
OFFSET(dtrace_vector_t, dtv_status, 16);
OFFSET(dtrace_vector_t, dtv_sysconf, 24);

NUMBER(DTRACE_VERSION, 3);
NUMBER(DTRACE_O_NODEV, 0x1);
NUMBER(DTRACE_O_NOSYS, 0x2);
NUMBER(DTRACE_O_LP64, 0x4);
NUMBER(DTRACE_O_ILP32, 0x8);
NUMBER(DTRACE_O_MASK, 0xf);
NUMBER(DTRACE_C_DIFV, 0x1);
NUMBER(DTRACE_C_EMPTY, 0x2);
NUMBER(DTRACE_C_ZDEFS, 0x4);
NUMBER(DTRACE_C_EATTR, 0x8);
NUMBER(DTRACE_C_CPP, 0x10);
NUMBER(DTRACE_C_KNODEF, 0x20);
NUMBER(DTRACE_C_UNODEF, 0x40);
NUMBER(DTRACE_C_PSPEC, 0x80);
NUMBER(DTRACE_C_ETAGS, 0x100);
NUMBER(DTRACE_C_ARGREF, 0x200);
NUMBER(DTRACE_C_DEFARG, 0x800);
NUMBER(DTRACE_C_NOLIBS, 0x1000);
NUMBER(DTRACE_C_CTL, 0x2000);
NUMBER(DTRACE_C_MASK, 0x3bff);
NUMBER(DTRACE_D_STRIP, 0x1);
NUMBER(DTRACE_D_PROBES, 0x2);
NUMBER(DTRACE_D_MASK, 0x3);
NUMBER(DTRACE_CONSUME_ERROR, -1);
NUMBER(DTRACE_CONSUME_THIS, 0);
NUMBER(DTRACE_CONSUME_NEXT, 1);
NUMBER(DTRACE_CONSUME_ABORT, 2);
NUMBER(DTRACE_STATUS_NONE, 0);
NUMBER(DTRACE_STATUS_OKAY, 1);
NUMBER(DTRACE_STATUS_EXITED, 2);
NUMBER(DTRACE_STATUS_FILLED, 3);
NUMBER(DTRACE_STATUS_STOPPED, 4);
NUMBER(DTRACE_HANDLE_ABORT, -1);
NUMBER(DTRACE_HANDLE_OK, 0);
NUMBER(DTRACE_BUFDATA_AGGKEY, 0x1);
NUMBER(DTRACE_BUFDATA_AGGVAL, 0x2);
NUMBER(DTRACE_BUFDATA_AGGFORMAT, 0x4);
NUMBER(DTRACE_BUFDATA_AGGLAST, 0x8);
NUMBER(DTRACE_A_PERCPU, 0x1);
NUMBER(DTRACE_A_KEEPDELTA, 0x2);
NUMBER(DTRACE_A_ANONYMOUS, 0x4);
NUMBER(DTRACE_A_TOTAL, 0x8);
NUMBER(DTRACE_A_MINMAXBIN, 0x10);
NUMBER(DTRACE_A_HASNEGATIVES, 0x20);
NUMBER(DTRACE_A_HASPOSITIVES, 0x40);
NUMBER(DTRACE_AGGWALK_ERROR, -1);
NUMBER(DTRACE_AGGWALK_NEXT, 0);
NUMBER(DTRACE_AGGWALK_ABORT, 1);
NUMBER(DTRACE_AGGWALK_CLEAR, 2);
NUMBER(DTRACE_AGGWALK_NORMALIZE, 3);
NUMBER(DTRACE_AGGWALK_DENORMALIZE, 4);
NUMBER(DTRACE_AGGWALK_REMOVE, 5);
NUMBER(DTRACE_AGD_PRINTED, 0x1);
NUMBER(DTRACE_OBJ_F_KERNEL, 0x1);
NUMBER(DTRACE_OBJ_F_PRIMARY, 0x2);
NUMBER(DTT_FL_USER, 0x1);
NUMBER(DTRACE_DESC2STR_MAX, 1024);
NUMBER(DTRACE_ATTR2STR_MAX, 64);
NUMBER(DTRACEFLOW_ENTRY, 0);
NUMBER(DTRACEFLOW_RETURN, 1);
NUMBER(DTRACEFLOW_NONE, 2);
NUMBER(DTRACE_WORKSTATUS_ERROR, -1);
NUMBER(DTRACE_WORKSTATUS_OKAY, 0);
NUMBER(DTRACE_WORKSTATUS_DONE, 1);
NUMBER(DTRACEDROP_PRINCIPAL, 0);
NUMBER(DTRACEDROP_AGGREGATION, 1);
NUMBER(DTRACEDROP_DYNAMIC, 2);
NUMBER(DTRACEDROP_DYNRINSE, 3);
NUMBER(DTRACEDROP_DYNDIRTY, 4);
NUMBER(DTRACEDROP_SPEC, 5);
NUMBER(DTRACEDROP_SPECBUSY, 6);
NUMBER(DTRACEDROP_SPECUNAVAIL, 7);
NUMBER(DTRACEDROP_STKSTROVERFLOW, 8);
NUMBER(DTRACEDROP_DBLERROR, 9);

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
