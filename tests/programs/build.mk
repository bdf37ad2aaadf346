# The same program, built in the other ways that change how it is started or patched.
CALLS_VARIANTS = $(addprefix $(BUILD)/tests/programs/calls-,static fixed unoptimised)
TEST_PROGRAMS += $(if $(filter yes,$(LIVE)),$(CALLS_VARIANTS))

$(BUILD)/tests/programs/calls-static: PROGRAM_FLAGS += -static
$(BUILD)/tests/programs/calls-fixed: PROGRAM_FLAGS += -fno-pie -no-pie
$(BUILD)/tests/programs/calls-unoptimised: PROGRAM_FLAGS += -O0

$(CALLS_VARIANTS): tests/programs/calls.c tests/programs/target.h $(CONFIG)
	$(call step,CC)
	$(CC) $(PROGRAM_DEFAULTS) -o $@ $< $(PROGRAM_FLAGS)

TEST_PROGRAMS += $(if $(filter yes,$(LIVE)),$(BUILD)/tests/programs/stacks-static)

$(BUILD)/tests/programs/stacks-static: tests/programs/stacks.c tests/programs/target.h $(CONFIG)
	$(call step,CC)
	$(CC) $(PROGRAM_DEFAULTS) -o $@ $< -static

TEST_PROGRAMS += $(if $(filter yes,$(LIVE)),$(BUILD)/tests/programs/failing-static)

$(BUILD)/tests/programs/failing-static: tests/programs/failing.c tests/programs/target.h $(CONFIG)
	$(call step,CC)
	$(CC) $(PROGRAM_DEFAULTS) -o $@ $< -static

# Another build, whose DWARF places bit-fields in the older way.
TEST_PROGRAMS += $(if $(filter yes,$(LIVE)),$(BUILD)/tests/programs/typed-dwarf4)

$(BUILD)/tests/programs/typed-dwarf4: tests/programs/typed.c tests/programs/target.h $(CONFIG)
	$(call step,CC)
	$(CC) $(PROGRAM_DEFAULTS) -o $@ $< -O0 -gdwarf-4

TEST_PROGRAMS += $(if $(filter yes,$(LIVE)),$(BUILD)/tests/programs/passing-unoptimised)

$(BUILD)/tests/programs/passing-unoptimised: tests/programs/passing.cc tests/programs/target.h $(CONFIG)
	$(call step,CXX)
	$(CXX) $(PROGRAM_DEFAULTS) -std=gnu++17 -o $@ $< -O0

$(BUILD)/tests/programs/passing: PROGRAM_FLAGS += -std=gnu++17

$(BUILD)/tests/programs/opaque: tests/programs/opaque.c tests/programs/target.h $(CONFIG)
	$(call step,CC)
	$(CC) $(PROGRAM_DEFAULTS) -DSECOND_UNIT -c -o $@.o $<
	$(CC) $(PROGRAM_DEFAULTS) -o $@ $< $@.o

TEST_PROGRAMS += $(if $(filter yes,$(LIVE)),$(BUILD)/tests/programs/lookalikes-fixed)

$(BUILD)/tests/programs/lookalikes-fixed: tests/programs/lookalikes.c tests/programs/target.h $(CONFIG)
	$(call step,CC)
	$(CC) $(PROGRAM_DEFAULTS) -o $@ $< -fno-pie -no-pie

MOVES_VARIANTS = $(addprefix $(BUILD)/tests/programs/moves-,static fixed)
TEST_PROGRAMS += $(if $(filter yes,$(LIVE)),$(MOVES_VARIANTS))

$(BUILD)/tests/programs/moves-static: PROGRAM_FLAGS += -static
$(BUILD)/tests/programs/moves-fixed: PROGRAM_FLAGS += -fno-pie -no-pie

$(MOVES_VARIANTS): tests/programs/moves.c tests/programs/target.h $(CONFIG)
	$(call step,CC)
	$(CC) $(PROGRAM_DEFAULTS) -o $@ $< $(PROGRAM_FLAGS)

