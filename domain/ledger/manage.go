package ledger

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// maxJarVersions keeps a jar's event small. The oldest unused ones make way.
const maxJarVersions = 200

// Missing is the refusal for an object that does not exist, or is someone else's.
func Missing(what, name string) error {
	return problem.New(problem.NotFound, "there is no %s %.140q", what, name)
}

// inUse refuses to delete what the unfinished tasks that a filter picks still
// need. spare, if set, excuses some of them.
func (s *State) inUse(what string, f Filter, spare func(*task.Task) bool) error {
	const shown = 10
	var titles []string
	for t := range s.Tasks(f) {
		if t.Status().Finished() || spare != nil && spare(t) {
			continue
		}
		if len(titles) == shown {
			titles = append(titles, "and more")
			break
		}
		titles = append(titles, t.Title())
	}
	if titles == nil {
		return nil
	}
	return problem.New(problem.InUse, "%s is needed by these tasks: %s", what, strings.Join(titles, ", ")).Try("edit or delete them first")
}

func (tx *Tx) jar(c *Command) Outcome {
	cmd := c.Jar
	old := tx.Jar(cmd.Owner, cmd.Name)
	if c.Delete {
		return tx.deleteJar(c, old)
	}
	j := Jar{ID: tx.randomID(), Owner: cmd.Owner, Name: cmd.Name, Created: tx.Now}
	switch {
	case old == nil:
	case cmd.New:
		return refused(problem.New(problem.NameTaken, "there is a jar named %s already", cmd.Name))
	case old.Newest().Digest == cmd.Version.Digest:
		return Outcome{}
	default:
		j = *old
	}
	version := cmd.Version
	version.Uploaded = tx.Now
	j.Versions = append(slices.DeleteFunc(slices.Clone(j.Versions), func(v JarVersion) bool { return v.Digest == version.Digest }), version)
	if len(j.Versions) > maxJarVersions {
		j.Versions = tx.versionsToKeep(&j, j.Versions[maxJarVersions/2].Uploaded)
	}
	o := tx.change(c, nil, &Event{Type: JarSaved, Jar: &j})
	o.Created = old == nil
	return o
}

func (tx *Tx) deleteJar(c *Command, old *Jar) Outcome {
	if old == nil {
		return refused(Missing("jar", c.Jar.Name))
	}
	pinned := func(t *task.Task) bool {
		digest := t.Traits().Digest
		return digest != "" && (c.Jar.Retire || !slices.ContainsFunc(old.Versions, func(v JarVersion) bool { return v.Digest == digest }))
	}
	if err := tx.inUse("the jar "+old.Name, Filter{Owner: old.Owner, Jar: old.Name}, pinned); err != nil {
		return refused(err)
	}
	j := *old
	if j.Retired = true; c.Jar.Retire {
		j.Versions = tx.versionsToKeep(&j, tx.Now+1)
	}
	if !c.Jar.Retire || len(j.Versions) == 0 {
		j.Retired, j.Versions = false, nil
	}
	return tx.change(c, nil, &Event{Type: JarDeleted, Jar: &j})
}

// versionsToKeep drops the versions that were replaced before a time and that
// no task pins.
func (s *State) versionsToKeep(j *Jar, before task.Instant) (kept []JarVersion) {
	pinned := map[string]bool{}
	for t := range s.Tasks(Filter{Owner: j.Owner, Jar: j.Name, Hidden: true}) {
		pinned[t.Traits().Digest] = true
		for _, r := range t.Open {
			pinned[r.Latest().JarDigest] = true
		}
	}
	for i, v := range j.Versions {
		if pinned[v.Digest] || !j.Retired && (i == len(j.Versions)-1 || j.Versions[i+1].Uploaded >= before) {
			kept = append(kept, v)
		}
	}
	return kept
}

func (tx *Tx) randomID() string {
	return task.NewID(tx.Random.Uint64()>>26, tx.Random.Uint64(), tx.Random.Uint64()).String()
}

func (tx *Tx) calendar(c *Command) Outcome {
	name := c.Calendar.Name
	old := tx.Calendar(name)
	if c.Delete {
		if old == nil {
			return refused(Missing("calendar", name))
		}
		if err := tx.inUse("the calendar "+name, Filter{Calendar: name}, nil); err != nil {
			return refused(err)
		}
		return tx.change(c, nil, &Event{Type: CalendarDeleted, Calendar: &SavedCalendar{Name: name}})
	}
	days, err := schedule.NewCalendar(c.Calendar.Spec)
	if err != nil {
		return refused(err)
	}
	if old != nil && reflect.DeepEqual(old.Days.Spec(), days.Spec()) {
		return Outcome{}
	}
	o := tx.change(c, nil, &Event{Type: CalendarSaved, Calendar: &SavedCalendar{name, days.Spec()}})
	o.Created = old == nil
	tx.Rebase(tx.Calendar(name))
	return o
}

