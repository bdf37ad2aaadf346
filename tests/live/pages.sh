#!/bin/bash
# The commands that the README and the first-hour page show for an ordinary user.
# shellcheck disable=SC2317 # the pages call these functions
source "$(dirname "$0")/../support/live.sh"
source "$ROOT/tests/support/pages.sh"

has_python() { has_static_probes /usr/bin/python3; }
has_attach() { may_attach; }
sudo() { echo 'sudo must start its command, so that tests/kernel runs it' && false; }

run_pages live
done_testing
