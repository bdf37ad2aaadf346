# shellcheck shell=bash disable=SC2016
# Programs whose names are longer than the 15 bytes that Linux keeps, for both live engines.

# long_name_tests: runs, under each name, a program that makes one marked call.
long_name_tests() {
	local marked='syscall::lseek:entry /(int)arg0 == -4242'
	local long=invoice-batch-worker other=invoice-batch-writer cut=invoice-batch-w
	local name script expected

	for name in $long $other $cut; do cp "$PROGRAMS/marker" "$name"; done
	script='inline string wanted = $$1;
		BEGIN { kept = $$1; watched[$$1] = 1; }
		'$marked'/ {
			self->name = execname;
			printf("%d%d%d%d", execname == $$1, !($$1 != execname), execname == wanted, execname == kept);
			printf("%d%d%d", self->name == $$1, watched[execname], curpsinfo->pr_fname == $$1);
			printf(" %d%d ", execname == "'$cut'", threadname == $$1);
		}'
	expected='1111111 11 0000000 11 0000000 11 '
	expect 'a long name matches that program alone, and the cut one all three' 0 "$expected" '' \
		trace "$script" "sh -c './$long 1; ./$other 1; ./$cut 1'" $long
	trace "$script" "sh -c './$long 1; ./$other 1; ./$cut 1'" --record long.jsonl $long >/dev/null
	is 'while it is recorded too' "$(cat traced.out)" "$expected"
	expect 'and in the replay' 0 "$expected" '' "$DTRACE" --sim long.jsonl -qn "$script" $long

	expect 'a script that does not spell it out sees 15 bytes' 0 "$cut $cut " '' \
		trace "$marked"'/ { printf("%s ", execname); }' "sh -c './$long 1; ./$other 1'" --record long.jsonl
	expect 'yet its recording knows the whole name' 0 '0 1 ' '' \
		"$DTRACE" --sim long.jsonl -qn "$marked"'/ { printf("%d ", execname == $$1); }' $other

	mkdir links && ln -s "../$other" links/$long
	expect 'the name is the one that was executed' 0 $long '' \
		trace "$marked"' && execname == $$1/ { trace(execname); }' "links/$long 1" $long
	expect 'in a pid probe' 0 1 '' \
		trace 'pid$target::main:entry { trace(execname == $$1); }' "./$long 1" $long
}
