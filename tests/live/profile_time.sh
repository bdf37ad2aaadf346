#!/bin/bash
# A profile on the user engine adds up to the CPU time, and shows only what was there.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"

# profile MODE CLAUSE [FLAGS...]: at 1,000 Hz, so that a sample is a millisecond. Sets used to what
# the kernel has counted, and leaves each key with its count in the file counts.
profile() {
	last_profile=("$@")
	run trace "self uint64_t last; profile-1000 $2" "$PROGRAMS/costly $1" "${@:3}"
	used=$(sed -n 's/^used //p' stdout)
	grep -v '^ok$\|^used \|^$' stdout | sed 's/^ *//; s/  */ /g' >counts
}

# total PATTERN: of the counts whose line matches
total() {
	grep -E -- "$1" counts | awk '{ sum += $NF } END { print sum + 0 }'
}

# between NAME LOW HIGH PATTERN [MESSAGE]: in percent of the time used. The run must have said nothing
# but the message. Samples are a matter of chance, more so on a busy machine, so it gets three tries.
between() {
	local count try
	for try in 1 2 3; do
		((try == 1)) || profile "${last_profile[@]}"
		count=$(total "$4")
		if ((used > 0 && count * 100 >= $2 * used && count * 100 <= $3 * used)) &&
			! grep -qv "${5:-^$}" stderr; then
			pass "$1"
			return
		fi
	done
	fail "$1" "$count samples for '$used' ms" "$(cat counts)" "$stderr"
}

by_mode='{ @[arg0 && !arg1 ? "kernel" : arg1 && !arg0 ? "user" : "neither"] = count(); }'
stacks() {
	profile "$1" '{ @[ustack()] = count(); }' -x oformat=folded
}

# either_way NAME: a virtual machine may lose its CPU for a while, which only a timer notices.
either_way() {
	local mode
	for mode in user calls faults threads children switches; do
		profile $mode "$by_mode"
		between "$1: samples add up to the CPU time: $mode" 90 125 'kernel|user'
		[[ $mode != user ]] || between "$1: arg1 is set in user mode" 75 125 user
		[[ $mode != calls ]] || between "$1: arg0 is set in the kernel" 75 125 kernel
	done
	profile threads '{ @[threadname, arg0 != 0] = count(); }'
	between "$1: threads that compute have their own time" 35 65 'computer 0'
	between "$1: and those that read have theirs" 35 65 'reader 1'

	for mode in large sparse; do
		stacks $mode
		# The kernel's copy stops at a page that was never touched, until dtrace has brought it in.
		between "$1: $mode frames have their callers" 80 125 'main;.*caller_([a-z_]*);costly`leaf_\1 ' \
			"$([[ $mode != sparse ]] || echo 'stacks end early')"
		is "$1: and no others" "$(total 'caller_[a-z]*_a;.*_b |caller_[a-z]*_b;.*_a ')" 0
	done

	profile phases "{ @[ufunc(arg1), threadname, *(int *)copyin(0x10000000, 4)] = count(); }"
	# There is no memory to read before the phases begin, nor while the process ends.
	between "$1: copyin reads memory as it was" 50 125 'in_phase_(.) \1 \1 ' 'invalid address'
	is "$1: and never as it was later" "$(total 'in_phase_1 . 2|in_phase_2 . 1')" 0
}

if "$PROGRAMS/sampled" has-perf >/dev/null 2>&1; then
	either_way 'perf events'
	stacks calls
	between 'time in the kernel has a frame' 75 125 '^\[kernel\] |read '
	USER_DTRACE=(taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')" "${USER_DTRACE[@]}")
	profile threads '{ @[threadname, arg0 != 0] = count(); }'
	between 'threads that share a CPU do not get the time of each other' 0 10 'computer 1|reader 0'
	USER_DTRACE=("${USER_DTRACE[@]:3}")
	stacks children
	between 'most time of short-lived processes has its place' 50 125 'costly`compute '

	stacks linked
	between 'frame pointers lead past the end of the copy' 80 125 ';.*caller_([a-z_]*);costly`leaf_\1 ' 'stacks end early'
	stacks huge
	is 'a stack that is too large to copy has no false caller' \
		"$(total 'caller_huge_a;.*_b |caller_huge_b;.*_a ') $(($(total leaf_huge) > 100))" '0 1'
	if (($(total 'caller_huge') < 100)); then
		like 'and the account says that it ends early' "$stderr" 'stacks end early.*-fno-omit-frame-pointer'
	else
		pass 'and is whole, since this compiler keeps frame pointers'
	fi

	profile phases '{ @[ufunc(arg1), threadname] = count(); }'
	between 'a sample has the name that its thread had' 50 125 'in_phase_(.) \1 '
	is 'and never a later one' "$(total 'in_phase_1 2|in_phase_2 1')" 0
	for clock in timestamp vtimestamp walltimestamp; do
		profile user "{ @[$clock - self->last > 500000] = count(); self->last = $clock; }"
		between "$clock is that of the sample" 80 125 '^1 '
	done
else
	skip 'perf events' 'the kernel forbids them to this user'
fi

profile probes '{ @[ufunc(arg1)] = count(); } pid$target::probed:entry { self->text = strjoin(probefunc, "."); }'
between 'time in pid probes is counted' 90 125 .
between 'under a name of its own' 30 125 '^\[dtrace\] '

USER_DTRACE=("$PROGRAMS/sampled" perf-fails "${USER_DTRACE[@]}")
either_way stops
stacks calls
between 'stops: time in the kernel shows at its call site' 75 125 'read_randomness;libc'
stacks huge
between 'stops: a stack of any size is whole' 80 125 'main;.*caller_([a-z_]*);costly`leaf_\1 '
done_testing
