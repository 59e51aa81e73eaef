package ledger

import (
	"slices"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

func init() { register(new(SaveJar), new(DeleteJar)) }

// Jar is the versions uploaded under one name.
type Jar struct {
	ID    string     `json:"id"`
	Owner account.ID `json:"owner"`
	Name  string     `json:"name"`
	// Versions is oldest first.
	Versions []JarVersion `json:"versions"`
	Created  task.Instant `json:"created"`
	// Retired jars were deleted, and stay for the tasks that pin their versions.
	Retired bool `json:"retired,omitempty"`
}

// JarVersion is one upload.
type JarVersion struct {
	Digest    string       `json:"digest"`
	Size      int64        `json:"size"`
	MainClass string       `json:"main_class"`
	Uploaded  task.Instant `json:"uploaded"`
}

// Newest is the version that runs unless a task pins another.
func (j *Jar) Newest() JarVersion { return j.Versions[len(j.Versions)-1] }

// maxJarVersions keeps a jar's event small. The oldest unused ones are dropped.
const maxJarVersions = 200

// JarRef names a jar.
func JarRef(owner account.ID, name string) Ref { return Ref{"jar", owner, name} }

// SaveJar adds a version to a jar.
type SaveJar struct {
	Owner   account.ID
	Name    string
	Version JarVersion
	// New refuses a name that is taken.
	New bool
}

// Target implements Command.
func (c *SaveJar) Target() Target {
	return Target{Needs: account.Operate, Ref: JarRef(c.Owner, c.Name)}
}

func (c *SaveJar) decide(tx *Tx, req *Request) Outcome {
	if err := tx.checkOwner(c.Owner); err != nil {
		return refused(err)
	}
	old := tx.Jar(c.Owner, c.Name)
	j := Jar{ID: tx.randomID(), Owner: c.Owner, Name: c.Name, Created: tx.Now}
	switch {
	case old == nil:
	case c.New:
		return refused(problem.New(problem.NameTaken, "there is a jar named %s already", c.Name))
	case old.Newest().Digest == c.Version.Digest:
		return tx.same(req)
	default:
		j = *old
	}
	version := c.Version
	version.Uploaded = tx.Now
	j.Versions = append(slices.DeleteFunc(slices.Clone(j.Versions), func(v JarVersion) bool { return v.Digest == version.Digest }), version)
	if len(j.Versions) > maxJarVersions {
		j.Versions = tx.versionsToKeep(&j, j.Versions[maxJarVersions/2].Uploaded)
	}
	return tx.change(req, nil, &Event{Type: JarSaved, Jar: &j})
}

// DeleteJar deletes a jar.
type DeleteJar struct {
	Owner account.ID
	Name  string
	// Retire lets the deletion go ahead while tasks pin the jar's versions.
	Retire bool
}

// Target implements Command.
func (c *DeleteJar) Target() Target {
	return Target{Needs: account.Operate, Ref: JarRef(c.Owner, c.Name), Frees: true}
}

func (c *DeleteJar) decide(tx *Tx, req *Request) Outcome {
	old := tx.Jar(c.Owner, c.Name)
	if old == nil {
		return refused(Missing("jar", c.Name))
	}
	j := *old
	j.Retired = true
	var pinned []JarVersion
	if c.Retire {
		pinned = tx.versionsToKeep(&j, tx.Now+1)
	}
	j.Retired, j.Versions = len(pinned) > 0, pinned
	return tx.remove(req, &Event{Type: JarDeleted, Jar: &j}, func(yield func(*task.Task) bool) {
		for t := range tx.Tasks(Filter{Owner: c.Owner, Jar: c.Name}) {
			pin := t.Traits().Digest
			needs := pin == "" || !c.Retire && slices.ContainsFunc(old.Versions, func(v JarVersion) bool { return v.Digest == pin })
			if needs && !yield(t) {
				return
			}
		}
	})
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
