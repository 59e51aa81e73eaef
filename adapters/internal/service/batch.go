package service

import (
	"context"

	json "github.com/goccy/go-json"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// A batch reaches the writer in parts that fit one NATS message and one pass.
const (
	partTasks = 1000
	partBytes = 400 << 10
)

type ownedName struct {
	owner account.ID
	name  string
}

// batchRun is one batch on its way through the writer.
type batchRun struct {
	*Service
	caller  *Caller
	tasks   []json.RawMessage
	receipt *ledger.Receipt
	items   []api.BatchItem
	// edit is used again for each task, which spares the collector.
	edit Edit

	// The part that is being filled: its saves, their places in the batch, and their names.
	saves  []ledger.Save
	places []int
	size   int
	// named gives the first place of each name in the whole batch.
	named map[ownedName]int
	stale []int
}

// SaveTasks stores many tasks, each by itself: a named one replaces the task of
// that name. An error for the whole means that some may have been stored.
func (s *Service) SaveTasks(ctx context.Context, c *Caller, given api.Batch) (api.BatchResult, error) {
	if err := c.mustOwn("creating tasks"); err != nil {
		return api.BatchResult{}, err
	}
	if given.Tasks == nil {
		return api.BatchResult{}, problem.Field("tasks", "give a list of tasks")
	}
	if len(given.Tasks) > api.MaxBatchTasks {
		return api.BatchResult{}, problem.New(problem.TooLarge, "the batch has %d tasks, and the limit is 10,000", len(given.Tasks)).At("tasks").
			Try("split it")
	}
	b := &batchRun{
		Service: s, caller: c, tasks: given.Tasks, receipt: receipt(s, c, "task.batch", given),
		items: make([]api.BatchItem, len(given.Tasks)), named: map[ownedName]int{},
	}
	if _, err := c.state.Recall(b.receipt, s.now()); err != nil {
		return api.BatchResult{}, err
	}
	for i := range given.Tasks {
		b.stale = append(b.stale, i)
	}
	for try := 0; len(b.stale) > 0; try++ {
		if try == maxTries {
			return api.BatchResult{}, errContended()
		}
		if err := b.round(ctx); err != nil {
			return api.BatchResult{}, err
		}
	}
	return api.BatchResult{Items: b.items}, nil
}

func (b *batchRun) round(ctx context.Context) error {
	places := b.stale
	b.stale = nil
	for _, i := range places {
		if err := ctx.Err(); err != nil {
			return err
		}
		save, err := b.prepareItem(i)
		if err != nil {
			b.items[i].Error = api.ProblemVia(b.caller.Via, err)
			continue
		}
		size := save.Spec.Size()
		if len(b.saves) == partTasks || b.size+size > partBytes {
			if err := b.flush(ctx); err != nil {
				return err
			}
		}
		if b.saves == nil {
			b.saves = make([]ledger.Save, 0, min(partTasks, len(places)))
		}
		b.saves, b.places, b.size = append(b.saves, save), append(b.places, i), b.size+size
	}
	return b.flush(ctx)
}

func (b *batchRun) prepareItem(i int) (save ledger.Save, err error) {
	if len(b.tasks[i]) > task.MaxSize {
		return save, task.TooLarge(len(b.tasks[i]))
	}
	edit := &b.edit
	*edit = Edit{}
	if err := api.Decode(b.tasks[i], &edit.Task); err != nil {
		return save, err
	}
	var old *task.Task
	if name := edit.Task.Name; name != "" {
		owner, err := b.caller.ownerOf(&edit.Task, nil)
		if err != nil {
			return save, err
		}
		if first, seen := b.named[ownedName{owner, name}]; seen && first != i {
			return save, problem.Field("name", "task %d of this batch has the same name", first)
		}
		b.named[ownedName{owner, name}], old = i, b.caller.state.TaskByName(owner, name)
	}
	save, err = b.prepare(b.caller, edit, old)
	save.Upsert = true
	if b.receipt != nil {
		// Each task has a key of its own, so a batch that was cut short can be sent again.
		save.Receipt = &ledger.Receipt{Key: b.receipt.Key + uint64(i), Request: b.receipt.Request}
	}
	return save, err
}

func (b *batchRun) flush(ctx context.Context) error {
	if len(b.saves) == 0 {
		return nil
	}
	result, err := b.submit(ctx, b.caller, &ledger.Request{Command: &ledger.SaveBatch{Saves: b.saves}})
	if err != nil {
		return err
	}
	for n, o := range result.Items {
		switch item := &b.items[b.places[n]]; {
		case o.Stale:
			b.stale = append(b.stale, b.places[n])
		case o.Err != nil:
			item.Error = api.ProblemVia(b.caller.Via, o.Err)
		default:
			item.ID = o.ID.String()
		}
	}
	b.saves, b.places, b.size = nil, b.places[:0], 0
	return nil
}
