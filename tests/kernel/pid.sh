#!/bin/bash
# The pid provider through uprobes: the sites and arguments that the user engine has.
source "$(dirname "$0")/../support/kernel.sh"

expect 'pid and syscall probes share a script, and choose the engine' 0 $'hello 84 36\nhello 1' '' "$DTRACE" -qn '
	pid$target::greet:entry { self->name = copyinstr(arg0); }
	syscall::exit_group:entry /pid == $target/ { printf("%s %d", self->name, curthread != 0); }' -c "$PROGRAMS/calls"

for program in calls calls-static; do
	expect "$program: arguments, results, registers and an IFUNC" 0 \
		$'hello 84 36\n1 6 7 8\n20\n41 1\n21\n43 1\nother 5' '' trace '
		pid$target::eight:entry { printf("%d %d %d %d\n", arg0, arg5, arg6, arg7); }
		pid$target::leaf:entry { printf("%d\n", arg0); self->start = uregs[R_PC]; }
		pid$target::leaf:return {
			printf("%d %d\n", arg1, arg0 > 0 && uregs[R_PC] - self->start == arg0);
		}
		pid$target::memcmp:entry /arg2 == 5 && copyinstr(arg1) == "other"/ { seen = arg2; }
		END { printf("other %d", seen); }' "$PROGRAMS/$program"
done

expect 'awkward code runs as before, and returns as often as it is entered' 0 "ok
$(tr ',' '\n' <<<'calls_first 1 1,computed 3 3,cramped 1 1,flags_after 3 3,joined 1 2,joiner 1 1,keeps_registers 1 1,loop 1 1,relative 1 1,return_address 1 1,sets_flags 3 3,split 2 2,table 3 3,tail 1 1,tail_if 2 2,tail_pointer 1 1,tiny 5 5,with_data 1 1')" '' trace '
	pid$target:a.out::entry /probefunc != "main" && probefunc != "_start"/ { @in[probefunc] = count(); }
	pid$target:a.out::return /probefunc != "main"/ { @out[probefunc] = count(); }
	END { printa("%s %@d %@d\n", @in, @out); }' "$PROGRAMS/shapes" -x aggsortkey
expect 'offsets fire in order, and a loop to the start is no entry' 0 $'ok\nentry 0 5 8 0 5 8 0 5 8 a f return ' '' \
	trace 'pid$target::count_down: { printf("%s ", probename); }' "$PROGRAMS/offsets"
expect 'typed arguments' 0 'second 1 4 77' '' trace '
	pid$target::visit:return { name = stringof(args[1]->name); }
	pid$target::mixed:entry { a = args[1]; b = args[5]; c = args[8]; }
	END { printf("%s %d %d %d", name, a, b, c); }' "$PROGRAMS/typed"

printf '/no/such/file\0' >name
expect 'text in a page that was never touched' 0 $'ok\n/no/such/file' '' \
	trace 'pid$target::mention:entry { printf("%s", copyinstr(arg0)); }' "$PROGRAMS/corners untouched"

count='pid$target::work:entry { @in = count(); } pid$target::work:return { @out = count(); }
	END { printa("%@d %@d\n", @in, @out); }'
expect 'every thread fires' 0 $'ok\n1500 1500' '' trace "$count" "$PROGRAMS/family short-lives"
expect 'fork and vfork children fire nothing' 0 $'ok\nok\n1 1' '' trace "$count" "$PROGRAMS/family children"

has_restarted() {
	(($(grep -c ready server.out) == 2))
}
for glob in '' 'shop*::: {}'; do
	serve "$PROGRAMS/plugins" "$PROGRAMS/libplugin.so"
	steps load
	attach -Zp "$server" -n "$glob"' pid$target::plugin_work:entry { @ = count(); } END { printa("%@d\n", @); }'
	steps call
	echo restart >&7
	wait_for has_restarted
	[[ -n $glob ]] || check 'an exec by a second thread gets a notice' wait_for grep -q 'first hits may have been missed' tracer.err
	steps load call
	interrupt
	is "the probes outlast it${glob:+, under a glob too}" "$(grep -x '[0-9]\+' tracer.out)" 3
	finish_server 'and so does the process'
done

expect_like 'the vDSO cannot be probed, and dtrace says so' 0 '^ok$' 'cannot put a uprobe in the vDSO' \
	trace 'pid$target::gettimeofday:entry { n++; }' "$PROGRAMS/corners clocks"
expected=$'^ok\nspread 7$'
grep -qw avx /proc/cpuinfo || expected='^no AVX$'
expect_like 'nor can some instructions; an entry waits until after a vector one' 0 "$expected" \
	'^dtrace: pid [0-9]+: 1 probe site \(it is in locked\) will not fire: the kernel cannot put a uprobe on such' \
	trace 'pid$target::locked:entry, pid$target::spread:entry { printf("%s %d", probefunc, arg0); }' "$PROGRAMS/unsteppable"

expect 'a run is recorded' 0 $'hello 84 36\nhello 8 ' '' trace 'pid$target::greet:entry { s = copyinstr(arg0); }
	pid$target::eight:entry { printf("%s %d ", s, arg7); }' "$PROGRAMS/calls" --record events
expect 'and replays' 0 '8' '' "$DTRACE" --sim events -qn 'pid$target::eight:entry { printf("%d", arg7); }'

done_testing
