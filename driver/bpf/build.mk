# The part of the bpf engine that runs in the kernel. The engine links what a script needs of it.
# It reads each routine's parameters from the BTF that -g writes.
BPF_HOME = driver/bpf/kernel
BPF_ARCHIVE = $(BUILD)/gen/kernel.a
BPF_OBJECTS = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(BPF_HOME)/*.c))
BPF_TARGET = -target bpf -D__x86_64__ -idirafter /usr/include/$(shell $(CC) -print-multiarch)
BPF_FLAGS = -mcpu=v3 -O2 -g -fdebug-compilation-dir=. -ffreestanding -ffunction-sections \
	-fno-jump-tables -fno-stack-protector -mllvm -inline-threshold=100000

LIBRARY_SOURCES := $(filter-out $(BPF_HOME)/%,$(LIBRARY_SOURCES))

$(BPF_OBJECTS): $(BUILD)/obj/%.o: %.c $(CONFIG) | $(GENERATED_HEADERS)
	$(call step,BPF)
	clang $(BPF_TARGET) -I. -Iinclude -std=gnu11 $(filter-out -Wmissing-prototypes,$(WARNINGS)) \
		$(filter -Werror,$(CFLAGS)) $(BPF_FLAGS) -MMD -MP -c -o $@ $<

$(BPF_ARCHIVE): $(BPF_OBJECTS)
	$(call step,AR)
	rm -f $@
	$(AR) rcSD $@ $^

$(BUILD)/obj/driver/bpf/routines.o: $(BPF_ARCHIVE)
$(BUILD)/obj/driver/bpf/routines.o: private ALL_CPPFLAGS += -DKERNEL_ARCHIVE='"$(BPF_ARCHIVE)"'
$(BPF_OBJECTS:.o=.tidy): private TIDY_FLAGS = $(BPF_TARGET) -std=gnu11
