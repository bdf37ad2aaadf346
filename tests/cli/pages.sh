#!/bin/bash
# The manual: its links, the make commands that it shows, and that no command can slip past its tests.
# shellcheck disable=SC2016,SC2317 # the pages call these functions
source "$(dirname "$0")/../support/tap.sh"
source "$ROOT/tests/support/pages.sh"

anchors_of() {
	sed -nE 's/^#+ //p' "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd 'a-z0-9_\n-'
}

broken_links() {
	local file link path
	for file; do
		while read -r link; do
			path=$(dirname "$file")/${link%%#*}
			[[ $link != '#'* ]] || path=$file
			[[ -e $path ]] && { [[ $link != *'#'* ]] || anchors_of "$path" | grep -qxe "${link#*#}"; } ||
				echo "$file: $link"
		done < <(grep -oP '\]\(\K[^):]+(?=\))' "$file")
	done
}

is 'every link leads somewhere' "$(cd "$ROOT" && broken_links README.md docs/*.md examples/*.md)" ''
is 'the README lists every page' \
	"$(cd "$ROOT" && for file in docs/*.md; do grep -qF "]($file)" README.md || echo "$file"; done)" ''

# These would run this test again, so it is CI that runs them. Here each goal must be among CI's.
make() {
	local goal
	for goal; do
		grep -qE "^[^#]*\\bmake( [^ ]+)* $goal( |\$)" "$ROOT"/.ci/* "$ROOT/tools/check-install" ||
			{ echo "no script in .ci runs make $goal" && return 1; }
	done
}
sudo() { "$@"; }
run_pages cli

# failures LINE...: how many tests a page of these lines fails.
failures() {
	printf '%s\n' "$@" >page.md
	(run_page live page.md 2>&1) | grep -c '^not ok'
}

fence='```'
is 'a true page passes' "$(failures "${fence}console" "\$ printf '%s\\n' 'a" "b' c" a ... c "$fence")" 0
is 'other output fails' "$(failures "${fence}console" '$ echo 12' 13 '$ echo more' '$ echo a' '*' "$fence")" 3
is 'numbers may vary, but not words' \
	"$(failures '<!-- test: varies -->' "${fence}console" '$ echo 12 a' '345  a' '$ echo 1 b' '1 a' "$fence")" 1
is 'a status fails, also within a pipe' "$(failures "${fence}sh" false true 'false | cat' "$fence")" 2
is 'so does a fault' "$(failures "${fence}sh" "dtrace -x engine=sim -n 'BEGIN { trace(*(int *)0); }'" "$fence")" 1
is 'a command in the text is run' "$(failures 'Try `dtrace --version`, and `dtrace --nonsense`.')" 1
is 'a block of another kind fails' "$(failures "$fence" true "$fence" "${fence}bash" true "$fence" "${fence}d" x "$fence")" 3
is 'so does one that is indented or never ends' "$(failures '    true' "  ${fence}sh" "${fence}sh" true)" 3
is 'and a comment that is not understood' \
	"$(failures '<!-- test: skip -->' "${fence}sh" true "$fence" '<!-- test: needs=luck -->' "${fence}sh" true "$fence")" 2
expect_like 'a goal that CI leaves out fails' 1 'runs make stress' '^$' make check stress
echo '[a](page.md#none) [b](gone.md) [c](page.md)' >page.md
is 'a broken link is found' "$(broken_links page.md)" $'page.md: page.md#none\npage.md: gone.md'
done_testing
