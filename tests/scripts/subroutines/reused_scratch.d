/* Once a firing has had to reuse scratch, a pointer from before is a fault, not another's bytes. */
#pragma D option quiet
#pragma D option bufsize=256k

BEGIN { this->old = (int *)alloca(200 * 1024); *this->old = 1; }
BEGIN { this->new = (int *)alloca(200 * 1024); *this->new = 2; printf("%d\n", *this->new); }
BEGIN { printf("%d\n", *this->old); }
ERROR { printf("fault %d\n", arg4 == DTRACEFLT_BADADDR); }
BEGIN { this->small = (int *)alloca(4); *this->small = 3; }
BEGIN { printf("%d %s\n", *this->small, strjoin("a", "b")); exit(0); }
