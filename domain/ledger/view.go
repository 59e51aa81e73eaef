package ledger

import (
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// TaskView shows a task whole.
func (s *State) TaskView(t *task.Task) task.View {
	v := t.View()
	v.Owner = s.OwnerName(t.Owner)
	v.Warning = schedule.CronWarning(v.Schedule)
	if v.Schedule.Calendar != "" && t.Due() != 0 {
		if plan, err := s.ScheduleOf(t); err == nil {
			v.Warning = plan.Warning(t.Next.Time())
		}
	}
	return v
}
