#!/bin/bash
# The sched provider, against workloads whose switches are known or counted by the kernel.
# shellcheck disable=SC2154 # run sets stdout and stderr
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
counting='BEGIN { slept = taken = off = on = queued = picked = 0; }
	syscall::lseek:entry /(int)arg0 == -4242 && arg1/ { self->on = 1; slept = taken = off = on = queued = picked = 0; }
	syscall::lseek:entry /(int)arg0 == -4242 && !arg1/ { s = slept; t = taken; same = off == s + t && on == off; q = queued; p = picked; }
	sched:::sleep /self->on/ { slept++; }
	sched:::preempt /self->on/ { taken++; }
	sched:::off-cpu /self->on/ { off++; }
	sched:::on-cpu /self->on/ { on++; }
	sched:::enqueue /args[0]->pr_lwpid == $target && args[2]->cpu_id >= 0/ { queued++; }
	sched:::dequeue /args[0]->pr_lwpid == $target && args[1]->pr_fname == "switcher"/ { picked++; }
	END { printf("%d %d %d %d %d", s, t, same, q, p); }'
run trace "$counting" "$PROGRAMS/switcher compete"
read -r -d '' voluntary involuntary _ slept taken same queued picked <<<"$stdout"
is 'sleep and preempt are as getrusage counts' "$status$stderr $slept $taken $same" "0 $voluntary $involuntary 1"
switches=$((voluntary + involuntary))
if [[ -n ${IN_GUEST-} ]]; then
	is 'each switch has its enqueue and dequeue' "$queued $picked" "$switches $switches"
else
	# Most of these fire in other tasks, for some of which a shared machine may run no program.
	check 'no switch has two enqueues or dequeues, and each preemption has an enqueue' \
		test $((queued >= involuntary && queued <= switches && picked > 0 && picked <= switches)) = 1
fi

recorded 'a thread that leaves its CPU to wait is asleep' '^ok.1 S 5 $' "$marks"'
	sched:::sleep /self->on/ { self->sleeps = 1; }
	sched:::off-cpu /self->sleeps/ { @[curlwpsinfo->pr_state == SSLEEP, curlwpsinfo->pr_sname] = count(); self->sleeps = 0; }
	END { printa("%d %c %@d ", @); }' "$PROGRAMS/switcher nap"
expect_like 'and one that is preempted is runnable' 0 'ok.RR $' '^$' trace "$marks"'
	sched:::preempt /self->on/ { self->yields = 1; }
	sched:::enqueue /self->yields && args[0]->pr_lwpid == tid/ { self->queued = args[0]->pr_sname; }
	sched:::off-cpu /self->yields/ { @[self->queued, curlwpsinfo->pr_sname] = count(); self->yields = 0; }
	END { printa("%c%c ", @); }' "$PROGRAMS/switcher compete"

recorded 'wakeup fires in the waker, about the sleeper' '^ok.switcher switcher 1 7$' "$marks"'
	sched:::wakeup /args[1]->pr_ppid == pid && self->on/ {
		@[execname, stringof(args[1]->pr_fname), args[0]->pr_lwpid == args[1]->pr_pid] = count();
	}
	END { printa("%s %s %d %@d", @); }' "$PROGRAMS/switcher wake"

is_scoped 'a task outside' '
	sched:::on-cpu, sched:::off-cpu, sched:::sleep, sched:::preempt /execname == "outsider"/ { @ = count(); }
	sched:::on-cpu, sched:::off-cpu, sched:::sleep, sched:::preempt /pid == 0/ { @ = count(); }
	sched:::wakeup, sched:::enqueue, sched:::dequeue /args[1]->pr_pid == 0 || execname == "outsider"/ { @ = count(); }
	sched:::off-cpu, sched:::wakeup, sched:::enqueue, sched:::dequeue /args[1]->pr_fname == "outsider"/ { @ = count(); }' \
	sleep 0.01

for probe in sched:::tick io:::wait-start lockstat:::adaptive-acquire; do
	expect_like "$probe is refused, and no engine is blamed" 1 '^$' "tracing: probe $probe exists only in the simulator.*--sim$" \
		"$DTRACE" -qn $probe
done
expect_like 'also when the engine is forced' 1 '^$' 'sched:::change-pri exists only in the simulator' \
	"${BPF_DTRACE[@]}" -qn sched:::change-pri
expect_like 'a whole provider lacks only privilege' 1 '^$' 'cannot fire probe lockstat:::.*run dtrace as root' \
	setpriv --bounding-set -all "$DTRACE" -qn lockstat:::

if [[ -n ${IN_GUEST-} ]]; then
	for probe in sched:::on-cpu profile-97; do
		expect_like "$probe names the setting that keeps it for root" 1 '^$' 'as root if kernel.perf_event_paranoid' \
			setpriv --bounding-set -sys_admin "${BPF_DTRACE[@]}" -qn $probe
	done
fi

done_testing
