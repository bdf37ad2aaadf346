/* Records appear where they are committed, a discarded one never does, and ids are used again. */
#pragma D option quiet
#pragma D option nspec=2

BEGIN { kept = speculation(); dropped = speculation(); }
BEGIN { speculate(kept); printf("kept %d\n", 1); }
BEGIN { speculate(dropped); printf("dropped\n"); }
BEGIN { speculate(kept); printf("kept %d\n", 2); }
BEGIN { printf("plain\n"); }
BEGIN { discard(dropped); commit(kept); }
BEGIN { commit(dropped); }
BEGIN { speculate(kept); printf("closed\n"); }
BEGIN { speculate(99); printf("no such speculation\n"); }
ERROR { printf("fault\n"); }
BEGIN { printf("again %d\n", speculation() == kept); exit(0); }
