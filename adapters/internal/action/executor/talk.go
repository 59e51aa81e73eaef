package executor

import (
	"context"
	"time"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/runqueue"
)

const (
	// heartbeat is the longest that an executor with nothing to say keeps quiet.
	heartbeat = 500 * time.Millisecond
	// renewGap spaces the renewals, each of which may cost a frame.
	renewGap = 3 * time.Second
	// updateBytes keeps an update's JSON within one NATS message. Results may
	// take resultBytes of it, so that neither they nor claims hold the other up.
	updateBytes = 512 << 10
	resultBytes = 384 << 10
)

// outbox gathers what the next update will say. One update is under way at a
// time, so a burst makes large batches with no timer.
type outbox struct {
	claims, declined []protocol.Ticket
	offers           []*runqueue.Offer
	results          []result
}

type result struct {
	protocol.Result
	// size is the most that it takes in JSON.
	size  int
	ended time.Time
}

// next removes what fits into one update. One result always does, since its texts are bounded.
func (o *outbox) next() (out outbox) {
	size, n := 0, 0
	for ; n < len(o.results) && size+o.results[n].size <= resultBytes; n++ {
		size += o.results[n].size
	}
	out.results, o.results = split(o.results, n)
	// A ticket that was declined may be claimed later, so the declined go first.
	room := (updateBytes - size) / ticketBytes
	out.declined, o.declined = split(o.declined, room)
	out.claims, o.claims = split(o.claims, room-len(out.declined))
	if len(o.declined)+len(o.claims) == 0 {
		// An offer is acknowledged once the writer has heard of all its tickets.
		out.offers, o.offers = o.offers, nil
	}
	return out
}

func split[T any](all []T, n int) (first, rest []T) {
	if len(all) <= n {
		return all, nil
	}
	return all[:n:n], all[n:]
}

func (x *Executor) post() {
	select {
	case x.mail <- struct{}{}:
	default:
	}
}

func (x *Executor) talk(ctx context.Context) {
	tick := time.NewTicker(heartbeat)
	defer tick.Stop()
	var renewed time.Time
	for {
		out, self, holding := x.collect()
		u := &protocol.Update{Executor: self, Claims: out.claims, Declined: out.declined}
		u.Renew = holding && !self.Local && time.Since(renewed) > renewGap
		orders, sent := x.send(ctx, u, out.results)
		if orders == nil {
			return
		}
		// The writer answers claims and renewals only after a fenced append.
		if !self.Local && (u.Renew || len(u.Claims) > 0 || !holding) {
			renewed = sent
			x.extend(protocol.Lease - time.Since(sent))
		}
		x.settle(&out, orders, !self.Local && time.Since(sent) >= protocol.Lease)
		select {
		case <-x.mail:
		case <-tick.C:
		case <-ctx.Done():
			return
		}
	}
}

func (x *Executor) collect() (out outbox, self protocol.Executor, holding bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	out, self = x.out.next(), x.cfg.Executor
	if len(x.out.results)+len(x.out.declined)+len(x.out.claims) > 0 {
		x.post()
	}
	if x.draining {
		self.Processes, self.Requests = 0, 0
	}
	return out, self, len(x.active) > 0
}

// send repeats an update until it is answered, or returns nil when ctx ends. The
// time is that of the try that was answered.
func (x *Executor) send(ctx context.Context, u *protocol.Update, results []result) (*protocol.Orders, time.Time) {
	for {
		sent := time.Now()
		u := new(*u) // the writer may still hold the last try
		u.Results = make([]protocol.Result, len(results))
		for i, r := range results {
			u.Results[i] = r.Result
			u.Results[i].Ago = sent.Sub(r.ended)
		}
		answer, err := x.cfg.Submit(ctx, &ledger.Request{Command: (*ledger.ExecutorUpdate)(u)})
		if err == nil {
			return answer.Executor, sent
		}
		select {
		case <-ctx.Done():
			return nil, sent
		case <-time.After(100 * time.Millisecond):
			x.cfg.Logger.Warn().Err(err).Msg("the executor cannot reach the scheduler")
		}
	}
}

// extend moves the moment at which this executor ends all that it runs.
func (x *Executor) extend(left time.Duration) {
	x.cfg.Renew(left)
	if x.lease == nil {
		x.lease = time.AfterFunc(left, func() { x.stopAll(errLapsed) })
	}
	x.lease.Reset(left)
}

// settle acts on the answer to an update. With lapsed set the answer took so
// long that the writer may have given its grants up, so they must not start.
func (x *Executor) settle(out *outbox, orders *protocol.Orders, lapsed bool) {
	granted := make([]*attempt, len(orders.Grants))
	x.change(func() {
		for _, r := range out.results {
			delete(x.active, r.Ticket)
		}
		for i := range orders.Grants {
			a := x.active[orders.Grants[i].Ticket]
			a.grant, granted[i] = &orders.Grants[i], a
			a.ctx, a.cancel = context.WithCancelCause(context.Background())
			if lapsed {
				a.cancel(errLapsed)
			}
		}
		for _, ticket := range out.claims {
			if a := x.active[ticket]; a.grant == nil {
				*a.slots++
				delete(x.active, ticket)
			}
		}
	})
	x.cancel(orders.Cancel)
	for _, a := range granted {
		x.start(a)
	}
	for _, offer := range out.offers {
		offer.Ack()
	}
}

// leave saves the writer a lease's wait for whatever is still unreported.
func (x *Executor) leave(ctx context.Context) {
	if x.lease != nil {
		x.lease.Stop()
	}
	ctx, cancel := context.WithTimeout(ctx, broker.RequestTimeout)
	defer cancel()
	leaving := &protocol.Update{Executor: protocol.Executor{ID: x.cfg.ID}, Leaving: true}
	if _, err := x.cfg.Submit(ctx, &ledger.Request{Command: (*ledger.ExecutorUpdate)(leaving)}); err != nil {
		x.cfg.Logger.Debug().Err(err).Msg("the executor left unheard")
	}
}
