# The fixed part of every header that dtrace -h writes, as a string for each line.
GENERATED_HEADERS += $(BUILD)/gen/libdtrace/usdt/prelude.inc

$(BUILD)/gen/libdtrace/usdt/prelude.inc: libdtrace/usdt/prelude.in
	$(call step,GEN)
	sed 's/[\\"?]/\\&/g; s/.*/"&",/' $< >$@
