/* Turns D addresses into bytes, checking each one, and hands out scratch space. */
#include "driver/runtime/context.h"

enum { USER_PAGE_SIZE = 4096, KERNEL_ADDRESS_SHIFT = 56 };

/* The bytes from an address to the end of its region. */
struct extent {
	char *bytes;
	uint64_t size;
};

static struct extent extent_in(const void *base, struct span span, uint64_t offset)
{
	if (offset > span.size)
		return (struct extent){ NULL, 0 };
	return (struct extent){ SPAN_AT(base, char, span) + offset, span.size - offset };
}

/* A pointer to an element of an associative array reaches neither its key nor the next element. */
static struct extent extent_in_cell(const struct context *context, uint64_t offset)
{
	const struct image *image = context->image;

	if (offset >= image->cells.size)
		return (struct extent){ NULL, 0 };

	const uint64_t within = offset % image->cell_size;
	const struct span value = { image->cells.offset + offset - within, image->cell_value_size };

	return extent_in(context->segment, value, within);
}

static struct extent extent_in_window(const struct argument_window *window, uint64_t address)
{
	if (!window || !window->bytes)
		return (struct extent){ NULL, 0 };
	return extent_in(window->bytes, (struct span){ 0, window->size },
			 address - window->address);
}

static struct extent resolve(const struct context *context, uint64_t address)
{
	const struct image *image = context->image;
	const uint64_t offset = address & ((UINT64_C(1) << REGION_SHIFT) - 1);

	switch ((address >> REGION_SHIFT) - REGION_TAG) {
	case REGION_SCRATCH:
		if (scratch_generation(offset) != scratch_generation(context->scratch_used))
			return (struct extent){ NULL, 0 };
		return extent_in(context->slot, image->scratch, (uint32_t)offset);
	case REGION_IMAGE:
		return extent_in(image, (struct span){ 0, SHARED_LOAD(image->size) }, offset);
	case REGION_GLOBALS:
		return extent_in(context->segment, image->globals, offset);
	case REGION_LOCALS:
		return extent_in(context->slot, image->locals, offset);
	case REGION_THREAD_LOCALS:
		return extent_in(context->slot, image->thread_locals, offset);
	case REGION_CELLS:
		return extent_in_cell(context, offset);
	default:
		return extent_in_window(context->firing->window, address);
	}
}

static void *checked(struct context *context, uint64_t address, uint64_t size)
{
	const struct extent extent = resolve(context, address);

	if (extent.bytes && size <= extent.size)
		return extent.bytes;
	fault(context, DTRACEFLT_BADADDR, address);
	return NULL;
}

/* The upper part of the address space, above every tag. */
static bool is_kernels(const struct context *context, uint64_t address)
{
	return context->firing->may_be_kernels && address >> KERNEL_ADDRESS_SHIFT == UINT8_MAX;
}

/* Copies from the host into scratch. What it does not know is just a bad address. */
static struct text copy_from_kernel(struct context *context, uint64_t address, uint64_t size,
				    bool is_text)
{
	struct firing *firing = context->firing;
	char *copy = scratch_take(context, size);

	firing->is_reading_text = is_text;

	const size_t read = copy ? firing->host->read(firing, address, copy, size) : 0;
	const struct text text = is_text ? text_within(copy, read) : text_of(copy, read);

	firing->is_reading_text = firing->lacks_answer = false;
	if (copy && text.length < size && text.length == read)
		fault(context, DTRACEFLT_BADADDR, address);
	return context->fault ? text_of(NULL, 0) : text;
}

const void *memory_readable(struct context *context, uint64_t address, uint64_t size)
{
	if (is_kernels(context, address))
		return copy_from_kernel(context, address, size, false).bytes;
	return checked(context, address, size);
}

void *memory_writable(struct context *context, uint64_t address, uint64_t size)
{
	const uint64_t region = (address >> REGION_SHIFT) - REGION_TAG;

	if (region != REGION_IMAGE && region < REGION_THREADS)
		return checked(context, address, size);
	fault(context, DTRACEFLT_BADADDR, address);
	return NULL;
}

bool memory_text(struct context *context, uint64_t address, uint64_t limit, struct text *text)
{
	const struct extent extent = resolve(context, address);

	if (is_kernels(context, address)) {
		const struct text copy = copy_from_kernel(context, address, limit, true);

		if (copy.bytes)
			*text = copy;
		return copy.bytes != NULL;
	}
	if (extent.size == 0) {
		fault(context, DTRACEFLT_BADADDR, address);
		return false;
	}
	*text = text_within(extent.bytes, min_u64(limit, extent.size));
	return true;
}

