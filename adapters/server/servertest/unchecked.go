package servertest

import (
	"cmp"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// StoreCron gives the admin a task as an earlier release stored it: with a cron
// line that a new task may not have.
func (s *Server) StoreCron(name, line string) {
	s.T.Helper()
	now := s.Now()
	spec := task.Spec{
		Name: name, Schedule: schedule.WithDefaults(schedule.Spec{Cron: line}, now, "UTC", nil),
		Action: task.Action{HTTP: &task.HTTPAction{URL: "http://127.0.0.1:9/"}},
	}
	definition, defineErr := task.Define(&spec)
	plan, loadErr := schedule.Load(spec.Schedule, "", nil)
	Check(s.T, cmp.Or(defineErr, loadErr))
	save := ledger.Save{
		Owner: Call[api.User](s.Client, "GET", "/v1/users/me", "").ID, Spec: definition,
		Clock: &ledger.Clock{Cursor: task.At(now), Next: task.Found(plan.Next(now))},
	}
	_, err := s.Node.Submit(s.T.Context(), &ledger.Request{Command: &save})
	Check(s.T, err)
}
