# The flame graph's script, as a string for each line.
GENERATED_HEADERS += $(BUILD)/gen/libdtrace/formats/flamegraph.inc

$(BUILD)/gen/libdtrace/formats/flamegraph.inc: libdtrace/formats/flamegraph.js
	$(call step,GEN)
	sed 's/[\\"?]/\\&/g; s/.*/"&\\n",/' $< >$@
