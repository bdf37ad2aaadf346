#!/bin/bash
# --help, dtrace(1) and docs/options.md say what the command really takes, and all of it.
source "$(dirname "$0")/../support/tap.sh"

page=$ROOT/docs/man/dtrace.1
guide=$ROOT/docs/options.md

sim() {
	{ "$DTRACE" -x engine=sim "$@" >/dev/null; } 2>&1
}

# ---- Flags. One that must have a value ends in "=". ----

real_flags() {
	local flag

	for flag in -{a..z} -{A..Z} -32 -64 \
		$(sed -nE 's/^\s*\{ "([a-z-]+)", \w+_argument,.*/--\1/p' "$ROOT/cmd/arguments.c"); do
		case $(sim "$flag") in
		*'illegal option'* | *' is not supported: '[^D]*) ;;
		*'requires an argument'*) printf '%s=\n' "$flag" ;;
		*) printf '%s\n' "$flag" ;;
		esac
	done
}

flags=$(real_flags | sort)
like 'flags of each kind are found' "$flags" $'--sim=\n.*-32\n.*-n=\n.*-q\n'
is '--help has every flag' "$("$DTRACE" --help |
	sed -nE '/^  -/ { s/^  //; s/  .*| [^ ]*\.\.\.//g; s/, /\n/g; s/ .*/=/; p; }' | sort)" "$flags"
is 'so has the manual page' "$(sed -nE '/^\.It Fl / {
	s/^\.It Fl /-/; s/ (Op )?Ar \w+ \.\.\.//; s/ , /\n-/; s/ .*/=/; p; }' "$page" | sort)" "$flags"

# ---- Options ----

options=$("$DTRACE" --list-options | sort)
names=$(cut -d= -f1 <<<"$options" | sort)
# shellcheck disable=SC2016 # the quotes are Markdown's
readonly code='`[^`]+`'
in_page=$(sed -nE '/^\.Sh OPTIONS/,/^\.Sh [^O]/ { /^\.It Cm / {
	s/^\.It //; s/ , /\n/g; s/ Ns = Ns Ar [^\n]*/=/g; s/ Ns |Cm | //g; p; } }' "$page")

like 'options of each kind are listed' "$options" $'bufsize=SIZE\n.*engine=sim\\|.*nolibs\n.*quiet\n'
is 'docs/options.md has a row for each' \
	"$(grep '^| `' "$guide" | cut -d'|' -f2 | grep -oE "$code" | tr -d '`' | sort)" "$names"
is 'the manual page has each, with its choices' "$(sort <<<"$in_page")" \
	"$(sed -E 's/=[A-Z0-9].*\.[0-9]+$/=/; s/=[A-Z].*/=/' <<<"$options" | sort)"

# An option's row may leave its choices to a flag or a page that it names.
unmentioned() {
	local name form choice

	while IFS='=' read -r name form; do
		[[ $form == *'|'* && $name != @(stdc|version) ]] || continue
		for choice in ${form//|/ }; do
			grep "^| \`$name\`" "$guide" | grep -qF "\`$choice\`" || echo "$name=$choice"
		done
	done <<<"$options"
}
is 'and docs/options.md has the choices' "$(unmentioned)" ''

# The settings that the command should take, and does not; then those that it should refuse.
misjudged() {
	local name form choice

	while IFS='=' read -r name form; do
		case $form in
		'') [[ $(sim -x "$name" -e) != *'failed to set'* ]] || echo "$name" ;;
		*'|'*)
			for choice in ${form//|/ }; do
				[[ $(sim -x "$name=$choice" -e) != *'failed to set'* ]] || echo "$name=$choice"
			done
			[[ $(sim -x "$name=other" -e) == *'failed to set'* ]] || echo "$name=other"
			;;
		*) [[ $(sim -x "$name=1" -e) != *'Invalid option name'* ]] || echo "$name" ;;
		esac
	done <<<"$options"
}
if is_live; then
	is 'each option and choice is accepted, and no other choice' "$(misjudged)" ''
else
	skip 'each option and choice is accepted' 'built without the engines that own some'
fi
like 'an unknown option is told apart' "$(sim -x nosuch=1 -e)" 'failed to set.*Invalid option name'

if command -v mandoc >/dev/null; then
	expect 'the manual page passes mandoc -Tlint' 0 '' '' mandoc -Tlint "$page"
else
	skip 'the manual page passes mandoc -Tlint' 'mandoc is missing'
fi
done_testing
