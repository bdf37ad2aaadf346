/* The aggsort options, changed between one printa() and the next. */
#pragma D option quiet

BEGIN
{
	@a["x", 2] = sum(1);
	@a["y", 1] = sum(3);
	@a["w", 3] = sum(2);
	@b["x", 2] = sum(9);
	printa("%s ", @a);
	printf("by value\n");
	setopt("aggsortpos", "1");
	printa("%s ", @a, @b);
	printf("by the second value\n");
	setopt("aggsortkey");
	printa("%s ", @a);
	printf("by key\n");
	setopt("aggsortkeypos", "1");
	printa("%s ", @a);
	printf("by the second key\n");
	setopt("aggsortrev");
	printa("%s ", @a);
	printf("reversed\n");
	exit(0);
}
