/* Splits a command into words as a shell does, but expands nothing. */
#ifndef CMD_WORDS_H
#define CMD_WORDS_H

/* Returns a NULL-terminated array that one free() releases; or NULL, and says why in *problem. */
char **split_words(const char *command, const char **problem);
/* The first word that starts, unquoted, as a shell's pipe or redirection does; or NULL. */
const char *find_shell_operator(const char *command);

#endif
