// Makes system calls from goroutines whose stacks grow and move, and that are preempted.
package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
)

func descend(depth int) {
	var ballast [16]int

	if syscall.Getppid() <= ballast[depth%16] {
		panic("wrong result")
	}
	if depth > 1 {
		descend(depth - 1)
	}
}

// A thread gives up its processor at each stop.
func isStopping() bool {
	var before, after syscall.Rusage

	runtime.LockOSThread()
	syscall.Getrusage(1, &before)
	for i := 0; i < 1000; i++ {
		syscall.Getuid()
	}
	syscall.Getrusage(1, &after)
	return after.Nvcsw-before.Nvcsw >= 1000
}

func main() {
	var group sync.WaitGroup

	for i := 0; i < 8; i++ {
		group.Add(1)
		go func(endsThread bool) {
			defer group.Done()
			if endsThread {
				runtime.LockOSThread()
			}
			descend(1000)
			runtime.GC()
		}(i%2 == 0)
	}
	group.Wait()
	if exec.Command("/bin/true").Run() != nil {
		panic("no child")
	}
	if isStopping() {
		fmt.Println("stops")
	} else {
		fmt.Println("patches")
	}
}
