#!/bin/bash
# The pid provider on commands that dtrace starts: naming, listing, arguments and counts.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"

list() {
	"${USER_DTRACE[@]}" -l -c "$PROGRAMS/calls" "$@" | awk 'NR > 1 { print $3, $4, $5 }'
}
count_listed() {
	list "$@" | grep -cE "$pattern"
}

expect 'a.out names the program' 0 'calls leaf entry' '' list -n 'pid$target:a.out:leaf:entry'
expect_like 'so does its own name' 0 $'^calls leaf entry\ncalls leaf return\ncalls leaf 0' '^$' \
	list -n 'pid$target:calls:leaf:'
ln -s "$PROGRAMS/calls" link
expect 'and the link through which it was started' 0 $'hello 84 36\ncalls' '' \
	trace 'pid$target:link:main:entry { printf("%s\n", probemod); }' ./link
expect 'libc names libc.so.6' 0 'libc.so.6 malloc entry' '' list -n 'pid$target:libc:malloc:entry'
expect 'a glob takes one name for each function' 0 'calls leaf entry' '' \
	list -n 'pid$target::leaf*:entry'
expect 'an alias can be named' 0 'calls leaf_alias entry' '' list -n 'pid$target::leaf_alias:entry'
pattern='^(calls main|libc.so.6 printf) entry'
expect 'an empty module takes the libraries too' 0 2 '' count_listed -n 'pid$target:::entry'
expect '-l alone lists the pid probes' 0 2 '' count_listed
expect_like '-l -f lists them' 0 $'^calls branch entry\ncalls branch return\ncalls branch 0' '^$' \
	list -f branch

cat >pidflow.d <<END
#!$DTRACE -s
#pragma D option flowindent
pid\$target:a.out::entry {}
pid\$target:a.out::return {}
END
chmod +x pidflow.d
flow='  -> _start
    -> main
      -> greet
      <- greet
      -> eight
      <- eight
      -> branch
        -> leaf
        <- leaf
        -> leaf
        <- leaf
      <- branch
    <- main'
for program in calls calls-fixed calls-unoptimised; do
	run ./pidflow.d -x engine=user -c "$PROGRAMS/$program"
	like "$program: pidflow.d reports its matches" "$stderr" \
		"^dtrace: script './pidflow.d' matched 1[24] probes"
	is "$program: pidflow.d shows the call tree" \
		"$(grep -v hello <<<"$stdout" | sed -E 's/^ *[0-9]+//; s/ +$//')" $'CPU FUNCTION\n'"$flow"
done

for program in calls calls-fixed calls-unoptimised calls-static; do
	expect_like "$program: arguments and return values" 0 \
		$'^hello 84 36\nhello\n1 6 7 8\n20\n41 1\n21\n43 1$' "$NO_COMPLAINT" trace '
		pid$target::greet:entry { printf("%s\n", copyinstr(arg0)); }
		pid$target::eight:entry { printf("%d %d %d %d\n", arg0, arg5, arg6, arg7); }
		pid$target::leaf:entry { printf("%d\n", arg0); self->start = uregs[R_PC]; }
		pid$target::leaf:return {
			printf("%d %d\n", arg1, arg0 > 0 && uregs[R_PC] - self->start == arg0);
		}' "$PROGRAMS/$program"
	expect_like "$program: an IFUNC fires in its implementation" 0 $'\nother 5$' "$NO_COMPLAINT" \
		trace 'pid$target::greet:return { self->on = 1; }
		pid$target::memcmp:entry /self->on/ {
			printf("%s %d\n", copyinstr(arg1), arg2); self->on = 0;
		}' "$PROGRAMS/$program"
done

expect_like 'the built-in variables are the target'"'"'s' 0 $'\ncalls calls greet entry 1 1 1$' '^$' \
	trace 'BEGIN { began = timestamp; } pid$target::greet:entry {
		printf("%s %s %s %s %d %d %d\n", execname, probemod, probefunc, probename,
		    pid == $target && tid == pid, timestamp > began, uid == $uid);
	}' "$PROGRAMS/calls"
expect_like 'addresses keep their names after the exit' 0 $'\ncalls`branch 2$' '^$' \
	trace 'pid$target::leaf:entry { @[ufunc(ucaller)] = count(); } END { printa("%A %@d\n", @); }' \
	"$PROGRAMS/calls"
expect_like 'a latency histogram' 0 'Distribution.*@+ +[12] ' "$NO_COMPLAINT" trace '
	pid$target::leaf:entry { self->t = timestamp; }
	pid$target::leaf:return /self->t/ { @ = quantize(timestamp - self->t); self->t = 0; }' \
	"$PROGRAMS/calls"
