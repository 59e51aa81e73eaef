package executor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/belfry/belfry/adapters/action"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
)

// keptBody is how many characters of a response body are stored.
const keptBody = 5000

// Why an attempt is stopped.
var (
	errCancelled = errors.New("cancelled")
	errStopping  = errors.New("its executor was stopped before it finished")
	errLapsed    = errors.New("its executor lost contact with the scheduler, and ended it")
)

// job turns a grant into what an action needs. Secrets are opened here and nowhere else.
func (x *Executor) job(g *ledger.Grant) (*action.Job, *masker, error) {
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
	job.Action = job.Action.WithSecrets(func(name string) string { return values[name] })
	if h := job.Action.HTTP; h != nil {
		job.SigningKey = values[h.SigningSecret]
	}
	return job, newMasker(values), nil
}

// perform makes one attempt.
func (x *Executor) perform(ctx context.Context, g *ledger.Grant) ledger.Finding {
	f := ledger.Finding{Ticket: g.Ticket}
	job, mask, err := x.job(g)
	if err != nil {
		f.Status, f.Reason = task.Failed, err.Error()
		return f
	}
	var result action.Result
	switch kind := g.Spec.Traits().Kind; {
	case ctx.Err() != nil:
		result.Outcome = action.Stopped
	case kind.Class() == task.Requests:
		result = x.cfg.Runners[kind].Run(ctx, job)
		f.Bytes, f.Body = result.BodySize, cut(mask.text(string(result.Body)))
	default:
		result, f.Bytes = x.runProcess(ctx, x.cfg.Runners[kind], g.Ticket, job, mask)
	}
	f.Reason, f.ExitCode, f.StatusCode = cut(mask.text(result.Reason)), result.ExitCode, result.StatusCode
	f.Dir, f.RetryAfter = result.Dir, result.RetryAfter
	switch cause := context.Cause(ctx); {
	case result.Outcome == action.Succeeded:
		f.Status = task.Succeeded
	case result.Outcome == action.Failed:
		f.Status = task.Failed
	case result.Outcome == action.TimedOut:
		f.Status, f.Reason = task.TimedOut, "it was still going when its timeout of "+job.Timeout.String()+" passed"
	case errors.Is(cause, errCancelled):
		f.Status, f.Reason = task.Cancelled, ""
	case cause != nil:
		f.Status, f.Reason = task.Lost, cause.Error()
	default:
		f.Status, f.Reason = task.Lost, errLapsed.Error() // its supervisor saw the lease end first
	}
	return f
}

func (x *Executor) runProcess(ctx context.Context, runner action.Runner, ticket ledger.Ticket, job *action.Job, mask *masker) (action.Result, int64) {
	output := x.cfg.Blobs.NewOutput(ticket, x.cfg.Room)
	masking := &maskWriter{masker: mask, to: output}
	if job.Output = output; mask != nil {
		job.Output = masking
	}
	result := runner.Run(ctx, job)
	if mask != nil {
		masking.flush()
	}
	size, err := output.Close()
	if err != nil {
		x.cfg.Logger.Warn().Err(err).Str("run", job.RunID).Msg("some output was not stored")
	}
	return result, size
}

// cut keeps the first keptBody characters, as valid text.
func cut(text string) string {
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) > keptBody {
		seen := 0
		for i := range text {
			if seen++; seen > keptBody {
				return strings.Clone(text[:i])
			}
		}
	}
	return text
}
