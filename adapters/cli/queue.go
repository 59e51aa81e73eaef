package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

type queueCommands struct {
	List   queueList   `cmd:"" aliases:"ls" help:"List the queues that have limits or work."`
	Set    queueSet    `cmd:"" aliases:"put" help:"Set a queue's limits, across the cluster."`
	Pause  queuePause  `cmd:"" help:"Make a queue's runs wait."`
	Resume queueResume `cmd:"" help:"Let a queue's runs start again."`
	Delete queueDelete `cmd:"" aliases:"rm" help:"Delete queues that no unfinished task uses."`
}

var queueListing = listing[api.Queue]{
	columns: "QUEUE,STATE,CONCURRENCY,RATE,RUNNING,WAITING,OWNERS",
	empty:   "No queue has limits or work. Set limits with 'belfry queue set'.",
	row: func(q api.Queue) []string {
		state, rate := "open", "no limit"
		if q.Paused {
			state = "paused"
		} else if q.Unserved {
			state = "no executor"
		}
		if q.Rate > 0 {
			rate = fmt.Sprint(q.Rate, "/s")
		}
		return []string{
			q.Name, state, cmp.Or(unlessZero(q.Concurrency), "no limit"), rate, fmt.Sprint(q.Running), fmt.Sprint(q.Waiting),
			strings.Join(q.Owners, ","),
		}
	},
}

type queueList struct{ remote }

func (*queueList) Help() string { return help("", "belfry queue list") }

func (c *queueList) Run(ctx context.Context, server *client.Client) error {
	return queueListing.print(c.printer, server.Queues(ctx))
}

// oneQueue is embedded in the commands that change a queue.
type oneQueue struct {
	Name string `arg:"" name:"queue" help:"The queue's name."`
	remote
}

// change keeps what edit leaves alone. A queue that has neither limits nor work is not stored yet.
func (c *oneQueue) change(ctx context.Context, server *client.Client, edit func(*api.Queue)) error {
	q, err := server.Queue(ctx, c.Name)
	q.Name = c.Name
	if errors.Is(err, problem.NotFound) {
		var users []api.Task
		if users, err = client.Collect(server.Tasks(ctx, client.TaskFilter{Queue: c.Name}), 1); err == nil &&
			len(users) == 0 && c.Name != task.DefaultQueue {
			note("No task uses the queue %s yet.", c.Name)
		}
	}
	if err != nil {
		return err
	}
	edit(&q)
	_, err = server.PutQueue(ctx, q)
	if errors.Is(err, problem.VersionMismatch) { // another's change came between, and must be kept too
		return c.change(ctx, server, edit)
	} else if err != nil {
		return err
	}
	if q, err = server.Queue(ctx, c.Name); err != nil { // the answer to a write lacks the load
		return err
	}
	return c.show(q, func() { queueListing.table([]api.Queue{q}) })
}

type queueSet struct {
	oneQueue
	Concurrency *int     `placeholder:"N" help:"The most runs at once; 0 for no limit."`
	Rate        *float64 `placeholder:"N" help:"The most starts a second; 0 for no limit."`
	Owners      *string  `placeholder:"USERS" help:"Who may put tasks in it, beside admins, with commas. With '': all, but no member if it has a concurrency."`
}

func (*queueSet) Help() string {
	return help("A limit that is not named stays as it is.", "belfry queue set finance --concurrency 2 --rate 0.5")
}

func (c *queueSet) Run(ctx context.Context, server *client.Client) error {
	return c.change(ctx, server, func(q *api.Queue) {
		q.Concurrency, q.Rate = *cmp.Or(c.Concurrency, &q.Concurrency), *cmp.Or(c.Rate, &q.Rate)
		if c.Owners != nil {
			q.Owners = api.SplitUsers(*c.Owners)
		}
	})
}

type queuePause struct{ oneQueue }

func (*queuePause) Help() string {
	return help("", "belfry queue pause finance --reason 'ledger upgrade'")
}

func (c *queuePause) Run(ctx context.Context, server *client.Client) error {
	return c.change(ctx, server, func(q *api.Queue) { q.Paused = true })
}

type queueResume struct{ oneQueue }

func (*queueResume) Help() string { return help("", "belfry queue resume finance") }

func (c *queueResume) Run(ctx context.Context, server *client.Client) error {
	return c.change(ctx, server, func(q *api.Queue) { q.Paused = false })
}

type queueDelete struct {
	Names []string `arg:"" name:"queue" help:"Their names."`
	remote
}

func (*queueDelete) Help() string { return help("", "belfry queue delete finance") }

func (c *queueDelete) Run(ctx context.Context, server *client.Client) error {
	return c.deleteEach(ctx, c.Names, server.DeleteQueue, "Deleted the queue %s.")
}
