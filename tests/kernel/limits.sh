#!/bin/bash
# Large scripts, long strings, and machines that lack something: each works, or gives one message.
source "$(dirname "$0")/../support/kernel.sh"

one_line=$'^dtrace: [^\n]*'
marked='syscall::lseek:entry /(int)arg0 == -4242/'
counted="$marked"' { @[execname] = count(); } END { printa("%s %@d", @); }'
clauses=3000
[[ -z ${IN_GUEST-} ]] || clauses=1000

# repeated COUNT TEXT: an & in it stands for the line's number.
repeated() {
	seq "$1" | sed "s/.*/$2/"
}

# once ACTIONS OPTION...
once() {
	"${BPF_DTRACE[@]}" -qn "BEGIN { $1 } BEGIN { exit(0); }" "${@:2}"
}

expect_like '120 aggregations in a clause' 0 ' 4 \|@+ 120 ' '^$' once "v = 5; $(repeated 120 '@q = quantize(v);')"

{ echo 'int n;' && repeated "$clauses" 'BEGIN { n += &; }' && echo 'BEGIN { trace(n); exit(0); }'; } >many.d
expect 'thousands of clauses' 0 $((clauses * (clauses + 1) / 2)) '' "${BPF_DTRACE[@]}" -qs many.d

repeated 1200 "BEGIN { x = pid; $(repeated 20 'x = x % (x + 1) % x % x;' | tr -d '\n') }" >huge.d
expect_like 'a script that is too large' 1 '^$' "${one_line}too large for the kernel's verifier: run them as several scripts$" \
	timeout 100 "${BPF_DTRACE[@]}" -qs huge.d

# Doubles a string until it has 2^$1 a's, and then works at its far end.
long_string() {
	echo "s = \"a\"; $(repeated "$1" 's = strjoin(s, s);')"'
		} BEGIN { s = strjoin(s, "/b/../c"); } BEGIN {
		printf("%d %d %d ", strlen(s), index(s, "a/b/"), rindex(s, "a"));
		printf("%s %s ", basename(s), substr(toupper(cleanpath(s)), -3));
		printf("%d", index(s, strjoin(substr(s, 0, strlen(s) / 2), "/b")));'
}

for size in 64k:15 1m:19; do
	[[ -z ${IN_GUEST-} || $size != 1m:19 ]] || size=1m:13
	length=$((1 << ${size#*:}))
	expect "strings of $length characters, with strsize=${size%:*}" 0 \
		"$((length + 7)) $((length - 1)) $((length - 1)) c A/C $((length / 2 - 3))" '' \
		once "$(long_string "${size#*:}")" -x "strsize=${size%:*}" -x bufsize=16m
done
expect 'an absent element is an empty string of any strsize' 0 '[] 1' '' once \
	'a[1] = "x"; @[a[2]] = count(); this->p = alloca(pid); printf("[%s] %d", a[2], this->p != NULL); clear(@); trunc(@);' \
	-x strsize=1m -x dynvarsize=4m

"$DTRACE" --emit-dof counted.dof -qn "$counted"
expect 'a DOF image' 0 'marker 7' '' "${BPF_DTRACE[@]}" -q --load-dof counted.dof -c "$PROGRAMS/marker 7"
head -c 200 counted.dof >cut.dof
expect_like 'one that is cut short' 1 '^$' "$one_line\$" "${BPF_DTRACE[@]}" --load-dof cut.dof

cp "$DTRACE" "$PROGRAMS/marker" .
chmod a+rx . dtrace marker
nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)
expect_like 'no privilege' 1 '^$' "${one_line}run dtrace as root, or give it CAP_BPF and CAP_PERFMON$" \
	"${nobody[@]}" ./dtrace -x engine=bpf -qn "$counted"
expect_like 'CAP_BPF alone' 1 '^$' "${one_line}CAP_BPF and CAP_PERFMON$" \
	"${nobody[@]}" --inh-caps=+bpf --ambient-caps=+bpf ./dtrace -x engine=bpf -qn "$counted"
expect 'CAP_BPF and CAP_PERFMON, without root' 0 'marker 7' '' \
	"${nobody[@]}" --inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon ./dtrace -x engine=bpf -qn "$counted" -c './marker 7'

# with_descriptors SOFT HARD: enables twenty clocks on each CPU.
with_descriptors() (
	ulimit -Sn "$1" && ulimit -Hn "$2" &&
		"${BPF_DTRACE[@]}" -qn "$(repeated 20 'profile-& {}') BEGIN { exit(0); }"
)

expect 'the soft limit on descriptors grows' 0 '' '' with_descriptors 28 "$(ulimit -Hn)"
expect_like 'the hard one gets a message' 1 '^$' "${one_line}raise the limit \(ulimit -n\)$" with_descriptors 28 28

without_btf() {
	# shellcheck disable=SC2016
	unshare --mount bash -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' bash "$DTRACE" "$@"
}

expect 'without BTF, a script that needs no kernel probe runs' 0 '' '' without_btf -qn 'BEGIN { exit(0); }'
expect_like 'and one that does says what is missing' 1 '^$' "${one_line}CONFIG_DEBUG_INFO_BTF$" \
	without_btf -x engine=bpf -qn "$counted" -c './marker 1'

done_testing
