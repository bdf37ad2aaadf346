#!/bin/bash
# The kernel's stacks and the names of its addresses, which are checked against /proc/kallsyms.
source "$(dirname "$0")/../support/kernel.sh"

marked='syscall::lseek:entry /(int)arg0 == -4242/'
address=$(awk '$3 == "vfs_read" { print "0x" $1; exit }' /proc/kallsyms)
((address != 0)) || skip_all 'the kernel hides its addresses'

run trace "$marked"' { printf("%d %a\n", stackdepth, caller); stack(); @[stack(1)] = count(); }
	END { printa("%k%@d\n", @); }' "$PROGRAMS/marker 1"
read -r depth caller <stdout
mapfile -t frames < <(awk 'NR > 1 && /`/ { print $1 }' stdout)
like 'a system call has a stack down to its entry' "${frames[*]}" 'vmlinux`do_syscall_64\+0x[0-9a-f]+ vmlinux`entry_SYSCALL_64'
is 'with no frame of the tracing code' "$(grep -c 'bpf\|traceiter\|^ *0x' stdout)" 0
is 'stackdepth counts it' "$depth" $((${#frames[@]} - 1))
is 'caller is its first frame' "$caller" "${frames[0]}"
is 'and so is stack(1), as a key' "${frames[-1]}" "${frames[0]}"

expect_like 'func(), sym(), mod() and %a name an address, and only one of the kernel' 0 \
	'^vmlinux`vfs_read vmlinux`vfs_read\+0x4 0x1234 0xffff800000001234 vmlinux`vfs_read vmlinux`vfs_read vmlinux 2$' '^$' \
	"${BPF_DTRACE[@]}" -qn "BEGIN { a = $address; printf(\"%a %a %a %a \", a, a + 4, 0x1234, 0xffff800000001234);
		@[func(a + 1), sym(a + 2), mod(a)] = count(); @[func(a + 3), sym(a), mod(a + 4)] = count();
		printa(\"%a %a %a %@d\", @); exit(0); }"

# With so low a setting, everyone sees them.
if (($(</proc/sys/kernel/kptr_restrict) == 0 && $(</proc/sys/kernel/perf_event_paranoid) <= 1)); then
	skip 'hidden addresses get a message' 'this kernel shows them to all'
else
	expect_like 'hidden addresses get a message' 0 "^$address\$" 'hides the kernel.s addresses.*CAP_SYSLOG' \
		setpriv --bounding-set -syslog "${BPF_DTRACE[@]}" -qn "BEGIN { printf(\"%a\", $address); exit(0); }"
	expect_like 'also if they are first named as dtrace ends' 0 0xffff 'hides the kernel.s addresses' \
		setpriv --bounding-set -syslog "${BPF_DTRACE[@]}" -qn "$marked { @[stack(1)] = count(); }" -c "$PROGRAMS/marker 1"
fi

done_testing
