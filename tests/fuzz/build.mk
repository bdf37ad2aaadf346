# "make fuzz" runs each libFuzzer target in tests/fuzz for FUZZ_SECONDS; FUZZ=NAME picks one.
FUZZ ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 600
FUZZ_BUILD = $(BUILD)/fuzz

$(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/internal.a
	$(link) -fsanitize=fuzzer

fuzz: $(BUILD)/bin/dtrace
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='-O1 -g' CONFIGURE_FLAGS=--disable-live \
		SANITIZE='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' \
		$(FUZZ:%=$(FUZZ_BUILD)/tests/fuzz/%) $(FUZZ_BUILD)/tests/tools/dof_samples
	tests/fuzz/run $< $(FUZZ_BUILD) $(FUZZ_SECONDS) $(FUZZ)

.PHONY: fuzz
