# shellcheck shell=bash disable=SC2153,SC2154
# Starts and watches traced processes, for live.sh and kernel.sh. TRACER is dtrace and its engine.

# trace SCRIPT COMMAND: runs the command, quietly traced. The script's output comes after the
# command's own.
trace() {
	local status=0
	rm -f traced.out
	"${TRACER[@]}" -o traced.out -qn "$1" -c "$2" "${@:3}" || status=$?
	[[ ! -e traced.out ]] || cat traced.out
	return $status
}

# serve COMMAND...: starts a program that says "ready" and then reads its input, which is our
# descriptor 7. Sets server to its pid; its output goes to server.out.
serve() {
	rm -f server.in server.out
	mkfifo server.in
	exec 7<>server.in
	start "$@" <server.in >server.out 2>&1 7>&-
	server=$started
	wait_for grep -qs ready server.out
}

# finish_server NAME: ends its input, and checks that it then exits with status 0.
finish_server() {
	local status=0
	exec 7>&-
	wait "$server" || status=$?
	if ((status == 0)); then pass "$1"; else fail "$1" "status $status" "$(cat server.out)"; fi
}

# say TEXT: has the server "marked" offer it, and prints the semaphore that it then sees.
say() {
	echo "$1" >&7
	wait_for grep -qs "^$1 " server.out
	sed -n "s/^$1 //p" server.out
}

# has_probe: whether that server's probe is enabled by now.
has_probe() {
	probe_attempts=$((${probe_attempts-0} + 1))
	[[ $(say "try$probe_attempts") == 1 ]]
}

# steps STEP...: has the server "plugins" take them, and waits until it has.
steps() {
	step_marks=$((${step_marks-0} + 1))
	echo "$* mark$step_marks" >&7
	wait_for grep -qsx "mark$step_marks" server.out
}

# attach ARGUMENT...: starts dtrace in the background and waits until it is tracing. Sets tracer to
# its pid; its output goes to tracer.out and tracer.err.
attach() {
	rm -f tracer.out
	start "${TRACER[@]}" -qn 'BEGIN { printf("tracing\n"); }' "$@" >tracer.out 2>tracer.err 7>&-
	tracer=$started
	wait_for grep -qs tracing tracer.out
}

# interrupt: sends that dtrace a Ctrl-C, and waits for it.
interrupt() {
	kill -INT "$tracer"
	wait "$tracer"
}

# tracer_of PID: the pid of whatever holds it with ptrace, or 0.
tracer_of() {
	awk '$1 == "TracerPid:" { print $2 }' "/proc/$1/status"
}

is_untraced() {
	[[ $(tracer_of "$1") == 0 ]]
}

is_stopped() {
	grep -qs '^State:.[tT]' "/proc/$1/status"
}

# snapshot PID: its descriptors, its mappings, and a checksum of the code that it has from files.
snapshot() {
	local range permissions inode
	ls "/proc/$1/fd"
	grep -v '\[heap\]' "/proc/$1/maps"
	while read -r range permissions _ _ inode _; do
		[[ $permissions == *x* && $inode != 0 ]] || continue
		dd if="/proc/$1/mem" bs=4096 skip=$((0x${range%-*} / 4096)) status=none \
			count=$(((0x${range#*-} - 0x${range%-*}) / 4096)) | cksum
	done <"/proc/$1/maps"
}

# need_python_calls NAME: skips that test, and fails, unless Python has probes on its functions.
need_python_calls() {
	[[ $(readelf -n /usr/bin/python3 2>/dev/null) == *function__entry* ]] && return
	skip "$1" '/usr/bin/python3 has no function-entry probe'
	return 1
}
