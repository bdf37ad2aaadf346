/* Of two ERROR clauses that call exit(), the first decides, and the second leaves no record. */
#pragma D option quiet

BEGIN { trace(*(int *)0); }
ERROR { printf("first\n"); exit(0); }
ERROR { printf("second\n"); exit(1); }
