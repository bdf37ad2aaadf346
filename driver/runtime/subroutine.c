/* D's subroutines: fetches their arguments, and puts their results in scratch. */
#include "dif/extensions.h"
#include "dif/structs.h"
#include "driver/runtime/context.h"
#include "driver/runtime/numbers.h"

/* DIF from another compiler may pass too few arguments. */
static uint64_t argument_or(const struct tuple *tuple, uint32_t index, uint64_t absent)
{
	return index < tuple->count ? tuple->items[index].value : absent;
}

static uint64_t argument(const struct tuple *tuple, uint32_t index)
{
	return argument_or(tuple, index, 0);
}

/* After a fault the string is empty, so the caller can carry on harmlessly. */
static struct text string_at(struct context *context, uint64_t address)
{
	struct text text = TEXT_LITERAL("");

	memory_text(context, address, context->image->string_size, &text);
	return text;
}

static struct text string(struct context *context, const struct tuple *tuple, uint32_t index)
{
	return string_at(context, argument(tuple, index));
}

static uint64_t string_result(struct context *context, struct text text)
{
	text.length = min_u64(text.length, context->image->string_size - 1);
	return scratch_text(context, text);
}

static uint64_t next_random(struct context *context)
{
	struct slot *slot = context->slot;
	const uint64_t given = context->firing->may_be_kernels
				       ? host_value(context, HOST_RANDOM, context->random_count++)
				       : 0;

	return given ? given - 1
		     : random_number(context->image->random_seed, slot->identity, ++slot->random);
}

static uint64_t copy_in(struct context *context, uint64_t address, uint64_t size)
{
	void *copy = scratch_take(context, size);

	return copy && user_read(context, copy, address, size) ? scratch_address(context, copy) : 0;
}

static uint64_t copy_in_string(struct context *context, uint64_t address, uint64_t limit)
{
	limit = min_u64(limit, context->image->string_size - 1);

	char *copy = scratch_take(context, limit + 1);

	if (!copy)
		return 0;

	const uint64_t length = user_read_text(context, copy, address, limit);

	__builtin_memset(copy + length, 0, limit + 1 - length);
	return scratch_address(context, copy);
}

static uint64_t copy_to_scratch(struct context *context, uint64_t to, uint64_t from, uint64_t size,
				enum passing passing)
{
	if (to >> REGION_SHIFT != REGION_TAG + REGION_SCRATCH)
		return fault(context, DTRACEFLT_BADADDR, to);

	void *bytes = memory_writable(context, to, size);

	if (bytes)
		memory_fetch(context, bytes, size, from, passing);
	return 0;
}

static uint64_t copy_out(struct context *context, const void *bytes, uint64_t to, uint64_t size)
{
	struct firing *firing = context->firing;

	if (context->fault || size == 0)
		return 0;

	const size_t written = firing->host->write(firing, to, bytes, size);

	return written < size ? fault(context, DTRACEFLT_BADADDR, to + written) : 0;
}

static uint64_t copy_out_string(struct context *context, uint64_t from, uint64_t to, uint64_t size)
{
	struct text text;

	if (!memory_text(context, from, size, &text))
		return 0;
	copy_out(context, text.bytes, to, text.length);
	return copy_out(context, "", to + text.length, text.length < size);
}

static uint64_t join(struct context *context, struct text first, struct text second)
{
	const size_t length = first.length + second.length;

	if (length >= context->image->string_size)
		return fault(context, DTRACEFLT_NOSCRATCH, 0);

	char *joined = scratch_take(context, length + 1);

	if (!joined)
		return 0;
	__builtin_memmove(joined, first.bytes, first.length);
	__builtin_memmove(joined + first.length, second.bytes, second.length);
	joined[length] = '\0';
	return scratch_address(context, joined);
}

static uint64_t address_within(uint64_t address, int64_t index)
{
	return index == TEXT_NOT_FOUND ? 0 : address + (uint64_t)index;
}

