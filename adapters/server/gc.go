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

	// What the process allocates in one glance tells whether it is in a burst, calm or idle.
	glance     = 100 * time.Millisecond
	burstBytes = 8 << 20
	calmBytes  = 512 << 10
	idleBytes  = 256 << 10
)

// releaseAfter is the idleness at which a large heap's spare memory goes back
// to the system: soon, and after each of NATS's two caches has expired.
var releaseAfter = []time.Duration{2 * time.Second, 15 * time.Second, 150 * time.Second}

// starting counts the servers of this process that are loading their data.
var starting atomic.Int32

// tuneGC gives the whole process a headroom of 128 MiB or two fifths of its live
// heap, whichever is more, and gives that back when idle. Setting GOGC turns it off.
func tuneGC() {
	if os.Getenv("GOGC") == "" {
		retune(0)
		go collectInLulls()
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

func allocated() uint64 { return runtimeMetric("/gc/heap/allocs:bytes") }

// collectInLulls collects when a burst has ended, so that the next one finds its
// headroom whole, and gives memory back when the process stays idle.
func collectInLulls() {
	var idle time.Duration
	last, inBurst := allocated(), false
	for range time.Tick(glance) {
		grown := allocated() - last
		last, inBurst = last+grown, inBurst || grown > burstBytes
		idle += glance
		if grown > idleBytes {
			idle = 0
		}
		switch {
		case inBurst && grown < calmBytes:
			inBurst = false
			if runtimeMetric("/memory/classes/heap/objects:bytes") > liveHeap()+minHeadroom/4 {
				runtime.GC()
			}
		case slices.Contains(releaseAfter, idle) && liveHeap() > largeHeap:
			runtime.GC() // pools let go of their buffers only in the second collection
			debug.FreeOSMemory()
		}
	}
}
