# shellcheck shell=bash
# Completion for dtrace(1). Flags, options and probes come from the command itself.
#
# Bash splits words at colons and keeps their quotes, so this reads the line for itself. No part of
# the line is ever evaluated or expanded: it would run whatever $(...) holds.

# Sets words to those before the cursor, without their quoting; word to the one being typed; quote
# to the quote that is open; and stem to the typed text that readline will replace.
_dtrace_read_line() {
	local line=${COMP_LINE:0:COMP_POINT} char next started='' i

	for ((i = 0; i < ${#line}; i++)); do
		char=${line:i:1} next=${line:i+1:1}
		if [[ $char == \\ && (-z $quote || ($quote == \" && $next == [\"\\\$\`])) ]]; then
			word+=$next stem+=$char$next started=yes
			((++i))
		elif [[ $char == "$quote" ]]; then
			quote='' stem=$before_quote$char$stem$char
		elif [[ -z $quote && $char == [\'\"] ]]; then
			quote=$char before_quote=$stem stem='' started=yes
		elif [[ -z $quote && $char == [[:space:]] ]]; then
			[[ -z $started ]] || words+=("$word")
			word='' stem='' started=''
		else
			word+=$char stem+=$char started=yes
			[[ -n $quote || $COMP_WORDBREAKS != *"$char"* ]] || stem=''
		fi
	done
}

# Runs the dtrace that is being completed.
_dtrace_ask() {
	command "${words[0]/#\~\//$HOME/}" "$@" 2>/dev/null </dev/null
}

# _dtrace_offer TYPED: offers each line of the input that starts so.
_dtrace_offer() {
	local choice rest

	while IFS= read -r choice; do
		[[ $choice == "$1"* ]] || continue
		rest=${choice:${#1}}
		case $quote in
		'') [[ $rest != *[^[:alnum:]_.:=/-]* ]] || printf -v rest %q "$rest" ;;
		\") [[ $rest == *[\"\\\`]* ]] && continue || rest=${rest//\$/\\\$} ;;
		\') [[ $rest != *\'* ]] || continue ;;
		esac
		COMPREPLY+=("$stem$rest")
	done
	[[ ${#COMPREPLY[@]} == 1 && ${COMPREPLY[0]} == *[:=/] ]] && _dtrace_stay_in_word
}

# After a sole choice, readline would add a space, and close an open quote. A second choice that
# differs only at its end stops that, except where every choice is put on the line.
_dtrace_stay_in_word() {
	compopt -o nospace
	case $quote:$COMP_TYPE in
	?:9 | ?:33 | ?:64) COMPREPLY+=("${COMPREPLY[0]} ") ;;
	esac
}

# _dtrace_paths -f|-d TYPED
_dtrace_paths() {
	local path

	if [[ $1 == -f && $2 == "$word" ]]; then
		compopt -o default
	elif [[ $2 == "$word" ]]; then
		compopt -o dirnames
	else
		# Readline would take the flag or the option's name for part of the path.
		_dtrace_offer "$2" < <(for path in "$2"*; do
			if [[ -d $path ]]; then
				printf '%s/\n' "$path"
			elif [[ $1 == -f && -e $path ]]; then
				printf '%s\n' "$path"
			fi
		done)
	fi
}

# _dtrace_value FORM TYPED, for a form as --help and --list-options write them.
_dtrace_value() {
	case $1 in
	FILE) _dtrace_paths -f "$2" ;;
	DIR) _dtrace_paths -d "$2" ;;
	[^[:upper:]]*) _dtrace_offer "$2" <<<"${1//|/$'\n'}" ;;
	esac
}

_dtrace_option() {
	local name form

	if [[ $1 != *=* ]]; then
		_dtrace_offer "$1" < <(_dtrace_ask --list-options | sed 's/=.*/=/')
		return
	fi
	while IFS='=' read -r name form; do
		[[ $name != "${1%%=*}" ]] || _dtrace_value "$form" "${1#*=}"
	done < <(_dtrace_ask --list-options)
}

# _dtrace_column N: that field, from 0, of each probe in a listing. The fields are right-aligned,
# may be empty, and push the later ones along when they are too wide.
_dtrace_column() {
	awk -v wanted="$1" 'BEGIN { split("10 17 33", widths) } NR > 1 {
		sub(/^ *[0-9]+ /, "")
		for (i = 1; i <= wanted + 1; i++) {
			end = i > 3 ? length($0) + 1 : widths[i] + index(substr($0, widths[i] + 1), " ")
			field = substr($0, 1, end - 1)
			$0 = substr($0, end + 1)
		}
		sub(/^ +/, "", field)
		if (field ~ /^[-A-Za-z0-9_.+]*$/ && !seen[field]++)
			print field
	}'
}

# _dtrace_field N FIELD...: the values of field N, given the fields up to it, the last in part.
# A process is looked into only if -p or the provider's name gives its number.
_dtrace_field() {
	local position=$1 fields=('' '' '' '') target=() i

	shift
	for ((i = position + 1 - $#; $# > 0; i++)); do
		fields[i]=$1
		shift
	done
	if ((position == 0)); then
		_dtrace_ask -x engine=user -l | _dtrace_column 0
		[[ -n $pid ]] || echo "pid\$target"
		[[ -z $pid ]] || _dtrace_ask -x engine=user -p "$pid" -ln "*\$target:::" |
			_dtrace_column 0 | sed "s/$pid\$/\$target/"
		return
	fi
	case ${fields[0]} in
	*[*?]*) return ;;
	*\$target) [[ -n $pid ]] && target=(-p "$pid") || return ;;
	esac
	fields[position]+='*'
	# With no name, a pid description means every instruction.
	[[ ${fields[0]} != pid* || -n ${fields[3]} ]] || fields[3]=entry
	_dtrace_ask -x engine=user "${target[@]}" \
		-ln "${fields[0]}:${fields[1]}:${fields[2]}:${fields[3]}" | _dtrace_column "$position"
}

# _dtrace_probe LAST CLAUSE, for a flag whose descriptions end at field LAST.
_dtrace_probe() {
	local last=$1 typed=${2##*[^[:alnum:]_.+:*?\$-]} fields position
	local before=${2%"$typed"}

	# Within actions or a predicate, or after a character that no description holds.
	[[ ${before##*\}} == *[\{/]* || $before == *[^[:space:],\}] ]] && return
	IFS=: read -ra fields <<<"$typed:"
	((${#fields[@]} <= last + 1)) || return
	# The fields count from the provider if that matches, or else from the end, or from between.
	for position in $((${#fields[@]} - 1)) $(seq "$last" -1 "${#fields[@]}"); do
		_dtrace_offer "${fields[-1]}" < <(_dtrace_field "$position" "${fields[@]}" |
			if ((position < last)); then sed 's/$/:/'; else cat; fi)
		((${#COMPREPLY[@]} == 0)) || break
	done
	# A predicate or actions may follow.
	[[ ${#COMPREPLY[@]} == 1 && -n $quote ]] && _dtrace_stay_in_word
}

# _dtrace_argument FLAG TYPED
_dtrace_argument() {
	case $1 in
	-x) _dtrace_option "$2" ;;
	-P) _dtrace_probe 0 "$2" ;;
	-m) _dtrace_probe 1 "$2" ;;
	-f) _dtrace_probe 2 "$2" ;;
	-n) _dtrace_probe 3 "$2" ;;
	-p) _dtrace_offer "$2" < <(cd /proc && printf '%s\n' [0-9]*) ;;
	-c)
		if [[ $2 == *[/[:space:]]* ]]; then
			_dtrace_paths -f "${2##*[[:space:]]}"
		else
			_dtrace_offer "$2" < <(compgen -c | sort -u)
		fi
		;;
	*) _dtrace_value "${forms[$1]}" "$2" ;;
	esac
}

# Fills forms with each flag in --help, and the form of its value if it must have one.
_dtrace_read_flags() {
	local flag form

	while read -r flag form; do
		forms[$flag]=$form
	done < <(_dtrace_ask --help | sed -nE '/^  -/ { s/^  //; s/  .*| [^ ]*\.\.\.//g; s/, /\n/g; p; }')
}

# _dtrace_find_flag WORD: sets flag to the one in it that takes a value, and value to what follows.
_dtrace_find_flag() {
	local i

	flag='' value=''
	if [[ $1 == --* ]]; then
		[[ -z ${forms[${1%%=*}]-} ]] || flag=${1%%=*}
		[[ $1 != *=* ]] || value=${1#*=}
	elif [[ $1 == -* ]]; then
		for ((i = 1; i < ${#1} && ${#flag} == 0; i++)); do
			[[ -z ${forms[-${1:i:1}]-} ]] || flag=-${1:i:1} value=${1:i+1}
		done
	fi
}

_dtrace() {
	local words=() word='' quote='' before_quote='' stem='' flag='' value='' pid='' each
	local IFS=$' \t\n'
	local -A forms=()

	COMPREPLY=()
	_dtrace_read_line
	((${#words[@]} > 0)) || return 0
	_dtrace_read_flags
	for each in "${words[@]:1}"; do
		if [[ -n $flag ]]; then value=$each; else _dtrace_find_flag "$each"; fi
		[[ $flag != -p || -n $pid || $value == *[^0-9]* ]] || pid=$value
		[[ -z $value ]] || flag=''
	done
	if [[ -n $flag ]]; then
		_dtrace_argument "$flag" "$word"
	elif [[ $word != -* ]]; then
		_dtrace_paths -f "$word"
	elif _dtrace_find_flag "$word" && [[ -n $flag && (-n $value || $word == *=) ]]; then
		_dtrace_argument "$flag" "$value"
	else
		_dtrace_offer "$word" < <(printf '%s\n' "${!forms[@]}")
	fi
	return 0
}

complete -F _dtrace dtrace
