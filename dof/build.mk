# This test makes allocations fail.
$(BUILD)/tests/unit/dof_no_memory: private LIBS += -Wl,--wrap=calloc,--wrap=realloc
