package schedule_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/schedule/syntax"
)

func TestWithDefaults(t *testing.T) {
	t.Parallel()
	const (
		cron  = `{"cron":"@daily","timezone":"Asia/Tokyo","start":"2020-01-01"}`
		paris = `"rrule":"DTSTART;TZID=Europe/Paris:20290101T090000"`
	)
	now := utc("2029-01-01T10:00:00.123456Z")
	for _, c := range [][3]string{ // previous, written, stored
		{"", `{"at":"2029-01-01"}`, `{"at":"2029-01-01","timezone":"Europe/Lisbon"}`},
		{"", `{"every":"1h"}`, `{"every":"1h","timezone":"Europe/Lisbon","start":"2029-01-01T10:00:00.123Z"}`},
		{"", `{"rrule":"FREQ=DAILY"}`, `{"rrule":"FREQ=DAILY","timezone":"Europe/Lisbon","start":"2029-01-01T10:00:00Z"}`},
		{"", `{"rrule":"DTSTART:20290101T090000Z"}`, `{"rrule":"DTSTART:20290101T090000Z","timezone":"UTC"}`},
		{cron, `{"cron":"@hourly"}`, `{"cron":"@hourly","timezone":"Asia/Tokyo","start":"2020-01-01"}`},
		{cron, `{"after_finish":"1h"}`, `{"after_finish":"1h","timezone":"Asia/Tokyo","start":"2029-01-01T10:00:00.123Z"}`},
		{cron, `{"at":"2029-01-01"}`, `{"at":"2029-01-01","timezone":"Asia/Tokyo"}`},
		{cron, `{` + paris + `}`, `{` + paris + `,"timezone":"Europe/Paris"}`},
		{`{"cron":"@daily","timezone":"UTC","start":"2040-01-01"}`, `{"every":"1d"}`, `{"every":"1d","timezone":"UTC","start":"2040-01-01"}`},
	} {
		var previous *schedule.Spec
		if c[0] != "" {
			previous = new(specOf(c[0]))
		}
		written := specOf(c[1])
		stored := schedule.WithDefaults(written, now, "Europe/Lisbon", previous)
		if got := string(must(json.Marshal(stored))); got != c[2] {
			t.Errorf("%s over %s is stored as %s", c[1], c[0], got)
		}
		for _, again := range []schedule.Spec{written, stored} {
			if saved := schedule.WithDefaults(again, now.Add(time.Hour), "Europe/Rome", &stored); !saved.Equal(stored) {
				t.Errorf("saving %+v again over %+v gives %+v", again, stored, saved)
			}
		}
	}
}

// A merge patch leaves the stored timezone beside the new rule.
func TestAPatchedDTSTARTBringsItsZone(t *testing.T) {
	t.Parallel()
	stored := schedule.Spec{Cron: "@daily", Timezone: "UTC"}
	patched := schedule.Spec{RRule: "DTSTART;TZID=Europe/Paris:20290101T090000", Timezone: stored.Timezone}
	if zone := schedule.WithDefaults(patched, benchNow, "UTC", &stored).Timezone; zone != "Europe/Paris" {
		t.Errorf("got %s", zone)
	}
}

func TestDayRulesRoundTrip(t *testing.T) {
	t.Parallel()
	const text = `{"only":[{"month":3,"nth":"last"},{"month":"March","nth":2}]}`
	if got := string(must(json.Marshal(specOf(text)))); got != text {
		t.Errorf("got %s", got)
	}
}

func TestParseDuration(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"500ms": "500ms", " 1H 30m ": "1h30m0s", "1w2d": "216h0m0s", "1.5h": "1h30m0s", "10 minutes": "10m0s", "0": "0s",
		"1mo": "length varies", "-1s": "not a duration", "": "not a duration", "5x": "not a unit", "99999999999h": "200 years",
		"PT10M": "10m0s", "pt1h30m": "1h30m0s", "P2DT3H4M": "51h4m0s", "PT20.345S": "20.345s", "PT0,5S": "500ms", "P1W": "168h0m0s",
		"PT0S": "0s", "P0Y0M0DT0H10M0S": "10m0s", "P1M": "length varies", "P": "not a duration", "PT": "not a duration",
		"PT-6H": "not a duration", "P10S": "not a duration",
	} {
		if d, err := syntax.ParseDuration(text); !strings.Contains(fmt.Sprint(d, " ", err), want) || err == nil && d.String() != want {
			t.Errorf("%q: %v, %v", text, d, err)
		}
	}
}

func TestParseTime(t *testing.T) {
	t.Parallel()
	berlin := must(schedule.ParseZone(" EUROPE/berlin"))
	for text, want := range map[string]string{
		"2029-10-28":               "2029-10-27T22:00:00Z 24h0m0s",
		"2029-10-28 2:30":          "2029-10-28T00:30:00Z 1m0s",
		"2029-03-25t02:30:00":      "2029-03-25T01:30:00Z 1s",
		"2029-03-25 02:30 -0500":   "2029-03-25T07:30:00Z 1m0s",
		"2029-03-25T02:30:00.250Z": "2029-03-25T02:30:00.25Z 0s",
	} {
		got, precision, err := schedule.ParseTime(text, berlin)
		if err != nil || fmt.Sprint(got.Format(time.RFC3339Nano), " ", precision) != want {
			t.Errorf("%q: %v, %v, %v", text, got, precision, err)
		}
	}
}

func TestEveryListedZoneLoadsInAnyCase(t *testing.T) {
	t.Parallel()
	for name := range strings.FieldsSeq(string(must(os.ReadFile("zones.txt")))) {
		loc, err := schedule.ParseZone(strings.ToUpper(name))
		if len(name) == 3 && err != nil && strings.Contains(err.Error(), "abbreviation") {
			continue
		}
		// GMT+0 and GMT-0 are read as the offsets that they are.
		if err != nil || loc.String() != name && !strings.HasSuffix(loc.String(), "00:00") {
			t.Errorf("%s: %v, %v", name, loc, err)
		}
	}
}
