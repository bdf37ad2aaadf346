/* Keys are compared whole, each array and scope is apart, and 0 or NULL deletes. */
#pragma D option quiet

BEGIN
{
	pairs["ab", "c"] = 1;
	pairs["a", "bc"] = 2;
	pairs[strjoin("a", "b"), ""] = 3;
	printf("%d %d %d %d\n", pairs["ab", "c"], pairs["a", "bc"], pairs["ab", ""], pairs["", "ab"]);

	names[1] = "kept";
	names[2] = "deleted";
	names[2] = NULL;
	printf("%s %d\n", names[1], names[2] == NULL);

	same[7] = 5;
	self->same[7] = 6;
	printf("%d %d %d\n", same[7], self->same[7], self->same[8]);

	pairs["ab", "c"] = 0;
	printf("%d %d\n", pairs["ab", "c"], pairs["a", "bc"]);
	exit(0);
}
