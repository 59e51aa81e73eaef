package dispatch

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
		d.nextNotice = min(d.nextNotice, d.now+firstNoticeGap)
	}
	d.notices[key].pending = true
}

func (d *Dispatcher) sendNotices() {
	if d.now >= d.nextNotice {
		d.sendRipeNotices()
		d.nextNotice = d.now + lastNoticeGap
		for _, p := range d.notices {
			d.nextNotice = min(d.nextNotice, p.until)
		}
	}
	d.wakeIn(d.nextNotice - d.now)
}

func (d *Dispatcher) sendRipeNotices() {
	var ripe []string
	for key, p := range d.notices {
		if p.until <= d.now {
			ripe = append(ripe, key)
		}
	}
	slices.Sort(ripe)
	for _, key := range ripe {
		p := d.notices[key]
		if !p.pending {
			delete(d.notices, key)
			continue
		}
		if d.tx.MayFire(d.tx.NoticeOwner(key)) {
			_ = d.tx.Guard(func() { d.tx.SendNotice(key) }) // the writer logs a fault
			p.pending = false
		}
		p.gap = min(2*p.gap, lastNoticeGap)
		p.until = d.now + p.gap
	}
}
