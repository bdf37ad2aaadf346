/* The tables of DIF's instructions and subroutines. */
#include "dif/opcodes.h"

#include <stddef.h>

#include "base/macros.h"
#include "dif/extensions.h"

/* clang-format off */
/* The fields of an instruction */
#define R1(role) { DIF_ROLE_##role, 16, 8 }
#define R2(role) { DIF_ROLE_##role, 8, 8 }
#define RD(role) { DIF_ROLE_##role, 0, 8 }
#define WIDE(role) { DIF_ROLE_##role, 8, 16 }
#define BRANCH { DIF_ROLE_LABEL, 0, 24 }

#define UNARY R1(SOURCE), RD(DESTINATION)
#define BINARY R1(SOURCE), R2(SOURCE), RD(DESTINATION)
#define LOAD R1(LOAD_FROM), RD(DESTINATION)
#define STORE R1(SOURCE), RD(STORE_TO)

/* All but the name of an instruction that has a variable */
#define GET(scope, kind) \
	{ WIDE(VARIABLE), RD(DESTINATION) }, DIFV_SCOPE_##scope, DIFV_KIND_##kind, DIFV_F_REF
#define PUT(scope, kind) \
	{ RD(SOURCE), WIDE(VARIABLE) }, DIFV_SCOPE_##scope, DIFV_KIND_##kind, DIFV_F_MOD
#define ELEMENT(scope, role, access) \
	{ R1(VARIABLE), R2(SOURCE), RD(role) }, DIFV_SCOPE_##scope, DIFV_KIND_ARRAY, access
/* clang-format on */

