package check

import (
	"runtime"
	"sync"
	"time"
)

// onRealClock runs f where time passes.
//
// Inside a testing/synctest bubble it does not while f computes, so no timeout
// would fire. Worse, regexp2 keeps one clock goroutine for the whole process,
// and one that started in a bubble would break timeouts outside it too. A
// cleanup is the documented way to have code run outside every bubble, and its
// price, one garbage collection, is paid only in such tests.
func onRealClock(f func()) {
	// A bubble's clock is the one that has no monotonic reading, which
	// == compares and Equal does not.
	if now := time.Now(); now != now.Round(0) {
		f()
		return
	}
	var running sync.Mutex // Unlike a channel, it may cross the bubble's edge.
	running.Lock()
	start := sync.OnceFunc(func() {
		go func() {
			defer running.Unlock()
			f()
		}()
	})
	// A stale pointer on some stack could keep one object alive, but not all.
	for range 8 {
		runtime.AddCleanup(new(*int), func(start func()) { start() }, start)
	}
	runtime.GC()
	running.Lock()
}
