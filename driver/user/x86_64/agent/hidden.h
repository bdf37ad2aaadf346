/*
 * Included before each source of the agent. Declarations are hidden too, so that the compiler takes
 * every address from the instruction pointer and none from a table that would need relocating.
 */
#pragma GCC visibility push(hidden)
