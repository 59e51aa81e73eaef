package sandbox

import (
	"time"

	"github.com/belfry/belfry/adapters/internal/node/datadir"
)

// shortAt is how many times the reserve is free when a shortage begins. In one,
// a task's files may grow by half of what is then left above the reserve.
const shortAt = 3

var (
	// leastAllowance is for the few files that any program makes as it starts.
	leastAllowance = datadir.Amount{datadir.Bytes: 1 << 20, datadir.Inodes: 64}
	// fastestWriter is what a job may take in a second.
	fastestWriter = datadir.Amount{datadir.Bytes: 8 << 30, datadir.Inodes: 500_000}
)

// reading is the state of the disk at one moment.
type reading struct{ free, reserve datadir.Amount }

func (d reading) shortOf(r datadir.Resource) bool { return d.free[r] < shortAt*d.reserve[r] }
func (d reading) short() bool                     { return d.shortOf(datadir.Bytes) || d.shortOf(datadir.Inodes) }

func (d reading) inReserve() bool {
	return d.free[datadir.Bytes] < d.reserve[datadir.Bytes] || d.free[datadir.Inodes] < d.reserve[datadir.Inodes]
}

func (d reading) allowance(r datadir.Resource) int64 {
	return max((d.free[r]-d.reserve[r])/2, leastAllowance[r])
}

// gap is how long the disk may go unwatched.
func (d reading) gap() time.Duration {
	seconds := 0.25
	for _, r := range datadir.Resources {
		seconds = min(seconds, float64(d.free[r]-2*d.reserve[r])/float64(fastestWriter[r]))
	}
	return time.Duration(max(seconds, 0.005) * float64(time.Second))
}

// growth follows one task's files through a shortage.
type growth struct {
	// base is what they took when it began, and total what they took when last measured.
	base, total datadir.Amount
	// peak is the most that has been free since then.
	peak datadir.Amount
}

// firstGrowth starts from a measurement that came late: the shortage began at
// some time after the reading before. What has gone since is the task's doing
// if the files that it has just changed account for most of it.
func firstGrowth(u usage, before, now reading) growth {
	g := growth{base: u.total, total: u.total, peak: now.free}
	for _, r := range datadir.Resources {
		missed := min(before.free[r], shortAt*now.reserve[r]) - now.free[r]
		if missed > 0 && u.recent[r] >= (before.free[r]-now.free[r])/2 {
			g.base[r] -= min(u.recent[r], missed)
		}
	}
	return g
}

// next takes a new measurement in. When something else has taken the room at one stroke, a task
// that kept to its allowance starts afresh, or it would be past the smaller one through no fault of its own.
func (g growth) next(u usage, now reading, stopped bool) growth {
	for _, r := range datadir.Resources {
		g.base[r] = min(g.base[r], u.total[r])
		own := max(u.total[r]-g.total[r], 0)
		others := g.peak[r] - now.free[r] - own
		if !stopped && g.peak[r] > now.reserve[r] && others > max(4*own, now.reserve[r]/4, now.allowance(r)) {
			g.base[r] = u.total[r]
		}
	}
	g.total, g.peak = u.total, now.free
	return g
}

// stale reports whether enough of the disk has gone to be worth a measurement.
func (g *growth) stale(now reading) (stale bool) {
	for _, r := range datadir.Resources {
		g.peak[r] = max(g.peak[r], now.free[r])
		stale = stale || now.shortOf(r) && g.peak[r]-now.free[r] > now.allowance(r)/8
	}
	return stale
}

// excess returns a resource of which the task has taken more than its allowance.
func (g growth) excess(now reading) (datadir.Resource, bool) {
	for _, r := range datadir.Resources {
		if now.shortOf(r) && g.total[r]-g.base[r] > now.allowance(r) {
			return r, true
		}
	}
	return 0, false
}
