/* A fault ends its clause, drops its record and fires ERROR; later clauses still run. */
#pragma D option quiet

int zero, steps;

BEGIN { steps++; printf("%d\n", 1 / zero); steps++; }
BEGIN / *(int *)8 / { steps++; }
BEGIN { trace(alloca(1LL << 40)); }
BEGIN { trace(copyinstr(16)); }
BEGIN { commit(9); }
BEGIN { printf("steps %d\n", steps); exit(0); }

ERROR
{
	printf("action %d fault %d value %x\n", arg2, arg4, arg5);
}
