#!/bin/bash
# The commands that the README and the first-hour page show for root.
# shellcheck disable=SC2317 # the pages call these functions
source "$(dirname "$0")/../support/kernel.sh"
source "$ROOT/tests/support/pages.sh"

has_guest() { [[ -n ${IN_GUEST-} ]]; }
sudo() { "$@"; }

# The rest of the system.
start bash -c 'while cat /proc/version >/dev/null; do sleep 0.2; done'
run_pages kernel
done_testing
