#!/bin/bash
# execname follows prctl(PR_SET_NAME), on the bpf engine.
source "$(dirname "$0")/../support/kernel.sh"
source "$ROOT/tests/support/renaming.sh"
done_testing
