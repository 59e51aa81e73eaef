package tasks

import (
	"errors"
	"fmt"

	json "github.com/goccy/go-json"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
)

// Value is what the bucket holds for a task: the task as an auditor sees it.
// One that cannot be stored so must not stop the bucket, and is shown in brief.
func Value(s *ledger.State, t *task.Task) []byte {
	value, err := whole(s, t)
	if err != nil {
		value, _ = encode(&task.View{ // plain text and numbers
			ID: t.ID.String(), Number: t.Number, Spec: task.Spec{Name: t.Name()}, Owner: s.OwnerName(t.Owner), Version: t.Version,
			Status: t.Status(), NextRunAt: t.Due().Time(), Warning: "its definition is left out here: " + err.Error(),
		})
	}
	return value
}

func whole(s *ledger.State, t *task.Task) (value []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.New(task.ClipReason(fmt.Sprint(cause)))
		}
	}()
	v := s.TaskView(t).Redacted()
	v.Warning = "" // a warning can change with no event about the task
	value, err = encode(&v)
	if len(value) > ledger.MaxEvent {
		return nil, errors.New("it is too large for one NATS message")
	}
	return value, err
}

// encode does not escape for HTML, which would make six bytes of one.
func encode(v *task.View) ([]byte, error) { return json.MarshalWithOption(v, json.DisableHTMLEscape()) }
