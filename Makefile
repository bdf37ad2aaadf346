# Builds everything under $(BUILD), and runs autoconf and configure first when it has to.
#
#   make            the command and the libraries     make setup    install missing packages
#   make check      run the tests                     make demo     trace a real command
#   make lint       check the sources                 make format   lay them out
#   make bench      run the benchmarks                make clean    remove $(BUILD)
#   make install    under $(DESTDIR)$(prefix)         make uninstall   take that away
#   make dist       a tarball of the sources          make deb      a Debian package
#   make check-vm   test the bpf engine under QEMU    make check-install   test these four
#
# V=1 shows each command. BUILD=DIR keeps a variant apart. A build directory remembers the CC,
# CPPFLAGS, CFLAGS, LDFLAGS and CONFIGURE_FLAGS (such as --disable-live) that it was first made with.
BUILD ?= build

ifeq ($(filter grouped-target,$(.FEATURES)),)
$(error GNU make 4.3 or later is needed)
endif

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

ifneq ($(V),1)
MAKEFLAGS += --silent
show = printf '  %-8s %s\n' $(1) $(or $(2),$@)
endif
# Starts a recipe: names the step, and makes the target's directory.
step = @mkdir -p $(@D) $(if $(show),&& $(call show,$(1)))

# ---- Configuration ----

CONFIG = $(BUILD)/config.mk

configure: configure.ac
	@command -v autoconf >/dev/null || \
		{ echo 'autoconf is missing. On Debian, "make setup" installs it.' >&2; exit 1; }
	$(call step,AUTOCONF)
	autoconf --force

$(CONFIG): configure tools/config.mk.in
	$(call step,CONFIG)
	cd $(@D) && $(CURDIR)/configure $(if $(show),--quiet) $(CONFIGURE_FLAGS)

# These change what make has to read, so the other goals wait for a second make.
FIRST_GOALS := $(filter setup clean,$(MAKECMDGOALS))
LATER_GOALS := $(filter-out setup clean $(CONFIG) configure,$(or $(MAKECMDGOALS),all))
ifeq ($(FIRST_GOALS)$(wildcard $(CONFIG))$(filter $(CONFIG),$(CONFIGURED)),)
FIRST_GOALS := $(CONFIG)
endif

ifneq ($(FIRST_GOALS),)

setup:
	tools/setup $(filter --disable-live,$(CONFIGURE_FLAGS)) $(if $(filter lint format,$(LATER_GOALS)),--lint) \
		$(if $(filter check-vm,$(LATER_GOALS)),qemu-system-x86 busybox-static cpio xz-utils)

clean:
	rm -rf $(BUILD)

$(LATER_GOALS): later-goals
	@:

later-goals: $(FIRST_GOALS)
	$(MAKE) $(LATER_GOALS) CONFIGURED=$(filter $(CONFIG),$^)

.PHONY: setup clean later-goals $(LATER_GOALS)

else

all: $(BUILD)/bin/dtrace $(addprefix $(BUILD)/lib/,libdtrace.a libdtrace.so pkgconfig/dtrace.pc)

include $(CONFIG)

# ---- What is built ----

WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef
ALL_CPPFLAGS = -D_GNU_SOURCE -DLIVE_TRACING=$(if $(filter yes,$(LIVE)),1,0) \
	-I. -Iinclude -I$(BUILD)/gen $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -fPIC -fno-semantic-interposition $(WARNINGS) $(CFLAGS) $(SANITIZE)

find = $(sort $(shell find $(wildcard $(1)) -name '$(2)'))
buildable = $(filter-out $(if $(filter yes,$(LIVE)),,driver/user/% driver/bpf/% driver/providers/pid.c driver/providers/usdt.c),$(1))

LAYERS = base object dif dof parser driver libdtrace
LIBRARY_SOURCES := $(call buildable,$(call find,$(LAYERS),*.c))
LIBRARY_OBJECTS = $(LIBRARY_SOURCES:%.c=$(BUILD)/obj/%.o) \
	$(GENERATED_SOURCES:$(BUILD)/%.c=$(BUILD)/obj/%.o)
