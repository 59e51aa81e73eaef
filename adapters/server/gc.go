package server

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go's default lets the heap double between collections. That collects a small
// heap hundreds of times in one burst, and makes a million tasks take twice their size.
const (
	minHeadroom     = 64 << 20
	headroomPercent = 20
)

// TuneGC gives the whole process a headroom of 64 MiB or a fifth of its live
// heap, whichever is more, unless GOGC is set.
func TuneGC() {
	if os.Getenv("GOGC") == "" {
		retune(0)
	}
}

func retune(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const runtimeMinimum = 4 << 20 // which the runtime scales by the same percentage
	percent := max(headroomPercent, int(100*minHeadroom/max(live[0].Value.Uint64(), runtimeMinimum)))
	if percent != current {
		debug.SetGCPercent(percent)
	}
	// The object is garbage at once, so this runs again after the next collection.
	runtime.AddCleanup(new([64]byte), retune, percent)
}
