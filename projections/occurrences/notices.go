package occurrences

import (
	"slices"
	"time"
)

// The first notice to an address waits a moment for company. While trouble goes
// on, each waits twice as long as the last, so a storm sends few.
const (
	firstNoticeGap = time.Second
	lastNoticeGap  = 5 * time.Minute
)

type noticePace struct {
	pending bool
	gap     time.Duration
	until   time.Duration
}

func (d *Dispatcher) gather(key string) {
	if d.notices[key] == nil {
		d.notices[key] = &noticePace{gap: firstNoticeGap, until: d.now + firstNoticeGap}
	}
	d.notices[key].pending = true
}

func (d *Dispatcher) sendNotices() {
	var ripe []string
	for key, p := range d.notices {
		if p.until > d.now {
			d.wakeIn(p.until - d.now)
		} else {
			ripe = append(ripe, key)
		}
	}
	slices.Sort(ripe)
	for _, key := range ripe {
		if p := d.notices[key]; p.pending {
			d.tx.SendNotice(key)
			p.pending, p.gap = false, min(2*p.gap, lastNoticeGap)
			p.until = d.now + p.gap
		} else {
			delete(d.notices, key)
		}
	}
}
