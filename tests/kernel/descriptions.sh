#!/bin/bash
# The names of Go and C++ functions can be typed as they are shown.
source "$(dirname "$0")/../support/kernel.sh"
source "$ROOT/tests/support/odd_names.sh"

check_odd_names

done_testing
