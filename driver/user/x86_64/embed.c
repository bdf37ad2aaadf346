/* Carries the linked agent inside the library. The build names the file in AGENT_IMAGE. */
#include "driver/user/agent.h"

#ifndef AGENT_IMAGE
#define AGENT_IMAGE "agent.bin"
#endif

__asm__(".pushsection .rodata\n"
	".globl agent_image, agent_image_size\n"
	".hidden agent_image, agent_image_size\n"
	".balign 16\n"
	"agent_image: .incbin \"" AGENT_IMAGE "\"\n"
	"1: .balign 4\n"
	"agent_image_size: .long 1b - agent_image\n"
	".popsection\n");
