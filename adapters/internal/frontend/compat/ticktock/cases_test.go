package ticktock_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
)

type example struct {
	Name, Reason string
	Body         json.RawMessage
	Valid        bool
	Codes        []string
	FirstRun     string `json:"first_run"`
	Total        int
	First, Last  []string
}

func each(t *testing.T, file string, check func(client, example)) {
	var examples []example
	text, err := os.ReadFile("testdata/" + file)
	if err != nil || json.Unmarshal(text, &examples) != nil || len(examples) == 0 {
		t.Fatalf("read %s: %v", file, err)
	}
	c := start(t)
	c.uploadAs("nightly-report")
	for _, e := range examples {
		t.Run(e.Name, func(t *testing.T) {
			c.T = t
			check(c, e)
		})
	}
}

func TestValidationCases(t *testing.T) {
	t.Parallel()
	each(t, "ticktock_validation.json", func(c client, e example) {
		if !e.Valid {
			r := c.Do("POST", "/task", string(e.Body))
			if got := codes(c.T, r); e.Codes != nil && got != "["+strings.Join(e.Codes, " ")+"]" {
				c.T.Errorf("got %s, want %v: %s", r.Body, e.Codes, e.Reason)
			}
			return
		}
		id := c.save("POST", "/task", string(e.Body))
		if times := c.times(id, 1); e.FirstRun != "" && times[0] != e.FirstRun {
			c.T.Errorf("first run at %s, want %s: %s", times[0], e.FirstRun, e.Reason)
		}
	})
}

func TestRunCases(t *testing.T) {
	t.Parallel()
	each(t, "ticktock_runs.json", func(c client, e example) {
		id := c.save("POST", "/task", string(e.Body))
		times := c.times(id, e.Total+1)
		if len(times) != e.Total || !slices.Equal(times[:len(e.First)], e.First) || !slices.Equal(times[len(times)-len(e.Last):], e.Last) {
			c.T.Errorf("got %d runs, want %d: %.12s", len(times), e.Total, times)
		}
		// A PATCH reads the stored task back into a body, which must lose nothing.
		c.save("PATCH", "/task/"+id, `{"exclusions": null, "taskType": "`+typeOf(e.Body)+`"}`)
		if again := c.times(id, e.Total+1); !slices.Equal(again, times) {
			c.T.Errorf("a PATCH that changes nothing moved the runs to %v", again)
		}
	})
}

func typeOf(body []byte) string {
	var task struct{ TaskType string }
	_ = json.Unmarshal(body, &task)
	return task.TaskType
}

func TestDatesAndZones(t *testing.T) {
	t.Parallel()
	c := start(t, "--timezone", "Europe/Lisbon")
	c.uploadAs("f")
	for _, row := range [][3]string{
		{"2035/07/10 10:00:00", "", "2035-07-10T09:00:00Z"},
		{"2035-07-10T10:00", "CET", "2035-07-10T08:00:00Z"},
		{"2035-07-10T10:00:00.000Z", "PST", "2035-07-10T10:00:00Z"},
		{"10-07-2035 10:00:00+05:30", "PST", "2035-07-10T04:30:00Z"},
		{"2035-07-10 10:00:00", "GMT-03:30", "2035-07-10T13:30:00Z"},
		{"2035-07-10 10:00:00", "Etc/GMT+2", "2035-07-10T12:00:00Z"},
		{"2035-07-10 10:00:00", "IST", "2035-07-10T04:30:00Z"},
		{"2035-10-28 02:30:00", "Europe/Berlin", "2035-10-28T01:30:00Z"},
		{"2035-04-01 01:45:00", "Australia/Lord_Howe", "2035-03-31T15:15:00Z"},
		{"2035-03-25 01:30:00", "", "[error-04]"},
		{"2035-07-10", "", "[error-04]"},
		{"10/07/35 10:00:00", "", "[error-04]"},
		{"2035-07/10 10:00:00", "", "[error-04]"},
		{"2035-07-10 24:00:00", "", "[error-04]"},
		{"2035-07-10 10:00:00 PM", "", "[error-04]"},
		{"", "", "[error-04]"},
		{"2035-07-10 10:00:00", "europe/lisbon", "[error-13]"},
		{"2035-07-10 10:00:00", "GMT+19", "[error-13]"},
	} {
		body := `{"fileName": "f", "taskType": "RunOnce", "startDateAndTime": "` + row[0] + `", "timezone": "` + row[1] + `"}`
		body = strings.Replace(body, `"timezone": ""`, `"timezone": null`, 1)
		if row[2][0] == '[' {
			c.refuses(row[2], "POST", "/task", body)
		} else if got := c.times(c.save("POST", "/task", body), 1); got[0] != row[2] {
			t.Errorf("%v: got %s", row, got)
		}
	}
	id := c.save("POST", "/task", `{"fileName": "f", "taskType": "RunOnce", "startDateAndTime": "2035-07-04 10:00:00", "timezone": "EST"}`)
	c.shows(id, `{"fileName": "f", "taskType": "RunOnce", "startDateAndTime": "Wed Jul 04 16:00:00 WEST 2035", "timezone": "EST"}`)
}
