/* print() names each type and member, through arrays, unions, enums and bit-fields. */
#pragma D option quiet

enum fruit { APPLE, PEAR };

struct point {
	short x;
	short y;
};

struct shape {
	enum fruit known;
	enum fruit unknown;
	unsigned int low:3;
	unsigned int high:9;
	char name[4];
	struct point corners[2];
	union {
		uint16_t word;
		char letter;
	} either;
	struct shape *next;
};

BEGIN
{
	this->shape = (struct shape *)alloca(sizeof (struct shape));
	this->shape->known = PEAR;
	this->shape->unknown = 7;
	this->shape->low = 5;
	this->shape->high = 300;
	this->shape->name[0] = 'z';
	this->shape->corners[1].y = -1;
	this->shape->either.word = 0x141;
	print(this->shape->corners[1].y);
	print("text");
	print(*this->shape);
	exit(0);
}
