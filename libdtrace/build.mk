# This test makes allocations fail.
$(BUILD)/tests/unit/libdtrace_aggregates: private LIBS += -Wl,--wrap=calloc,--wrap=realloc
