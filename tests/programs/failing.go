// Makes a system call that fails and one that does not, and calls a probed function after each.
package main

import (
	"runtime"
	"syscall"
)

var total int

//go:noinline
func checked(step int) {
	total += step*total + 1
}

func main() {
	runtime.LockOSThread()
	syscall.RawSyscall(syscall.SYS_CLOSE, ^uintptr(0), 0, 0)
	checked(1)
	syscall.RawSyscall(syscall.SYS_GETPPID, 0, 0, 0)
	checked(2)
}
