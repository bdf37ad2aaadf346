dnl Finds what the build needs and writes config.mk. The Makefile runs this when it has to.
dnl tools/requirements lists the programs and libraries, with the oldest version of each that will do.
AC_INIT([dtrace], [0.1])
AC_CONFIG_SRCDIR([include/sys/dtrace.h])

AC_ARG_ENABLE([live],
	[AS_HELP_STRING([--disable-live], [leave out the engines that trace real processes])])
AC_ARG_VAR([CC], [C compiler])
AC_ARG_VAR([CPPFLAGS], [C preprocessor flags])
AC_ARG_VAR([CFLAGS], [C compiler flags])
AC_ARG_VAR([LDFLAGS], [linker flags])
AC_ARG_VAR([SANITIZE], [sanitizer flags, for all code but what runs in a traced process])
: "${CC:=gcc}" "${CFLAGS=-O2 -g}"

AC_MSG_CHECKING([whether to trace real processes])
machine=`$CC -dumpmachine 2>/dev/null || uname -m`
AS_CASE([$enable_live:$machine],
	[no:*], [live=no],
	[*:x86_64*], [live=yes],
	[yes:*], [AC_MSG_ERROR([live tracing needs x86-64, and this is $machine])],
	[live=no])
AC_MSG_RESULT([$live])

libraries='-ldw -lelf -liberty -lz -ljson-c -lpthread -lm'
for_build=build
for_tests=tests
AS_IF([test $live = yes], [
	libraries="-lZydis -lbpf $libraries"
	for_build='build live'
	for_tests='tests live_tests'
])

dnl FIND_MISSING(VARIABLE, PURPOSE, GROUPS). Autoconf's own checks would stop at the first thing that
dnl is missing, and "make setup" needs the same checks where there is no autoconf yet.
m4_define([FIND_MISSING], [AC_MSG_CHECKING([for the programs and libraries of $2])
	$1=`CC=$CC CPPFLAGS=$CPPFLAGS LDFLAGS=$LDFLAGS \
		"$srcdir/tools/requirements" missing $3 2>&AS_MESSAGE_LOG_FD` ||
		AC_MSG_ERROR([tools/requirements failed; see config.log])
	AS_IF([test -z "$$1"], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])])
FIND_MISSING([needed], [the build], [$for_build])
FIND_MISSING([wanted], [the tests], [$for_tests])

advice='On Debian, "make setup" installs them.'
AS_IF([test -n "$wanted"], [AC_MSG_WARN([the tests need these:$as_nl$wanted$as_nl$advice])])
AS_IF([test -n "$needed"], [AC_MSG_ERROR([these are missing, or too old:$as_nl$needed$as_nl$advice])])

dnl Run by hand at the top of the tree, this configures the default build directory.
AS_IF([test -f configure.ac], [output=build/config.mk], [output=config.mk])
AC_SUBST([CONFIGURE_FLAGS], [$ac_configure_args])
AC_SUBST([LIVE], [$live])
AC_SUBST([LIBS], [$libraries])
AC_CONFIG_FILES([$output:tools/config.mk.in])
AC_OUTPUT
