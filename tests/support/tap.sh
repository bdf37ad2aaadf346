# shellcheck shell=bash
# Helpers for tests written in bash. Sourcing this file makes a scratch directory, moves into it,
# and arranges for the TAP plan and the clean-up when the script ends.
#
#	source "$(dirname "$0")/../support/tap.sh"
#	expect 'prints a greeting' 0 'hello' '' "$DTRACE" -x engine=sim -qn 'BEGIN { ... }'
#	done_testing
#
# ROOT      the source tree           DTRACE    the command under test
# BUILD     the build directory       PROGRAMS  the programs built from tests/programs
# SCRATCH   the working directory

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=$(cd "$ROOT" && realpath -m "${BUILD:-build}")
DTRACE=$BUILD/bin/dtrace
PROGRAMS=$BUILD/tests/programs
SCRATCH=$(mktemp -d)
export ROOT BUILD DTRACE PROGRAMS
export LC_ALL=C
# By default a sanitizer's report ends with status 1, which a test of an error would accept.
export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}exitcode=99
export UBSAN_OPTIONS=${UBSAN_OPTIONS:+$UBSAN_OPTIONS:}exitcode=99:print_stacktrace=1

tap_script=$(realpath --relative-to="$ROOT" "$0")
tap_count=0
tap_failures=0
tap_patience=60 # seconds that wait_for allows
tap_children=()

tap_clean_up() {
	local pid
	for pid in "${tap_children[@]}"; do
		# Once a child has been reaped, its number may be another process's.
		if jobs -p | grep -qx "$pid"; then
			kill -KILL "$pid" 2>/dev/null
			wait "$pid" 2>/dev/null
		fi
	done
	rm -rf "$SCRATCH"
}
trap tap_clean_up EXIT
trap 'exit 1' INT TERM
cd "$SCRATCH" || exit 1

# done_testing: ends the script. Without it there is no plan, which counts as a failure.
done_testing() {
	echo "1..$tap_count"
	exit $((tap_failures > 0))
}

# note TEXT...: lines that are shown if the test before them failed.
note() {
	printf '%s\n' "$@" | sed 's/^/# /'
}

# pass NAME
pass() {
	echo "ok $((++tap_count)) - $1"
}

# fail NAME [TEXT...]
fail() {
	echo "not ok $((++tap_count)) - $1"
	((++tap_failures))
	(($# == 1)) || note "${@:2}"
	return 1
}

# skip NAME REASON
skip() {
	pass "$1 # SKIP $2"
}

# skip_all REASON: ends the script.
skip_all() {
	skip "$(basename "$0")" "$1"
	done_testing
}

# check NAME COMMAND...: passes if the command succeeds.
check() {
	if "${@:2}"; then pass "$1"; else fail "$1" "failed: ${*:2}"; fi
}

# is NAME ACTUAL EXPECTED
is() {
	if [[ $2 == "$3" ]]; then
		pass "$1"
	else
		fail "$1" "$(diff -u --label expected --label actual <(echo "$3") <(echo "$2"))"
	fi
}

# like NAME ACTUAL REGEX: an extended regular expression, which may match anywhere.
like() {
	if [[ $2 =~ $3 ]]; then pass "$1"; else fail "$1" "no match for: $3" "in: $2"; fi
}

# run COMMAND...: sets status, stdout and stderr. The last two lose their final newlines; the exact
# bytes are in the files of the same names in SCRATCH.
run() {
	status=0
	"$@" >"$SCRATCH/stdout" 2>"$SCRATCH/stderr" || status=$?
	stdout=$(tr -d '\0' <"$SCRATCH/stdout")
	stderr=$(tr -d '\0' <"$SCRATCH/stderr")
}

# expect NAME STATUS STDOUT STDERR COMMAND...: runs the command, and compares all three.
expect() {
	run "${@:5}"
	is "$1" "status $status"$'\nstdout:\n'"$stdout"$'\nstderr:\n'"$stderr" \
		"status $2"$'\nstdout:\n'"$3"$'\nstderr:\n'"$4"
}

# expect_like NAME STATUS STDOUT STDERR COMMAND...: the same with regular expressions.
expect_like() {
	run "${@:5}"
	if [[ $status == "$2" && $stdout =~ $3 && $stderr =~ $4 ]]; then
		pass "$1"
	else
		fail "$1" "ran: ${*:5}" "status $status, expected $2" \
			"stdout, to match '$3':" "$stdout" "stderr, to match '$4':" "$stderr"
	fi
}

# start COMMAND...: runs it in the background, sets started to its pid, and kills it at the end if
# it is still there. Unlike a plain &, this leaves it its standard input, and able to take SIGINT.
start() {
	env --default-signal=INT,QUIT "$@" <&0 &
	started=$!
	tap_children+=("$started")
}

# wait_for COMMAND...: repeats the command until it succeeds. Fails if it never does.
wait_for() {
	local deadline=$((SECONDS + tap_patience))
	until "$@"; do
		((SECONDS < deadline)) || return 1
		sleep 0.02
	done
}

# has_ended PID: for wait_for. A zombie has ended.
has_ended() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# dtrace on the simulator. A script whose runs all take more flags defines its own.
sim() {
	"$DTRACE" -x engine=sim "$@"
}

# For a dtrace that is itself traced: LeakSanitizer needs ptrace, so it cannot work there.
no_leak_check() {
	ASAN_OPTIONS+=:detect_leaks=0
}

# shim_command DIALECT: sets shim to the start of a command line whose program will find a DTrace
# kernel of that dialect at SHIM_DEVICE. tests/shim/shim.h lists what else the environment may say.
shim_command() {
	# shellcheck disable=SC2034
	shim=(env "SHIM_DIALECT=$1" "SHIM_DEVICE=${SHIM_DEVICE:-/dev/dtrace/dtrace}"
		"ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0" "LD_PRELOAD=$BUILD/tests/shim.so")
}

# Whether script(1) can make a terminal. A chroot may have no /dev/pts.
can_make_terminal() {
	script -qec true /dev/null </dev/null &>/dev/null
}

# Whether this build can trace processes.
is_live() {
	! grep -qsx 'LIVE = no' "$BUILD/config.mk"
}

need_live() {
	is_live || skip_all 'built without live tracing'
}

# Whether this user and machine may load BPF programs. A bug in the engine must not pass for a no.
has_kernel_engine() {
	is_live && ((EUID == 0)) && [[ -e /sys/kernel/btf/vmlinux ]] &&
		! "$DTRACE" -x engine=bpf -qn 'BEGIN { exit(0); }' 2>&1 | grep -qE 'needs privilege|is forbidden here'
}

# Call this first. If the script runs as root, it starts again as nobody. That user may be unable
# to reach the tree, so it gets a copy of the tests, examples, manual and built programs.
drop_privileges() {
	((EUID == 0)) || return 0
	local copy=$SCRATCH/tree part
	mkdir -p "$copy/build/tests"
	for part in tests examples docs README.md; do
		[[ ! -e $ROOT/$part ]] || cp -R "$ROOT/$part" "$copy"
	done
	for part in config.mk bin lib tests/programs; do
		[[ ! -e $BUILD/$part ]] || cp -R "$BUILD/$part" "$copy/build/$part"
	done
	chmod -R a+rX "$SCRATCH"
	BUILD=build HOME=/nonexistent setpriv --reuid=65534 --regid=65534 --clear-groups \
		env -u TMPDIR bash "$copy/$tap_script"
	exit
}
