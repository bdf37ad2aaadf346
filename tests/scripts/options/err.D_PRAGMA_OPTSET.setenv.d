/* The environment can be changed only before a process starts, so not from a script. */
#pragma D option setenv=NAME=value

BEGIN
{
	exit(0);
}
