#!/bin/bash
# execname and names of more than 15 bytes, on the user engine.
source "$(dirname "$0")/../support/live.sh"
source "$ROOT/tests/support/long_names.sh"

long_name_tests
done_testing
