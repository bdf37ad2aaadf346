/* What an object's call-frame information tells about its code, with or without symbols. */
#ifndef OBJECT_FRAMES_H
#define OBJECT_FRAMES_H

#include "object/object.h"

/* A callback returns false to stop the walk. */
struct frame_visitor {
	bool (*function)(void *context, struct range range);
	bool (*landing_pad)(void *context, uint64_t address); /* NULL to leave the pads unread */
	/* A function whose landing pads cannot be read, so that they may be anywhere. */
	bool (*unknown_pads)(void *context, struct range range);
	void *context;
};

/* Visits each function in .eh_frame and its landing pads. False if a callback stopped it. */
bool frames_visit(const struct object *object, const struct frame_visitor *visitor);

/* The function that holds an address, or zeros. False when memory runs out. */
bool frames_range_at(struct object *object, uint64_t address, struct range *function);
/* Its start alone. */
bool frames_function_at(struct object *object, uint64_t address, uint64_t *start);

/* Where the caller's stack starts, as a register (in DWARF's numbers) and an offset from it. */
struct frame_base {
	int reg; /* -1 if it takes an expression to say */
	int64_t offset;
};

/* False where the object has no information. */
bool frames_base_at(struct object *object, uint64_t address, struct frame_base *base);

#endif