static uint64_t find_character(struct context *context, const struct tuple *tuple, bool from_end)
{
	const struct text text = string(context, tuple, 0);
	const char character = (char)argument(tuple, 1);
	const struct text sought = { &character, 1 };

	if (character == '\0')
		return argument(tuple, 0) + text.length;
	return address_within(argument(tuple, 0), from_end
							  ? text_last_index(text, sought, INT64_MAX)
							  : text_index(text, sought, 0));
}

static uint64_t find_string(struct context *context, uint64_t subroutine, const struct tuple *tuple)
{
	const struct text text = string(context, tuple, 0);
	const struct text sought = string(context, tuple, 1);

	if (subroutine == DIF_SUBR_STRSTR)
		return address_within(argument(tuple, 0), text_index(text, sought, 0));
	if (subroutine == DIF_SUBR_INDEX)
		return (uint64_t)text_index(text, sought, (int64_t)argument(tuple, 2));
	return (uint64_t)text_last_index(text, sought, (int64_t)argument_or(tuple, 2, INT64_MAX));
}

static uint64_t next_token(struct context *context, const struct tuple *tuple)
{
	const uint64_t address = argument(tuple, 0) ? argument(tuple, 0) : context->token_rest;
	const struct text text = string_at(context, address);
	const struct text token = text_token(text, string(context, tuple, 1));

	context->token_rest = 0;
	if (token.length == 0)
		return 0;
	context->token_rest = address + (uint64_t)(token.bytes - text.bytes) + token.length;
	return string_result(context, token);
}

static uint64_t change_case(struct context *context, struct text text, char from)
{
	const uint64_t address = string_result(context, text);
	const size_t length = min_u64(text.length, context->image->string_size - 1);
	char *copy = memory_writable(context, address, length);

	for (size_t i = 0; copy && i < length; i++)
		copy[i] = other_case_if_from(copy[i], from);
	return address;
}

static uint64_t clean_path(struct context *context, struct text path)
{
	char *clean = scratch_take(context, path.length + 1);

	if (!clean)
		return 0;
	clean[text_clean_path(clean, path).length] = '\0';
	return scratch_address(context, clean);
}

static uint64_t select_json(struct context *context, const struct tuple *tuple)
{
	const struct text json = string(context, tuple, 0);
	struct text value;

	return text_json(json, string(context, tuple, 1), &value) ? string_result(context, value)
								  : 0;
}

static uint64_t convert_integer(struct context *context, uint64_t subroutine,
				const struct tuple *tuple)
{
	const uint64_t base = argument_or(tuple, 1, 10);
	char digits[TEXT_NUMBER_SIZE];

	if (!is_base(base))
		return fault(context, DTRACEFLT_ILLOP, 0);
	if (subroutine == DIF_SUBR_STRTOLL)
		return (uint64_t)text_to_integer(string(context, tuple, 0), (unsigned int)base);
	return scratch_text(context, text_from_integer(digits, (int64_t)argument(tuple, 0),
						       (unsigned int)base));
}

static uint64_t show_address(struct context *context, uint64_t family, uint64_t address,
			     bool bare_ipv4)
{
	const uint64_t size = network_address_size(family);
	uint8_t bytes[IPV6_SIZE];
	char text[TEXT_NUMBER_SIZE];

	if (size == 0)
		return fault(context, DTRACEFLT_ILLOP, 0);
	if (!memory_fetch(context, bytes, size, address, PASS_BYTES))
		return 0;
	return scratch_text(context, size == IPV4_SIZE ? text_from_ipv4(text, bytes)
						       : text_from_ipv6(text, bytes, bare_ipv4));
}

static uint64_t network_order(uint64_t value, size_t size)
{
	uint8_t bytes[sizeof(value)];

	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)(value >> 8 * (size - 1 - i));
	return integer_load(bytes, size);
}

