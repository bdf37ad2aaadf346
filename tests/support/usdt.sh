# shellcheck shell=bash
# Helpers for the tests of -h and -G. Source tap.sh first.

# A make that runs the tests may export its own.
unset CC CFLAGS

has() {
	command -v "$1" >/dev/null
}

# Writes p.d, and m.c, which fires its probe.
write_shop() {
	echo 'provider shop { probe sale(int); };' >p.d
	printf '%s\n' '#include "p.h"' \
		'int main(void) { SHOP_SALE(-3); return SHOP_SALE_ENABLED() != 0; }' >m.c
}

# notes FILE: a line for each site, as provider:name and the sizes of its arguments, sorted.
notes() {
	readelf -n "$1" | awk '
		$1 == "Provider:" { provider = $2 }
		$1 == "Name:" { name = $2 }
		$1 == "Arguments:" {
			line = provider ":" name
			for (i = 2; i <= NF; i++)
				if (sub(/@.*/, "", $i))
					line = line " " $i
			print line
		}' | sort
}

# sites FILE: a line for each probe in each function, as --dump-dof has it, with its count of sites.
sites() {
	"$DTRACE" --dump-dof "$1" -x oformat=json | jq -r '.images[].providers[] | .name as $provider |
		.probes[] | "\($provider):\(.function):\(.name) \(.offsets | length)"'
}

# builds NAME OUTPUT COMMAND...: the command says nothing, and the program that it makes succeeds.
builds() {
	rm -f "$2"
	# shellcheck disable=SC2016
	expect "$1" 0 '' '' bash -c '"${@:2}" -o "$1" && "./$1"' - "${@:2}"
}
