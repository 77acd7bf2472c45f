package retry

// growStack gives a new goroutine the stack that a store call needs. It would otherwise
// grow in several steps, each of which copies and adjusts every frame of a deep call.
//
//go:noinline
func growStack() {
	var frame [10 << 10]byte
	keep(frame[:])
}

// keep stops the compiler from dropping the frame.
//
//go:noinline
func keep([]byte) {}
