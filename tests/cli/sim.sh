#!/bin/bash
# Scripts on the simulator: what an event can say, and how the virtual clock runs.
source "$(dirname "$0")/../support/tap.sh"

events() {
	printf '%s\n' "$@" >events.jsonl
}

sim() {
	"$DTRACE" --sim events.jsonl -q "$@"
}

# prints NAME OUTPUT SCRIPT [FLAGS...]: runs of blanks and newlines count as one blank.
prints() {
	run sim "${@:4}" -n "$3"
	is "$1" "$status $(xargs <<<"$stdout") $stderr" "0 $2 "
}

events '{"probe": "syscall::read:entry", "timestamp": 1000, "cpu": 2, "pid": 42, "tid": 43, "ppid": 7, "uid": 8, "gid": 9, "errno": 2, "vtimestamp": 11, "walltimestamp": 12, "execname": "nginx", "threadname": "worker", "zonename": "web", "cwd": "/srv", "root": "/jail", "ipl": 3, "curthread": 99, "uregs": {"4": 44}, "args": [-100, "/etc/hosts", 18446744073709551615], "arg9": 5}'
prints 'numbers come from the event' '1000 2 42 43 7 8 9 2 11 12 3 99 44' \
	'read:entry { printf("%d %d %d %d %d %d %d %d %d %d %d %d %d", timestamp, cpu, pid, tid, ppid,
		uid, gid, errno, vtimestamp, walltimestamp, ipl, (long)curthread, uregs[4]); }'
prints 'and so does text' 'nginx worker web /srv /jail' \
	'read:entry { printf("%s %s %s %s %s", execname, threadname, zonename, cwd, root); }'
prints 'and arguments' '-100 /etc/hosts 18446744073709551615 0 5' \
	'read:entry { printf("%d %s %u %d %d", arg0, copyinstr(arg1), arg2, arg3, arg9); }'
prints 'the structs of the process follow the variables' '42 7 nginx 43 2' \
	'read:entry { printf("%d %d %s %d %d", curpsinfo->pr_pid, curpsinfo->pr_ppid,
		curpsinfo->pr_fname, curlwpsinfo->pr_lwpid, curcpu->cpu_id); }'
prints 'the first pid is the target' 42 'BEGIN { printf("%d", $target); }'
prints 'unless -p names another' 5 'BEGIN { printf("%d", $target); }' -p 5
expect_like "a process's memory needs copyin()" 0 '^$' 'invalid address' \
	sim -n 'read:entry { trace(stringof(arg1)); }'

events '{"probe": "read:entry", "pid": 5, "execname": "a"}' '{"probe": "read:entry"}' \
	'{"probe": "read:entry", "pid": 5, "timestamp": 10}' '{"probe": "read:entry", "pid": 6, "ppid": 5}'
prints 'defaults' '1/5/5/a/1 2/1/1//0 10/5/5/a/1 11/6/6//1' \
	'read:entry { printf("%d/%d/%d/%s/%d ", timestamp, pid, tid, execname, progenyof(5)); }'

events '{"probe": "openat:entry", "tid": 1, "args": [0, "/first"]}' '{"probe": "openat:entry", "tid": 2, "args": [0, "/second"]}' \
	'{"probe": "openat:return", "tid": 1}' '{"probe": "openat:return", "tid": 2}'
prints 'text is still there at the return' '/first /second' \
	'openat:entry { self->path = arg1; } openat:return { printf("%s\n", copyinstr(self->path)); }'

events '{"probe": "write:entry", "args": [3, 4096], "memory": [{"address": 4096, "bytes": {"hex": "01020000"}}], "fds": {"3": "/var/log/x", "4": {"fi_fs": "ext4"}}, "curpsinfo": {"pr_psargs": "cat x"}}'
prints 'memory, files and structs' '513 /var/log/x x /var/log ext4 <none> cat x' \
	'write:entry { printf("%d %s %s %s %s %s %s", *(int *)copyin(arg1, 4), fds[arg0].fi_pathname,
		fds[3].fi_name, fds[3].fi_dirname, fds[4].fi_fs, fds[5].fi_name, curpsinfo->pr_psargs); }'
