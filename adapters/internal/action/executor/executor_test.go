package executor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/task"
)

// rig is an executor with two request slots, between a scripted writer and
// attempts that go on until they are told to finish. It needs a synctest bubble.
type rig struct {
	t      *testing.T
	x      *Executor
	spec   task.Definition
	finish chan struct{}

	mu sync.Mutex
	// With unreachable set no update arrives, and with repliesLost no answer does.
	unreachable, repliesLost bool
	replyDelay               time.Duration
	refused, cancelled       []protocol.Ticket

	claims, declined []protocol.Ticket
	results          []protocol.Result
	// fenced is when the writer last took an update that renews the lease.
	fenced, stopped time.Time
	started         int
}

func newRig(t *testing.T, local bool) *rig {
	r := &rig{t: t, finish: make(chan struct{})}
	var specErr, err error
	r.spec, specErr = task.Read([]byte(`{"action":{"http":{"url":"https://example.com/"}}}`))
	self := protocol.Executor{ID: "x", Requests: 2, Local: local}
	r.x, err = New(t.Context(), Config{Executor: self, Submit: r.submit, Renew: func(time.Duration) {}})
	if err := errors.Join(specErr, err); err != nil {
		t.Fatal(err)
	}
	r.x.cfg.Runners = map[task.Kind]action.Runner{task.KindHTTP: r} // given to New, it would need NATS for a consumer
	var talker sync.WaitGroup
	talker.Go(func() { r.x.talk(t.Context()) })
	t.Cleanup(func() {
		talker.Wait()
		r.x.stopAll(context.Canceled)
		close(r.x.idle)
	})
	synctest.Wait()
	return r
}

func (r *rig) submit(_ context.Context, req *ledger.Request) (ledger.Result, error) {
	r.mu.Lock()
	if r.unreachable {
		r.mu.Unlock()
		return ledger.Result{}, context.DeadlineExceeded
	}
	u, orders := req.Update(), &protocol.Orders{Cancel: r.cancelled}
	r.claims, r.declined, r.results = append(r.claims, u.Claims...), append(r.declined, u.Declined...), append(r.results, u.Results...)
	if u.Renew || len(u.Claims) > 0 {
		r.fenced = time.Now()
	}
	for _, ticket := range u.Claims {
		if !slices.Contains(r.refused, ticket) {
			orders.Grants = append(orders.Grants, protocol.Grant{Ticket: ticket, Spec: r.spec})
		}
	}
	lost, delay := r.repliesLost, r.replyDelay
	r.replyDelay = 0
	r.mu.Unlock()
	time.Sleep(delay)
	if lost {
		return ledger.Result{}, context.DeadlineExceeded
	}
	return ledger.Result{Executor: orders}, nil
}

func (r *rig) Run(ctx context.Context, _ *action.Job) action.Result {
	r.locked(func() { r.started++ })
	select {
	case <-r.finish:
		return action.Result{Outcome: action.Succeeded}
	case <-ctx.Done():
		r.locked(func() { r.stopped = time.Now() })
		return action.Result{Outcome: action.Stopped}
	}
}

func (r *rig) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *rig) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func tickets(numbers ...uint64) (all []protocol.Ticket) {
	for _, n := range numbers {
		all = append(all, protocol.Ticket{Run: task.NewID(n, 0, 0), Attempt: 1})
	}
	return all
}

func (r *rig) offer(numbers ...uint64) {
	r.x.claim(&r.x.requests, tickets(numbers...), nil)
	synctest.Wait()
}

// want checks how many attempts have started, and the results that the writer has heard.
func (r *rig) want(started int, results ...task.RunStatus) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	var got []task.RunStatus
	for _, result := range slices.CompactFunc(slices.Clone(r.results), func(a, b protocol.Result) bool { return a.Ticket == b.Ticket }) {
		got = append(got, result.Status)
	}
	if r.started != started || !slices.Equal(got, results) {
		r.t.Fatalf("%d attempts started, with the results %v; want %d with %v", r.started, got, started, results)
	}
}

func TestOffersBeyondTheSlotsAreDeclined(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, true)
		r.locked(func() { r.refused = tickets(2) })
		r.offer(1, 2, 3)
		r.want(1)
		r.offer(1, 3, 4) // 1 comes again, and the refusal of 2 has freed a slot
		r.want(2)
		r.finish <- struct{}{}
		synctest.Wait()
		r.offer(4)
		r.want(3, task.Succeeded)
		r.finish <- struct{}{}
		r.x.change(func() { r.x.draining = true })
		synctest.Wait()
		r.offer(5)
		r.locked(func() {
			if !slices.Equal(r.claims, tickets(1, 2, 3, 4)) || !slices.Equal(r.declined, tickets(3, 4, 5)) {
				t.Errorf("it claimed %v, and declined %v", r.claims, r.declined)
			}
		})
	})
}

func TestLostRepliesNeitherRepeatAnAttemptNorLoseItsResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, false)
		r.locked(func() { r.repliesLost = true })
		r.offer(1)
		r.wait(5 * time.Second)
		r.offer(1)
		r.want(0)
		r.locked(func() { r.repliesLost = false })
		r.wait(time.Second)
		r.want(1)

		r.locked(func() { r.repliesLost = true })
		r.finish <- struct{}{}
		r.wait(5 * time.Second)
		r.offer(1)
		r.locked(func() { r.repliesLost = false })
		r.wait(time.Minute)
		r.want(1, task.Succeeded)
		r.locked(func() {
			if ago := r.results[len(r.results)-1].Ago; ago < 5*time.Second || ago > 6*time.Second {
				t.Errorf("a result that got through after 5s is said to be %s old", ago)
			}
		})
		if !r.x.await(0) {
			t.Error("the attempt is still held after its result was taken")
		}
	})
}

func TestAttemptsEndBeforeTheWriterCallsThemLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, false)
		r.wait(time.Hour) // an idle executor's lease must not count against its next attempt
		r.offer(1)
		r.wait(10 * protocol.Lease)
		r.want(1)
		r.locked(func() { r.unreachable = true })
		r.wait(2 * protocol.Lease)
		r.locked(func() {
			if held := r.stopped.Sub(r.fenced); held > protocol.Lease || held < protocol.Lease-renewGap {
				t.Errorf("the attempt ended %s after the last renewal", held)
			}
			r.unreachable = false
		})
		r.wait(time.Second)
		r.want(1, task.Lost)
		r.offer(2)
		r.wait(2 * protocol.Lease)
		r.want(2, task.Lost)
	})
}

func TestALocalExecutorNeedsNoLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, true)
		r.offer(1)
		r.locked(func() { r.unreachable = true })
		r.wait(2 * protocol.Lease)
		r.locked(func() { r.unreachable, r.cancelled = false, tickets(1) })
		r.wait(time.Second)
		r.want(1, task.Cancelled)
	})
}

func TestAGrantThatOutlivedItsLeaseNeverStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, false)
		r.locked(func() { r.replyDelay = protocol.Lease })
		r.offer(1)
		r.wait(protocol.Lease + time.Second)
		r.want(0, task.Lost)
	})
}
