package dispatch

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/schedule/syntax"
	"github.com/belfry/belfry/domain/task"
)

// referee follows the log with a model of its own.
type referee struct {
	t       testing.TB
	tasks   map[uuid.UUID]*watched
	started map[protocol.Ticket]bool
	// daysOff holds the calendar's dates now, and everOff those that it has had.
	daysOff []string
	everOff map[string]bool
	// untold counts the troubles that no notice has held yet.
	untold   int
	restored bool
}

func newReferee(t testing.TB) *referee {
	return &referee{t: t, tasks: map[uuid.UUID]*watched{}, started: map[protocol.Ticket]bool{}, everOff: map[string]bool{}}
}

type watched struct {
	spec            task.Spec
	version         uint32
	paused, deleted bool
	running         int
	// forced holds the runs that were asked for during the current pause.
	forced map[uuid.UUID]bool
	// ran holds the due times that really started.
	ran     map[task.Instant]bool
	eras    []*era
	cursor  task.Instant
	failure ledger.Placed
	// backfills counts the times that were asked for and have no outcome yet.
	backfills int64
}

// era is the life of one schedule.
type era struct {
	version uint32
	// The due times are first, and then one every period if that is not zero. All up to end are owed an outcome.
	first, period, end task.Instant
	// earlier holds the spans that an earlier schedule dealt with on a clock that was ahead.
	earlier  []task.Span
	outcomes map[uuid.UUID]outcome
}

type outcome struct {
	task.Span
	count int64
	// gap marks one that a corrected clock may withdraw.
	gap bool
}

func (ref *referee) read(p ledger.Placed) {
	e := p.Event
	ref.untold += len(e.Troubles)
	switch {
	case e.Calendar != nil:
		ref.daysOff = e.Calendar.Spec.Dates
		for _, date := range ref.daysOff {
			ref.everOff[date] = true
		}
	case e.Type == ledger.LogRestored, e.Type == ledger.LogReleased:
		ref.restored = e.Type == ledger.LogRestored
	case e.Task != nil:
		if ref.tasks[*e.Task] == nil {
			ref.tasks[*e.Task] = &watched{forced: map[uuid.UUID]bool{}, ran: map[task.Instant]bool{}}
		}
		m := ref.tasks[*e.Task]
		ref.readTask(m, p)
		if e.Clock != nil {
			m.cursor = e.Clock.Cursor
		}
	}
}

func (ref *referee) readTask(m *watched, p ledger.Placed) {
	e := p.Event
	if n := len(m.eras); n > 0 && (e.Type == ledger.TaskDeleted || e.Saved != nil && e.Clock != nil) {
		m.eras[n-1].end = e.Time
	}
	switch r := e.Run; e.Type {
	case ledger.NoticeSent:
		var body ledger.NoticeBody
		must(0, json.Unmarshal(e.Saved.Spec.Action().HTTP.JSON, &body))
		for _, count := range body.Counts {
			ref.untold -= count
		}
		m.define(e)
	case ledger.TaskCreated, ledger.TaskUpdated:
		m.define(e)
	case ledger.TaskPaused, ledger.TaskResumed:
		m.paused = e.Type == ledger.TaskPaused
		clear(m.forced)
	case ledger.TaskDeleted:
		m.deleted = true
	case ledger.Realigned:
		m.realign(e)
	case ledger.RunRequested:
		for _, asked := range append(e.More, r) {
			m.forced[asked.ID] = m.paused
			if e.AsksBackfill() {
				m.backfills += asked.Times()
			}
		}
	case ledger.RunDue, ledger.RunQueued:
		if e.Clock != nil && m.spec.Schedule.Calendar != "" && r.Trigger == task.OnSchedule && slices.Contains(ref.daysOff, dateOf(r.At)) {
			ref.t.Fatalf("a run was made for a day off: %+v", r)
		}
	case ledger.RunStarted:
		ref.checkStart(m, e)
	case ledger.RunRetrying:
		m.running--
	case ledger.RunFinished:
		ref.checkOutcome(m, p)
	}
}

// dateOf holds for Lisbon too, in winter.
func dateOf(at task.Instant) string { return at.Time().Format(time.DateOnly) }

func (m *watched) define(e *ledger.Event) {
	m.spec, m.version = e.Saved.Spec.Spec(), e.Saved.Version
	if e.Clock == nil {
		return
	}
	period := must(syntax.ParseDuration(cmp.Or(m.spec.Schedule.Every, "0s")))
	if m.spec.Schedule.Cron != "" {
		period = time.Minute
	}
	m.eras = append(m.eras, &era{
		version: m.version, first: e.Clock.Next, period: task.Instant(period.Microseconds()), outcomes: map[uuid.UUID]outcome{},
	})
}

// realign withdraws the outcomes of gaps for the times that are due again.
func (m *watched) realign(e *ledger.Event) {
	current := m.eras[len(m.eras)-1]
	if m.spec.Queue == ledger.NoticeQueue {
		current.first = e.Clock.Next // a notice has no time of its own
		return
	}
	if e.Timeline == nil {
		if len(m.eras) > 1 && m.spec.Schedule.AfterFinish == "" {
			current.earlier = append(current.earlier, task.Span{From: m.cursor, To: e.Clock.Cursor})
		}
		return
	}
	cursor := e.Timeline.Rewinds[len(e.Timeline.Rewinds)-1].Cursor
	for _, era := range m.eras {
		if era != current {
			era.end = min(era.end, cursor)
		}
		for id, o := range era.outcomes {
			if o.gap && o.From > cursor {
				delete(era.outcomes, id)
			} else if o.gap && o.To > cursor {
				o.To, o.count = cursor-(cursor-o.From)%era.period, 0
				era.outcomes[id] = o
			}
		}
	}
}

