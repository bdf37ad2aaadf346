# The scanner and the grammar.
GENERATED_SOURCES += $(BUILD)/gen/parser/scanner.c $(BUILD)/gen/parser/grammar.c
GENERATED_HEADERS += $(BUILD)/gen/parser/grammar.h

$(BUILD)/gen/parser/scanner.c: parser/scanner.l
	$(call step,FLEX)
	flex -o $@ $<

$(BUILD)/gen/parser/grammar.c $(BUILD)/gen/parser/grammar.h &: parser/grammar.y
	$(call step,BISON)
	bison -Wall -Werror --defines=$(@D)/grammar.h -o $(@D)/grammar.c $<

# bison counts errors in a variable that nothing reads, which gcc 16 and clang 15 notice.
$(BUILD)/obj/gen/parser/grammar.o: private WARNINGS += -Wno-unused-but-set-variable