static const struct dif_opcode opcodes[] = {
	[DIF_OP_OR] = { "or", .operands = { BINARY } },
	[DIF_OP_XOR] = { "xor", .operands = { BINARY } },
	[DIF_OP_AND] = { "and", .operands = { BINARY } },
	[DIF_OP_SLL] = { "sll", .operands = { BINARY } },
	[DIF_OP_SRL] = { "srl", .operands = { BINARY } },
	[DIF_OP_SRA] = { "sra", .operands = { BINARY } },
	[DIF_OP_SUB] = { "sub", .operands = { BINARY } },
	[DIF_OP_ADD] = { "add", .operands = { BINARY } },
	[DIF_OP_MUL] = { "mul", .operands = { BINARY } },
	[DIF_OP_SDIV] = { "sdiv", .operands = { BINARY } },
	[DIF_OP_UDIV] = { "udiv", .operands = { BINARY } },
	[DIF_OP_SREM] = { "srem", .operands = { BINARY } },
	[DIF_OP_UREM] = { "urem", .operands = { BINARY } },
	[DIF_OP_NOT] = { "not", .operands = { UNARY } },
	[DIF_OP_MOV] = { "mov", .operands = { UNARY } },
	[DIF_OP_ALLOCS] = { "allocs", .operands = { UNARY } },
	[DIF_OP_SETX] = { "setx", .operands = { WIDE(INTEGER), RD(DESTINATION) } },
	[DIF_OP_SETS] = { "sets", .operands = { WIDE(STRING), RD(DESTINATION) } },
	[DIF_OP_CMP] = { "cmp", .operands = { R1(SOURCE), R2(SOURCE) } },
	[DIF_OP_SCMP] = { "scmp", .operands = { R1(SOURCE), R2(SOURCE) } },
	[DIF_OP_TST] = { "tst", .operands = { R1(SOURCE) } },
	[DIF_OP_BA] = { "ba", .operands = { BRANCH } },
	[DIF_OP_BE] = { "be", .operands = { BRANCH } },
	[DIF_OP_BNE] = { "bne", .operands = { BRANCH } },
	[DIF_OP_BG] = { "bg", .operands = { BRANCH } },
	[DIF_OP_BGU] = { "bgu", .operands = { BRANCH } },
	[DIF_OP_BGE] = { "bge", .operands = { BRANCH } },
	[DIF_OP_BGEU] = { "bgeu", .operands = { BRANCH } },
	[DIF_OP_BL] = { "bl", .operands = { BRANCH } },
	[DIF_OP_BLU] = { "blu", .operands = { BRANCH } },
	[DIF_OP_BLE] = { "ble", .operands = { BRANCH } },
	[DIF_OP_BLEU] = { "bleu", .operands = { BRANCH } },
	[DIF_OP_RET] = { "ret", .operands = { RD(SOURCE) } },
	[DIF_OP_LDSB] = { "ldsb", .operands = { LOAD } },
	[DIF_OP_LDSH] = { "ldsh", .operands = { LOAD } },
	[DIF_OP_LDSW] = { "ldsw", .operands = { LOAD } },
	[DIF_OP_LDUB] = { "ldub", .operands = { LOAD } },
	[DIF_OP_LDUH] = { "lduh", .operands = { LOAD } },
	[DIF_OP_LDUW] = { "lduw", .operands = { LOAD } },
	[DIF_OP_LDX] = { "ldx", .operands = { LOAD } },
	[DIF_OP_ULDSB] = { "uldsb", .operands = { LOAD } },
	[DIF_OP_ULDSH] = { "uldsh", .operands = { LOAD } },
	[DIF_OP_ULDSW] = { "uldsw", .operands = { LOAD } },
	[DIF_OP_ULDUB] = { "uldub", .operands = { LOAD } },
	[DIF_OP_ULDUH] = { "ulduh", .operands = { LOAD } },
	[DIF_OP_ULDUW] = { "ulduw", .operands = { LOAD } },
	[DIF_OP_ULDX] = { "uldx", .operands = { LOAD } },
	[DIF_OP_RLDSB] = { "rldsb", .operands = { LOAD } },
	[DIF_OP_RLDSH] = { "rldsh", .operands = { LOAD } },
	[DIF_OP_RLDSW] = { "rldsw", .operands = { LOAD } },
	[DIF_OP_RLDUB] = { "rldub", .operands = { LOAD } },
	[DIF_OP_RLDUH] = { "rlduh", .operands = { LOAD } },
	[DIF_OP_RLDUW] = { "rlduw", .operands = { LOAD } },
	[DIF_OP_RLDX] = { "rldx", .operands = { LOAD } },
	[DIF_OP_STB] = { "stb", .operands = { STORE } },
	[DIF_OP_STH] = { "sth", .operands = { STORE } },
	[DIF_OP_STW] = { "stw", .operands = { STORE } },
	[DIF_OP_STX] = { "stx", .operands = { STORE } },
	[DIF_OP_COPYS] = { "copys", .operands = { R1(SOURCE), R2(SOURCE), RD(SOURCE) } },
	[DIF_OP_PUSHTR] = { "pushtr", .operands = { R1(TYPE), R2(SOURCE), RD(SOURCE) } },
	[DIF_OP_PUSHTV] = { "pushtv", .operands = { R1(TYPE), R2(IGNORED), RD(SOURCE) } },
	[DIF_OP_CALL] = { "call", .operands = { WIDE(SUBROUTINE), RD(DESTINATION) } },
	[DIF_OP_XLATE] = { "xlate", .operands = { WIDE(TRANSLATOR), RD(DESTINATION) } },
	[DIF_OP_XLARG] = { "xlarg", .operands = { WIDE(TRANSLATOR), RD(DESTINATION) } },
	[DIF_OP_NOP] = { .name = "nop" },
	[DIF_OP_POPTS] = { .name = "popts" },
	[DIF_OP_FLUSHTS] = { .name = "flushts" },
	[DIF_OP_LDGS] = { "ldgs", GET(GLOBAL, SCALAR) },
	[DIF_OP_STGS] = { "stgs", PUT(GLOBAL, SCALAR) },
	[DIF_OP_LDTS] = { "ldts", GET(THREAD, SCALAR) },
	[DIF_OP_STTS] = { "stts", PUT(THREAD, SCALAR) },
	[DIF_OP_LDLS] = { "ldls", GET(LOCAL, SCALAR) },
	[DIF_OP_STLS] = { "stls", PUT(LOCAL, SCALAR) },
	[DIF_OP_LDGAA] = { "ldgaa", GET(GLOBAL, ARRAY) },
	[DIF_OP_STGAA] = { "stgaa", PUT(GLOBAL, ARRAY) },
	[DIF_OP_LDTAA] = { "ldtaa", GET(THREAD, ARRAY) },
	[DIF_OP_STTAA] = { "sttaa", PUT(THREAD, ARRAY) },
	[DIF_OP_LDGA] = { "ldga", ELEMENT(GLOBAL, DESTINATION, DIFV_F_REF) },
	[DIF_OP_LDTA] = { "ldta", ELEMENT(THREAD, DESTINATION, DIFV_F_REF) },
	[DIF_OP_STGA] = { "stga", ELEMENT(GLOBAL, SOURCE, DIFV_F_MOD) },
};