expect_like 'a bad address fires ERROR, and the target goes on' 0 $'^hello 84 36\nerror$' \
	'invalid address \(0x8\)' \
	trace 'pid$target::greet:entry { trace(copyinstr(8)); } ERROR { printf("error\n"); }' \
	"$PROGRAMS/calls"

expect_like 'copyout' 0 '^jello 84 36$' '^$' \
	trace 'pid$target::greet:entry { copyoutstr("jello", arg0, 6); }' "$PROGRAMS/calls" -w
expect_like 'raise acts once the clause has finished' 0 '^before$' '^dtrace: pid [0-9]+ terminated by SIGKILL$' \
	trace 'pid$target::greet:entry { raise(SIGKILL); printf("before\n"); }' "$PROGRAMS/calls" -w

for point in exec preinit postinit main; do
	expect_like "evaltime=$point" 0 $'\nmain$' '^$' \
		trace 'pid$target:a.out:main:entry { printf("main\n"); }' "$PROGRAMS/calls" -x evaltime=$point
done

expect_like 'awkward code runs as before, and returns as often as it is entered' 0 "^ok
$(tr ',' '\n' <<<'calls_first 1 1,computed 3 3,cramped 1 1,flags_after 3 3,joined 1 2,joiner 1 1,keeps_registers 1 1,loop 1 1,relative 1 1,return_address 1 1,sets_flags 3 3,split 2 2,table 3 3,tail 1 1,tail_if 2 2,tail_pointer 1 1,tiny 5 5,with_data 1 1')$" \
	"$NO_COMPLAINT" trace '
	pid$target:a.out::entry /probefunc != "main" && probefunc != "_start"/ { @in[probefunc] = count(); }
	pid$target:a.out::return /probefunc != "main"/ { @out[probefunc] = count(); }
	END { printa("%s %@d %@d\n", @in, @out); }' "$PROGRAMS/shapes" -x aggsortkey
expect_like 'a breakpoint is reported' 0 $'^ok\n4$' 'cramped\) will use a slow breakpoint' \
	trace 'pid$target::cramped:entry { printf("%d\n", arg0); }' "$PROGRAMS/shapes"
expect_like 'or refused' 1 '^$' 'cramped\) would need a breakpoint' \
	trace 'pid$target::cramped:entry {}' "$PROGRAMS/shapes" -x nobreakpoints

count='pid$target::work:entry { @in = count(); } pid$target::work:return { @out = count(); }
	END { printa("%@d %@d\n", @in, @out); }'
expect 'counts are exact with 8 threads' 0 $'ok\n800000 800000' '' trace "$count" "$PROGRAMS/family threads"
expect 'more threads than slots, one after another' 0 $'ok\n1500 1500' '' \
	trace "$count" "$PROGRAMS/family short-lives"
expect 'fork and vfork children fire nothing' 0 $'ok\nok\n1 1' '' trace "$count" "$PROGRAMS/family children"
expect_like 'an exec from a second thread ends the probes, with a notice' 0 $'^ok\n1 1$' \
	'^dtrace: pid [0-9]+: its pid probes have ended, because it has called exec to run exe$' \
	trace "$count" "$PROGRAMS/family exec-from-thread"
expect 'an exec needs no notice without pid probes' 0 hi '' trace 'END {}' 'env echo hi'

expect_like 'an IFUNC that resolves into the vDSO fires there' 0 $'^ok\ngettimeofday 3 3\ntime 4 4$' "$NO_COMPLAINT" trace '
	pid$target::gettimeofday:entry, pid$target::time:entry { @in[probefunc] = count(); }
	pid$target::gettimeofday:return, pid$target::time:return { @out[probefunc] = count(); }
	END { printa("%s %@d %@d\n", @in, @out); }' "$PROGRAMS/corners clocks"
expect_like 'named functions that share their code get a notice' 0 '^hello' \
	'dtrace: pid [0-9]+: the functions memcpy and memmove share code[a-z, ]*$' \
	trace 'pid$target:libc:memcpy:entry, pid$target:libc:memmove:entry { n++; }' "$PROGRAMS/calls"
expect_like 'even if a glob has matched one first' 0 '^hello' 'leaf and leaf_alias share code' \
	trace 'pid$target::lea*:entry, pid$target::leaf:entry, pid$target::leaf_alias:entry { n++; }' "$PROGRAMS/calls"
expect_like 'but not those that only a glob matches' 0 '^hello' "$NO_COMPLAINT" \
	trace 'pid$target:libc:mem*:entry { n++; }' "$PROGRAMS/calls"

done_testing
