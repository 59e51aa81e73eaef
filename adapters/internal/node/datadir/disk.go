package datadir

import (
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/belfry/belfry/domain/problem"
)

const (
	// diskGap is how long a reading of the free space is trusted.
	diskGap = 50 * time.Millisecond
	// bytesPerFile sizes the reserve of inodes, as ext4 does its supply of them.
	bytesPerFile = 16 << 10
	// boundless stands for a limit that there is not. Sums of it do not overflow.
	boundless = math.MaxInt64 / 16
)

// Resource is something that a disk can run out of.
type Resource int

// The resources.
const (
	Bytes Resource = iota
	Inodes
)

// Resources lists them.
var Resources = [...]Resource{Bytes, Inodes}

// Format writes an amount with its unit.
func (r Resource) Format(n int64) string {
	if r == Inodes {
		return fmt.Sprint(max(n, 0), " inodes")
	}
	return humanize.IBytes(uint64(max(n, 0)))
}

// Amount is so much of each resource.
type Amount [len(Resources)]int64

// Disk keeps a reserve of free space, because one failed write disables a
// JetStream stream until its server restarts.
type Disk struct {
	path    string
	reserve Amount
	began   time.Time
	readAt  atomic.Int64
	free    atomic.Pointer[Amount]
}

// WatchDisk watches the disk that holds a folder, with a reserve of so many bytes.
func WatchDisk(path string, reserve uint64) *Disk {
	d := &Disk{path: path, began: time.Now()}
	d.reserve[Bytes] = int64(min(reserve, boundless))
	// A file system that was made with few inodes must not count as full from the start.
	_, inodes, _ := statDisk(path)
	d.reserve[Inodes] = min(d.reserve[Bytes]/bytesPerFile, inodes/32)
	d.Free()
	return d
}

// Reserve is what is kept free.
func (d *Disk) Reserve() Amount { return d.reserve }

// Free asks the disk now.
func (d *Disk) Free() Amount {
	free, inodes, err := statDisk(d.path)
	if err != nil {
		free[Bytes] = boundless // a write will say what is wrong
	}
	if inodes == 0 {
		free[Inodes] = boundless // they are made as needed
	}
	d.free.Store(&free)
	return free
}

func (d *Disk) freeLately() Amount {
	now, last := time.Since(d.began), d.readAt.Load()
	if now-time.Duration(last) > diskGap && d.readAt.CompareAndSwap(last, int64(now)) {
		return d.Free()
	}
	return *d.free.Load()
}

// Space refuses new work while the reserve is being eaten into.
func (d *Disk) Space() error {
	free := d.freeLately()
	for _, r := range Resources {
		if free[r] < d.reserve[r] {
			const format = "the server's disk is nearly full: %s are free, and %s are kept in reserve"
			return problem.New(problem.DiskFull, format, r.Format(free[r]), r.Format(d.reserve[r])).
				Try("free some space, delete tasks with large folders, or lower --run-retention-size; " +
					"nothing is lost, and writes resume by themselves")
		}
	}
	return nil
}

// Room reports whether runs may still start. The last quarter of the reserve is
// for the results of those that have.
func (d *Disk) Room() bool {
	free := d.freeLately()
	return free[Bytes] >= d.reserve[Bytes]/4 && free[Inodes] >= d.reserve[Inodes]/4
}
