#!/bin/bash
# --emit-dof and --load-dof: an image is reproducible, complete, and checked before it runs.
# shellcheck disable=SC2016 # the dollar signs are D's
source "$(dirname "$0")/../support/tap.sh"

for image in "$ROOT"/tests/images/*.dof; do
	expect "$(basename "$image") still runs" 0 "$(<"${image%.dof}.out")" '' sim -p 77 --load-dof "$image"
done

cp "$ROOT/tests/images/version-1.d" a.d
sim --emit-dof first.dof -s a.d
mkdir elsewhere
(cd elsewhere && TZ=Asia/Tokyo MALLOC_PERTURB_=90 "$DTRACE" --emit-dof ../second.dof -s ../a.d)
check 'the bytes do not depend on the engine, the place or the heap' cmp first.dof second.dof
sim --emit-dof third.dof -p 5 -s a.d
check 'nor on the target' cmp first.dof third.dof
sim --emit-dof again.dof --load-dof first.dof
expect 'an image can be written again' 0 "$(sim -p 8 -s a.d)" '' sim -p 8 --load-dof again.dof
expect_like '$target must be given' 1 '^$' '\$target needs a process' sim --load-dof first.dof

optional='#pragma D option defaultargs
	BEGIN { printf("%d", $target); }'
expect 'but under defaultargs it may be left out' 0 0 '' sim -qn "$optional"
sim --emit-dof optional.dof -qn "$optional"
expect 'and so it may for the image' 0 0 '' sim --load-dof optional.dof
expect 'which still takes one' 0 7 '' sim -p 7 --load-dof optional.dof
expect_like 'a description still needs it' 1 '^$' '\$target needs a process' sim -Zx defaultargs -n 'pid$target:::entry'

sim --emit-dof two.dof -n 'BEGIN { x = $1; @first["k"] = count(); }' -n 'END { trace(x + $1); }' 4
expect 'every program, with its arguments' 0 "$(sim -n 'BEGIN { x = 4; @first["k"] = count(); } END { trace(x + 4); }' 2>/dev/null)" \
	"dtrace: script 'two.dof' matched 2 probes" sim --load-dof two.dof
expect_like 'the command line adds its options' 0 '^8' '^$' sim -q --load-dof two.dof
expect_like '-l lists what an image would enable' 0 $'BEGIN\n.*END$' '^$' sim -l --load-dof two.dof
expect_like 'an image stands alone' 2 '^$' 'takes the place of every script' sim --load-dof two.dof -n END

sim --emit-dof drops.dof -q -x droptags -x nspec=1 -n 'BEGIN { speculation(); speculation(); exit(0); }'
expect_like 'options without a number travel too' 0 '^$' '\[DTRACEDROP_SPECUNAVAIL\]' sim --load-dof drops.dof

sim --emit-dof absent.dof -qn 'syscall::$target:entry {} BEGIN { exit(0); }'
expect_like 'descriptions are matched at load' 1 '^$' 'syscall::9:entry does not match any probes' sim -p 9 --load-dof absent.dof
expect_like '-Z at load' 0 '^$' 'syscall::9:entry never matched' sim -Z -p 9 --load-dof absent.dof
sim --emit-dof lenient.dof -Zqn 'nothing {} BEGIN { exit(0); }'
expect_like '-Z in the image' 0 '^$' ':::nothing never matched' sim --load-dof lenient.dof

expect 'a missing image' 1 '' 'dtrace: failed to read none.dof: No such file or directory' sim --load-dof none.dof
expect_like 'a script is not an image' 1 '^$' '^dtrace: failed to load a.d: [^'$'\n'']*DOF[^'$'\n'']*$' sim --load-dof a.d
head -c -40 two.dof >short.dof
expect_like 'a truncated image runs nothing' 1 '^$' '^dtrace: failed to load short.dof: [^'$'\n'']*$' sim --load-dof short.dof
sed 's/droptags/unsetenv/' drops.dof >forged.dof
expect_like 'an image sets no option of the host' 1 '^$' 'SETTINGS: it names an option that no image may set' sim --load-dof forged.dof
cat two.dof two.dof >joined.dof
expect_like 'two images are not run as the first' 1 '^$' 'other data follows the image' sim --load-dof joined.dof
sim --emit-dof - -qn 'BEGIN { printf("first"); printf("%d %u", 1, 2); exit(0); }' | sed 's/%d %u/%n %u/' >format.dof
expect_like 'a bad format is found before anything runs' 1 '^$' 'ACTDESC section.*%n' sim --load-dof - <format.dof

ids='BEGIN { printf("%d %d", $pid == pid, $ppid == ppid); exit(0); }'
sim --emit-dof ids.dof -qn "$ids"
check "dtrace's own ids are not in the image" cmp ids.dof <(sim --emit-dof - -qn "$ids")
expect 'but are those of the one that loads it' 0 '1 1' '' "$DTRACE" -x engine=user --load-dof ids.dof
expect_like 'an image never replaces its script' 2 '^$' 'one of the scripts' sim --emit-dof a.d -s a.d
done_testing
