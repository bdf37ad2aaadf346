/* D's subroutines on memory and numbers. The translator calls subroutine_NAME. */
#include "driver/bpf/kernel/kernel.h"

ROUTINE uint64_t subroutine_rand(struct workspace *work)
{
	return random_number(SETTING(random_seed), work->claim, ++work->random);
}

ROUTINE uint64_t subroutine_alloca(struct workspace *work)
{
	return scratch_address(scratch_take_zeros(work, argument(work, 0)));
}

static uint64_t copy_to_scratch(struct workspace *work, uint64_t to, uint64_t from, uint64_t size,
				enum passing passing)
{
	if (to >> REGION_SHIFT != REGION_TAG + REGION_SCRATCH)
		return fault(work, DTRACEFLT_BADADDR, to);

	const uint64_t place = writable(work, to, size);

	if (place)
		fetch(work, place, from, size, passing);
	return 0;
}

ROUTINE uint64_t subroutine_bcopy(struct workspace *work)
{
	return copy_to_scratch(work, argument(work, 1), argument(work, 0), argument(work, 2),
			       PASS_BYTES);
}

ROUTINE uint64_t subroutine_copyinto(struct workspace *work)
{
	return copy_to_scratch(work, argument(work, 2), argument(work, 0), argument(work, 1),
			       PASS_USER_BYTES);
}

static uint64_t copy_in(struct workspace *work, uint64_t size, enum passing passing)
{
	const uint64_t place = scratch_take(work, size + (passing == PASS_USER_STRING));

	if (!place || !fetch(work, place, argument(work, 0), size, passing))
		return 0;
	if (passing == PASS_USER_STRING)
		*(char *)workspace_at(work, place + size) = '\0';
	return scratch_address(place);
}

ROUTINE uint64_t subroutine_copyin(struct workspace *work)
{
	return copy_in(work, argument(work, 1), PASS_USER_BYTES);
}

ROUTINE uint64_t subroutine_copyinstr(struct workspace *work)
{
	return copy_in(work, min_u64(argument_or(work, 1, UINT64_MAX), SETTING(string_size) - 1),
		       PASS_USER_STRING);
}

ROUTINE uint64_t subroutine_getmajor(struct workspace *work)
{
	return device_major(argument(work, 0));
}

ROUTINE uint64_t subroutine_getminor(struct workspace *work)
{
	return device_minor(argument(work, 0));
}

/* The translator calls these for ntohs() and its kin too. */
ROUTINE uint64_t subroutine_htons(struct workspace *work)
{
	return __builtin_bswap16((uint16_t)argument(work, 0));
}

ROUTINE uint64_t subroutine_htonl(struct workspace *work)
{
	return __builtin_bswap32((uint32_t)argument(work, 0));
}

ROUTINE uint64_t subroutine_htonll(struct workspace *work)
{
	return __builtin_bswap64(argument(work, 0));
}
