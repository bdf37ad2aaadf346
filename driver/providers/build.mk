# The system calls that the kernel's headers name, in the order of their numbers.
$(BUILD)/gen/syscall_list.h:
	$(call step,GEN)
	echo '#include <asm/unistd.h>' | $(CC) $(CPPFLAGS) -E -dM -x c -o $@.macros -
	sed -n 's/^#define __NR_\([a-z0-9_]*\) \(.*\)/\2 SYSCALL(\1)/p' $@.macros | \
		LC_ALL=C sort -n | sed 's/.* SYSCALL/SYSCALL/' > $@.new
	@rm $@.macros && mv $@.new $@

GENERATED_HEADERS += $(BUILD)/gen/syscall_list.h
