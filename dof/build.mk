# These tests make allocations fail.
$(BUILD)/tests/unit/dof_no_memory $(BUILD)/tests/unit/dof_extract: private LIBS += -Wl,--wrap=calloc,--wrap=realloc
