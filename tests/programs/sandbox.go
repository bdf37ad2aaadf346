// Forbids the calls with which a probe reads memory, in every thread, between two calls of greet.
package main

import (
	"fmt"
	"runtime"
	"syscall"
	"unsafe"
)

const (
	sysSeccomp        = 317
	sysProcessVMReadv = 310
	setNoNewPrivs     = 38
)

//go:noinline
func greet(n int) int {
	return 3*n + 1
}

func main() {
	rules := []syscall.SockFilter{
		{Code: syscall.BPF_LD | syscall.BPF_W | syscall.BPF_ABS},
		{Code: syscall.BPF_JMP | syscall.BPF_JEQ | syscall.BPF_K, K: sysProcessVMReadv, Jf: 1},
		{Code: syscall.BPF_RET, K: 0x80000000}, // kill the process
		{Code: syscall.BPF_RET, K: 0x7fff0000}, // allow
	}
	filter := syscall.SockFprog{Len: uint16(len(rules)), Filter: &rules[0]}

	runtime.LockOSThread()
	sum := greet(1)
	syscall.RawSyscall(syscall.SYS_PRCTL, setNoNewPrivs, 1, 0)
	_, _, code := syscall.RawSyscall(sysSeccomp, 1, 1, uintptr(unsafe.Pointer(&filter)))
	fmt.Println(sum+greet(2), int(code))
}
