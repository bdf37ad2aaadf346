/* Every path to the exit() has called speculate(). */
BEGIN { if (pid) speculate(1); else speculate(2); exit(0); }
