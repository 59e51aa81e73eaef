package client

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"github.com/belfry/belfry/adapters/api"
)

// TaskFilter picks tasks. Its zero value picks all.
type TaskFilter struct {
	Status, Queue string
	// Labels are name=value, or a name alone. All must match.
	Labels []string
	// Search is a word of the name or the description.
	Search string
	// Action is a kind of action, such as http.
	Action string
	// Newest lists the newest first, not the oldest.
	Newest bool
}

// Tasks lists tasks.
func (c *Client) Tasks(ctx context.Context, f TaskFilter) iter.Seq2[api.Task, error] {
	return list[api.Task](ctx, c, path("tasks"), url.Values{
		"status": {f.Status}, "queue": {f.Queue}, "label": f.Labels, "q": {f.Search},
		"action": {f.Action}, "newest": {strconv.FormatBool(f.Newest)},
	})
}

// Task gets a task. Here and below, ref is its id or its name.
func (c *Client) Task(ctx context.Context, ref string) (api.Task, error) {
	return c.TaskAsOf(ctx, ref, "")
}

// TaskAsOf gets a task as it was defined at a time, also if it has been deleted since.
func (c *Client) TaskAsOf(ctx context.Context, ref, at string) (api.Task, error) {
	return get[api.Task](ctx, c, path("tasks", ref), url.Values{"as_of": {at}})
}

// CreateTask stores a new task.
func (c *Client) CreateTask(ctx context.Context, t api.Task) (api.Task, error) {
	return write[api.Task](ctx, c, http.MethodPost, path("tasks"), t)
}

// PutTask replaces a task, or creates it by name. A t that was read from the
// server carries its Version, and is refused if the task has changed since.
func (c *Client) PutTask(ctx context.Context, ref string, t api.Task) (api.Task, error) {
	return write[api.Task](ctx, c.expecting(api.VersionTag(t.Version)), http.MethodPut, path("tasks", ref), t)
}

// PatchTask changes a task by a JSON merge patch.
func (c *Client) PatchTask(ctx context.Context, ref string, patch json.RawMessage) (api.Task, error) {
	return write[api.Task](ctx, c, http.MethodPatch, path("tasks", ref), patch)
}

// SaveTasks stores any number of tasks, in as many batches as that takes. A
// named task replaces the one of its name. Each succeeds or fails by itself; an
// error comes with the items of the batches that were answered.
func (c *Client) SaveTasks(ctx context.Context, tasks []api.Task) (items []api.BatchItem, err error) {
	for len(items) < len(tasks) {
		var batch api.Batch
		for size := 0; size < api.MaxBatchSize/2 && len(batch.Tasks) < api.MaxBatchTasks && len(items)+len(batch.Tasks) < len(tasks); {
			text, err := encode(tasks[len(items)+len(batch.Tasks)])
			if err != nil {
				return items, err
			}
			batch.Tasks, size = append(batch.Tasks, text), size+len(text)
		}
		result, err := write[api.BatchResult](ctx, c, http.MethodPost, path("tasks", "batch"), batch)
		if err != nil {
			return items, err
		}
		if len(result.Items) != len(batch.Tasks) {
			return items, fmt.Errorf("%s answered for %d of %d tasks", c.url, len(result.Items), len(batch.Tasks))
		}
		items = append(items, result.Items...)
	}
	return items, nil
}

// DeleteTask deletes a task and cancels its waiting runs.
func (c *Client) DeleteTask(ctx context.Context, ref string) error {
	return c.remove(ctx, "tasks", ref)
}

// PauseTask skips a task's due times until it is resumed.
func (c *Client) PauseTask(ctx context.Context, ref string) (api.Task, error) {
	return write[api.Task](ctx, c, http.MethodPost, path("tasks", ref, "pause"), nil)
}

// ResumeTask ends a pause.
func (c *Client) ResumeTask(ctx context.Context, ref string) (api.Task, error) {
	return write[api.Task](ctx, c, http.MethodPost, path("tasks", ref, "resume"), nil)
}

// Occurrences lists count of a task's due times, at or after from. Zero values take the defaults.
func (c *Client) Occurrences(ctx context.Context, ref, from string, count int) (api.Occurrences, error) {
	return get[api.Occurrences](ctx, c, path("tasks", ref, "occurrences"), url.Values{"from": {from}, "count": {strconv.Itoa(count)}})
}

// Preview works out a schedule's times. Nothing is stored.
func (c *Client) Preview(ctx context.Context, p api.Preview) (api.Occurrences, error) {
	return write[api.Occurrences](ctx, c, http.MethodPost, path("schedules", "preview"), p)
}

// Why says what happened to a task at a time, or with none at its latest due time.
func (c *Client) Why(ctx context.Context, ref, at string) (api.Why, error) {
	return get[api.Why](ctx, c, path("tasks", ref, "why"), url.Values{"at": {at}})
}
