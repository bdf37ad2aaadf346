/*
 * What every trampoline calls. It leaves each register and flag as it found them, and uses only a
 * few words of the thread's stack before it moves to a stack of its own.
 */
#include <asm/errno.h>
#include <asm/unistd.h>

#include "driver/user/agent.h"

#define FUTEX_TID_MASK 0x3fffffff
#define SIG_SETMASK 2
#define REFUSAL_PAUSES 1000

	.section .exports, "ax"
exports:
	.long entry - exports
	.long arrival_start - exports, arrival_end - exports
	.long departure_start - exports, departure_end - exports
	.long release_signals - exports, release_end - exports
	.long gate - exports, shut_gate - exports
	.long native_return - exports

entry:
	push %rax
	lahf
	seto %al
	push %rax
arrival_start:
	/* The kernel clears the owner from this word when the supervisor dies. */
	testl $FUTEX_TID_MASK, agent_settings + AGENT_PAGE_SIZE(%rip)
	jz departure_end
	cmpl $AGENT_THREAD_MAGIC, %gs:0
	jne departure_end
	mov %rsp, %rax
	mov %gs:AGENT_THREAD_SELF, %rsp
arrival_end:
	/* The start of struct saved_registers. Compiled code saves any more that it needs. */
	push %rax
	push %rcx
	mov AGENT_CALL_RESUME(%rax), %rcx
	add AGENT_CALL_SITE(%rax), %rcx
	movslq AGENT_SITE_NATIVE(%rcx), %rax
	test %rax, %rax
	jz hand_over_all
	add %rcx, %rax
	call *%rax
native_return:
	test %rax, %rax
	jns hand_over
fired:
	pop %rcx
	pop %rsp
departure_start:
	cmpl $0, %gs:AGENT_THREAD_IS_HOLDING
	jne release_signals
departure_end:
	pop %rax
	add $0x7f, %al
	sahf
	pop %rax
	ret

hand_over_all:
	xor %ecx, %ecx
	/* From the resumption in %rax, with the timestamp in %rcx. The direction flag is clear at every site. */
hand_over:
	.irp reg, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	push %\reg
	.endr
	mov %rsp, %rdi
	lea agent_settings(%rip), %rsi
	mov %rax, %rdx
	push %rax
	call agent_hit
	pop %rax
	.irp reg, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rbx, rdx
	pop %\reg
	.endr
	jmp fired

/* A signal came during the firing, and the supervisor blocked it. It is delivered in here. */
release_signals:
	.irp reg, rcx, rdx, rsi, rdi, r10, r11
	push %\reg
	.endr
	cmpq $0, %gs:AGENT_THREAD_DETOUR
	cmovne %gs:AGENT_THREAD_DETOUR, %rsp
	movq $0, %gs:AGENT_THREAD_DETOUR
	movl $0, %gs:AGENT_THREAD_IS_HOLDING
	mov $SIG_SETMASK, %edi
	mov %gs:AGENT_THREAD_SELF, %rsi
	add $AGENT_THREAD_SIGNAL_MASK, %rsi
	xor %edx, %edx
	mov $8, %r10d
	mov $__NR_rt_sigprocmask, %eax
	syscall
release_end:
	.irp reg, r11, r10, rdi, rsi, rdx, rcx
	pop %\reg
	.endr
	jmp departure_end

	/* A thread that is stopped before the gate, or asleep in it, meets what the supervisor puts there. */
	.globl system_call5
	.hidden system_call5
system_call5:
	mov %rdi, %rax
	mov %rsi, %rdi
	mov %rdx, %rsi
	mov %rcx, %rdx
	mov %r8, %r10
	mov %r9, %r8
	xor %r9d, %r9d
gate:
	syscall
	ret
refuse:
	/* Loops that nap between tries still have to take some time. */
	mov $REFUSAL_PAUSES, %ecx
1:	pause
	loop 1b
	mov $-ENOSYS, %rax
	ret
shut_gate:
	jmp . + (refuse - gate)

	.section .note.GNU-stack, "", @progbits