static const char *const subroutine_names[DIF_SUBR_MAX + 1] = {
	[DIF_SUBR_RAND] = "rand",
	[DIF_SUBR_MUTEX_OWNED] = "mutex_owned",
	[DIF_SUBR_MUTEX_OWNER] = "mutex_owner",
	[DIF_SUBR_MUTEX_TYPE_ADAPTIVE] = "mutex_type_adaptive",
	[DIF_SUBR_MUTEX_TYPE_SPIN] = "mutex_type_spin",
	[DIF_SUBR_RW_READ_HELD] = "rw_read_held",
	[DIF_SUBR_RW_WRITE_HELD] = "rw_write_held",
	[DIF_SUBR_RW_ISWRITER] = "rw_iswriter",
	[DIF_SUBR_COPYIN] = "copyin",
	[DIF_SUBR_COPYINSTR] = "copyinstr",
	[DIF_SUBR_SPECULATION] = "speculation",
	[DIF_SUBR_PROGENYOF] = "progenyof",
	[DIF_SUBR_STRLEN] = "strlen",
	[DIF_SUBR_COPYOUT] = "copyout",
	[DIF_SUBR_COPYOUTSTR] = "copyoutstr",
	[DIF_SUBR_ALLOCA] = "alloca",
	[DIF_SUBR_BCOPY] = "bcopy",
	[DIF_SUBR_COPYINTO] = "copyinto",
	[DIF_SUBR_MSGDSIZE] = "msgdsize",
	[DIF_SUBR_MSGSIZE] = "msgsize",
	[DIF_SUBR_GETMAJOR] = "getmajor",
	[DIF_SUBR_GETMINOR] = "getminor",
	[DIF_SUBR_DDI_PATHNAME] = "ddi_pathname",
	[DIF_SUBR_STRJOIN] = "strjoin",
	[DIF_SUBR_LLTOSTR] = "lltostr",
	[DIF_SUBR_BASENAME] = "basename",
	[DIF_SUBR_DIRNAME] = "dirname",
	[DIF_SUBR_CLEANPATH] = "cleanpath",
	[DIF_SUBR_STRCHR] = "strchr",
	[DIF_SUBR_STRRCHR] = "strrchr",
	[DIF_SUBR_STRSTR] = "strstr",
	[DIF_SUBR_STRTOK] = "strtok",
	[DIF_SUBR_SUBSTR] = "substr",
	[DIF_SUBR_INDEX] = "index",
	[DIF_SUBR_RINDEX] = "rindex",
	[DIF_SUBR_HTONS] = "htons",
	[DIF_SUBR_HTONL] = "htonl",
	[DIF_SUBR_HTONLL] = "htonll",
	[DIF_SUBR_NTOHS] = "ntohs",
	[DIF_SUBR_NTOHL] = "ntohl",
	[DIF_SUBR_NTOHLL] = "ntohll",
	[DIF_SUBR_INET_NTOP] = "inet_ntop",
	[DIF_SUBR_INET_NTOA] = "inet_ntoa",
	[DIF_SUBR_INET_NTOA6] = "inet_ntoa6",
	[DIF_SUBR_TOUPPER] = "toupper",
	[DIF_SUBR_TOLOWER] = "tolower",
	[DIF_SUBR_GETF] = "getf",
	[DIF_SUBR_JSON] = "json",
	[DIF_SUBR_STRTOLL] = "strtoll",
};

