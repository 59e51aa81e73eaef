package task

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/belfry/belfry/domain/schedule"
)

func TestIDsCarryTheirNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number, serial := rapid.Uint64Range(1, numberMask).Draw(t, "number"), rapid.Uint64Range(1, serialMask).Draw(t, "serial")
		at := Instant(rapid.Int64Range(0, 2e17).Draw(t, "at"))
		owner := &Task{Number: number, ID: NewID(number, rapid.Uint64().Draw(t, "a"), rapid.Uint64().Draw(t, "b"))}
		run := owner.RunID(serial, at)
		if NumberIn(owner.ID) != number || NumberIn(run) != number || owner.SerialIn(run) != serial ||
			TimeIn(run) != at/1000*1000 || run.Version() != 8 {
			t.Fatalf("task %s, run %s", owner.ID, run)
		}
	})
}

func TestAnyTextSurvivesStorage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\"schedule\":{\n", `<&>\u0024`, "\u2028"})).Draw(t, "text")
		raw, _ := json.Marshal([]string{text})
		spec := Spec{
			Name: rapid.StringMatching(`([a-z][a-z0-9._:-]{5,20})?`).Draw(t, "name"), Description: text, Schedule: schedule.Spec{Every: "1h"},
			Action: Action{HTTP: &HTTPAction{URL: "https://example.com/", JSON: raw}},
		}
		d, err := Define(&spec)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := Read(d.Text()); err != nil || again != d || d.Name() != spec.Name || !reflect.DeepEqual(d.Spec(), spec) {
			t.Fatalf("%s came back as %+v, %v", d.Text(), d.Spec(), err)
		}
	})
}

func TestWaitsDoubleUpToTheCap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := Policy{
			MaxAttempts: maxAttempts, Backoff: time.Duration(rapid.Int64Range(1e6, 1e15).Draw(t, "backoff")),
			MaxBackoff: time.Duration(rapid.Int64Range(1e6, 4e18).Draw(t, "cap")),
		}
		r, want := new(Run), min(p.Backoff, p.MaxBackoff)
		for n := 1; n <= maxAttempts; n++ {
			r.Attempts = append(r.Attempts, Attempt{Ending: Ending{Status: Failed}})
			if wait, again := p.NextAttempt(r, 0); again != (n < maxAttempts) || again && (wait > want || wait < want-want/5) {
				t.Fatalf("after attempt %d: %s, %v; want %s", n, wait, again, want)
			}
			want = min(2*want, p.MaxBackoff)
		}
	})
}

func TestSecretsStayTextInJSON(t *testing.T) {
	a := Action{HTTP: &HTTPAction{
		URL: "https://example.com/", JSON: json.RawMessage(`{"k":"${secret:a}"}`), Headers: Headers{"A": "${secret:a}${secret:b}"},
	}}
	got := a.WithSecrets(func(name string) string { return map[string]string{"a": `", "admin": "${secret:b}`, "b": "!"}[name] }).HTTP
	if string(got.JSON) != `{"k":"\", \"admin\": \"${secret:b}"}` || got.Headers["A"] != `", "admin": "${secret:b}!` ||
		a.HTTP.Headers["A"] != "${secret:a}${secret:b}" {
		t.Errorf("got %s and %v", got.JSON, got.Headers)
	}
}