func (ref *referee) checkStart(m *watched, e *ledger.Event) {
	r := e.Run
	ticket := protocol.Ticket{Run: r.ID, Attempt: len(r.Attempts)}
	first := len(r.Attempts) == 1 && !r.Reopened
	due, recurs := first && r.Trigger.Scheduled(), m.eras[0].period != 0
	for complaint, broken := range map[string]bool{
		"started twice":                   ref.started[ticket],
		"started for a time that had run": due && recurs && m.ran[r.At],
		"started early": e.Time < r.At && first && r.Trigger != task.Manual &&
			m.spec.Queue != ledger.NoticeQueue && m.spec.Schedule.AfterFinish == "",
		"started after a delete":             m.deleted,
		"started during a pause":             m.paused && !m.forced[r.ID],
		"started before a restore's release": ref.restored,
		"started an old version":             r.Latest().Version != m.version,
		"started for an edited schedule":     due && r.Version < m.eras[len(m.eras)-1].version,
		"overlaps another":                   m.running > 0 && m.spec.Overlap != task.OverlapAllow,
	} {
		if broken {
			ref.t.Fatalf("at %s a run of %s %s: %+v", e.Time, m.spec.Name, complaint, r)
		}
	}
	ref.started[ticket], m.ran[r.At] = true, m.ran[r.At] || due
	m.running++
	if e.Rest != nil {
		m.forced[e.Rest.ID] = m.forced[r.ID]
	}
}

func (ref *referee) checkOutcome(m *watched, p ledger.Placed) {
	r := p.Event.Run
	if len(r.Attempts) > r.Base && r.Latest().Record == 0 {
		m.running-- // this event ends the attempt
	}
	if r.Status.Failure() && r.Count == 0 {
		m.failure = p
	}
	if r.Trigger == task.Backfill && !r.Reopened {
		m.backfills -= r.Times()
	}
	if !r.Trigger.Scheduled() || r.Reopened {
		return
	}
	for _, era := range slices.Backward(m.eras) {
		if era.version <= r.Version {
			if _, twice := era.outcomes[r.ID]; twice {
				ref.t.Fatalf("a run has two outcomes: %+v", r)
			}
			era.outcomes[r.ID] = outcome{r.Span(), r.Times(), p.Event.Record.Gap}
			return
		}
	}
}

// checkAwake checks, just after the clock was corrected, that a recurring task waits for no time in the false future.
func (ref *referee) checkAwake(t *task.Task, now task.Instant) {
	m := ref.tasks[t.ID]
	if m.spec.Schedule.At != "" || t.Due() <= now.Add(time.Minute) || m.spec.Schedule.Calendar != "" ||
		t.Created > now && m.spec.Schedule.AfterFinish != "" {
		return
	}
	period := m.eras[len(m.eras)-1].period
	if period == 0 || t.Due() > now.Add(time.Hour) {
		ref.t.Fatalf("at %s the task %s is active, and silent until %s", now, t.Name(), t.Due())
	}
}

// closeBooks checks that each due time has exactly one outcome, and each trouble one notice.
func (ref *referee) closeBooks() {
	if ref.untold != 0 {
		ref.t.Fatalf("%d troubles are in no notice", ref.untold)
	}
	for _, m := range ref.tasks {
		if m.backfills != 0 && m.spec.Schedule.Calendar == "" {
			ref.t.Fatalf("%d backfilled times of %s have no outcome", m.backfills, m.spec.Name)
		}
		for _, era := range m.eras {
			if m.spec.Schedule.AfterFinish == "" {
				ref.closeEra(m, era)
			}
		}
	}
}

func (ref *referee) closeEra(m *watched, era *era) {
	step := cmp.Or(era.period, math.MaxInt64/2)
	next, last := era.first, task.Instant(0)
	checkUpTo := func(end task.Instant) {
		for ; next <= min(end, era.end); next += step {
			weekend := next.Time().Weekday()%6 == 0
			stepped := slices.ContainsFunc(era.earlier, func(s task.Span) bool { return s.Holds(next) })
			if !stepped && (m.spec.Schedule.Calendar == "" || !ref.everOff[dateOf(next)] && !weekend) {
				ref.t.Fatalf("the due time %s of %s has no outcome; its schedule lasted until %s", next, m.spec.Name, era.end)
			}
		}
	}
	for _, o := range slices.SortedFunc(maps.Values(era.outcomes), func(a, b outcome) int { return cmp.Compare(a.From, b.From) }) {
		miscounted := o.count != 0 && m.spec.Schedule.Calendar == "" && o.To != o.From+era.period*task.Instant(o.count-1)
		if o.From <= last || (o.From-era.first)%step != 0 || miscounted {
			ref.t.Fatalf("%s has an outcome for %s to %s (%d times) after one up to %s", m.spec.Name, o.From, o.To, o.count, last)
		}
		checkUpTo(o.From - 1)
		next, last = max(next, o.To+step), o.To
	}
	checkUpTo(era.end)
}
