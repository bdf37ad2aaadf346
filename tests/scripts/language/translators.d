/* A translator presents one struct as another; an inline gives the result a short name. */
#pragma D option quiet

struct packed {
	uint32_t word;
	char label[8];
};

typedef struct colour {
	uint8_t red, green, blue;
	string name;
} colour_t;

translator colour_t < struct packed *p > {
	red = p->word >> 16;
	green = p->word >> 8;
	blue = p->word;
	name = p->label[0] != '\0' ? stringof(p->label) : "unnamed";
};

this struct packed *source;
inline colour_t *colour = xlate<colour_t *>(this->source);

BEGIN
{
	this->source = alloca(sizeof(struct packed));
	this->source->word = 0x102030;
	printf("%d %d %d %s\n", colour->red, colour->green, colour->blue, colour->name);

	bcopy("teal", this->source->label, 5);
	copy = *colour;
	this->source->word = 0;
	printf("%d %s, now %d\n", copy.green, copy.name, colour->green);
	exit(0);
}
