$(BUILD)/tests/unit/driver_no_memory: private LIBS += -Wl,--wrap=calloc,--wrap=realloc