COMMAND_OBJECTS = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard cmd/*.c) base/characters.c base/description.c base/libc.c base/replace.c)

# A folder with special needs says so in a build.mk. Beside its own rules, that may add to:
#   GENERATED_SOURCES   C files under $(BUILD)/gen that go into the library
#   GENERATED_HEADERS   files that must exist before anything is compiled or linted
#   LIBRARY_OBJECTS     objects that it builds by other means
#   LIBS                libraries to link with
include $(call buildable,$(call find,$(LAYERS) bench tests,build.mk))

define compile
$(call step,CC)
$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<
endef

define link
$(call step,LINK)
$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^) $(LIBS)
endef

$(BUILD)/obj/%.o: %.c $(CONFIG) | $(GENERATED_HEADERS)
	$(compile)

$(BUILD)/obj/gen/%.o: $(BUILD)/gen/%.c $(CONFIG) | $(GENERATED_HEADERS)
	$(compile)

# ---- The libraries and the command ----

SONAME = libdtrace.so.1
EXPORTS = libdtrace/exports.txt
# clang leaves a sanitizer's symbols for the program to supply.
SHARED_FLAGS = -shared -Wl,-soname,$(SONAME) $(if $(SANITIZE),,-z defs)

# Every symbol, for the unit tests.
$(BUILD)/obj/internal.a: $(LIBRARY_OBJECTS)
	$(call step,AR)
	rm -f $@
	$(AR) rcsT $@ $^

# One object with only the exported names left global, so that ours cannot clash with a program's.
$(BUILD)/lib/libdtrace.a: $(LIBRARY_OBJECTS) $(EXPORTS)
	$(call step,AR)
	$(LD) -r -o $(BUILD)/obj/libdtrace.o $(filter %.o,$^)
	objcopy --keep-global-symbols=$(EXPORTS) $(BUILD)/obj/libdtrace.o
	rm -f $@
	$(AR) rcs $@ $(BUILD)/obj/libdtrace.o

$(BUILD)/gen/exports.map: $(EXPORTS)
	$(call step,GEN)
	{ echo '{ global:'; sed -n 's/^[a-z_].*/&;/p' $<; echo 'local: *; };'; } >$@

$(BUILD)/lib/$(SONAME): $(LIBRARY_OBJECTS) $(BUILD)/gen/exports.map
	$(link) $(SHARED_FLAGS) -Wl,--version-script,$(BUILD)/gen/exports.map

$(BUILD)/lib/libdtrace.so: $(BUILD)/lib/$(SONAME)
	ln -sf $(SONAME) $@

$(BUILD)/bin/dtrace: $(COMMAND_OBJECTS) $(BUILD)/lib/libdtrace.a
	$(link)

demo: $(BUILD)/bin/dtrace
	tools/demo $<

include packaging/build.mk

# ---- Tests ----

