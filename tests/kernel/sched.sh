#!/bin/bash
# The sched provider, against workloads whose switches are known or counted by the kernel.
source "$(dirname "$0")/../support/kernel.sh"

marks='syscall::lseek:entry /(int)arg0 == -4242/ { self->on = arg1; }'

expect_like 'on-cpu is the incoming thread, and pairs with off-cpu' 0 '^ok.switcher 1 1 1 5 1$' '^$' trace "$marks"'
	sched:::sleep /self->on/ { self->sleeps = 1; }
	sched:::off-cpu /self->sleeps/ { self->since = timestamp; self->thread = curthread; self->sleeps = 0; }
	sched:::on-cpu /self->since/ {
		@[execname, pid == $target && tid == pid, curthread == self->thread, stackdepth > 0] = count();
		asleep = timestamp - self->since;
		self->since = 0;
	}
	END { printa("%s %d %d %d %@d ", @); printf("%d", asleep > 0); }' "$PROGRAMS/switcher nap"

# The workload marks again if it was switched out as it marked, and prints the kernel's counts.
run trace 'syscall::lseek:entry /(int)arg0 == -4242 && arg1/ { self->on = 1; slept = taken = off = on = queued = picked = 0; }
	syscall::lseek:entry /(int)arg0 == -4242 && !arg1/ { s = slept; t = taken; same = off == s + t && on == off;
		balanced = queued == off && picked == off; }
	BEGIN { slept = taken = off = on = queued = picked = 0; }
	sched:::sleep /self->on/ { slept++; }
	sched:::preempt /self->on/ { taken++; }
	sched:::off-cpu /self->on/ { off++; }
	sched:::on-cpu /self->on/ { on++; }
	sched:::enqueue /args[0]->pr_lwpid == $target && args[2]->cpu_id >= 0/ { queued++; }
	sched:::dequeue /args[0]->pr_lwpid == $target && args[1]->pr_fname == "switcher"/ { picked++; }
	END { printf("%d %d\n%d %d\n", s, t, same, balanced); }' "$PROGRAMS/switcher compete"
counts=$(head -1 <<<"$stdout")
is 'sleep and preempt are as getrusage counts, and each switch has its enqueue and dequeue' \
	"$status $stderr$stdout" "0 $counts"$'\nok\n'"$counts"$'\n1 1'

recorded 'wakeup fires in the waker, about the sleeper' '^ok.switcher switcher 1 7$' "$marks"'
	sched:::wakeup /self->on && args[1]->pr_ppid == pid/ {
		@[execname, stringof(args[1]->pr_fname), args[0]->pr_lwpid == args[1]->pr_pid] = count();
	}
	END { printa("%s %s %d %@d", @); }' "$PROGRAMS/switcher wake"

is_scoped 'a task outside' '
	sched:::on-cpu, sched:::off-cpu, sched:::sleep, sched:::preempt /execname == "outsider"/ { @ = count(); }
	sched:::on-cpu, sched:::off-cpu, sched:::sleep, sched:::preempt /pid == 0/ { @ = count(); }
	sched:::wakeup, sched:::enqueue, sched:::dequeue /args[1]->pr_pid == 0 || execname == "outsider"/ { @ = count(); }
	sched:::off-cpu, sched:::wakeup, sched:::enqueue, sched:::dequeue /args[1]->pr_fname == "outsider"/ { @ = count(); }' \
	sleep 0.01

expect_like 'what no live engine fires is refused' 1 '^$' 'cannot fire probe sched:::change-pri; the sim engine can' \
	"${BPF_DTRACE[@]}" -qn 'sched:::change-pri'

done_testing
