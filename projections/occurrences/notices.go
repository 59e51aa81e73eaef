package occurrences

import (
	"maps"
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
	if len(d.notices) == 0 {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(d.notices)) {
		switch p := d.notices[key]; {
		case p.until > d.now:
			d.wakeIn(p.until - d.now)
		case p.pending:
			d.tx.SendNotice(key)
			p.pending, p.gap = false, min(2*p.gap, lastNoticeGap)
			p.until = d.now + p.gap
		default:
			delete(d.notices, key)
		}
	}
}
