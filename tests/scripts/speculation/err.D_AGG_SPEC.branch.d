/* A branch is part of its clause, so it cannot aggregate after speculate(). */
BEGIN { speculate(speculation()); if (pid) @ = count(); }
