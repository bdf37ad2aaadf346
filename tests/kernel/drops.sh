#!/bin/bash
# With several busy threads, whatever does not fit is counted: what is kept and the drops make the hits.
# shellcheck disable=SC2154
source "$(dirname "$0")/../support/kernel.sh"

threads=4 calls=20000
[[ -z ${IN_GUEST-} ]] || calls=1000
hits=$((threads * calls))
marked='syscall::lseek:entry /(int)arg0 == -4242/'

# throng SCRIPT OPTION...
throng() {
	run trace "$1" "$PROGRAMS/throng $threads $calls" "${@:2}"
}

# dropped KIND: the sum of those that were reported.
dropped() {
	awk -v kind="^dtrace: [0-9]+ $1" '$0 ~ kind { sum += $2 } END { print sum + 0 }' stderr
}

# accounts NAME KEPT DROPPED
accounts() {
	is "$1" "status $status, $(($2 + $3)), $(($2 > 0 && $3 > 0))" "status 0, $hits, 1"
}

numbers() {
	grep -E '^[0-9]+$' stdout
}

throng "$marked"' { printf("%d\n", arg1); }' -x bufsize=8m
is 'a large buffer keeps every record, once' "$(numbers | sort -n | cksum) $stderr" "$(seq 0 $((hits - 1)) | cksum) "

throng "$marked"' { printf("%d\n", arg1); }' -x bufsize=1k -x switchrate=1ms
accounts 'a small buffer, switched often' "$(numbers | sort -u | wc -l)" "$(dropped drop)"

throng "$marked"' { @[arg1] = count(); } END { printa("%@d\n", @); }' -x aggsize=2k -x aggrate=1ms
accounts 'a full aggregation table' "$(numbers | grep -cx 1)" "$(dropped 'aggregation drop')"

throng "$marked"' { @[arg1 % 500] = count(); } END { printa("%@d\n", @); }' -x aggsize=2k -x aggrate=1ms
accounts 'with keys that the threads share' "$(numbers | awk '{ sum += $1 } END { print sum }')" \
	"$(dropped 'aggregation drop')"

throng "$marked"' { kept[arg1] = arg1 + 1; @ = sum(kept[arg1] == arg1 + 1); } END { printa("%@d\n", @); }' \
	-x dynvarsize=16k
accounts 'dynvarsize' "$stdout" "$(dropped 'dynamic variable drop')"

throng "$marked"' { self->n = arg1 + 1; kept[arg1] = 1; @ = sum(kept[arg1] && self->n == arg1 + 1);
	self->n = 0; kept[arg1] = 0; } END { printa("%@d\n", @); }' -x dynvarsize=16k
is 'variables that are cleared make room' "$stdout $stderr" "$hits "

# A record of one number takes 16 bytes, or 24 with a timestamp.
throng "$marked"' { printf("%d\n", arg1); } END { printf("end\n"); }' -x bufsize=4k -x bufpolicy=fill
like 'fill stops when a buffer is full, with room for END' "$status $(grep -c end stdout) $(numbers | sort | uniq -d)" '^0 1 $'
kept=$(numbers | wc -l)
check 'and has kept no more than the buffers hold' test "$kept" -ge 160 -a "$kept" -le $((256 * $(nproc --all)))

run taskset -c 0 "${BPF_DTRACE[@]}" -x bufsize=4k -x bufpolicy=ring -qc "$PROGRAMS/throng 1 $calls" \
	-n "$marked"' { printf("%d\n", arg1); }'
kept=$(numbers | wc -l)
is 'a ring keeps the newest records' "$((kept >= 160)) $stdout" "1 $(seq $((calls - kept)) $((calls - 1)))"

throng "$marked"' { printf("%d %d %s\n", arg1, arg1, lltostr(arg1)); }' -x bufsize=4k -x bufpolicy=ring -x strsize=20
is 'and with several threads, whole ones' \
	"$(awk 'NF { all++; whole += $1 == $2 && $1 == $3 } END { print (all > 50), all - whole }' stdout)" '1 0'

# A clock interrupts the writing of a long record, and takes the ring round four times.
lapped="BEGIN { pad = \"\"; } $marked { writing = 1; } $marked"' { printf("%s%d\n", pad, 0); } '"$marked { writing = 0; }
	$(seq 8 | sed 's/.*/profile-997 \/writing\/ { printf("%s%d\\n", pad, &); }/') profile-997 /writing/ { exit(0); }"
newest=
for _ in {1..6}; do
	run taskset -c 0 "${BPF_DTRACE[@]}" -x bufsize=64k -x strsize=30000 -x bufpolicy=ring -qn "$lapped" -c "$PROGRAMS/throng 1 100000000"
	newest+=$(grep -cx 8 stdout)
done
is 'a writer that is overtaken spares the newer records' "$newest" 111111

# A bad copyin() faults in the kernel, so the event comes again within its own firing.
faulting='dd if=/dev/zero of=/dev/null bs=1M count=1 status=none'
# shellcheck disable=SC2016
once='sdt:::page_fault_kernel /pid == $target && !n++/'
expect_like 'events that the kernel skips get a notice' 0 '^$' \
	'dtrace: the kernel skipped ([1-9][0-9]*) events? \(\1 of sdt:vmlinux::page_fault_kernel\)' trace "$once { copyin(8, 4); }" "$faulting"
expect 'and there is none if it skips none' 0 1 '' trace "$once { trace(n); }" "$faulting"

throng "$marked"' { self->guess = speculation(); } '"$marked"' { speculate(self->guess); printf("%d\n", arg1); }
	syscall::lseek:return /self->guess/ { commit(self->guess); self->guess = 0; }' -x nspec=16 -x specsize=1k -x bufsize=8m
is 'each thread commits its own speculations' "$(($(numbers | sort -u | wc -l) + $(dropped 'failed speculation')))" "$hits"

throng 'BEGIN { guess = speculation(); } '"$marked"' { speculate(guess); printf("%d\n", arg1); } END { commit(guess); }' \
	-x specsize=4k
accounts 'threads share a speculation' "$(numbers | sort -u | wc -l)" "$(dropped 'speculative drop')"

# shellcheck disable=SC2016
expect_like 'a second signal, while interrupts are off, is a drop' 0 '^$' '^dtrace: 1 drop on CPU [0-9]+.dtrace: [a-z ]*\(drops: 1\)' trace '
	sched:::off-cpu /pid == $target && execname == "sleep" && !n++/ { raise(SIGURG); raise(SIGWINCH); }' 'sleep 0.2' -w

done_testing