$(BUILD)/tests/programs/librelocated.so: PROGRAM_FLAGS += -Wl,-z,notext

SANDBOX_VARIANTS = $(addprefix $(BUILD)/tests/programs/sandbox-,static cramped)
TEST_PROGRAMS += $(if $(filter yes,$(LIVE)),$(SANDBOX_VARIANTS))

$(BUILD)/tests/programs/sandbox-static: PROGRAM_FLAGS += -static
$(BUILD)/tests/programs/sandbox-cramped: PROGRAM_FLAGS += -DCRAMPED

$(SANDBOX_VARIANTS): tests/programs/sandbox.c tests/programs/target.h $(CONFIG)
	$(call step,CC)
	$(CC) $(PROGRAM_DEFAULTS) -o $@ $< $(PROGRAM_FLAGS)

# Each of these makes the compiler spell a static probe's operands in other ways.
OPERANDS_VARIANTS = $(addprefix $(BUILD)/tests/programs/operands-,fixed unoptimised intel)
TEST_PROGRAMS += $(if $(filter yes,$(LIVE)),$(OPERANDS_VARIANTS))

$(BUILD)/tests/programs/operands-fixed: PROGRAM_FLAGS += -fno-pie -no-pie
$(BUILD)/tests/programs/operands-unoptimised: PROGRAM_FLAGS += -O0
$(BUILD)/tests/programs/operands-intel: PROGRAM_FLAGS += -masm=intel -DINTEL_SYNTAX

$(OPERANDS_VARIANTS): tests/programs/operands.c $(PROGRAM_HEADERS) $(CONFIG)
	$(call step,CC)
	$(CC) $(PROGRAM_DEFAULTS) -o $@ $< $(PROGRAM_FLAGS)

# The same library, with its functions at other offsets.
TEST_PROGRAMS += $(if $(filter yes,$(LIVE)),$(BUILD)/tests/programs/libplugin-unoptimised.so)

$(BUILD)/tests/programs/libplugin-unoptimised.so: tests/programs/libplugin.c $(PROGRAM_HEADERS) $(CONFIG)
	$(call step,CC)
	$(CC) $(PROGRAM_DEFAULTS) -o $@ $< -O0 -shared -fPIC

RAW_VARIANTS = $(addprefix $(BUILD)/tests/programs/libraw-,cramped.so bare.so)
TEST_PROGRAMS += $(if $(filter yes,$(LIVE)),$(BUILD)/tests/programs/caller-static $(RAW_VARIANTS))

$(BUILD)/tests/programs/caller: PROGRAM_FLAGS += -fexceptions

$(BUILD)/tests/programs/caller-static: tests/programs/caller.c $(PROGRAM_HEADERS) $(CONFIG)
	$(call step,CC)
	$(CC) $(PROGRAM_DEFAULTS) -o $@ $< -fexceptions -static -DSTATIC

$(BUILD)/tests/programs/libraw-cramped.so: PROGRAM_FLAGS += -DCRAMPED
$(BUILD)/tests/programs/libraw-bare.so: PROGRAM_FLAGS += -DBARE

$(RAW_VARIANTS): tests/programs/libraw.c $(PROGRAM_HEADERS) $(CONFIG)
	$(call step,CC)
	$(CC) $(PROGRAM_DEFAULTS) -o $@ $< -shared -fPIC $(PROGRAM_FLAGS)

# As older linkers lay a library out: its code in one segment with its headers, and an older hash table.
TEST_PROGRAMS += $(if $(filter yes,$(LIVE)),$(BUILD)/tests/programs/libmovable-merged.so)

$(BUILD)/tests/programs/libmovable-merged.so: tests/programs/libmovable.c $(PROGRAM_HEADERS) $(CONFIG)
	$(call step,CC)
	$(CC) $(PROGRAM_DEFAULTS) -o $@ $< -shared -fPIC -Wl,-z,noseparate-code,--hash-style=sysv

$(BUILD)/tests/programs/libbulky.so: tests/programs/libmovable.c