const struct dif_opcode *dif_opcode(unsigned int number)
{
	return number < COUNT_OF(opcodes) && opcodes[number].name ? &opcodes[number] : NULL;
}

const char *dif_subroutine_name(unsigned int subroutine)
{
#define RETURN_NAME(constant, number, name, type)                                                  \
	if (subroutine == (constant))                                                              \
		return name;
	DIF_EXTENSION_SUBROUTINES(RETURN_NAME)
#undef RETURN_NAME
	return subroutine < COUNT_OF(subroutine_names) ? subroutine_names[subroutine] : NULL;
}

const char *dif_builtin_name(unsigned int variable)
{
#define ROW(constant, number, name, type) { constant, name },
	static const struct {
		unsigned int variable;
		const char *name;
	} rows[] = { { DIF_VAR_ARGS, "args" },
		     { DIF_VAR_UREGS, "uregs" },
		     { DIF_VAR_CURTHREAD, "curthread" },
		     { DIF_VAR_TIMESTAMP, "timestamp" },
		     { DIF_VAR_VTIMESTAMP, "vtimestamp" },
		     { DIF_VAR_IPL, "ipl" },
		     { DIF_VAR_EPID, "epid" },
		     { DIF_VAR_ID, "id" },
		     { DIF_VAR_STACKDEPTH, "stackdepth" },
		     { DIF_VAR_CALLER, "caller" },
		     { DIF_VAR_PID, "pid" },
		     { DIF_VAR_TID, "tid" },
		     { DIF_VAR_EXECNAME, "execname" },
		     { DIF_VAR_ZONENAME, "zonename" },
		     { DIF_VAR_WALLTIMESTAMP, "walltimestamp" },
		     { DIF_VAR_USTACKDEPTH, "ustackdepth" },
		     { DIF_VAR_UCALLER, "ucaller" },
		     { DIF_VAR_PPID, "ppid" },
		     { DIF_VAR_UID, "uid" },
		     { DIF_VAR_GID, "gid" },
		     { DIF_VAR_ERRNO, "errno" },
		     { DIF_VAR_THREADNAME, "threadname" },
		     DIF_EXTENSION_VARIABLES(ROW) };
#undef ROW

	for (size_t i = 0; i < COUNT_OF(rows); i++)
		if (rows[i].variable == variable)
			return rows[i].name;
	return NULL;
}

bool dif_is_shared(dif_instr_t instruction)
{
	const uint32_t variable = DIF_INSTR_VAR(instruction);

	switch (DIF_INSTR_OP(instruction)) {
	case DIF_OP_CALL:
		return DIF_INSTR_SUBR(instruction) < DIF_SUBR_TOUPPER;
	case DIF_OP_LDGS:
		return variable < DIF_VAR_THREADNAME || variable >= DIF_VAR_OTHER_UBASE;
	default:
		return DIF_INSTR_OP(instruction) < DIF_OP_STGA;
	}
}

bool dif_is_destructive(dif_instr_t instruction)
{
	const uint32_t subroutine = DIF_INSTR_SUBR(instruction);

	if (DIF_INSTR_OP(instruction) == DIF_OP_CALL)
		return subroutine == DIF_SUBR_COPYOUT || subroutine == DIF_SUBR_COPYOUTSTR;
	return DIF_INSTR_OP(instruction) == DIF_OP_STGA;
}
