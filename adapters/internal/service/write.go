package service

import (
	"cmp"
	"context"
	"encoding/binary"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	json "github.com/goccy/go-json"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/audit"
)

const maxHeader = 1000

// receipt ties the request to its idempotency key, if it has one. what names the
// operation and its target, and body is its input.
func receipt[T any](s *Service, c *Caller, what string, body T) *ledger.Receipt {
	if c.IdempotencyKey == "" {
		return nil
	}
	text, _ := json.Marshal(body) // it was read from JSON
	sum := func(parts ...[]byte) uint64 { return binary.BigEndian.Uint64(s.cfg.Vault.Sum("receipt", parts...)) }
	return &ledger.Receipt{
		Key:     sum([]byte(strconv.Itoa(int(c.User.ID))), []byte(c.IdempotencyKey)),
		Request: sum([]byte(what), []byte(c.Owner), text),
	}
}

// submit has a command decided, and moves the caller's state past it.
func (s *Service) submit(ctx context.Context, c *Caller, req *ledger.Request) (result ledger.Result, err error) {
	if len(c.Reason) > maxHeader || !utf8.ValidString(c.Reason) || strings.ContainsFunc(c.Reason, unicode.IsControl) {
		return result, problem.Field("Belfry-Reason", "a reason is one line of UTF-8, at most %d bytes", maxHeader)
	}
	// On a full disk an admin must still get into the console, and delete things.
	_, console := req.Command.(*ledger.SpendPass)
	if err := s.cfg.Space(); err != nil && !req.Command.Target().Frees && !console {
		return result, err
	}
	req.Origin, req.By = ledger.Origin{Actor: c.User.Email, Via: c.Via, Reason: c.Reason}, c.credential
	if result, err = s.cfg.Node.Submit(ctx, req); err != nil {
		return result, err
	}
	// The write is safe. A node that is slow to see it must not turn it into an error.
	if state, err := s.cfg.Node.Reach(ctx, result.Seq); err == nil {
		c.state = state
	}
	return result, nil
}

// maxTries bounds how often a save is worked out again because others got in first.
const maxTries = 1000

func errContended() error {
	return problem.New(problem.Unavailable, "the task is being changed by too many callers at once").Try("try again in a moment")
}

// write builds a command from the caller's state and has it decided. A request
// whose idempotency key is known gets the first answer again.
func (s *Service) write(ctx context.Context, c *Caller, r *ledger.Receipt, build func() (ledger.Command, error)) (ledger.Outcome, error) {
	for range maxTries {
		if pos, err := c.state.Recall(r, s.now()); pos != 0 || err != nil {
			return s.recall(ctx, pos, err)
		}
		cmd, err := build()
		req := &ledger.Request{Command: cmd, Receipt: r}
		if err == nil && c.IfMatch != "" && cmd.Target().Kind != "" {
			req.IfVersion, err = c.version()
		}
		if err != nil {
			return ledger.Outcome{}, err
		}
		result, err := s.submit(ctx, c, req)
		o := result.Outcome
		switch {
		case err != nil:
			return o, err
		case o.Err != nil:
			return o, o.Err
		case o.Recalled != 0:
			return s.recall(ctx, o.Recalled, nil)
		case !o.Stale:
			return o, nil
		}
	}
	return ledger.Outcome{}, errContended()
}

// recall rebuilds an outcome from the event that it wrote.
func (s *Service) recall(ctx context.Context, pos task.Pos, err error) (ledger.Outcome, error) {
	if err != nil {
		return ledger.Outcome{}, err
	}
	trail := audit.NewTrail(s.cfg.Log)
	change, err := trail.Read(ctx, pos)
	e := change.Event
	if e == nil {
		return ledger.Outcome{},
			cmp.Or(err, error(problem.New(problem.Conflict, "this request was carried out before, and its answer is no longer kept")))
	}
	o := ledger.Outcome{Event: e, Version: e.Version, Created: e.Type == ledger.TaskCreated || e.Version == 1, LeftOut: e.LeftOut}
	if e.Type == ledger.Unchanged {
		o.Event, o.Created = nil, false
		change, err = trail.Read(ctx, e.Prev)
	}
	if err != nil || e.Task == nil {
		return o, err
	}
	t, err := trail.TaskAfter(ctx, change)
	t = cmp.Or(t, s.cfg.Node.State().TaskByID(*e.Task))
	if t == nil || err != nil {
		return o, cmp.Or(err, ledger.Missing("task", e.Task.String()))
	}
	o.ID, o.Task = t.ID, &ledger.StoredTask{Task: t}
	return o, nil
}
