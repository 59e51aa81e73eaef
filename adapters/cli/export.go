package cli

import (
	"bufio"
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/adapters/internal/files/taskfile"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

type exportCommand struct {
	AllOwners bool `help:"For admins: everyone's tasks, each with its owner."`
	taskFilters
	remote
}

func (*exportCommand) Help() string {
	return help("It prints your named tasks. Jars, calendars, secrets and pauses are not in it; 'belfry backup' copies a whole server.",
		"belfry export > tasks.yaml", "belfry export --label team=finance > finance.yaml")
}

func (c *exportCommand) Run(ctx context.Context, server *client.Client) error {
	me, err := server.User(ctx, "me")
	if err != nil {
		return err
	}
	if me.Role == account.Auditor {
		note("An auditor's export holds %s for private values, so it is not for applying.", task.Hidden)
	}
	if !c.AllOwners {
		server = ownedBy(server, "")
	}
	// All are read before any is printed, so that a failure leaves no file that looks whole.
	named, unnamed, err := c.read(ctx, server)
	if err != nil {
		return err
	}
	if unnamed > 0 {
		note("Left out %s with no name, which apply could not match. Name one with 'belfry task edit ID --name NAME'.", counted(unnamed, "task"))
	}
	if c.JSON {
		return tasksAsJSON(named)
	}
	out := bufio.NewWriter(os.Stdout)
	file := taskfile.NewWriter(out)
	for _, t := range named {
		var comments []string
		if t.Status != task.Active {
			comments = append(comments, "It was "+string(t.Status)+" when it was exported.")
		}
		if warning := schedule.CronWarning(t.Schedule); warning != "" {
			comments = append(comments, "Warning: "+warning+".")
		}
		file.Task(t, comments...)
	}
	return cmp.Or(file.Close(), out.Flush())
}

func (c *exportCommand) read(ctx context.Context, server *client.Client) (named []api.Task, unnamed int, err error) {
	count := startProgress("Reading tasks", 0, inItems)
	defer count.stop()
	for t, err := range server.Tasks(ctx, c.filter()) {
		if err != nil {
			return nil, 0, err
		}
		if !c.AllOwners {
			t.Owner = ""
		}
		count.add(1)
		if t.Name == "" {
			unnamed++
		} else {
			named = append(named, api.Task{Spec: t.Spec, Owner: t.Owner, Status: t.Status})
		}
	}
	return named, unnamed, nil
}

// tasksAsJSON prints the same file as JSON, which apply reads too.
func tasksAsJSON(tasks []api.Task) error {
	var text strings.Builder
	encoder := jsonTo(&text)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(struct {
		Tasks []api.Task `json:"tasks"`
	}{append([]api.Task{}, tasks...)})
	if err != nil {
		return err
	}
	// As an escape, apply does not take it for a byte that was replaced.
	_, err = os.Stdout.WriteString(strings.ReplaceAll(text.String(), "\uFFFD", `\uFFFD`))
	return err
}