static uint64_t call_on_strings(struct context *context, uint64_t subroutine,
				const struct tuple *tuple)
{
	const struct text first = string(context, tuple, 0);

	switch (subroutine) {
	case DIF_SUBR_STRLEN:
		return first.length;
	case DIF_SUBR_STRJOIN:
		return join(context, first, string(context, tuple, 1));
	case DIF_SUBR_SUBSTR:
		return string_result(context,
				     text_substring(first, (int64_t)argument(tuple, 1),
						    (int64_t)argument_or(tuple, 2, INT64_MAX)));
	case DIF_SUBR_BASENAME:
		return string_result(context, text_basename(first));
	case DIF_SUBR_DIRNAME:
		return string_result(context, text_dirname(first));
	case DIF_SUBR_CLEANPATH:
		return clean_path(context, first);
	case DIF_SUBR_TOUPPER:
		return change_case(context, first, 'a');
	default:
		return change_case(context, first, 'A');
	}
}

uint64_t subroutine_call(struct context *context, uint64_t subroutine, const struct tuple *tuple)
{
	const uint64_t first = argument(tuple, 0);
	const uint64_t second = argument(tuple, 1);
	const uint64_t third = argument(tuple, 2);

	switch (subroutine) {
	case DIF_SUBR_RAND:
		return next_random(context);
	case DIF_SUBR_SPECULATION:
		return speculation_open(context);
	case DIF_SUBR_PROGENYOF:
		return host_value(context, HOST_PROGENY_OF, first);
	case DIF_SUBR_FDINFO:
		return scratch_describe(context, HOST_FILEINFO, first, sizeof(struct dif_fileinfo));
	case DIF_SUBR_ALLOCA:
		return scratch_zeros(context, first);
	case DIF_SUBR_BCOPY:
		return copy_to_scratch(context, second, first, third, PASS_BYTES);
	case DIF_SUBR_COPYIN:
		return copy_in(context, first, second);
	case DIF_SUBR_COPYINSTR:
		return copy_in_string(context, first, argument_or(tuple, 1, UINT64_MAX));
	case DIF_SUBR_COPYINTO:
		return copy_to_scratch(context, third, first, second, PASS_USER_BYTES);
	case DIF_SUBR_COPYOUT:
		return copy_out(context, memory_readable(context, first, third), second, third);
	case DIF_SUBR_COPYOUTSTR:
		return copy_out_string(context, first, second, third);
	case DIF_SUBR_GETMAJOR:
		return device_major(first);
	case DIF_SUBR_GETMINOR:
		return device_minor(first);
	case DIF_SUBR_STRLEN:
	case DIF_SUBR_STRJOIN:
	case DIF_SUBR_SUBSTR:
	case DIF_SUBR_BASENAME:
	case DIF_SUBR_DIRNAME:
	case DIF_SUBR_CLEANPATH:
	case DIF_SUBR_TOUPPER:
	case DIF_SUBR_TOLOWER:
		return call_on_strings(context, subroutine, tuple);
	case DIF_SUBR_STRCHR:
	case DIF_SUBR_STRRCHR:
		return find_character(context, tuple, subroutine == DIF_SUBR_STRRCHR);
	case DIF_SUBR_STRSTR:
	case DIF_SUBR_INDEX:
	case DIF_SUBR_RINDEX:
		return find_string(context, subroutine, tuple);
	case DIF_SUBR_STRTOK:
		return next_token(context, tuple);
	case DIF_SUBR_JSON:
		return select_json(context, tuple);
	case DIF_SUBR_LLTOSTR:
	case DIF_SUBR_STRTOLL:
		return convert_integer(context, subroutine, tuple);
	case DIF_SUBR_HTONS:
	case DIF_SUBR_NTOHS:
		return network_order(first, sizeof(uint16_t));
	case DIF_SUBR_HTONL:
	case DIF_SUBR_NTOHL:
		return network_order(first, sizeof(uint32_t));
	case DIF_SUBR_HTONLL:
	case DIF_SUBR_NTOHLL:
		return network_order(first, sizeof(uint64_t));
	case DIF_SUBR_INET_NTOP:
		return show_address(context, first, second, false);
	case DIF_SUBR_INET_NTOA:
		return show_address(context, LINUX_AF_INET, first, true);
	case DIF_SUBR_INET_NTOA6:
		return show_address(context, LINUX_AF_INET6, first, true);
	default:
		return fault(context, DTRACEFLT_ILLOP, 0);
	}
}
