# The agent: the probe runtime and its host, compiled a second time to run inside traced processes.
# The build's own flags stay out, since sanitizers, stack protectors and fortified calls need a libc.
AGENT_HOME = driver/user/x86_64/agent
AGENT_IMAGE = $(BUILD)/gen/agent.bin
AGENT_SOURCES = $(wildcard $(AGENT_HOME)/*.S $(AGENT_HOME)/*.c driver/runtime/*.c \
	driver/user/unwind/*.c)
AGENT_OBJECTS = $(AGENT_SOURCES:%=$(BUILD)/obj/agent/%.o)
AGENT_FLAGS = -O2 -g -fPIE -fvisibility=hidden -include $(AGENT_HOME)/hidden.h -ffreestanding \
	-mgeneral-regs-only -fno-stack-protector -fcf-protection=none -U_FORTIFY_SOURCE \
	-fno-asynchronous-unwind-tables -ffunction-sections -fdata-sections -DHAS_SYSTEM_CALL_GATE

LIBRARY_SOURCES := $(filter-out $(AGENT_HOME)/%,$(LIBRARY_SOURCES))

$(BUILD)/obj/agent/%.o: % $(CONFIG) | $(GENERATED_HEADERS)
	$(call step,CC)
	$(CC) $(ALL_CPPFLAGS) -std=c11 $(WARNINGS) $(filter -Werror,$(CFLAGS)) $(AGENT_FLAGS) \
		-MMD -MP -c -o $@ $<

$(BUILD)/gen/agent.elf: $(AGENT_OBJECTS) $(AGENT_HOME)/agent.ld
	$(call step,LINK)
	$(LD) -static --gc-sections -T $(AGENT_HOME)/agent.ld -o $@ $(AGENT_OBJECTS)

$(AGENT_IMAGE): $(BUILD)/gen/agent.elf
	$(call step,OBJCOPY)
	objcopy -O binary -j .text $< $@

$(BUILD)/obj/driver/user/x86_64/embed.o: $(AGENT_IMAGE)
$(BUILD)/obj/driver/user/x86_64/embed.o: private ALL_CPPFLAGS += -DAGENT_IMAGE='"$(AGENT_IMAGE)"'
