/* Equal values are ordered by their whole keys, wherever those first differ. */
#pragma D option quiet

BEGIN
{
	@s["/usr/lib/x86_64/b"] = count();
	@s["/usr/lib/"] = count();
	@s["/usr/lib/x86_64/ab"] = count();
	@s["/usr/lib/\377"] = count();
	@s["/usr/lib/ba"] = count();
	@s["/usr/lib/ab"] = count();
	@s["/usr/lib/x86_64/aa"] = count();
	printa("%S\n", @s);

	@n[256, 1] = count();
	@n[-1, 1] = count();
	@n[1, 256] = count();
	@n[1, 2] = count();
	@n[0, 0] = count();
	@n[0, 0] = count();
	printa("%d,%d ", @n);
	printf("\n");
	setopt("aggsortkeypos", "1");
	printa("%d,%d ", @n);
	printf("\n");
	setopt("aggsortrev");
	printa("%d,%d ", @n);
	exit(0);
}
