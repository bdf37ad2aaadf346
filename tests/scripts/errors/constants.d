/* String constants cannot be written, and a copy cannot run past the end of scratch. */
#pragma D option quiet

BEGIN { *(char *)"abc" = 'x'; }
BEGIN { bcopy(alloca(8), alloca(8), 1LL << 32); }
BEGIN { printf("%s\n", "abc"); exit(0); }
ERROR { printf("fault %d\n", arg4); }
