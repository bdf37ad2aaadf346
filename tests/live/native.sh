#!/bin/bash
# Compiled clauses do what the interpreter does. SEEDS='FIRST LAST' picks other generated programs.
# shellcheck disable=SC2016,SC2154
source "$(dirname "$0")/../support/live.sh"

read -r first last <<<"${SEEDS:-1 40}"

# outcome PROGRAM [OPTION...]
outcome() {
	"${USER_DTRACE[@]}" -s program.d -c "$PROGRAMS/$1" -o printed "${@:2}" 2>errors
	echo "status $?"
	cat printed
	sed -E '/slow breakpoint/d; s/(pid|shop)[0-9]+:/\1:/' errors | sort | uniq -c
	rm printed
}

# compare PROGRAM WHERE: WHERE is the generator's second argument.
compare() {
	local untraced seed
	untraced=$("$PROGRAMS/$1")
	for seed in $(seq "$first" "$last"); do
		"$PROGRAMS/generator" "$seed" "$2" >program.d
		outcome "$1" -x nojit >interpreted
		outcome "$1" >compiled
		is "seed $seed, at $2" "$(head -2 compiled; diff interpreted compiled | head -20)" \
			"$untraced"$'\nstatus 0'
	done
}

compare feeder sites
compare shapes 'pid$target::tiny:entry'

# The sum takes every register of DIF, and so all of the processor's that compiled code may use.
greedy='pid$target:a.out::entry, pid$target:a.out::return {
	self->sum = arg0 + (arg1 + (arg2 + (arg0 + (arg1 + (arg2 + timestamp))))) / 3;
	@[arg0 & 1] = stddev(self->sum); } END { trunc(@); }'
for option in quiet nojit; do
	expect_like "registers and flags are kept, with -x $option" 0 '^ok$' "$NO_COMPLAINT" \
		trace "$greedy" "$PROGRAMS/shapes" -x $option
	expect_like "signals may come in mid-clause, with -x $option" 0 $'^[0-9]+\nok$' '^$' \
		trace "${greedy//a.out:/a.out:work}" "$PROGRAMS/hazards signals" -x $option
done

deep='pid$target::tiny:entry /arg0 == 3 && !done++/ { a["x3"] = 10;
	total = arg0 + (2 * arg0 + (3 * arg0 + (4 * arg0 + a[strjoin("x", lltostr(arg0))]++))); }
	END { printf("%d %d", total, a["x3"]); }'
expect_like 'every register of DIF outlives a call to the runtime' 0 $'^ok\n40 11$' "$NO_COMPLAINT" \
	trace "$deep" "$PROGRAMS/shapes"

# The last sum is changed to add a register that only the other branch sets.
"${USER_DTRACE[@]}" -q --emit-dof sum.dof -n 'pid$target::tiny:entry {
	@ = max(arg0 - arg0 + (timestamp == 0 ? arg1 * (arg2 * 3) : 5)); } END { printa("%@d", @); }'
for register in 3 4; do
	LC_ALL=C sed "s/\x01\x02\x01\x07/\x01\x0$register\x01\x07/" sum.dof >foreign.dof
	expect_like "register $register of foreign DIF is 0 until it is set" 0 $'^ok\n0$' "$NO_COMPLAINT" \
		"${USER_DTRACE[@]}" --load-dof foreign.dof -c "$PROGRAMS/shapes"
done

# With more threads than processors, exit() finds some in the compiled part and some in the rest.
halves='pid$target::work:entry { @first = count(); '$(printf '@[arg0 / arg0] = sum(arg0 / arg0); %.0s' {1..15})'
	this->length = strlen(execname); @last = count(); }
	pid$target::work:return /++self->calls == 20000/ { busy++; } tick-10ms /busy >= 8/ { exit(0); }
	END { printa("%@d ", @first); printa("%@d", @last); trunc(@); }'
for option in quiet nojit; do
	read -r began ended <<<"$(trace "$halves" "$PROGRAMS/hazards overcrowded" -x $option 2>/dev/null)"
	is "END sees every clause whole, with -x $option" "$((began > 100000)) $ended" "1 $began"
done

# our_code SCRIPT [OPTION...]: the size of the server's code that is in no file.
our_code() {
	local range permissions inode name size=0
	attach -p "$server" -n "$@"
	while read -r range permissions _ _ inode name; do
		[[ $permissions != *w*x* ]] || echo 'writable code' >&2
		[[ $permissions == *x* && $inode$name == 0 ]] && ((size += 0x${range#*-} - 0x${range%-*}))
	done <"/proc/$server/maps"
	interrupt
	echo "$size"
}

serve "$PROGRAMS/marked" serve
declare -A scripts=(
	["a site's own code"]='pid$target:libc::entry { @[probefunc] = count(); }'
	['the general code']='pid$target:libc:getppid:entry { trace(strlen(execname) + arg0); }'
)
for kind in "${!scripts[@]}"; do
	our_code "${scripts[$kind]}" >compiled 2>complaints
	our_code "${scripts[$kind]}" -x nojit >interpreted
	is "$kind is there unless nojit is set" "$(($(<compiled) > $(<interpreted) && $(<interpreted) > 0))" 1
	is 'and is never writable' "$(<complaints)" ''
done
finish_server 'the target is unharmed'

done_testing
