#!/bin/bash
# Every function symbol has a probe, and a call fires it once.
source "$(dirname "$0")/../support/kernel.sh"
source "$ROOT/tests/support/functions.sh"
done_testing
