package datadir

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/belfry/belfry/domain/problem"
)

// diskGap is how long a reading of the free space is trusted.
const diskGap = 50 * time.Millisecond

// Disk keeps a reserve of free space, because one failed write disables a
// JetStream stream until its server restarts.
type Disk struct {
	path    string
	reserve uint64
	began   time.Time
	readAt  atomic.Int64
	free    atomic.Uint64
}

// WatchDisk watches the disk that holds a folder.
func WatchDisk(path string, reserve uint64) *Disk {
	d := &Disk{path: path, reserve: reserve, began: time.Now()}
	d.read()
	return d
}

func (d *Disk) read() {
	free, err := freeBytes(d.path)
	if err != nil {
		free = math.MaxUint64 // a write will say what is wrong
	}
	d.free.Store(free)
}

func (d *Disk) freeNow() uint64 {
	if now, last := time.Since(d.began), d.readAt.Load(); now-time.Duration(last) > diskGap && d.readAt.CompareAndSwap(last, int64(now)) {
		d.read()
	}
	return d.free.Load()
}

// Space refuses new work while the reserve is being eaten into.
func (d *Disk) Space() error {
	if free := d.freeNow(); free < d.reserve {
		return problem.New(problem.DiskFull, "the server's disk is nearly full: %d MiB are free, and %d MiB are kept in reserve", free>>20, d.reserve>>20).
			Try("free some space, or lower --run-retention-size; nothing is lost, and writes resume by themselves")
	}
	return nil
}

// Room reports whether runs may still start. The last quarter of the reserve is
// for the results of those that have.
func (d *Disk) Room() bool { return d.freeNow() >= d.reserve/4 }
