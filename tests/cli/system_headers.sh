#!/usr/bin/env bash
# -C reads every header of the C library and the kernel, and lays its types out as the compiler does.
source "$(dirname "$0")/../support/tap.sh"
source "$ROOT/tests/support/layouts.sh"

if command -v dpkg >/dev/null; then
	dpkg -L libc6-dev linux-libc-dev
else
	printf '%s\n' /usr/include/{,sys/,net/,netinet/,linux/,asm/}*.h
fi | sed -n 's|^/usr/include/\(x86_64-linux-gnu/\)\{0,1\}\(.*\.h\)$|\2|p' | grep -v '^bits/\|^finclude/\|-linux-gnu' >names
printf '%s\n' stddef.h stdarg.h stdatomic.h stdalign.h stdbool.h float.h xmmintrin.h >>names
awk -F / '{ print ($1 ~ /^(asm.*|drm|linux|misc|mtd|rdma|sound|video|xen)$/), "#include <" $0 ">" }' names |
	sort -u | cut -d ' ' -f 2- >headers

# One run for each header would take minutes, so they are read in as few batches as go together.
# split_batch FLAG...: moves to the file "rest" those lines of batch.h that the compiler objects to.
split_batch() {
	: >rest
	until gcc "-std=$STD" "$@" -w -fsyntax-only -fno-diagnostics-show-caret -x c batch.h 2>errors; do
		awk '/^In file included|^  *from|^batch\.h/ && match($0, /batch\.h:[0-9]+/) {
			line = substr($0, RSTART + 8, RLENGTH - 8)
		}
		/error: / && !seen[line]++ { print line }' errors >blamed
		grep -q . blamed || return
		awk 'NR == FNR { blamed[$0]; next } FNR in blamed { print >>"rest"; next } 1' blamed batch.h >kept
		mv kept batch.h
	done
}

# sweep DIALECT FLAG...
sweep() {
	local STD=$1 differences='' headers=0 questions=0

	cp headers batch.h
	while split_batch "${@:2}" && [[ -s batch.h ]]; do
		differences+=$(layout_differences batch.h "${@:2}" | head -n 20)
		((headers += $(wc -l <batch.h), questions += $(wc -l <asked)))
		mv rest batch.h
	done
	is "$* agrees with the compiler" "$differences" ''
	check "on $headers headers and $questions facts" test "$headers" -gt 500 -a "$questions" -gt 20000
}

sweep gnu17
sweep gnu2x -D_GNU_SOURCE

done_testing
