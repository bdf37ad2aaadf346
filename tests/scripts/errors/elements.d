/* A pointer into an element of an associative array reaches only that element. */
#pragma D option quiet

struct pair { int64_t first; int64_t second; } pairs[int];

BEGIN { pairs[1].first = 1; this->words = &pairs[1].first; this->words[1] = 2; }
BEGIN { this->words[2] = 3; }
BEGIN { this->words[-1] = 4; }
BEGIN { printf("%d %d\n", pairs[1].first, pairs[1].second); exit(0); }
ERROR { printf("fault %d\n", arg4); }
