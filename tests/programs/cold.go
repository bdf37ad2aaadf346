// Functions that are named as a C compiler names the cold parts of others.
package main

type kettle struct{ n int }

//go:noinline
func coldStart(n int) int { return n + 1 }

//go:noinline
func cold(n int) int { return n + 2 }

//go:noinline
func (k kettle) cold() int { return k.n + 3 }

func main() {
	if coldStart(1)+cold(1)+(kettle{1}).cold() != 9 {
		panic("sum")
	}
}
