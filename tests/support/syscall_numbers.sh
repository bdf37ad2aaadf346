# shellcheck shell=bash disable=SC2016
# What both live engines must do with new system calls, and with numbers that have no name.

# check_syscall_numbers LABEL [FLAGS...]
check_syscall_numbers() {
	local label=$1 report='END { printa("%s %s %@d\n", @); }'
	local count='/pid == $target && (probename == "entry" ? (int)arg0 == -7 : self->is_ours)/ {
		self->is_ours = probename == "entry"; @[probefunc, probename] = count(); }'
	shift

	expect "$label: a glob takes new calls, gaps in the table and numbers beyond it" 0 \
		"$(printf '%s entry 50\n' fchmodat2 syscall_1023 syscall_400 syscall_999)" '' \
		trace "syscall:::entry $count $report" "$PROGRAMS/numbered 50 452 400 999 1023" "$@"
	expect "$label: any number can be spelt out" 0 \
		"$(printf '%s entry 50\n%s return 50\n' fchmodat2{,} syscall_70000{,} syscall_999{,})" '' \
		trace "syscall::syscall_999:, syscall::syscall_70000:, syscall::syscall_452: $count $report" \
		"$PROGRAMS/numbered 50 452 998 999 70000 70001" "$@"
	expect_like "$label: a number that a glob does not take is reported" 0 '^$' \
		'system call 70000 fired no probe.*syscall::syscall_70000:' \
		trace "syscall:::entry $count" "$PROGRAMS/numbered 50 70000" "$@"
	expect_like "$label: there is a limit to the high numbers" 1 '^$' 'at most 32 system calls' \
		trace "$(seq 2000 2032 | sed 's/.*/syscall::syscall_&:entry {}/')" "$PROGRAMS/numbered 1 999" "$@"
}
