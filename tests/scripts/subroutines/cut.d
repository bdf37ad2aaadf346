/* substr(), strtok(), strjoin(), toupper() and tolower(). */
#pragma D option quiet

BEGIN
{
	s = "abcdef";
	printf("[%s] [%s] [%s] [%s] [%s] [%s]\n", substr(s, 2), substr(s, 2, 2), substr(s, -2),
	    substr(s, 1, -2), substr(s, 9), substr(s, -8, 3));
	printf("%s ", strtok(";one;;two three;", "; "));
	printf("%s ", strtok(NULL, "; "));
	printf("%s ", strtok(NULL, "; "));
	printf("%d\n", strtok(NULL, "; ") == NULL);
	printf("%s %s %s\n", strjoin("left", "right"), toupper("MiXed 9"), tolower("MiXed 9"));
	exit(0);
}
