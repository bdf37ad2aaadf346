/* Structs, unions, enums, arrays and bit-fields, in each kind of variable. */
#pragma D option quiet

enum state { IDLE, BUSY = 4, DONE };

struct job {
	enum state state;
	unsigned urgent : 1;
	int slack : 7;
	union {
		uint16_t halves[2];
		uint32_t whole;
	} id;
};

struct job global, by_name[string];
self struct job mine;
this struct job local;

BEGIN
{
	global.state = DONE;
	global.urgent = 3;
	global.slack = -20;
	global.id.halves[1] = 1;
	this->local = global;
	this->local.slack /= 3;
	self->mine = this->local;
	self->mine.id.whole++;
	by_name["a"] = self->mine;
	by_name["b"].state = BUSY;
}

BEGIN
{
	printf("%d %d %d %#x\n", by_name["a"].state, by_name["a"].urgent, by_name["a"].slack,
	    by_name["a"].id.whole);
	printf("%d %d %d\n", by_name["b"].state, by_name["c"].state, global.slack);
	exit(0);
}
