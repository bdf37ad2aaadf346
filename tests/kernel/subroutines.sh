#!/bin/bash
# The frames of a provider's program and of the routines that it calls share 512 bytes and eight levels.
# The verifier must take the deepest subroutines under each provider.
source "$(dirname "$0")/../support/kernel.sh"

# The guest's kernel is the one that allows writing to a process.
writes=${IN_GUEST:+'copyout(this->s, 8, 1); copyoutstr(this->s, 8, 1);'}
actions='this->s = cleanpath(copyinstr(arg0)); trace(index(this->s, execname)); trace(dirname(this->s));
	trace(strtok(this->s, "/")); trace(json(this->s, "a")); trace(strtoll(toupper(this->s)));
	@[inet_ntop(AF_INET6, copyin(arg0, 16)), lltostr(arg1)] = count(); '$writes
probes=(syscall::lseek:entry profile-97 proc:::exec-success sched:::on-cpu io:::start sysinfo:::sysread
	lockstat:::adaptive-block sdt:::sys_enter)
# Other kernels may refuse probes on their functions.
[[ -z ${IN_GUEST-} ]] || probes+=(fbt::vfs_read:entry fbt::vfs_read:return)

for probe in "${probes[@]}"; do
	expect "$probe" 0 '' '' "${BPF_DTRACE[@]}" -wqn "BEGIN { exit(0); } $probe /pid == -1/ { $actions }"
done
expect 'pid probes' 0 '' '' "${BPF_DTRACE[@]}" -wqc "$PROGRAMS/marker 1" \
	-n "pid\$target:a.out:main:entry, pid\$target:a.out:main:return /pid == -1/ { $actions }"

done_testing
