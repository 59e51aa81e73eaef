package ledger

import (
	"bytes"
	"maps"
	"slices"
	"time"

	json "github.com/goccy/go-json"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

const (
	noticeExamples = 20
	// NoticeQueue carries notifications. Every executor serves it, and no user
	// can name it, so trouble with a queue never holds back the news of it.
	NoticeQueue = "(notify)"
)

// Notice gathers the trouble that one address has not been told of yet.
type Notice struct {
	Owner account.ID
	URL   string
	Body  NoticeBody
}

// NoticeBody is the JSON that a notify URL receives.
type NoticeBody struct {
	Counts map[task.Trouble]int `json:"counts"`
	// Events holds the first few.
	Events []NoticeEvent `json:"events"`
}

// NoticeEvent is one piece of trouble.
type NoticeEvent struct {
	Type     task.Trouble   `json:"type"`
	TaskID   string         `json:"task_id"`
	TaskName string         `json:"task_name,omitempty"`
	RunID    string         `json:"run_id"`
	Status   task.RunStatus `json:"status"`
	// Reason is worded, and ReasonCode set, only when the notice is sent: the state holds no wording.
	Reason      *task.Reason `json:"reason,omitempty"`
	ReasonCode  reason.Code  `json:"reason_code,omitempty"`
	ScheduledAt time.Time    `json:"scheduled_at"`
	Count       int64        `json:"count,omitempty"`
}

// troubles returns the trouble as a list, if the task asks to be told of it.
func troubles(t *task.Task, of task.Trouble) []task.Trouble {
	if tr := t.Traits(); !tr.Notifies(of) {
		return nil
	}
	return []task.Trouble{of}
}

func (s *State) note(t *task.Task, e *Event) {
	n := Notice{Owner: t.Owner, URL: t.Traits().NotifyURL, Body: NoticeBody{Counts: map[task.Trouble]int{}}}
	key := owned(n.Owner, n.URL)
	if old, ok := s.notices.Get(key); ok {
		maps.Copy(n.Body.Counts, old.Body.Counts)
		n.Body.Events = slices.Clip(old.Body.Events)
	}
	for _, trouble := range e.Troubles {
		n.Body.Counts[trouble]++
		r := e.Run
		if len(n.Body.Events) < noticeExamples {
			n.Body.Events = append(n.Body.Events, NoticeEvent{
				Type: trouble, TaskID: t.ID.String(), TaskName: t.Name(), RunID: r.ID.String(),
				Status: r.Status, Reason: r.Reason, ScheduledAt: r.At.Time(), Count: r.Count,
			})
		}
	}
	s.notices.Set(key, &n)
}

// Notices lists the keys of the notices that wait to be sent.
func (s *State) Notices() []string { return s.notices.Keys() }

// NoticeOwner is whose notice waits under a key, or zero.
func (s *State) NoticeOwner(key string) account.ID {
	if n, ok := s.notices.Get(key); ok {
		return n.Owner
	}
	return 0
}

// NoticeKey is the key under which a task's trouble gathers.
func NoticeKey(t *task.Task) string { return owned(t.Owner, t.Traits().NotifyURL) }

// SendNotice turns a notice into a hidden one-shot task of its owner's, so that
// it is retried, guarded and given its secrets like any other call.
func (tx *Tx) SendNotice(key string) {
	n, ok := tx.notices.Get(key)
	if !ok {
		return
	}
	told := NoticeBody{Counts: n.Body.Counts, Events: slices.Clone(n.Body.Events)}
	for i, e := range told.Events {
		why := e.Reason.Explain()
		told.Events[i].Reason = task.FreeText(task.ClipReason(why.Reason)) // older formats had no bound
		told.Events[i].ReasonCode = why.ReasonCode
	}
	body, _ := json.MarshalWithOption(told, json.DisableHTMLEscape())
	spec := task.Spec{
		Schedule: schedule.Spec{At: tx.Now.Time().Format(time.RFC3339Nano), Timezone: "UTC"},
		// Reasons are people's text, and must not be read as references to secrets.
		Action: task.Action{HTTP: &task.HTTPAction{URL: n.URL, JSON: bytes.ReplaceAll(body, []byte("$"), []byte(`\u0024`))}},
		Queue:  NoticeQueue,
		Retry:  &task.Retry{MaxAttempts: 10},
	}
	text, _ := json.MarshalWithOption(spec, json.DisableHTMLEscape())
	definition, err := task.Read(text)
	if err != nil {
		panic(err) // the spec is ours, and Read does not judge the URL
	}
	number := tx.LastNumber + 1
	tx.emit(nil, &Event{
		Type: NoticeSent, Notice: key, Owner: n.Owner, Task: new(tx.newID(number)), Clock: &Clock{Next: tx.Now},
		Saved: &Saved{Number: number, Version: 1, Spec: definition},
	})
}
