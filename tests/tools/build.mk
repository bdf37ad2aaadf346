# Programs that make the tests' inputs.
$(BUILD)/tests/tools/%: $(BUILD)/obj/tests/tools/%.o $(BUILD)/obj/tests/support/objects.o $(BUILD)/obj/internal.a
	$(link)

TEST_PROGRAMS += $(BUILD)/tests/tools/dof_samples
