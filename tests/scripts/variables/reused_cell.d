/* An element whose cell goes to another key while it is in use is a fault, not that key's value. */
#pragma D option quiet

BEGIN { a[1] = "one"; b[1] = "kept"; }
BEGIN { printf("%s\n", strjoin(b[1], (b[1] = NULL, " after its deletion"))); }
BEGIN { printf("%s\n", strjoin(a[1], (a[1] = NULL, a[1] = "another", ""))); }
ERROR { printf("fault %d\n", arg4 == DTRACEFLT_BADADDR); }
BEGIN { printf("%s\n", a[1]); exit(0); }