bool user_read(struct context *context, void *to, uint64_t address, uint64_t size)
{
	struct firing *firing = context->firing;
	const size_t read = size ? firing->host->read(firing, address, to, size) : 0;

	check_answer(context);
	if (read < size)
		fault(context, DTRACEFLT_BADADDR, address + read);
	return read >= size;
}

/* A page at a time, so that the page after the string is left alone. */
uint64_t user_read_text(struct context *context, char *to, uint64_t address, uint64_t limit)
{
	struct firing *firing = context->firing;
	uint64_t length = 0;

	while (length < limit) {
		const uint64_t next = address + length;
		const size_t wanted =
			min_u64(limit - length, USER_PAGE_SIZE - next % USER_PAGE_SIZE);

		firing->is_reading_text = true;

		const size_t read = firing->host->read(firing, next, to + length, wanted);
		const size_t found = text_within(to + length, read).length;

		firing->is_reading_text = false;
		check_answer(context);
		length += found;
		if (found < read)
			break;
		if (read < wanted)
			return fault(context, DTRACEFLT_BADADDR, address + length);
	}
	return length;
}

bool memory_fetch(struct context *context, void *to, uint64_t size, uint64_t address,
		  enum passing passing)
{
	struct text text = { NULL, size };

	switch (passing) {
	case PASS_USER_BYTES:
		return user_read(context, to, address, size);
	case PASS_USER_STRING:
		text.length = user_read_text(context, to, address, size);
		break;
	case PASS_STRING:
		memory_text(context, address, size, &text);
		break;
	default:
		text.bytes = memory_readable(context, address, size);
	}
	if (context->fault)
		return false;
	if (text.bytes)
		__builtin_memmove(to, text.bytes, text.length);
	__builtin_memset((char *)to + text.length, 0, size - text.length);
	return true;
}

void *scratch_take(struct context *context, uint64_t size)
{
	const struct span scratch = context->image->scratch;
	const uint64_t start = (uint32_t)context->scratch_used;

	if (size > scratch.size - start) {
		fault(context, DTRACEFLT_NOSCRATCH, 0);
		return NULL;
	}
	context->scratch_used = align_up(context->scratch_used + size, sizeof(uint64_t));
	return SPAN_AT(context->slot, char, scratch) + start;
}

uint64_t scratch_address(const struct context *context, const void *bytes)
{
	const char *scratch = SPAN_AT(context->slot, char, context->image->scratch);

	return region_address(REGION_SCRATCH, scratch_generation(context->scratch_used) << 32 |
						      (uint64_t)((const char *)bytes - scratch));
}

uint64_t scratch_zeros(struct context *context, uint64_t size)
{
	void *bytes = scratch_take(context, size);

	if (!bytes)
		return 0;
	__builtin_memset(bytes, 0, size);
	return scratch_address(context, bytes);
}

uint64_t scratch_text(struct context *context, struct text text)
{
	char *copy = scratch_take(context, text.length + 1);

	if (!copy)
		return 0;
	__builtin_memmove(copy, text.bytes, text.length);
	copy[text.length] = '\0';
	return scratch_address(context, copy);
}

uint64_t scratch_describe(struct context *context, enum host_object which, uint64_t index,
			  uint64_t size)
{
	void *bytes = scratch_take(context, size);

	if (!bytes)
		return 0;
	host_describe(context, which, index, bytes, size);
	return scratch_address(context, bytes);
}

static uint64_t *key_extend(struct context *context, struct key *key, uint64_t count)
{
	if (count > key->capacity - key->count) {
		fault(context, DTRACEFLT_TUPOFLOW, 0);
		return NULL;
	}
	key->count += (uint32_t)count;
	return key->words + key->count - count;
}

bool key_add_bytes(struct context *context, struct key *key, const void *bytes, uint64_t size)
{
	const uint64_t count = 1 + align_up(size, sizeof(uint64_t)) / sizeof(uint64_t);
	uint64_t *words = key_extend(context, key, count);

	if (!words)
		return false;
	words[count - 1] = 0;
	words[0] = size;
	__builtin_memmove(words + 1, bytes, size);
	return true;
}

bool key_add(struct context *context, struct key *key, const struct operand *operand)
{
	struct text text = { NULL, operand->size };

	if (operand->passing == PASS_VALUE) {
		uint64_t *word = key_extend(context, key, 1);

		if (word)
			*word = operand->value;
		return word != NULL;
	}
	if (operand->passing == PASS_STRING)
		memory_text(context, operand->value, operand->size, &text);
	else
		text.bytes = memory_readable(context, operand->value, operand->size);
	return text.bytes && key_add_bytes(context, key, text.bytes, text.length);
}
