package web

import (
	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/task"
)

// overviewRows is how many entries of a list the overview shows.
const overviewRows = 6

type overviewPage struct {
	Tiles              []tile
	Total              int
	Unserved           []api.Queue
	Late, Running      []api.Run
	Troubles, Mended   []api.Trouble
	Attention, Busy    int
	More, Busier       bool
	Finished           int
	Outcomes, Lateness chart
	Timeline           timeline
}

type tile struct {
	Status task.Status
	Count  int
}

func (c *Console) overview(r *request) error {
	o, err := c.service.Overview(r, r.Caller)
	if err != nil {
		return err
	}
	now, zone := c.service.Now(), r.zone()
	page := overviewPage{
		Unserved: o.Unserved, Late: o.Late, Running: o.Running, Busy: len(o.Running), Finished: len(o.Finished),
		More: o.Partial, Busier: o.MoreRunning,
		Outcomes: outcomeChart(o.Finished, now, zone), Lateness: latenessChart(o.Finished), Timeline: timelineOf(o.Coming, now, o.Horizon, zone),
	}
	for _, status := range task.Statuses {
		page.Tiles, page.Total = append(page.Tiles, tile{status, o.Tasks[status]}), page.Total+o.Tasks[status]
	}
	for _, t := range o.Troubles {
		if t.Recovered {
			page.Mended = append(page.Mended, t)
		} else {
			page.Troubles = append(page.Troubles, t)
		}
	}
	page.Attention = len(page.Unserved) + len(page.Late) + len(page.Troubles)
	page.More = page.More || max(len(page.Late), len(page.Troubles), len(page.Mended)) > overviewRows
	page.Late, page.Running, page.Troubles, page.Mended = top(page.Late), top(page.Running), top(page.Troubles), top(page.Mended)
	return r.show("overview", page)
}

func top[T any](all []T) []T { return all[:min(len(all), overviewRows)] }
