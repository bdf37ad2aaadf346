/* Strings and characters. As on illumos, a precision of zero is no precision. */
#pragma D option quiet

BEGIN
{
	printf("[%s] [%7s] [%-7s] [%.2s] [%5.2s] [%.0s]\n", "abc", "abc", "abc", "abc", "abc", "abc");
	printf("[%.*s] [%s]\n", 1, "abc", "");
	printf("[%c] [%3c] [%C] [%C] [%C]\n", 'a', 'b', 'c', '\n', 0);
	printf("[%S] [%8S]\n", "tab\t\"quote\" back\\ \033\377", "\n");
	printf("no arguments\n");
	exit(0);
}
