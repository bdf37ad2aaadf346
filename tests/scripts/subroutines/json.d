/* json() gives strings without their quotes, anything else as written, and NULL for what is absent. */
#pragma D option quiet

BEGIN
{
	text = "{\"name\": \"shop\", \"list\": [1, -2.5e3, {\"deep\": [true, \"]\"]}]}";
	printf("%s\n", json(text, "name"));
	printf("%s\n", json(text, "list[1]"));
	printf("%s\n", json(text, "list.2"));
	printf("%s\n", json(text, "list[2].deep[0]"));
	printf("%d %d %d\n", json(text, "list[3]") == NULL, json(text, "name.more") == NULL,
	    json(text, "nam") == NULL);
	printf("%s %d\n", json("[7, 12", "0"), json("[7, 12", "1") == NULL);
	exit(0);
}
