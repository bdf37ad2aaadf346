/* Prints how many BPF programs, maps, links and sets of types the kernel holds. */
#include <errno.h>
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "tests/programs/target.h"

static int count(enum bpf_cmd command)
{
	union bpf_attr request;
	int found = 0;

	memset(&request, 0, sizeof(request));
	for (; syscall(SYS_bpf, command, &request, sizeof(request)) == 0; found++)
		request.start_id = request.next_id;
	REQUIRE(errno == ENOENT);
	return found;
}

int main(void)
{
	printf("%d programs, %d maps, %d links, %d types\n", count(BPF_PROG_GET_NEXT_ID),
	       count(BPF_MAP_GET_NEXT_ID), count(BPF_LINK_GET_NEXT_ID), count(BPF_BTF_GET_NEXT_ID));
	return 0;
}