# A unit test is named for its layer, and those of the user engine need that engine.
UNIT_SOURCES = $(filter-out $(if $(filter yes,$(LIVE)),,tests/unit/user_%),$(wildcard tests/unit/*.c))
UNIT_TESTS = $(UNIT_SOURCES:%.c=$(BUILD)/%)
SUPPORT_OBJECTS = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/support/*.c))

$(BUILD)/obj/tests/support.a: $(SUPPORT_OBJECTS)
	$(call step,AR)
	rm -f $@
	$(AR) rcsT $@ $^

# The functions that tests/support/scarcity.c can make fail.
SCARCE = malloc calloc realloc reallocarray strdup strndup fopen fdopen scandir

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o \
		$(addprefix $(BUILD)/obj/,tests/support/scarcity.o tests/support.a internal.a)
	$(link) $(SCARCE:%=-Wl,--wrap=%) $$(pkg-config --libs check)

# Programs to be traced. Tests depend on their machine code, so the build's own flags stay out;
# tests/programs/build.mk may add to PROGRAM_FLAGS for each. libNAME.c becomes libNAME.so.
PROGRAM_SOURCES = $(if $(filter yes,$(LIVE)),$(wildcard tests/programs/*.c tests/programs/*.cc))
TEST_PROGRAMS += $(foreach name,$(basename $(PROGRAM_SOURCES)), \
	$(BUILD)/$(name)$(if $(filter tests/programs/lib%,$(name)),.so))
PROGRAM_DEFAULTS = -D_GNU_SOURCE -I. -O2 -g -pthread -Wall -Wextra $(filter -Werror,$(CFLAGS))
PROGRAM_HEADERS = $(wildcard tests/programs/*.h)

$(BUILD)/tests/programs/%: tests/programs/%.c $(PROGRAM_HEADERS) $(CONFIG)
	$(call step,CC)
	$(CC) $(PROGRAM_DEFAULTS) -o $@ $< $(PROGRAM_FLAGS)

$(BUILD)/tests/programs/%.so: tests/programs/%.c $(PROGRAM_HEADERS) $(CONFIG)
	$(call step,CC)
	$(CC) $(PROGRAM_DEFAULTS) -shared -fPIC -o $@ $< $(PROGRAM_FLAGS)

$(BUILD)/tests/programs/%: tests/programs/%.cc $(PROGRAM_HEADERS) $(CONFIG)
	$(call step,CXX)
	$(CXX) $(PROGRAM_DEFAULTS) -o $@ $< $(PROGRAM_FLAGS)

tests: all $(UNIT_TESTS) $(TEST_PROGRAMS)

# TESTS=PATH... runs only those.
check: tests
	BUILD=$(BUILD) tests/run $(TESTS)

# The long forms of the safety tests, with a soak of 20 minutes unless SOAK_SECONDS says otherwise.
stress: tests
	BUILD=$(BUILD) STRESS=1 ATTACHES=200 TEST_TIMEOUT=3600 tests/run -v \
		tests/live/safety.sh tests/live/strain.sh tests/live/survival.sh tests/live/patched_calls.sh

# The bpf engine in this Debian's kernel, which allows every provider. Debian 12's is the oldest that it serves.
check-vm: tests
	BUILD=$(BUILD) tools/guest env ONLY_ENGINE=bpf JOBS=1 TEST_TIMEOUT=900 tests/run \
		$(or $(TESTS),tests/kernel $(patsubst %.out,%.d,$(wildcard tests/scripts/*/*.out)))
	$(if $(TESTS),,BUILD=$(BUILD) GUEST_ARGUMENTS=lockdown=confidentiality tools/guest tests/run tests/kernel/lockdown.sh)

.PHONY: stress check-vm

# ---- Lint ----

SOURCE_FOLDERS = $(LAYERS) cmd include tests bench examples
C_SOURCES = $(call find,$(SOURCE_FOLDERS),*.c)
FORMATTED = $(C_SOURCES) $(call find,$(SOURCE_FOLDERS),*.h) $(call find,$(SOURCE_FOLDERS),*.cc)
SHELL_SCRIPTS = $(shell grep -rlE '^(\#!/bin/(ba)?sh|\# shellcheck shell)' \
	$(wildcard .ci tools packaging $(SOURCE_FOLDERS)))

lint: lint-format lint-shell lint-manual lint-musl lint-tidy

lint-format:
	$(call show,FORMAT,'C sources')
	clang-format --dry-run -Werror $(FORMATTED)

lint-shell:
	$(call show,SHCHECK,scripts)
	shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_SCRIPTS)

# Below warnings, mandoc would also want the pages that ours refer to installed.
lint-manual:
	$(call show,MANDOC,'manual pages')
	mandoc -Tlint -Wwarning $(wildcard docs/man/*.[0-9])

lint-musl: $(GENERATED_SOURCES) | $(GENERATED_HEADERS)
	$(call show,MUSL,'C sources')
	tools/check-musl $(ALL_CPPFLAGS) -std=c11 $(WARNINGS) -- $(GENERATED_SOURCES) $(wildcard cmd/*.c) \
		$(sort $(LIBRARY_SOURCES) $(filter %.c,$(AGENT_SOURCES)))

# A stamp for each file, so that only what has changed is looked at again.
lint-tidy: $(patsubst %.c,$(BUILD)/obj/%.tidy,$(call buildable,$(C_SOURCES)))

$(BUILD)/obj/%.tidy: %.c $(wildcard .clang-tidy tests/.clang-tidy) | $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	$(call show,TIDY,$<)
	$(CC) $(ALL_CPPFLAGS) -MM -MP -MT $@ -MF $@.d $<
	clang-tidy --quiet $< -- $(ALL_CPPFLAGS) -std=c11 $(TIDY_FLAGS) -fno-caret-diagnostics
	touch $@

format:
	clang-format -i $(FORMATTED)

.PHONY: all demo tests check lint lint-format lint-shell lint-manual lint-musl lint-tidy format
# Keep objects that only a pattern rule asks for.
.SECONDARY: $(UNIT_SOURCES:%.c=$(BUILD)/obj/%.o)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

endif
