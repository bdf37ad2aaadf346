/* index(), rindex(), strchr(), strrchr(), strstr() and strlen(). */
#pragma D option quiet

BEGIN
{
	s = "..ab.ab.";
	printf("%d %d %d %d\n", index(s, "ab"), index(s, "ab", 3), index(s, "ab", 6),
	    index(s, "ab", 5));
	printf("%d %d %d %d\n", rindex(s, "ab"), rindex(s, "ab", 4), rindex(s, "ab", 1),
	    rindex(s, "ab", 2));
	printf("%d %d\n", index(s, ""), rindex(s, ""));
	printf("%s|%s|%s\n", strchr("bana-nana", 'a'), strstr("bana-nana", "a-"),
	    strrchr("b-ana-nana", '-'));
	printf("%d %d %d\n", strchr(s, 'z') == NULL, strstr(s, "abc") == NULL, strlen(s));
	exit(0);
}