expect_like 'memory past a block is a fault' 0 '^$' 'invalid address \(0x1004\)' \
	sim -n 'write:entry { copyin(arg1, 5); }'

events '{"probe": "profile:::profile-97", "ustack": ["nginx`parse+0x1f", "nginx`main"], "stack": ["vmlinux`vfs_read", 4660]}'
prints 'stacks' 'nginx`parse+0x1f nginx`main vmlinux`vfs_read 0x1234 2 2 nginx`main' \
	'profile-97 { ustack(); stack(); printf("%d %d", ustackdepth, stackdepth); ufunc(ucaller); }'

prints "a sample's arguments are its place" 'vmlinux`vfs_read 0' 'profile-97 { func(arg0); printf(" %d", arg1); }'
events '{"symbol": 4096, "pid": 1, "module": "app", "function": "main", "size": 64}' '{"probe": "profile-97", "ustack": [4106, 4160]}'
prints 'a symbol names its whole range' 'app`main+0xa 0x1040 app`main' 'profile-97 { ustack(); ufunc(arg1); }'
prints 'dtrace has fixed ids' '4194304 1 0 1' 'BEGIN { printf("%d %d %d ", $pid, pid == $pid, $uid); } profile-97 /pid != $pid/ { trace(1); }'

events '{"probe": "proc:::signal-send", "args": [{}, {"pr_fname": "bash"}, 9]}' \
	'{"probe": "io:::start", "args": [{"b_bcount": 4096, "b_flags": 64}, {"dev_statname": "vda"}, {"fi_pathname": "/x"}]}' \
	'{"probe": "io:::start", "args": [{"b_bcount": 512}]}' \
	'{"probe": "sched:::on-cpu", "timestamp": 100, "tid": 1}' '{"probe": "sched:::on-cpu", "timestamp": 110, "tid": 2, "cpu": 1}' \
	'{"probe": "sched:::off-cpu", "timestamp": 150, "tid": 1}' '{"probe": "sched:::off-cpu", "timestamp": 400, "tid": 2, "cpu": 1}' \
	'{"probe": "sysinfo:::pswitch"}' '{"probe": "proc:::exec", "args": ["/bin/ls"]}' '{"probe": "proc:::exec-success"}' \
	'{"probe": "lockstat:::adaptive-block", "args": [1, 77]}'
prints proc 'bash 9 /bin/ls' \
	'proc:::signal-send { printf("%s %d\n", args[1]->pr_fname, args[2]); } proc:::exec { trace(args[0]); }'
prints io 'W 512 vda /x R 4096' 'io:::start { @[args[1]->dev_statname, args[2]->fi_pathname,
	args[0]->b_flags & B_READ ? "R" : "W"] = sum(args[0]->b_bcount); }'
prints 'each thread has its own variables' '1 50 2 290' \
	'sched:::on-cpu { self->t = timestamp; } sched:::off-cpu { @[tid] = sum(timestamp - self->t); }'
prints 'sysinfo and lockstat' '77 exec-success 1 pswitch 1' \
	'sysinfo:::pswitch, :::exec-success { @[probename] = count(); } adaptive-block { trace(args[1]); }'
expect_like 'arguments are read-only' 0 '^$' 'invalid address' \
	sim -n 'io:::start { bcopy("a", (void *)arg0, 1); }'
expect_like '-lv gives their types' 0 'args\[0\]: bufinfo_t \*.*args\[1\]: devinfo_t \*' '^$' sim -lvn io:::start

events '{"probe": "pid42:app:main:entry", "pid": 42, "execname": "app", "args": [1]}' \
	'{"probe": "pid42:libc.so.6:malloc:entry", "pid": 42, "args": [16]}' \
	'{"probe": "fbt:vmlinux:vfs_read:entry"}' '{"probe": "python42:python3::gc-start", "args": [2]}' \
	'{"declare": "pid42:app:quiet:entry"}'
