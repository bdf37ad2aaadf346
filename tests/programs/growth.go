// Recurses on several goroutines, so that their stacks are copied while calls are open.
package main

import "fmt"

//go:noinline
func descend(depth int) int {
	var room [32]int
	room[depth%32] = depth
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + room[depth%32]
}

func main() {
	const goroutines, depth = 4, 2000
	sums := make(chan int)
	for i := 0; i < goroutines; i++ {
		go func() { sums <- descend(depth) }()
	}
	for i := 0; i < goroutines; i++ {
		if <-sums != depth*(depth+1)/2 {
			panic("wrong sum")
		}
	}
	fmt.Println("ok")
}
