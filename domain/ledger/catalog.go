package ledger

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/btree"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// Catalog holds what tasks refer to. It is never changed in place.
type Catalog struct {
	users     cowMap[account.ID, *account.User]
	emails    cowMap[string, account.ID]
	keys      cowMap[string, *account.Key]
	jars      cowMap[string, *Jar]
	calendars cowMap[string, *Calendar]
	queues    cowMap[string, *Queue]
	secrets   cowMap[string, *task.Secret]
	// secretBytes sums each owner's secrets.
	secretBytes cowMap[account.ID, int64]
	revisions   cowMap[string, revision]
}

// Object names the catalog object that an event is about. Otherwise it has no Kind.
func (e *Event) Object() Ref {
	switch {
	case e.Jar != nil && e.Jar.Retired && (e.Type == JarSaved || len(e.Jar.Versions) == 0):
		return Ref{Owner: e.Jar.Owner} // it gave up its name earlier, and another jar may have it now
	case e.Jar != nil:
		return JarRef(e.Jar.Owner, e.Jar.Name)
	case e.Calendar != nil:
		return CalendarRef(e.Calendar.Name)
	case e.Queue != nil:
		return QueueRef(e.Queue.Name)
	case e.Secret != nil:
		return SecretRef(e.Secret.Owner, e.Secret.Name)
	case e.User != nil:
		return UserRef(e.User.ID)
	case e.Key != nil:
		return KeyRef(e.Key.User, e.Key.ID)
	}
	return Ref{}
}

// cowMap is an ordered map that is copied on every write.
type cowMap[K cmp.Ordered, V comparable] struct{ items *btree.Map[K, V] }

func (s cowMap[K, V]) get(key K) (v V) {
	if s.items != nil {
		v, _ = s.items.Get(key)
	}
	return v
}

// put stores a value, or removes the key when the value is zero.
func (s *cowMap[K, V]) put(key K, v V) {
	s.items = cmp.Or(s.items, new(btree.Map[K, V])).Copy()
	if v == *new(V) {
		s.items.Delete(key)
	} else {
		s.items.Set(key, v)
	}
}

func (s cowMap[K, V]) all() iter.Seq[V] {
	return func(yield func(V) bool) {
		if s.items != nil {
			s.items.Scan(func(_ K, v V) bool { return yield(v) })
		}
	}
}

func withPrefix[V comparable](s cowMap[string, V], prefix string) iter.Seq[V] {
	return func(yield func(V) bool) {
		if s.items != nil {
			s.items.Ascend(prefix, func(key string, v V) bool { return strings.HasPrefix(key, prefix) && yield(v) })
		}
	}
}

// owned is the key of an owner's object. For owner zero it is the prefix of all keys.
func owned(owner account.ID, name string) string {
	if owner == 0 {
		return ""
	}
	return strconv.Itoa(int(owner)) + "/" + name
}

func (j *Jar) key() string {
	if j.Retired {
		return owned(j.Owner, j.Name+"/"+j.ID)
	}
	return owned(j.Owner, j.Name)
}

// User finds a user, built-in and removed ones too.
func (c *Catalog) User(id account.ID) *account.User {
	if id < 0 {
		return account.BuiltIn(id)
	}
	return c.users.get(id)
}

// UserByEmail finds a user that has not been removed. Built-in users go by their names.
func (c *Catalog) UserByEmail(email string) *account.User {
	for _, id := range [...]account.ID{account.Root, account.Anonymous} {
		if u := account.BuiltIn(id); u.Email == email {
			return u
		}
	}
	return c.users.get(c.emails.get(email))
}

// OwnerName is the address by which a user is shown.
func (c *Catalog) OwnerName(id account.ID) string {
	if u := c.User(id); u != nil {
		return u.Email
	}
	return strconv.Itoa(int(id))
}

// Users yields the registered users by number, removed ones too.
func (c *Catalog) Users() iter.Seq[*account.User] { return c.users.all() }

// Key finds an API key by its id.
func (c *Catalog) Key(id string) *account.Key { return c.keys.get(id) }

// Keys yields every API key.
func (c *Catalog) Keys() iter.Seq[*account.Key] { return c.keys.all() }

// Jar finds an owner's jar.
func (c *Catalog) Jar(owner account.ID, name string) *Jar { return c.jars.get(owned(owner, name)) }

// Jars yields an owner's jars, or everyone's for zero, retired ones too.
func (c *Catalog) Jars(owner account.ID) iter.Seq[*Jar] { return withPrefix(c.jars, owned(owner, "")) }

// JarDigest picks the version that a run would use, or "" if there is none.
func (c *Catalog) JarDigest(owner account.ID, name, pinned string) string {
	if pinned == "" {
		if j := c.Jar(owner, name); j != nil {
			return j.Newest().Digest
		}
		return ""
	}
	for j := range withPrefix(c.jars, owned(owner, name)) {
		if j.Name == name && slices.ContainsFunc(j.Versions, func(v JarVersion) bool { return v.Digest == pinned }) {
			return pinned
		}
	}
	return ""
}

