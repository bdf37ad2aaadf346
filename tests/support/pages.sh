# shellcheck shell=bash disable=SC2154
# Runs the commands that a page of the manual shows, as its reader would. Every block is accounted for:
#
#	```sh        Commands. Each must end with status 0.
#	```console   Commands after "$ ", each followed by what it prints. A line "..." stands for any
#	             lines; empty lines and final blanks are not compared.
#	```d, ```c   A file. Its first line is its name, as a comment.
#
# Any other block fails. A command in `backquotes` within the text is run too. A comment on the line
# before a block, as in <!-- test: varies status=1 -->, may say:
#
#	varies       Numbers, bars and spacing differ between runs.
#	status=N     Its commands end with that status.
#	needs=WHAT   Skip it unless the test has a function has_WHAT that succeeds.
#
# Each command falls to one of three tests named pages.sh: make to tests/cli, sudo to tests/kernel, and
# the rest to tests/live. A page's commands share a shell and a folder.

# shellcheck disable=SC2034
PAGES=(README.md docs/first-hour.md)

runner_of() {
	case $1 in
	'make' | 'make '* | 'sudo make '*) echo cli ;;
	'sudo '*) echo kernel ;;
	*) echo live ;;
	esac
}

# The text with only what is compared, and each line between < and >.
comparable() {
	local rules=(-e 's/\s+$//' -e '/^$/d')
	[[ $block_notes != *' varies '* ]] ||
		rules=(-e 's/0x[0-9a-f]+|[0-9]+/0/g; s/@+//g; s/\s+/ /g; s/^ //' "${rules[@]}")
	sed -E "${rules[@]}" -e 's/.*/<&>/' <<<"$1"
}

# shows ACTUAL SHOWN. A process substitution here would change the page's $!.
shows() {
	local line pattern=
	while read -r line; do
		case $line in
		'<...>') pattern+='*' ;;
		?*) printf -v pattern '%s%q' "$pattern" "$line" ;;
		esac
	done <<<"$(comparable "$2")"
	# shellcheck disable=SC2053
	[[ $(comparable "$1" | tr -d '\n') == $pattern ]]
}

# run_shown NAME COMMAND [OUTPUT]
run_shown() {
	local wanted=0 ended=0 printed
	[[ ! $block_notes =~ status=([0-9]+) ]] || wanted=${BASH_REMATCH[1]}
	set -o pipefail
	eval "$2" >"$SCRATCH/printed" 2>&1 </dev/null || ended=$?
	set +o pipefail
	[[ -z ${!-} ]] || tap_children+=("$!")
	printed=$(<"$SCRATCH/printed")
	if ((ended != wanted)); then
		fail "$1" "status $ended, expected $wanted" "$printed"
	elif [[ $printed == *'dtrace: error on'* && ${3-} != *'dtrace: error on'* ]]; then
		fail "$1" 'a fault that the page does not show:' "$printed"
	elif (($# == 3)) && ! shows "$printed" "$3"; then
		fail "$1" 'the page shows:' "$3" 'but it printed:' "$printed"
	else
		pass "$1"
	fi
}

# take_command COMMAND [OUTPUT]
take_command() {
	local name=${1%%$'\n'*}
	name="$page: ${name%%  *}"
	[[ $(runner_of "$1") == "$runner" ]] || return 0
	if [[ ! $block_notes =~ needs=([a-z_]+) ]] || "has_${BASH_REMATCH[1]}"; then
		run_shown "$name" "$@"
	elif (($? == 127)); then
		fail "$name" "this test knows nothing of what it needs:$block_notes"
	else
		skip "$name" "the page says:$block_notes"
	fi
}

is_whole_command() {
	[[ $1 != *\\ ]] && bash -n <<<"$1" 2>/dev/null
}

# take_commands PROMPT LINE...
take_commands() {
	local prompt=$1 command output
	shift
	while (($#)); do
		[[ $1 == "$prompt"* ]] || fail "$page: output follows a command" "$1"
		command=${1#"$prompt"} output=
		shift
		while (($#)) && ! is_whole_command "$command"; do
			command+=$'\n'$1
			shift
		done
		while (($#)) && [[ $1 != "$prompt"* ]]; do
			output+=$1$'\n'
			shift
		done
		[[ -z $command ]] || take_command "$command" ${prompt:+"$output"}
	done
}

# take_block KIND LINE...
take_block() {
	[[ $block_notes =~ ^\ ((varies|status=[0-9]+|needs=[a-z_]+)\ )*$ ]] ||
		fail "$page: a block's comment is understood" "$block_notes"
	if [[ $1 == sh ]]; then
		take_commands '' "${@:2}"
	elif [[ $1 == console ]]; then
		take_commands '$ ' "${@:2}"
	elif [[ $1 == [cd] && ${2-} =~ ^/\*\ ([a-z]+\.$1)\ \*/$ ]]; then
		printf '%s\n' "${@:2}" >"${BASH_REMATCH[1]}"
	else
		fail "$page: each block holds commands or a named file" "$@"
	fi
}

take_text() {
	local rest=$1 span
	[[ ! $1 =~ ^($'\t'|\ {4}|\ *\$\ )|'```'|~~~|\<(pre|code) ]] ||
		fail "$page: all code is in plain fenced blocks" "$1" || return
	while [[ $rest =~ \`([^\`]*)\`(.*) ]]; do
		span=${BASH_REMATCH[1]} rest=${BASH_REMATCH[2]}
		[[ ! $span =~ ^(sudo|make|([^ ]*/)?dtrace|[^ ]*\.d)\  ]] || take_command "$span"
	done
	[[ $rest != *'`'* ]] || fail "$page: quoted code stays on one line" "$1"
}

# run_page RUNNER FILE
run_page() {
	local runner=$1 page=${2#"$ROOT"/} block_notes=' ' text line block=()
	mapfile -t text <"$2" || fail "$page: it can be read"
	for line in "${text[@]}"; do
		if ((${#block[@]})) && [[ $line == '```' ]]; then
			take_block "${block[@]}"
			block=() block_notes=' '
		elif ((${#block[@]})); then
			block+=("$line")
		elif [[ $line == '```'* ]]; then
			block=("${line:3}")
		elif [[ $line =~ ^'<!-- test:'(.*)'-->'$ ]]; then
			block_notes=${BASH_REMATCH[1]}
		else
			block_notes=' '
			take_text "$line"
		fi
	done
	((${#block[@]} == 0)) || fail "$page: each block ends"
}

# run_pages RUNNER: each in a folder that has the examples, as the top of the tree does.
run_pages() {
	local file before=$tap_count
	PATH=$BUILD/bin:$PATH
	for file in "${PAGES[@]}"; do
		cd "$(mktemp -dp "$SCRATCH")" && cp -R "$ROOT/examples" . && run_page "$1" "$ROOT/$file"
	done
	check 'the pages have such commands' test "$tap_count" -gt "$before"
}
