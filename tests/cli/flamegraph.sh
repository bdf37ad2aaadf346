#!/bin/bash
# A flame graph in a browser: hover, zoom and search, with a real pointer.
source "$(dirname "$0")/../support/tap.sh"
{ command -v chromium && command -v python3; } >/dev/null || skip_all 'needs chromium and python3'

cat >events.jsonl <<'EOF'
{"probe": "profile:::profile-97", "ustack": ["app`parse", "app`parse", "app`main"]}
{"probe": "profile:::profile-97", "ustack": ["app`draw", "app`main"]}
{"probe": "profile:::profile-97", "ustack": ["app`draw", "app`main"]}
{"probe": "profile:::profile-97", "ustack": ["app`</title><script>hacked=1</script>]]>&\u001b", "app`main"]}
EOF
"$DTRACE" --sim events.jsonl -x oformat=flamegraph -qn 'profile-97 { @[ustack()] = count(); }' -o cpu.svg

frame() { echo "[...document.querySelectorAll('title')].find(t => t.textContent.includes('$1')).nextSibling"; }
share() { echo "print:Math.round(100 * $(frame "$1").getBoundingClientRect().width / $(frame all).getBoundingClientRect().width)"; }
text() { echo "print:document.getElementById('$1').textContent"; }

mapfile -t seen < <(HOME=$SCRATCH timeout 120 python3 "$ROOT/tests/support/browser.py" cpu.svg \
	"hover:$(frame draw)" "$(text details)" "$(share draw)" \
	"click:$(frame draw)" "$(share draw)" "$(share parse)" \
	"click:document.getElementById('reset')" "$(share draw)" "$(share parse)" \
	"click:document.getElementById('search')" type:pa.se "$(text matched)" \
	"print:document.querySelectorAll('.match').length" \
	"hover:$(frame hacked)" "$(text details)" 'print:typeof hacked')
is 'hover' "${seen[0]}" 'app`draw (2, 50.00%)'
is 'a click zooms' "${seen[*]:1:3}" '50 100 0'
is 'reset' "${seen[*]:4:2}" '50 25'
is 'search counts recursion once' "${seen[*]:6:2}" 'Matched: 25.00% 2'
is 'markup stays text' "${seen[*]:8:2}" 'app`</title><script>hacked=1</script>]]>&\033 (1, 25.00%) undefined'

echo "{\"probe\": \"profile:::profile-97\", \"ustack\": [$(printf '"app`f", %.0s' {1..90}) \"app\`main\"]}" >tall.jsonl
"$DTRACE" --sim tall.jsonl -x oformat=flamegraph -qn 'profile-97 { @[ustack()] = count(); }' -o tall.svg
in_view() { echo "print:(box => box.top >= 0 && box.bottom <= innerHeight)($1.getBoundingClientRect())"; }
mapfile -t seen < <(HOME=$SCRATCH timeout 120 python3 "$ROOT/tests/support/browser.py" tall.svg 'print:scrollY > 0' \
	"$(in_view "$(frame main)")" "$(in_view "document.getElementById('search')")" "hover:$(frame main)" "$(text details)")
is 'a tall graph opens at its root, with the search box' "${seen[*]}" 'True True True app`main (1, 100.00%)'
done_testing
