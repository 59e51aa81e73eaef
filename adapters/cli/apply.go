package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/adapters/internal/files/taskfile"
	"github.com/belfry/belfry/domain/problem"
)

const (
	maxTaskFile = 64 << 20
	// applyPart is how many tasks are saved between two steps of progress.
	applyPart = 1000
)

type applyCommand struct {
	Files  []string `short:"f" name:"file" required:"" sep:"none" placeholder:"FILE" help:"A YAML file of tasks; - for standard input. Repeatable."`
	DryRun bool     `help:"Show the differences, and change nothing."`
	Prune  bool     `help:"Also delete your named tasks that are in none of the files."`
	Label  []string `short:"l" sep:"none" placeholder:"NAME[=VALUE]" help:"Prune only tasks with this label. Repeatable."`
	remote
}

func (*applyCommand) Help() string {
	return help("Tasks are matched by name. It checks them all and shows the differences before it changes any. "+
		"A pause is kept, and applying the same file again writes nothing.",
		"belfry apply -f tasks.yaml --dry-run", "belfry apply -f finance.yaml --prune --label team=finance")
}

func (c *applyCommand) Run(ctx context.Context, server *client.Client) error {
	if len(c.Label) > 0 && !c.Prune {
		return usage("--label only limits --prune")
	}
	var wanted []located
	for _, file := range c.Files {
		text, err := readText(file, maxTaskFile)
		if err != nil {
			return err
		}
		entries, err := taskfile.Read(text)
		if err != nil {
			return fmt.Errorf("%s: %w", source(file), err)
		}
		for _, e := range entries {
			wanted = append(wanted, located{e, source(file)})
		}
	}
	p := &plan{server: server, Steps: []*step{}, DryRun: c.DryRun}
	if err := p.compare(ctx, wanted); err != nil {
		return err
	}
	if c.Prune {
		if err := p.prune(ctx, c.Label); err != nil {
			return err
		}
	}
	if !c.JSON {
		p.print()
	}
	var failed error
	if !c.DryRun {
		failed = p.carryOut(ctx)
	}
	return cmp.Or(c.show(p, p.sum), failed)
}

func (p *plan) print() {
	for _, s := range p.Steps {
		line := map[string]string{create: "+ ", update: "~ ", remove: "- "}[s.Action] + s.Name
		if s.Owner != "" {
			line += " of " + s.Owner
		}
		if s.Note != "" {
			line += " (" + s.Note + ")"
		}
		say("%s", line)
		printChanges(say, s.Changes)
	}
}

func (p *plan) sum() {
	n := map[string]int{}
	for _, s := range p.Steps {
		if s.Done || p.DryRun {
			n[s.Action]++
		}
	}
	switch {
	case len(p.Steps) == 0:
		say("Nothing to change: %s as written.", counted(p.Unchanged, "task"))
	case p.DryRun:
		say("Dry run: would create %d, change %d and delete %d; %d unchanged.", n[create], n[update], n[remove], p.Unchanged)
	default:
		say("Created %d, changed %d and deleted %d; %d unchanged.", n[create], n[update], n[remove], p.Unchanged)
	}
}

// carryOut deletes only once every save has succeeded, so that a task which was
// renamed in the file is never gone under both names.
func (p *plan) carryOut(ctx context.Context) error {
	saves := slices.DeleteFunc(slices.Clone(p.Steps), func(s *step) bool { return s.Action == remove })
	var refusals []string
	defer func() {
		for _, line := range refusals {
			note("%s", line)
		}
	}()
	count := startProgress("Applying", int64(len(p.Steps)), inItems)
	defer count.stop()
	for part := range slices.Chunk(saves, applyPart) {
		tasks := make([]api.Task, len(part))
		for i, s := range part {
			tasks[i] = s.from.Task
		}
		items, err := p.server.SaveTasks(ctx, tasks)
		for i, item := range items {
			part[i].Done, part[i].Error = item.Error == nil, item.Error
			if item.Error != nil {
				refusals = append(refusals, part[i].from.refusal(item.Error))
			}
		}
		count.add(len(part))
		if err != nil {
			return fmt.Errorf("%w; it is safe to apply the file again", err)
		}
	}
	if len(refusals) > 0 {
		return fmt.Errorf("the server refused %s, so none was deleted; the others are saved", counted(len(refusals), "task"))
	}
	for _, s := range p.Steps[len(saves):] {
		if err := p.server.DeleteTask(ctx, s.id); err != nil && !errors.Is(err, problem.NotFound) {
			return fmt.Errorf("delete %s: %w", s.Name, err)
		}
		s.Done = true
		count.add(1)
	}
	return nil
}
