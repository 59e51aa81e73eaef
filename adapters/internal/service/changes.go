package service

import (
	"cmp"
	"context"
	"strconv"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/projections/audit"
)

// Changes returns a page of the changes that Events would, but newest first,
// and each with the fields that it changed.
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
		change, err := c.showChange(ctx, trail, p)
		if err != nil {
			return page, err
		}
		page.Items = append(page.Items, change)
	}
	return page, err
}

// showChange compares views, never stored objects, so it shows no more than showEvent does.
func (c *Caller) showChange(ctx context.Context, trail *audit.Trail, p ledger.Placed) (change api.Change, err error) {
	e := p.Event
	change.Event = c.showEvent(p)
	var replaced ledger.Placed
	switch {
	case e.Saved != nil:
		replaced, err = trail.Replaced(ctx, e)
	case e.Object().Kind != "" && !e.Removes():
		replaced, err = trail.ReplacedObject(ctx, c.state, p)
	default:
		return change, nil
	}
	var before api.EventData
	if replaced.Event != nil && c.sees(replaced.Event.Owner) {
		before, change.Edit = c.showEvent(replaced).Data, true
	}
	if e.Saved != nil {
		change.Fields = api.Diff(before.Task, change.Data.Task)
	} else {
		change.Fields, change.Note = api.ObjectChanges(before, change.Data)
	}
	return change, err
}
