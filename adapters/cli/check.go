package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

// checker finds most of what the server would refuse in one owner's tasks,
// without writing. It asks once about each jar and calendar.
type checker struct {
	server    *client.Client
	jars      map[string]bool
	calendars map[string]*schedule.Calendar
	secrets   []api.Secret
}

func newChecker(server *client.Client) *checker {
	return &checker{server: ownedBy(server, ""), jars: map[string]bool{}, calendars: map[string]*schedule.Calendar{}}
}

// ownedBy returns a client whose lists hold one owner's objects: owner's, or else
// those of --owner or the caller. An admin's lists otherwise hold everyone's.
func ownedBy(server *client.Client, owner string) *client.Client {
	scoped := *server
	scoped.Owner = cmp.Or(owner, server.Owner, "me")
	return &scoped
}

// check checks a task that replaces one with the schedule previous, or none.
// coming is a jar that is about to be uploaded.
func (c *checker) check(ctx context.Context, spec task.Spec, previous *schedule.Spec, coming string) error {
	now := time.Now()
	spec.Schedule = schedule.WithDefaults(spec.Schedule, now, "", previous)
	definition, err := task.Define(&spec)
	if err != nil {
		return err
	}
	days, err := c.calendar(ctx, spec.Schedule.Calendar)
	if err != nil {
		return err
	}
	plan, err := schedule.CompileEdit(spec.Schedule, previous, days)
	if err != nil {
		return err
	}
	if _, due := plan.Next(now.Add(-time.Second)); !due && previous == nil && !plan.Once() && !plan.AfterFinish() {
		return problem.Field("schedule", "it has no time left, so it would never run")
	}
	if jar := spec.Action.Jar; jar != nil && jar.Name != coming && !c.jars[jar.Name] {
		if _, err := c.server.Jar(ctx, jar.Name); errors.Is(err, problem.NotFound) {
			return problem.Field("action.jar.name", "there is no jar named %q", jar.Name).Suggest(problem.UploadJar, jar.Name)
		} else if err != nil {
			return err
		}
		c.jars[jar.Name] = true
	}
	return c.checkSecrets(ctx, new(definition.Traits()).SecretNames())
}

func (c *checker) checkSecrets(ctx context.Context, names []string) (err error) {
	if c.secrets == nil && len(names) > 0 {
		if c.secrets, err = client.Collect(c.server.Secrets(ctx), 0); err != nil {
			return err
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(c.secrets, func(s api.Secret) bool { return s.Name == name }) {
			return problem.Field("action", "there is no secret named %q", name).Suggest(problem.AddSecret, name)
		}
	}
	return nil
}

func (c *checker) calendar(ctx context.Context, name string) (*schedule.Calendar, error) {
	if name == "" || c.calendars[name] != nil {
		return c.calendars[name], nil
	}
	stored, err := c.server.Calendar(ctx, name)
	if errors.Is(err, problem.NotFound) {
		return nil, problem.Field("schedule.calendar", "there is no calendar named %q", name).Suggest(problem.AddCalendar, name)
	} else if err == nil {
		c.calendars[name], err = schedule.NewCalendar(stored.CalendarSpec)
	}
	return c.calendars[name], err
}
