#!/bin/bash
# curpsinfo, fds[] and their kin say on the bpf engine what the user engine reads from /proc.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/kernel.sh"

marked='syscall::lseek:entry /pid == $target && (int)arg0 == -4242/'

# agree NAME PATTERN ACTIONS COMMAND: both engines print the same, and it has the pattern.
agree() {
	local wanted
	wanted=$("$DTRACE" -x engine=user -x strsize=1100 -qn "$marked { $3 }" -c "$4" 2>&1)
	if [[ $wanted =~ $2 ]]; then
		expect "$1" 0 "$wanted" '' "${BPF_DTRACE[@]}" -x strsize=1100 -qn "$marked { $3 }" -c "$4"
	else
		fail "$1" "the user engine gave: $wanted"
	fi
}

cp "$PROGRAMS/marker" "$PROGRAMS/holder" .
process='this->p = curpsinfo;
	printf("%s|%s|%d %d %d %d|", this->p->pr_fname, this->p->pr_psargs, this->p->pr_argc, this->p->pr_nlwp,
	    this->p->pr_pid == pid, this->p->pr_ppid == $pid);
	printf("%d %d %d %d %d %d %d %d|", this->p->pr_uid, this->p->pr_euid, this->p->pr_gid, this->p->pr_egid,
	    this->p->pr_pgid == pid, this->p->pr_sid == pid, this->p->pr_ttydev, this->p->pr_dmodel);
	printf("%s %d|", copyinstr(*(uintptr_t *)copyin(this->p->pr_argv + 8, 8)), this->p->pr_envp - this->p->pr_argv);
	printf("%d %d %d %d %d %d", uid, gid, ppid == $pid, progenyof($pid), progenyof(pid), progenyof(pid + 1));'
agree 'curpsinfo, ppid and progenyof()' '^holder\|./holder apart two\|3 1 1 1\|11 12 21 22 1 1 0 2\|apart 32\|12 22 1 1 1 0$' \
	"$process" './holder apart two'
agree 'a long command line is cut' '^./holder apart 0{64} 3$' \
	'printf("%s %d", curpsinfo->pr_psargs, curpsinfo->pr_argc);' "./holder apart $(printf '%0200d' 0)"
agree 'curlwpsinfo and curcpu' '^1 6 O [0-9]+ TS marker 8 1$' 'this->t = curlwpsinfo;
	printf("%d %d %c %d %s %s %d %d", this->t->pr_lwpid == tid, this->t->pr_state, this->t->pr_sname,
	    this->t->pr_pri, this->t->pr_clname, this->t->pr_name, this->t->pr_syscall, curcpu->cpu_id == cpu);' './marker 1'

mkdir mounted
mount -t tmpfs none mounted
file='this->f = fdinfo(arg1); printf("%s|%s|%s|%s|%s|%d|%o\n", this->f->fi_pathname, this->f->fi_dirname,
	this->f->fi_name, this->f->fi_fs, this->f->fi_mount, this->f->fi_offset, this->f->fi_oflags);'
agree 'fds[] across a mount' "^$PWD/mounted/kept\|$PWD/mounted\|kept\|tmpfs\|$PWD/mounted\|3\|2100002
$PWD/mounted/gone \(deleted\)\|.*
/\|/\|/\|.*
/memfd:notes \(deleted\)\|/\|.*
anon_inode:\[eventfd\]\|<none>\|.*
anon_inode:\[pidfd\].*
uts:\[[0-9]+\].*
<none>\|<none>\|<none>\|<none>\|<none>\|0\|0
<none>.*$" "$file" './holder files mounted'
expect 'pipes and sockets have the names of their links' 0 $'1 1\n1 1' '' trace "$marked"' {
	printf("%d %d\n", fds[arg1].fi_pathname == copyinstr(arg2), fds[arg1].fi_fs == "<none>"); }' './holder channels'
agree 'cwd and root' "^$PWD/mounted $PWD/mounted$" 'printf("%s %s", cwd, root);' './holder jailed mounted'
agree 'a long path loses its end' '^/[^ ]{1022}$' 'printf("%s", cwd);' './holder deep mounted'
agree 'but its file keeps its name' '^inmost$' 'printf("%s", fds[arg1].fi_name);' './holder deep mounted'
agree "a jailed process's mounts are named as its paths are" "^$PWD/mounted/inmost $PWD/mounted tmpfs$" \
	'printf("%s %s %s", fds[arg1].fi_pathname, fds[arg1].fi_mount, fds[arg1].fi_fs);' './holder jailed mounted'
umount mounted

# The table has room for a few dozen.
expect 'the self-> variables of threads that have ended take no room' 0 $'ok\n1' '' trace '
	proc:::lwp-start /pid == $target/ { self->n = 1; self->name = "thread"; }
	proc:::lwp-exit /self->n && self->name == "thread"/ { kept++; }
	proc:::lwp-create /pid == $target/ { born++; }
	END { printf("%d", kept == born && born >= 100); }' "$PROGRAMS/family short-lives" -x dynvarsize=16k

expect 'nor do the elements of their arrays' 0 $'ok\n1' '' trace '
	proc:::lwp-start /pid == $target/ { self->a[1] = 1; self->a[2] = 2; self->a[1] = 0; self->b["key"] = 3; shared[tid % 2] = 4; }
	proc:::lwp-exit /self->a[2] == 2 && self->b["key"] == 3 && shared[tid % 2] == 4/ { kept++; }
	proc:::lwp-create /pid == $target/ { born++; parents = ++self->a[0]; }
	END { printf("%d", kept == born && parents == born && born >= 100); }' \
	"$PROGRAMS/family short-lives" -x dynvarsize=32k
expect 'a second thread keeps them through its exec' 0 $'ok\n0 0 11 12 ' '' trace 'BEGIN { self->n = self->a[7] = 0; }'"$marked"' {
	printf("%d %d ", self->n, self->a[7]); self->n = 11; self->a[7] = 12; }' "$PROGRAMS/awkward second-exec"

done_testing
