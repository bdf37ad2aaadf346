dnl Finds what the build needs and writes config.mk. The Makefile runs this when it has to.
dnl tools/setup reads the Debian packages from the NEED_ and WANT_ lines, so each stands alone.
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

dnl LOOK_FOR(LIST, PACKAGE, NAME, COMMAND) adds the package to a list if the command fails.
dnl Autoconf's own checks would stop at a missing compiler, before the rest had been named.
m4_define([LOOK_FOR], [AC_MSG_CHECKING([for $3])
	AS_IF([{ $4; } >/dev/null 2>&AS_MESSAGE_LOG_FD], [AC_MSG_RESULT([yes])],
		[AC_MSG_RESULT([no]); AS_VAR_APPEND([$1], [" $2"])])])
m4_define([FIND_PROGRAM], [LOOK_FOR([$1], [$2], [$3], [command -v $3])])
m4_define([FIND_HEADER], [LOOK_FOR([$1], [$2], [$3], [$CC $CPPFLAGS -E -include $3 -xc /dev/null])])

dnl Each takes the Debian package first. What is only wanted is for the tests and "make deb".
m4_define([NEED_PROGRAM], [FIND_PROGRAM([needed], $@)])
m4_define([NEED_HEADER], [FIND_HEADER([needed], $@)])
m4_define([WANT_PROGRAM], [FIND_PROGRAM([wanted], $@)])
m4_define([WANT_HEADER], [FIND_HEADER([wanted], $@)])
m4_define([WANT_FILE], [LOOK_FOR([wanted], [$1], [$2], [test -e $2])])
needed=
wanted=

NEED_PROGRAM([gcc], [$CC])
NEED_PROGRAM([binutils], [objcopy])
NEED_PROGRAM([flex], [flex])
NEED_PROGRAM([bison], [bison])
NEED_HEADER([libc6-dev], [stdio.h])
NEED_HEADER([libelf-dev], [gelf.h])
NEED_HEADER([libdw-dev], [elfutils/libdw.h])
NEED_HEADER([libiberty-dev], [libiberty/demangle.h])
NEED_HEADER([zlib1g-dev], [zlib.h])
NEED_HEADER([libjson-c-dev], [json-c/json_object.h])
WANT_PROGRAM([jq], [jq])
WANT_PROGRAM([pkgconf], [pkg-config])
WANT_HEADER([check], [check.h])
WANT_PROGRAM([dpkg-dev], [dpkg-shlibdeps])
WANT_FILE([bash-completion], [/usr/share/bash-completion/bash_completion])
libraries='-ldw -lelf -liberty -lz -ljson-c -lpthread -lm'

AC_MSG_CHECKING([whether to trace real processes])
machine=`$CC -dumpmachine 2>/dev/null || uname -m`
AS_CASE([$enable_live:$machine],
	[no:*], [live=no],
	[*:x86_64*], [live=yes],
	[yes:*], [AC_MSG_ERROR([live tracing needs x86-64, and this is $machine])],
	[live=no])
AC_MSG_RESULT([$live])

AS_IF([test $live = yes], [
	NEED_HEADER([libzydis-dev], [Zydis/Zydis.h])
	NEED_HEADER([libbpf-dev], [bpf/bpf.h])
	NEED_PROGRAM([clang], [clang])
	WANT_PROGRAM([g++], [g++])
	WANT_PROGRAM([strace], [strace])
	WANT_PROGRAM([gdb], [gdb])
	libraries="-lZydis -lbpf $libraries"
])

advice='"make setup" installs them.'
AS_IF([test -n "$needed"], [AC_MSG_ERROR([missing Debian packages:$needed$wanted. $advice])])
AS_IF([test -n "$wanted"], [AC_MSG_WARN([the tests need these Debian packages:$wanted. $advice])])

dnl Run by hand at the top of the tree, this configures the default build directory.
AS_IF([test -f configure.ac], [output=build/config.mk], [output=config.mk])
AC_SUBST([CONFIGURE_FLAGS], [$ac_configure_args])
AC_SUBST([LIVE], [$live])
AC_SUBST([LIBS], [$libraries])
AC_CONFIG_FILES([$output:tools/config.mk.in])
AC_OUTPUT
