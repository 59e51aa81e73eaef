package ledger

import (
	"cmp"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// Ref names an object in the catalog. Every kind has an owner, a version and an
// in-use check through it.
type Ref struct {
	// Kind is the first word of its events' types.
	Kind string
	// Owner is zero for what all users share.
	Owner account.ID
	Name  string
}

func (r Ref) key() string { return strconv.Itoa(int(r.Owner)) + "/" + r.Kind + "/" + r.Name }

// revision is an object's latest change. One from before format 3 is version 1
// at no known place, since a snapshot of that time says no more.
type revision struct {
	Ref
	version uint32
	pos     task.Pos
}

// Version counts an object's changes from 1. It is zero if there is no such object.
func (c *Catalog) Version(ref Ref) uint32 { return c.revisions.get(ref.key()).version }

// stamp gives an event about an object its owner, its version and the link to the change before.
func (c *Catalog) stamp(e *Event) {
	ref := e.Object()
	e.Owner = cmp.Or(e.Owner, ref.Owner)
	if ref.Kind != "" {
		last := c.revisions.get(ref.key())
		e.Version, e.Prev = last.version+1, last.pos
	}
}

func (c *Catalog) revise(e *Event, pos task.Pos) {
	switch ref := e.Object(); {
	case ref.Kind == "":
	case e.Removes():
		c.revisions.put(ref.key(), revision{})
	case e.Version == 0:
		c.revisions.put(ref.key(), revision{ref, 1, 0})
	default:
		c.revisions.put(ref.key(), revision{ref, e.Version, pos})
	}
}

// Removes reports whether an event about an object ends it. A snapshot holds a removed user as saved.
func (e *Event) Removes() bool {
	return strings.HasSuffix(string(e.Type), ".deleted") || e.Type == KeyRevoked || e.User != nil && e.User.Removed
}

// AnyVersion is the If-Match that asks only that the object exists.
const AnyVersion = math.MaxUint32

// CheckVersion refuses a request whose If-Match names another version than a
// task or an object has. Zero is no If-Match, and no object.
func CheckVersion(kind string, has, want uint32) error {
	switch {
	case want == 0 || want == has || want == AnyVersion && has != 0:
		return nil
	case has == 0:
		return problem.New(problem.VersionMismatch, "a version was given, but there is no such %s", kind)
	}
	return problem.New(problem.VersionMismatch, "the %s is at version %d, not %d", kind, has, want).Try("read it again")
}

// Missing is the refusal for an object that does not exist, or is someone else's.
func Missing(what, name string) error {
	return problem.New(problem.NotFound, "there is no %s %.140q", what, name)
}

// same is the outcome of a save that leaves its object as it is.
func (tx *Tx) same(req *Request) Outcome {
	return Outcome{Version: tx.Version(req.Command.Target().Ref)}
}

// remove emits the deletion of the request's object, unless it is missing or unfinished tasks need it.
func (tx *Tx) remove(req *Request, e *Event, users iter.Seq[*task.Task]) Outcome {
	ref := req.Command.Target().Ref
	if tx.Version(ref) == 0 {
		return refused(Missing(ref.Kind, ref.Name))
	}
	const shown = 10
	var titles []string
	for t := range users {
		if t.Status().Finished() {
			continue
		}
		if len(titles) == shown {
			titles = append(titles, "and more")
			break
		}
		titles = append(titles, t.Title())
	}
	if titles == nil {
		return tx.change(req, nil, e)
	}
	if e.User != nil {
		ref.Name = e.User.Email
	}
	return refused(problem.New(problem.InUse, "the %s %s is needed by these tasks: %s", ref.Kind, ref.Name, strings.Join(titles, ", ")).
		Try("edit or delete them first"))
}
