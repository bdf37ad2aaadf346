# Builds everything under $(BUILD). A folder with special needs says so in its own build.mk.
BUILD ?= build
CFLAGS ?= -O2 -g
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef
ALL_CPPFLAGS = -D_GNU_SOURCE -I. -Iinclude -I$(BUILD)/gen $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -fPIC $(WARNINGS) $(CFLAGS)
LIBS = -lelf -lZydis -lpthread -lm

LAYERS = base object dif dof parser driver libdtrace
LIBRARY_SOURCES := $(sort $(shell find $(wildcard $(LAYERS)) -name '*.c'))
LIBRARY_OBJECTS = $(LIBRARY_SOURCES:%.c=$(BUILD)/obj/%.o)
COMMAND_OBJECTS = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard cmd/*.c))

all: $(BUILD)/bin/dtrace

include $(shell find $(wildcard $(LAYERS) bench tests) -name build.mk)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/internal.a: $(LIBRARY_OBJECTS)
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/bin/dtrace: $(COMMAND_OBJECTS) $(BUILD)/obj/internal.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/obj/tests/support/main.o $(BUILD)/obj/internal.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(shell pkg-config --libs check)

clean:
	rm -rf $(BUILD)

.PHONY: all clean
.SECONDARY:
-include $(shell find $(BUILD) -name '*.d' -path '*/obj/*' 2>/dev/null)
