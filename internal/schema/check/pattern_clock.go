package check

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// onRealClock runs f where time passes.
//
// Inside a testing/synctest bubble it does not while f computes, so no timeout
// would fire. Worse, regexp2 keeps one clock goroutine for the whole process,
// and one that started in a bubble would break timeouts outside it too. A
// cleanup is the documented way to have code run outside every bubble, and its
// price, a garbage collection, is paid only in such tests.
func onRealClock(f func()) {
	// A bubble's clock is the one that has no monotonic reading, which
	// == compares and Equal does not.
	if now := time.Now(); now != now.Round(0) {
		f()
		return
	}
	var started atomic.Bool
	var running sync.Mutex // Unlike a channel, it may cross the bubble's edge.
	running.Lock()
	runtime.AddCleanup(new(*int), func(f func()) {
		started.Store(true)
		go func() {
			defer running.Unlock()
			f()
		}()
	}, f)
	for !started.Load() {
		runtime.GC()
		runtime.Gosched()
	}
	running.Lock()
}
