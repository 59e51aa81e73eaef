// Package publish is the nats action: it publishes one message for each attempt.
package publish

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/task"
)

// OwnerPrefix starts the subjects that carry what one user's tasks publish. That
// user's NATS account imports them as belfry.out.>, and no one else's does.
func OwnerPrefix(owner account.ID) string { return "belfry.user." + strconv.Itoa(int(owner)) + ".out." }

// Runner publishes on Belfry's own connection.
type Runner struct {
	Conn *nats.Conn
}

// Run publishes under the owner's prefix, and on the subject itself for clients
// in Belfry's own account. It succeeds once the server has taken both.
func (r Runner) Run(ctx context.Context, job *action.Job) action.Result {
	a := job.Action.NATS
	msg := &nats.Msg{Data: []byte(a.Data), Header: nats.Header{}}
	for name, value := range a.Headers {
		if strings.ContainsAny(value, "\r\n") {
			return action.Result{Outcome: action.Failed, Reason: "a secret puts a line break into the header " + name}
		}
		msg.Header.Set(name, value)
	}
	msg.Header.Set("Belfry-Task-Id", job.TaskID)
	msg.Header.Set("Belfry-Run-Id", job.RunID)
	msg.Header.Set("Belfry-Scheduled-At", job.ScheduledAt.Format(time.RFC3339Nano))
	msg.Header.Set("Belfry-Attempt", strconv.Itoa(job.Attempt))
	msg.Header.Set("Idempotency-Key", job.RunID)

	deadline := action.NewDeadline(time.Now(), job.Timeout)
	var err error
	for _, msg.Subject = range []string{OwnerPrefix(job.OwnerID) + strings.TrimPrefix(a.Subject, task.OutPrefix), a.Subject} {
		err = cmp.Or(err, r.Conn.PublishMsg(msg))
	}
	if err == nil {
		err = r.flush(ctx, &deadline)
	}
	switch {
	case err == nil:
		return action.Result{}
	case ctx.Err() != nil:
		return action.Result{Outcome: action.Stopped}
	case deadline.Passed(time.Now()):
		return action.Result{Outcome: action.TimedOut, Reason: "NATS had not confirmed the message"}
	}
	return action.Result{Outcome: action.Failed, Reason: "NATS did not take the message: " + err.Error()}
}

// flush waits until the server has taken all that was published. Asking again publishes nothing again.
func (r Runner) flush(ctx context.Context, deadline *action.Deadline) error {
	for {
		limited, cancel := context.WithDeadline(ctx, deadline.At)
		err := r.Conn.FlushWithContext(limited)
		cancel()
		if err == nil || ctx.Err() != nil || !deadline.Extend(time.Now()) {
			return err
		}
	}
}
