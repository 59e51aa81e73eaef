package executor

import (
	"context"
	"errors"
	"fmt"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/reason"
	"github.com/belfry/belfry/domain/task"
)

// largeSecrets is the size from which an attempt's secrets take real time and memory to mask.
const largeSecrets = 16 << 10

// Why an attempt is stopped.
var (
	errCancelled = errors.New("cancelled")
	errStopping  = errors.New("stopping")
	errLapsed    = errors.New("lease expired")
)

// job turns a grant into what an action needs. Secrets are opened here and nowhere else.
// The writer grants no attempt whose secrets would pass task.MaxSecretBytes.
func (x *Executor) job(g *protocol.Grant) (*action.Job, *secrets, error) {
	job := &action.Job{
		TaskID: g.Task.String(), TaskVersion: g.Version, RunID: g.Run.String(), ScheduledAt: g.At.Time(), Attempt: g.Attempt,
		OwnerID: g.Owner, Admin: g.Role == account.Admin, Private: g.Role.Operates(),
		Action: g.Spec.Action(), JarDigest: g.JarDigest, Timeout: g.Spec.Traits().Timeout,
	}
	if number := task.NumberIn(g.Run); number != task.NumberIn(g.Task) {
		// A client chose this id. A deleted task, even another user's, may have had it before.
		job.Folder = fmt.Sprint(job.TaskID, ".", number)
	}
	if len(g.Secrets) == 0 {
		return job, nil, nil
	}
	values := map[string]string{}
	for _, s := range g.Secrets {
		value, err := x.cfg.Vault.Open(s)
		if err != nil {
			return nil, nil, err
		}
		values[s.Name] = value
	}
	used, written := &secrets{values: values}, job.Action.HTTP
	job.Action = job.Action.WithSecrets(func(name string) string { return values[name] })
	if written != nil {
		job.SigningKey = values[written.SigningSecret]
		used.url, used.inURL = job.Action.HTTP.URL, task.SecretsIn(written.URL)
	}
	return job, used, nil
}

// perform makes one attempt.
func (x *Executor) perform(ctx context.Context, g *protocol.Grant) protocol.Result {
	f := protocol.Result{Ticket: g.Ticket}
	job, used, err := x.job(g)
	if err != nil {
		f.Status, f.Reason = task.Failed, task.FreeText(shorten(err.Error(), maxReason))
		return f
	}
	var result action.Result
	kind := g.Spec.Traits().Kind
	switch {
	case ctx.Err() != nil:
		result.Outcome = action.Stopped
	case kind.Class() == task.Requests:
		result = x.cfg.Runners[kind].Run(ctx, job)
		f.Bytes = result.BodySize
	default:
		result, f.Bytes = x.runProcess(ctx, x.cfg.Runners[kind], g.Ticket, job, used)
	}
	body, message := x.mask(&result, used)
	message = shorten(message, maxReason)
	f.Body, f.Reason, f.Dir = cut(body), task.FreeText(message), shorten(result.Dir, maxDir)
	f.ExitCode, f.StatusCode, f.RetryAfter = result.ExitCode, result.StatusCode, result.RetryAfter
	switch cause := context.Cause(ctx); {
	case result.Outcome == action.Succeeded:
		f.Status = task.Succeeded
	case result.Outcome == action.Failed:
		f.Status = task.Failed
	case result.Outcome == action.TimedOut:
		f.Status, f.Reason = task.TimedOut, &task.Reason{Code: reason.Timeout, Duration: job.Timeout}
		if kind.Class() == task.Requests {
			f.Reason.Text = message
		}
	case errors.Is(cause, errCancelled):
		f.Status, f.Reason = task.Cancelled, nil
	case cause != nil && !errors.Is(cause, errLapsed):
		f.Status, f.Reason = task.Lost, task.Because(reason.ExecutorStopped)
	default:
		f.Status, f.Reason = task.Lost, task.Because(reason.LeaseExpired) // with no cause, its supervisor saw that first
	}
	return f
}

// mask returns a result's texts without the secrets. The masker is made only
// now, so that a request that waits for its answer holds none.
func (x *Executor) mask(result *action.Result, used *secrets) (body, message string) {
	if used == nil || len(result.Body)+len(result.Reason) == 0 {
		return string(result.Body), result.Reason
	}
	if used.size() > largeSecrets {
		x.largeMask.Lock()
		defer x.largeMask.Unlock()
	}
	m := newMasker(used.spellings())
	return m.text(string(result.Body), result.BodyCut), m.text(result.Reason, false)
}

func (x *Executor) runProcess(
	ctx context.Context, runner action.Runner, ticket protocol.Ticket, job *action.Job, used *secrets,
) (action.Result, int64) {
	output := x.cfg.Blobs.NewOutput(ticket, x.cfg.Room)
	var masking *maskWriter
	job.Output = output
	if used != nil {
		masking = newMaskWriter(newMasker(used.spellings()), output)
		job.Output = masking
	}
	result := runner.Run(ctx, job)
	if masking != nil {
		masking.flush()
	}
	size, err := output.Close()
	if err != nil {
		x.cfg.Logger.Warn().Err(err).Str("run", job.RunID).Msg("some output was not stored")
	}
	return result, size
}
