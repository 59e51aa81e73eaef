package server

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync/atomic"
	"time"
)

// Go's default lets the heap double between collections. That collects a small
// heap hundreds of times in one burst, and makes a million tasks take twice their size.
const (
	minHeadroom     = 128 << 20
	headroomPercent = 40
	// While a server starts, nearly all that it allocates stays, so collecting finds little.
	startPercent = 200

	largeHeap = 256 << 20
	// A process that allocates less than this in a second is idle.
	idleBytes = 1 << 20
)

// releaseAfter is the seconds of idleness at which a large heap's spare memory
// goes back to the system: soon, and after each of NATS's two caches has expired.
var releaseAfter = []int{2, 15, 150}

// starting counts the servers of this process that are loading their data.
var starting atomic.Int32

// TuneGC gives the whole process a headroom of 128 MiB or two fifths of its live
// heap, whichever is more, and gives that back when idle. Setting GOGC turns it off.
func TuneGC() {
	if os.Getenv("GOGC") == "" {
		retune(0)
		go releaseWhenIdle()
	}
}

func runtimeMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func liveHeap() uint64 { return runtimeMetric("/gc/heap/live:bytes") }

func retune(current int) {
	const runtimeMinimum = 4 << 20 // which the runtime scales by the same percentage
	percent := max(headroomPercent, int(100*minHeadroom/max(liveHeap(), runtimeMinimum)))
	if starting.Load() > 0 {
		percent = max(percent, startPercent)
	}
	if percent != current {
		debug.SetGCPercent(percent)
	}
	// The object is garbage at once, so this runs again after the next collection.
	runtime.AddCleanup(new([64]byte), retune, percent)
}

func releaseWhenIdle() {
	var allocated uint64
	idle := 0
	for range time.Tick(time.Second) {
		before := allocated
		if allocated = runtimeMetric("/gc/heap/allocs:bytes"); allocated-before > idleBytes {
			idle = 0
		} else if idle++; slices.Contains(releaseAfter, idle) && liveHeap() > largeHeap {
			runtime.GC() // pools let go of their buffers only in the second collection
			debug.FreeOSMemory()
		}
	}
}
