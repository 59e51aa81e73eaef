package ledger

import (
	"slices"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// maxJarVersions keeps a jar's event small. The oldest unused ones make way.
const maxJarVersions = 200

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
