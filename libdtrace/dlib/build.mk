# Each D library becomes a C string, dlib_NAME, so that the binary works wherever it is copied.
GENERATED_SOURCES += $(patsubst libdtrace/dlib/%.d,$(BUILD)/gen/dlib/%.c,$(wildcard libdtrace/dlib/*.d))

$(BUILD)/gen/dlib/%.c: libdtrace/dlib/%.d
	$(call step,GEN)
	{ echo 'const char dlib_$*[] ='; sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/' $<; echo ';'; } >$@
