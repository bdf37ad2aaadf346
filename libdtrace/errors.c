/* The text of each error and fault. Scripts match on these, so they are worded as on illumos. */
#include <string.h>

#include "dif/opcodes.h"
#include "libdtrace/handle.h"

#define MESSAGE(error) [(error)-EDT_BASE]

static const char *const error_messages[] = {
	MESSAGE(EDT_VERSION) = "Client requested version newer than library",
	MESSAGE(EDT_VERSINVAL) = "Version is not properly formatted or is too large",
	MESSAGE(EDT_VERSUNDEF) = "Requested version is not supported by compiler",
	MESSAGE(EDT_VERSREDUCED) = "Requested version conflicts with earlier setting",
	MESSAGE(EDT_COMPILER) = "Error in D program compilation",
	MESSAGE(EDT_NOTUPREG) = "Insufficient tuple registers to generate code",
	MESSAGE(EDT_NOMEM) = "Memory allocation failure",
	MESSAGE(EDT_INT2BIG) = "Integer constant table limit exceeded",
	MESSAGE(EDT_STR2BIG) = "String constant table limit exceeded",
	MESSAGE(EDT_NOMOD) = "Unknown module name",
	MESSAGE(EDT_NOPROV) = "Unknown provider name",
	MESSAGE(EDT_NOPROBE) = "No probe matches description",
	MESSAGE(EDT_NOSYM) = "Unknown symbol name",
	MESSAGE(EDT_NOSYMADDR) = "No symbol corresponds to address",
	MESSAGE(EDT_NOTYPE) = "Unknown type name",
	MESSAGE(EDT_BADSPEC) = "Overspecified probe description",
	MESSAGE(EDT_BADSPCV) = "Undefined macro variable in probe description",
	MESSAGE(EDT_BADID) = "Unknown probe identifier",
	MESSAGE(EDT_DATAMODEL) = "Module and program data models do not match",
	MESSAGE(EDT_DIFVERS) = "Library uses newer DIF version than kernel",
	MESSAGE(EDT_BADAGG) = "Unknown aggregating action",
	MESSAGE(EDT_FIO) = "Error occurred while reading from input stream",
	MESSAGE(EDT_DIFINVAL) = "DIF program content is invalid",
	MESSAGE(EDT_DIFSIZE) = "DIF program exceeds maximum program size",
	MESSAGE(EDT_DIFFAULT) = "DIF program contains invalid pointer",
	MESSAGE(EDT_BADPROBE) = "Invalid probe specification",
	MESSAGE(EDT_BADPGLOB) = "Probe description has too many globbing characters",
	MESSAGE(EDT_DMISMATCH) = "Data record list does not match statement",
	MESSAGE(EDT_DOFFSET) = "Data record offset exceeds buffer boundary",
	MESSAGE(EDT_BADOPTNAME) = "Invalid option name",
	MESSAGE(EDT_BADOPTVAL) = "Invalid value for specified option",
	MESSAGE(EDT_BADOPTCTX) = "Option cannot be used from within a D program",
	MESSAGE(EDT_CPPFORK) = "Failed to fork preprocessor",
	MESSAGE(EDT_CPPEXEC) = "Failed to exec preprocessor",
	MESSAGE(EDT_CPPENT) = "Preprocessor not found",
	MESSAGE(EDT_CPPERR) = "Preprocessor failed to process input program",
	MESSAGE(EDT_ACTIVE) = "Operation illegal when tracing is active",
	MESSAGE(EDT_DESTRUCTIVE) = "Destructive actions not allowed",
	MESSAGE(EDT_ENDTOOBIG) = "END enablings exceed size of principal buffer",
	MESSAGE(EDT_BADCONV) = "Incomplete printf conversion",
	MESSAGE(EDT_BADERROR) = "Invalid library ERROR action",
	MESSAGE(EDT_ERRABORT) = "Abort due to error",
	MESSAGE(EDT_DROPABORT) = "Abort due to drop",
	MESSAGE(EDT_DIRABORT) = "Abort explicitly directed",
	MESSAGE(EDT_BADRVAL) = "Invalid return value from callback",
	MESSAGE(EDT_BUFTOOSMALL) = "Enabling exceeds size of buffer",
	MESSAGE(EDT_ACCESS) = "DTrace requires additional privileges",
	MESSAGE(EDT_NOENT) = "DTrace device not available on system",
	MESSAGE(EDT_BRICKED) = "Abort due to systemic unresponsiveness",
	MESSAGE(EDT_NOBUFFERED) = "Attempt to buffer output without handler",
	MESSAGE(EDT_UNSTABLE) = "Description matched an unstable set of probes",
	MESSAGE(EDT_BADAGGVAR) = "Invalid aggregation variable identifier",
	MESSAGE(EDT_OVERSION) = "Client requested deprecated version of library",
	MESSAGE(EDT_ENABLING_ERR) = "Failed to enable probe",
	MESSAGE(EDT_NOPROBES) = "No probe sites found for declared provider",
};

static const char *const fault_messages[] = {
	[DTRACEFLT_BADADDR] = "invalid address",
	[DTRACEFLT_BADALIGN] = "invalid alignment",
	[DTRACEFLT_ILLOP] = "illegal operation",
	[DTRACEFLT_DIVZERO] = "divide-by-zero",
	[DTRACEFLT_NOSCRATCH] = "out of scratch space",
	[DTRACEFLT_KPRIV] = "invalid kernel access",
	[DTRACEFLT_UPRIV] = "invalid user access",
	[DTRACEFLT_TUPOFLOW] = "tuple stack overflow",
	[DTRACEFLT_BADSTACK] = "bad stack",
};

const char *dtrace_errmsg(dtrace_hdl_t *dtp, int error)
{
	if (dtp && dtp->error == error && dtp->error_message.size > 0)
		return buffer_text(&dtp->error_message);
	if (error < EDT_BASE)
		return strerror(error);

	const size_t index = (size_t)(error - EDT_BASE);

	if (index < COUNT_OF(error_messages) && error_messages[index])
		return error_messages[index];
	return "Unknown error";
}

const char *dtrace_faultstr(dtrace_hdl_t *dtp, int fault)
{
	(void)dtp;
	if (fault == DTRACEFLT_LIBRARY)
		return "library-level fault";
	if (fault == DTRACEFLT_UNRECORDED)
		return "value not in the recording";
	if ((size_t)fault < COUNT_OF(fault_messages) && fault_messages[fault])
		return fault_messages[fault];
	return "unknown fault";
}

const char *dtrace_subrstr(dtrace_hdl_t *dtp, int subr)
{
	const char *name = dif_subroutine_name((unsigned int)subr);

	(void)dtp;
	return name ? name : "unknown";
}
