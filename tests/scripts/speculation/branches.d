/* A speculation holds what the rest of its clause records, through any branches, and nothing else. */
#pragma D option quiet
#pragma D option nspec=2

BEGIN { yes = 1; no = 0; s = speculation(); }

/* A clause that records nothing runs, even while the speculation is empty. */
BEGIN { speculate(s); x = 1; }
BEGIN { printf("assigned %d\n", x); }

BEGIN
{
	speculate(s);
	if (yes) {
		printf("held: a");
		if (no)
			printf("?");
		else if (yes)
			printf("b");
		x = 2;
	}
	printf("c\n");
}
BEGIN { if (yes) printf("the next clause is not held, and x is %d\n", x); }
BEGIN { commit(s); s = speculation(); }

BEGIN { speculate(s); printf("?"); if (no) printf("?"); else printf("?"); printf("?"); }
BEGIN { discard(s); s = speculation(); t = speculation(); }

/* From a branch, it holds the rest of the clause only if that branch ran. */
BEGIN { if (no) { speculate(s); printf("?"); } printf("branch not taken\n"); }
BEGIN { if (yes) { speculate(s); printf("held: d"); } @once = count(); printf("e\n"); }
BEGIN { if (no) speculate(s); else speculate(t); printf("held by the other\n"); }
BEGIN { printf("before both\n"); }
BEGIN { commit(t); }
BEGIN { commit(s); s = speculation(); t = speculation(); }

/* A branch may close the clause's own speculation, or another. */
BEGIN { speculate(s); printf("held: f"); if (yes) discard(t); printf("g\n"); if (yes) commit(s); }
BEGIN { s = speculation(); }
BEGIN { speculate(s); printf("held: h\n"); if (yes) commit(s); printf("after the commit\n"); }
BEGIN { s = speculation(); }
BEGIN { speculate(s); printf("?"); if (yes) discard(s); printf("?%d", x++); stack(); x += 10; }
BEGIN { printf("after the discard x is %d\n", x); s = speculation(); }

/* With no speculation, or after a fault, the rest of the clause is skipped. */
BEGIN { speculate(0); if (yes) { printf("?"); x = 0; } }
BEGIN { speculate(s); printf("held: i\n"); if (yes) printf("?%d", 1 / no); printf("?"); }
ERROR { if (yes) printf("the fault is not held\n"); }
BEGIN { commit(s); }
BEGIN { printf("x is %d\n", x); printa("aggregated %@d\n", @once); exit(0); }
