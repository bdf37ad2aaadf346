/* A setopt() that fails is reported on standard error, and the clause goes on. */
#pragma D option quiet

BEGIN
{
	@["b"] = sum(1);
	@["a"] = sum(2);
	setopt("bufsize", "1m");
	setopt("nonsense");
	setopt("aggsortkey", "perhaps");
	printa("%s\n", @);
	setopt("aggsortkey", "true");
	printa("%s\n", @);
	setopt("aggsortkey", "false");
	printa("%s\n", @);
	exit(0);
}
