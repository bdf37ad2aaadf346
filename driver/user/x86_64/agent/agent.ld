/* Links the agent as one run of read-only bytes that works at any address. */
ENTRY(agent_hit)
SECTIONS
{
	. = 0;
	.text : { KEEP(*(.exports)) *(.text .text.*) *(.rodata .rodata.*) }
	HIDDEN(agent_settings = ALIGN(4096));
	.data : { *(.data .data.* .bss .bss.* COMMON .got) }
	/DISCARD/ : { *(.eh_frame .note.* .comment) }
}
ASSERT(SIZEOF(.data) == 0, "the agent may hold neither variables nor pointers")