// Rebase moves the tasks that have not yet followed a calendar's latest edit.
// A new writer calls it again, in case a crash came halfway.
func (tx *Tx) Rebase(c *Calendar) {
	if c.Before == nil {
		return
	}
	origin := System("the calendar " + c.Name + " changed")
	for _, t := range slices.Collect(tx.Tasks(Filter{Calendar: c.Name})) {
		once := t.Traits().Once
		if t.Latest() > c.Saved || once && t.Cursor != 0 {
			continue
		}
		old, err := t.Schedule(c.Before)
		if err != nil {
			continue // Fire stops a task whose schedule does not load
		}
		clock := Clock{Cursor: c.Edited}
		if t.Next != 0 {
			clock.Cursor = min(clock.Cursor, t.Next-1)
		}
		plan := old.Rebase(c.Days, clock.Cursor.Time(), c.Edited.Time())
		clock.Next, clock.Memo = task.Found(plan.Next(clock.Cursor.Time())), plan.Memo()
		switch {
		case plan.AfterFinish():
			continue // its next time is fixed by its last run; later ones follow the new days
		case once:
			clock.Cursor = 0 // a one-shot's cursor says that it has fired
		}
		if clock.Next != t.Next || clock.Memo != old.Memo() {
			tx.emit(t, &Event{Type: TaskRescheduled, Origin: origin, Clock: &clock})
		}
	}
}

func (tx *Tx) queue(c *Command) Outcome {
	q, old := *c.Queue, tx.Queue(c.Queue.Name)
	if c.Delete {
		if old == nil {
			return refused(Missing("queue", q.Name))
		}
		if err := tx.inUse("the queue "+q.Name, Filter{Queue: q.Name}, nil); err != nil {
			return refused(err)
		}
		return tx.change(c, nil, &Event{Type: QueueDeleted, Queue: old})
	}
	if q.Paused {
		q.PausedBy = cmp.Or(cmp.Or(old, &q).PausedBy, c.Actor)
	}
	if old != nil && *old == q {
		return Outcome{}
	}
	o := tx.change(c, nil, &Event{Type: QueueSaved, Queue: &q})
	o.Created = old == nil
	return o
}

func (tx *Tx) secret(c *Command) Outcome {
	s, old := *c.Secret, tx.Secret(c.Secret.Owner, c.Secret.Name)
	e := &Event{Type: SecretSaved, Secret: &s}
	if s.Updated = tx.Now; c.Delete {
		if old == nil {
			return refused(Missing("secret", s.Name))
		}
		if err := tx.inUse("the secret "+s.Name, Filter{Owner: s.Owner, Secret: s.Name}, nil); err != nil {
			return refused(err)
		}
		e.Type = SecretDeleted
	}
	o := tx.change(c, nil, e)
	o.Created = old == nil
	return o
}

// Expirable reports whether a task is a one-shot that finished before a time.
func Expirable(t *task.Task, before task.Instant) bool {
	return t.Visible() && len(t.Open) == 0 && max(t.Last.Finished, t.Updated) < before && t.Cursor != 0 && t.Traits().Once && t.Status().Finished()
}

func (tx *Tx) expire(x *Expire) {
	origin := System("past the run retention")
	for _, number := range x.Tasks {
		if t := tx.Task(number); Expirable(t, x.Before) {
			tx.emit(t, &Event{Type: TaskExpired, Origin: origin})
		}
	}
	if !x.Jars {
		return
	}
	for _, j := range slices.Collect(tx.Jars(0)) {
		if len(j.Versions) == 1 && !j.Retired {
			continue
		}
		pruned := *j
		switch pruned.Versions = tx.versionsToKeep(j, x.Before); len(pruned.Versions) {
		case len(j.Versions):
		case 0:
			tx.emit(nil, &Event{Type: JarDeleted, Origin: origin, Jar: &pruned})
		default:
			tx.emit(nil, &Event{Type: JarSaved, Origin: origin, Jar: &pruned})
		}
	}
}
