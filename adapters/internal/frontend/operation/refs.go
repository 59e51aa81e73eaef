package operation

import (
	"reflect"

	"github.com/belfry/belfry/domain/problem"
)

// These parameters name an operation's object. They are exported because huma skips an embedded type that is not.
type (
	// TaskRef names a task.
	TaskRef struct {
		Task string `path:"task" json:"task" doc:"The task's id or name." example:"billing"`
	}
	// RunRef names a run.
	RunRef struct {
		Run string `path:"id" json:"run" doc:"The run's id."`
	}
	// UserRef names a user.
	UserRef struct {
		User string `path:"user" json:"user" doc:"The user's address or number, or me." example:"me"`
	}
	// KeyRef names an API key.
	KeyRef struct {
		Key string `path:"id" json:"id" doc:"The key's id."`
	}
	// NameRef names a jar, a calendar, a queue or a secret.
	NameRef struct {
		Name string `path:"name" json:"name" doc:"Up to 128 letters, digits and ._:-"`
	}
)

func (r TaskRef) check() error { return needed("task", r.Task) }
func (r RunRef) check() error  { return needed("run", r.Run) }
func (r UserRef) check() error { return needed("user", r.User) }
func (r KeyRef) check() error  { return needed("id", r.Key) }
func (r NameRef) check() error { return needed("name", r.Name) }

func needed(field, value string) error {
	if value == "" {
		return problem.Field(field, "this command needs %q, to say which one is meant", field)
	}
	return nil
}

// Conditional reports whether a write honours If-Match: it names an object, and every kind but a run has a version.
func (h *Handler) Conditional() bool {
	return h.Params.Implements(reflect.TypeFor[checked]()) && h.Params != reflect.TypeFor[RunRef]()
}
