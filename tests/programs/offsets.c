/* Functions whose instructions lie at known offsets. */
#include "tests/programs/target.h"

#define BEGIN(name) ".p2align 4\n.type " #name ", @function\n" #name ":\n"
#define END(name) ".size " #name ", . - " #name "\n"

long count_down(long count);
long above_data(void);
void backwards(void);

/* clang-format off */
__asm__(".text\n"
	BEGIN(count_down)
	"	mov %rdi, -8(%rsp)\n"	/* 0, in the red zone */
	"	dec %rdi\n"		/* 5 */
	"	jnz count_down\n"	/* 8, on flags from before its probe */
	"	mov -8(%rsp), %rax\n"	/* a */
	"	ret\n"			/* f */
	END(count_down)
	BEGIN(above_data)
	"	mov 1f(%rip), %rax\n"
	"	ret\n"
	"1:	.quad 0x5050505050505050\n"
	END(above_data)
	BEGIN(backwards)
	"	std\n"
	"	cld\n"
	"	ret\n"
	END(backwards)
	".p2align 4\n");
/* clang-format on */

int main(void)
{
	REQUIRE(count_down(3) == 1);
	REQUIRE(above_data() == 0x5050505050505050);
	backwards();
	puts("ok");
	return 0;
}
