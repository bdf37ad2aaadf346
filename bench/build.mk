# The benchmarks, which docs/performance.md describes.
$(BUILD)/bench/%: bench/%.c bench/clock.h $(CONFIG)
	$(call step,CC)
	$(CC) $(PROGRAM_DEFAULTS) -o $@ $<

bench: $(BUILD)/bin/dtrace $(patsubst %.c,$(BUILD)/%,$(wildcard bench/*.c))
	BUILD=$(BUILD) bench/run
	BUILD=$(BUILD) bench/consume
	BUILD=$(BUILD) bench/syscalls
	BUILD=$(BUILD) bench/kernel
	BUILD=$(BUILD) bench/compile
	BUILD=$(BUILD) bench/simulate

.PHONY: bench
