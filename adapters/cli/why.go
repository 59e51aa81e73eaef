package cli

import (
	"context"

	"github.com/belfry/belfry/adapters/client"
)

type whyCommand struct {
	Task   string `arg:"" help:"The task's name or id."`
	At     string `placeholder:"WHEN" help:"In the task's zone. A date is its whole day, and 09:00 the latest such minute. The latest due time by default."`
	Events bool   `help:"Also list the events that the answer rests on."`
	remote
}

func (*whyCommand) Help() string {
	return help("", "belfry why billing", "belfry why billing --at 'yesterday 18:00'", "belfry why billing --at 2031-03-05 --events")
}

func (c *whyCommand) Run(ctx context.Context, server *client.Client) error {
	t, err := server.Task(ctx, c.Task)
	if err != nil {
		return err
	}
	why, err := server.Why(ctx, t.ID, withDate(c.At, nowFor(t)))
	if err != nil {
		return err
	}
	return c.show(why, func() {
		say("%s", why.LocalReason(when))
		if why.Run != nil && why.Run.Status.Failure() {
			say("Read its output with: belfry logs %s", why.Run.ID)
		}
		if c.Events {
			for _, e := range why.Events {
				printEntry(entry{Event: e, Object: titleOf(t)})
			}
		}
	})
}