// Calendar finds a calendar.
func (c *Catalog) Calendar(name string) *Calendar { return c.calendars.get(name) }

// Calendars yields every calendar.
func (c *Catalog) Calendars() iter.Seq[*Calendar] { return c.calendars.all() }

// Queue finds a queue's limits. A queue that has none set is nil.
func (c *Catalog) Queue(name string) *Queue { return c.queues.get(name) }

// Queues yields every queue that has been saved.
func (c *Catalog) Queues() iter.Seq[*Queue] { return c.queues.all() }

// Secret finds an owner's secret.
func (c *Catalog) Secret(owner account.ID, name string) *task.Secret {
	return c.secrets.get(owned(owner, name))
}

// Secrets yields an owner's secrets, or everyone's for zero.
func (c *Catalog) Secrets(owner account.ID) iter.Seq[*task.Secret] {
	return withPrefix(c.secrets, owned(owner, ""))
}

// with returns the catalog after an event.
func (c Catalog) with(e *Event, pos task.Pos) (*Catalog, error) {
	switch e.Type {
	case JarSaved:
		c.jars.put(e.Jar.key(), e.Jar)
	case JarDeleted:
		// A retired jar with versions has just given up its name; one without has lost its last use.
		if kept := e.Jar.Retired && len(e.Jar.Versions) > 0; kept {
			c.jars.put(owned(e.Jar.Owner, e.Jar.Name), nil)
			c.jars.put(e.Jar.key(), e.Jar)
		} else {
			c.jars.put(e.Jar.key(), nil)
		}
	case CalendarSaved:
		days, err := schedule.NewCalendar(e.Calendar.Spec)
		if err != nil {
			return nil, err
		}
		saved := &Calendar{Name: e.Calendar.Name, Days: days, Saved: pos, Edited: e.Time}
		if old := c.Calendar(saved.Name); old != nil {
			saved.Before = old.Days
		}
		c.calendars.put(saved.Name, saved)
	case CalendarDeleted:
		c.calendars.put(e.Calendar.Name, nil)
	case QueueSaved:
		c.queues.put(e.Queue.Name, e.Queue)
	case QueueDeleted:
		c.queues.put(e.Queue.Name, nil)
	case SecretSaved:
		c.putSecret(e.Secret.Owner, e.Secret.Name, e.Secret)
	case SecretDeleted:
		c.putSecret(e.Secret.Owner, e.Secret.Name, nil)
	case UserSaved, UserRemoved:
		c.putUser(e.User)
	case KeyCreated:
		c.keys.put(e.Key.ID, e.Key)
	case KeyRevoked:
		c.keys.put(e.Key.ID, nil)
	default:
		return nil, fmt.Errorf("unknown event type %q", e.Type)
	}
	c.revise(e, pos)
	return &c, nil
}

func (c *Catalog) putSecret(owner account.ID, name string, s *task.Secret) {
	c.secretBytes.put(owner, c.secretBytes.get(owner)+secretBytes(s)-secretBytes(c.Secret(owner, name)))
	c.secrets.put(owned(owner, name), s)
}

func (c *Catalog) putUser(u *account.User) {
	c.users.put(u.ID, u)
	if !u.Removed {
		c.emails.put(u.Email, u.ID)
		return
	}
	c.emails.put(u.Email, 0)
	before := *c
	for r := range withPrefix(before.revisions, owned(u.ID, "")) {
		c.revisions.put(r.key(), revision{})
	}
	for k := range before.Keys() {
		if k.User == u.ID {
			c.keys.put(k.ID, nil)
		}
	}
	for j := range before.Jars(u.ID) {
		c.jars.put(j.key(), nil)
	}
	for s := range before.Secrets(u.ID) {
		c.putSecret(s.Owner, s.Name, nil)
	}
}

// Events returns the changes that build this catalog from nothing, each with
// the place that matters to it. Snapshots store these, and audits compare them.
func (c *Catalog) Events() (events []Placed) {
	add := func(e Event, pos task.Pos) {
		if last := c.revisions.get(e.Object().key()); last.pos != 0 {
			e.Version, pos = last.version, last.pos
		}
		events = append(events, Placed{pos, &e})
	}
	for u := range c.Users() {
		add(Event{Type: UserSaved, User: u}, 0)
	}
	for k := range c.Keys() {
		add(Event{Type: KeyCreated, Key: k}, 0)
	}
	for j := range c.Jars(0) {
		add(Event{Type: JarSaved, Jar: j}, 0)
	}
	for cal := range c.Calendars() {
		for _, days := range []*schedule.Calendar{cal.Before, cal.Days} {
			if days != nil {
				add(Event{Type: CalendarSaved, Time: cal.Edited, Calendar: &SavedCalendar{cal.Name, days.Spec()}}, cal.Saved)
			}
		}
	}
	for q := range c.Queues() {
		add(Event{Type: QueueSaved, Queue: q}, 0)
	}
	for s := range c.Secrets(0) {
		add(Event{Type: SecretSaved, Secret: s}, 0)
	}
	return events
}

// Placed is an event and its place in the log.
type Placed struct {
	Pos   task.Pos
	Event *Event
}
