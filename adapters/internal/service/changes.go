package service

import (
	"cmp"
	"context"
	"strconv"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/audit"
)

// Changes returns a page of the changes that Events would, but newest first,
// and each edit with what it replaced.
func (s *Service) Changes(ctx context.Context, c *Caller, q EventQuery) (page api.Page[api.Change], err error) {
	size, sizeErr := q.size()
	f, err := s.eventFilter(ctx, c, &q)
	if err = cmp.Or(sizeErr, err); err != nil {
		return page, err
	}
	var from task.Pos
	from, f.After = f.After, 0
	found, next, err := audit.Latest(ctx, s.cfg.Log, c.state, f, from, size)
	if next != 0 {
		page.Next = strconv.FormatUint(uint64(next), 10)
	}
	trail := audit.NewTrail(s.cfg.Log)
	for _, p := range found {
		change := api.Change{Event: c.showEvent(p)}
		if p.Event.Saved != nil {
			replaced, err := trail.Replaced(ctx, p.Event)
			if err != nil {
				return page, err
			}
			if old := replaced.Event; old != nil && c.sees(old.Owner) {
				change.Before = new(c.showSpec(old.Saved.Spec.Spec()))
			}
		}
		page.Items = append(page.Items, change)
	}
	return page, err
}