prints 'pid, fbt and static probes exist as they are named' 'main 1 malloc 16 vfs_read 0 2' \
	'pid$target:a.out::entry, pid$target:libc:malloc:entry, fbt:::entry, python$target:::gc-start {
		printf("%s %d\n", probefunc, arg0); }'
expect_like 'and -l lists them' 0 'main entry.*malloc entry.*quiet entry' '^$' sim -ln 'pid$target:::'

events '{"probe": "read:entry", "timestamp": 5000000000}' '{"probe": "read:entry", "timestamp": 5500000000}' \
	'{"probe": "read:entry", "timestamp": 7200000000}'
prints 'ticks follow the clock from the first event' 'begin 5000 6000:2 7000:0 end 7200' \
	'BEGIN { printf("begin %d\n", timestamp / 1000000); } read:entry { @ = count(); }
	tick-1s { printf("%d:", timestamp / 1000000); printa("%@d\n", @); clear(@); }
	END { printf("end %d", timestamp / 1000000); trunc(@); }'
prints 'printa() sees what came before it' '1 2 3' 'read:entry { @ = count(); printa("%@d\n", @); }'
expect 'exit() ends the run' 3 '1' '' sim -n 'read:entry { n++; exit(3); } END { trace(n); }'
is 'rand() repeats' "$(sim -n 'read:entry { trace(rand()); }')" "$(sim -n 'read:entry { trace(rand()); }')"
unseeded=$(sim -n 'read:entry { trace(rand()); }')
sed -i '1i {"version": 1, "seed": 7}' events.jsonl
check 'unless the header has another seed' test "$(sim -n 'read:entry { trace(rand()); }')" != "$unseeded"

events '{"probe": "read:entry", "cpu": 1}' '{"probe": "read:entry", "cpu": 0, "timestamp": 1}'
prints 'equal times keep the order of the file' '1 0' 'read:entry { printf("%d\n", cpu); }'
prints '-x cpu chooses one' '1' 'read:entry { printf("%d\n", cpu); }' -x cpu=1

events '{"probe": "read:entry", "pid": 9, "execname": "a\nb", "args": [8192]}'
expect 'destructive actions are only reported' 0 '' 'dtrace: simulated: would send signal 15 to pid 9
dtrace: simulated: would write 2 bytes at 0x2000 in pid 9
dtrace: simulated: would run "touch ran a\nb"
dtrace: simulated: would send the output to "opened"' \
	sim -wn 'read:entry { system("touch ran %s", execname); freopen("opened"); raise(15); copyout("a", arg0, 2); }'
check 'and leave nothing behind' test ! -e ran -a ! -e opened

seq 200000 | sed 's/.*/{"probe": "read:entry", "tid": &, "args": [&]}/' >events.jsonl
run sim -b 64k -x aggsize=64k -n 'read:entry { printf("x\n"); @[arg0] = count(); }'
is 'small buffers lose nothing' "$(grep -c x stdout) $(grep -c ' 1$' stdout) $stderr" '200000 200000 '
cat >long.jsonl <<'END'
{"probe": "read:entry", "pid": 1, "execname": "invoice-batch-worker"}
{"probe": "read:entry", "pid": 2, "execname": "invoice-batch-writer"}
{"probe": "read:entry", "pid": 3, "execname": "invoice-batch-w"}
{"probe": "read:entry", "pid": 4, "execname": "invoice-batch-w", "program": "invoice-batch-w"}
{"probe": "read:entry", "pid": 1}
END
expect 'long names in events' 0 '111 001 111 001 111 ' '' "$DTRACE" --sim long.jsonl -qn 'read:entry {
	printf("%d%d%d ", execname == "invoice-batch-worker", curpsinfo->pr_fname == "invoice-batch-worker",
		execname == "invoice-batch-w"); }'
done_testing
