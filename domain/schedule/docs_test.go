package schedule_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/belfry/belfry/domain/schedule"
)

// TestTheManualsExamples runs each `json schedule` block of the manual, under
// the last `json calendar` block before it, and compares the text block that
// follows: the description and the first times, or the refusal.
func TestTheManualsExamples(t *testing.T) {
	t.Parallel()
	manual := string(must(os.ReadFile("../../docs/schedules.md"))) + string(must(os.ReadFile("../../docs/calendars.md")))
	blocks := regexp.MustCompile("(?s)```json (schedule|calendar)\n(.*?)```(?:\\s*```text\n(.*?)\n```)?").FindAllStringSubmatch(manual, -1)
	if len(blocks) < 10 {
		t.Fatalf("found only %d examples", len(blocks))
	}
	var cal *schedule.Calendar
	for _, block := range blocks {
		if block[1] == "calendar" {
			var spec schedule.CalendarSpec
			must(0, json.Unmarshal([]byte(block[2]), &spec))
			cal = must(schedule.NewCalendar(spec))
			continue
		}
		var lines []string
		if s, err := schedule.Compile(specOf(block[2]), cal); err != nil {
			lines = append(lines, err.Error())
		} else {
			lines = append(lines, s.Describe())
			for _, o := range s.Preview(s.Start(), 3) {
				lines = append(lines, strings.TrimSpace(o.Local+"  "+o.Note))
			}
		}
		if got := strings.Join(lines, "\n"); got != block[3] {
			t.Errorf("%sgives\n%s", block[2], got)
		}
	}
}
