# A stand-in for a DTrace kernel, which the tests of the dev engine preload.
SHIM_OBJECTS = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/shim/*.c))
TEST_PROGRAMS += $(BUILD)/tests/shim.so

$(BUILD)/tests/shim.so: $(SHIM_OBJECTS) $(BUILD)/obj/internal.a
	$(call step,LINK)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -Wl,--exclude-libs,ALL -o $@ $^ $(LIBS)

$(BUILD)/tests/unit/dev_load: $(SHIM_OBJECTS)
