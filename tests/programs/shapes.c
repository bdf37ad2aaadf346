/* Functions in assembler, each with a shape that is awkward to patch. main checks their results. */
#include "tests/programs/target.h"

#define BEGIN(name)                                                                                \
	".p2align 4\n.globl " #name "\n.type " #name ",@function\n" #name ":\n.cfi_startproc\n"
#define END(name) ".cfi_endproc\n.size " #name ",.-" #name "\n"
#define FUNCTION(name, body)                                                                       \
	long name(long n);                                                                         \
	__asm__(".text\n" BEGIN(name) body END(name))

long seven = 7;

/* Entry and return share one patch, which needs the padding. */
FUNCTION(tiny, "mov %edi,%eax\n ret\n");
/* A branch target follows its first byte, so only a breakpoint fits. */
FUNCTION(cramped, "nop\n 1: mov %edi,%eax\n test %eax,%eax\n js 1b\n ret\n");
FUNCTION(relative, "cmpq $7,seven(%rip)\n jne 1f\n mov seven(%rip),%rax\n add %rdi,%rax\n ret\n"
		   "1: ud2\n");
FUNCTION(tail, "add $1,%rdi\n jmp tiny\n");
FUNCTION(tail_if, "test %rdi,%rdi\n jnz tiny\n mov $100,%eax\n ret\n");
FUNCTION(tail_pointer, "lea tiny(%rip),%r11\n jmp *%r11\n");
/* It loops through its first instruction, which is not a new call. */
FUNCTION(loop, "0: sub $1,%rdi\n test %rdi,%rdi\n jg 0b\n mov $55,%eax\n ret\n");
FUNCTION(return_address, "mov (%rsp),%rax\n nop\n ret\n");
/* Returns 0 if its callee saw the true return address. */
FUNCTION(calls_first, "call return_address\n 1: lea 1b(%rip),%rdx\n sub %rdx,%rax\n ret\n");
FUNCTION(table, "lea 9f(%rip),%rdx\n movslq (%rdx,%rdi,4),%rax\n add %rdx,%rax\n xor %ecx,%ecx\n"
		"jmp *%rax\n 1: inc %ecx\n 2: inc %ecx\n 3: mov %ecx,%eax\n ret\n"
		".section .rodata\n .p2align 2\n 9: .long 1b-9b,2b-9b,3b-9b\n .text\n");
/* It jumps to 1f + 2 * n, which no table reveals. */
FUNCTION(computed, "lea 1f(%rip),%rdx\n lea (%rdx,%rdi,2),%rdx\n xor %eax,%eax\n jmp *%rdx\n"
		   "1: inc %eax\n inc %eax\n inc %eax\n ret\n");
FUNCTION(split, "test %rdi,%rdi\n js split.cold\n mov $1,%eax\n ret\n");
__asm__(BEGIN(split.cold) "mov $2,%eax\n ret\n" END(split.cold));
/* joiner enters joined three bytes in. */
FUNCTION(joined, "mov %rdi,%rax\n .Ljoin: add $10,%rax\n add $10,%rax\n ret\n");
FUNCTION(joiner, "mov $1000,%eax\n jmp .Ljoin\n");
/* The bytes that it reads would decode as returns. */
FUNCTION(with_data, "mov 1f(%rip),%eax\n ret\n 1: .byte 0xc3,0xc3,0xc3,0x03\n");
/* Returns with each arithmetic flag as the addition left it, and a value in the red zone. */
FUNCTION(sets_flags, "movq $77,-128(%rsp)\n mov %rdi,%rax\n add %rdi,%rax\n ret\n");
FUNCTION(flags_after, "call sets_flags\n mov -136(%rsp),%rdx\n pushf\n pop %rax\n and $0x8d5,%eax\n"
		      "shl $16,%rdx\n or %rdx,%rax\n ret\n");
/* Returns 0 if a call to tiny leaves the scratch and vector registers alone. */
#define OTHERS "rbx,rbp,rcx,rdx,rsi,r8,r9,r10,r11,r12,r13,r14,r15"
FUNCTION(keeps_registers,
	 ".irp r,rbx,rbp,r12,r13,r14,r15\n push %\\r\n .endr\n"
	 ".irp r," OTHERS "\n mov %rdi,%\\r\n .endr\n"
	 ".irp x,0,1,7,8,15\n movq %rdi,%xmm\\x\n .endr\n call tiny\n xor %eax,%eax\n"
	 ".irp r," OTHERS "\n xor %rdi,%\\r\n or %\\r,%rax\n .endr\n"
	 ".irp x,0,1,7,8,15\n movq %xmm\\x,%rcx\n xor %rdi,%rcx\n or %rcx,%rax\n .endr\n"
	 ".irp r,r15,r14,r13,r12,rbp,rbx\n pop %\\r\n .endr\n ret\n");

int main(void)
{
	REQUIRE(tiny(3) == 3 && cramped(4) == 4 && relative(1) == 8);
	REQUIRE(tail(1) == 2 && tail_if(5) == 5 && tail_if(0) == 100 && tail_pointer(6) == 6);
	REQUIRE(loop(10) == 55 && calls_first(0) == 0);
	for (long n = 0; n < 3; n++)
		REQUIRE(table(n) == 2 - n && computed(n) == 3 - n);
	REQUIRE(split(1) == 1 && split(-1) == 2);
	REQUIRE(joined(1) == 21 && joiner(0) == 1020 && with_data(0) == 0x03c3c3c3);
	REQUIRE(flags_after(1L << 62) == (77 << 16 | 0x884));
	REQUIRE(flags_after(-1) == (77 << 16 | 0x091) && flags_after(0) == (77 << 16 | 0x044));
	REQUIRE(keeps_registers(0x1234567890) == 0);
	puts("ok");
	return 0;
}
