#!/bin/bash
# execname and names of more than 15 bytes, on the bpf engine.
source "$(dirname "$0")/../support/kernel.sh"
source "$ROOT/tests/support/long_names.sh"

long_name_tests
done_testing
