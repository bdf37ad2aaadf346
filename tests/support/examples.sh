# shellcheck shell=bash
# The live tests of the tools in examples/ that serve both a user and root.

# tool NAME EXPECTED COMMAND [ARGUMENT...]: run as a program, it prints a match and has no complaint.
tool() {
	PATH=$BUILD/bin:$PATH expect_like "$1" 0 "$2" "${NO_COMPLAINT:-^$}" \
		"$ROOT/examples/$1" "${TRACER[@]:1}" -c "$3" "${@:4}"
}

# in_child COMMANDS: writes a program that runs them in a child, which the tools promise to follow.
in_child() {
	echo "$1" >child.sh
	echo 'exec 2>/dev/null; bash child.sh; :' >parent.sh
	echo 'sh parent.sh'
}

try_shared_tools() {
	touch present
	tool opens.d $' cat +3 present\n.* cat +ENOENT absent' "$(in_child 'cat present absent')"
	tool commands.d $' /bin/true one\n.* /bin/true two\n.*PROGRAM\n.* 2 true' "$(in_child '/bin/true one; /bin/true two')"
	tool syscalls.d $'\nwrite +250 +0 +[0-9]+' "$(in_child 'dd if=/dev/zero of=/dev/null count=250 status=none')"
	tool errors.d $'\nmkdir +mkdir +17 EEXIST +3' "$(in_child 'mkdir present present present')"
	tool signals.d ' bash +sends SIGUSR1 to [0-9]+ \(bash\).* bash +handles SIGUSR1.* bash +dies of SIGTERM' \
		"$(in_child 'trap : USR1; kill -USR1 $$; kill $$')"
	# shellcheck disable=SC2016 # the child spins until it has had a tenth of a second on a CPU
	tool on-cpu.d $'\n  bash +\n.*bash`execute_command' \
		"$(in_child 'until read -ra stat </proc/$$/stat && ((stat[13] >= 10)); do for _ in {1..999}; do :; done; done')"
}
