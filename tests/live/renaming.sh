#!/bin/bash
# execname follows prctl(PR_SET_NAME), on the user engine.
source "$(dirname "$0")/../support/live.sh"
source "$ROOT/tests/support/renaming.sh"
done_testing
