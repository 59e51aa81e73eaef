package cli

import (
	"encoding/json"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

func showChange(c api.Difference) string {
	switch {
	case c.From == nil:
		return "+ " + c.Field + ": " + string(c.To)
	case c.To == nil:
		return "- " + c.Field + ": " + string(c.From)
	}
	return "~ " + c.Field + ": " + string(c.From) + " -> " + string(c.To)
}

// printChanges prints changes with say or note.
func printChanges(line func(string, ...any), changes []api.Difference) {
	for _, c := range changes {
		c.From, c.To = brief(c.From, c.To), brief(c.To, c.From)
		line("    %s", showChange(c))
	}
}

// brief shortens a long value to the part where it starts to differ from other.
func brief(value, other json.RawMessage) json.RawMessage {
	const most, before = 200, 30
	text, same := []rune(string(value)), 0
	if len(text) <= most {
		return value
	}
	for _, r := range string(other) {
		if same == len(text) || text[same] != r {
			break
		}
		same++
	}
	if same > most-before {
		text = append([]rune("…"), text[same-before:]...)
	}
	return []byte(shorten(string(text), most))
}

// changesTo lists what saving next would change in a stored task. The start and
// the zone that next leaves out are kept, as the server keeps them.
func changesTo(stored, next task.Spec) []api.Difference {
	next.Schedule = schedule.WithDefaults(next.Schedule, time.Now(), "", &stored.Schedule)
	return api.Diff(&stored, &next)
}
