package api

import "slices"

// identifying holds the fields that every change of an object moves, or that none does.
var identifying = []string{"id", "email", "owner", "version", "versions", "created_at", "uploaded_at", "password_changed_at"}

// ObjectChanges compares a catalog object as two events show it. before is zero
// for a new one. note tells of a change that no view may show.
func ObjectChanges(before, after EventData) (changes []Difference, note string) {
	changes = slices.Concat(
		Diff(before.Jar, after.Jar), Diff(before.Calendar, after.Calendar), Diff(before.Queue, after.Queue),
		Diff(before.Secret, after.Secret), Diff(before.User, after.User), Diff(before.Key, after.Key),
	)
	changes = slices.DeleteFunc(changes, func(c Difference) bool {
		return slices.Contains(identifying, c.Field) || c.Field == "name" && after.Key == nil || c.From == nil && string(c.To) == "false"
	})
	switch {
	case before.Secret != nil:
		note = "the value changed"
	case before.User != nil && (len(changes) == 0 || !before.User.PasswordChangedAt.Equal(after.User.PasswordChangedAt)):
		note = "the password changed" // formats 1 and 2 do not say when, but nothing else is hidden
	}
	return changes, note
}
