package task

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/belfry/belfry/domain/schedule"
)

// awkward draws text made of phrases, their halves and control bytes.
func awkward(t *rapid.T, label string) string {
	pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom(append(phrases[:], urlStart, `\`, `"`, "{", "\x01", "\x1e", "\x1f", "É")))
	return strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(t, label), "")
}

func TestPackingLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, target := awkward(t, "text"), awkward(t, "target")
		text += urlStart + target + awkward(t, "more")
		if got := unpack(nil, pack([]byte(text), target), target); string(got) != text {
			t.Fatalf("%q came back as %q", text, got)
		}
	})
}

func TestHeadingIsWhatWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := Spec{
			Name: rapid.StringMatching(`(http[A-Za-z0-9._:-]{0,9})?`).Draw(t, "name"), Description: awkward(t, "description"),
			Schedule: schedule.Spec{At: "2031-01-01"}, Action: Action{Command: &CommandAction{Shell: "true"}},
		}
		d, err := Define(&spec)
		want := strings.ToLower(spec.Name + "\n" + spec.Description)
		if spec.Description == "" {
			want = strings.ToLower(spec.Name)
		}
		if err != nil || d.Name() != spec.Name || d.Heading() != want || d.reordered() {
			t.Fatalf("%s has the name %q and the heading %q, %v", d.Text(), d.Name(), d.Heading(), err)
		}
	})
}

func TestNameAndHeadingDoNotDependOnFieldOrder(t *testing.T) {
	const name, description, action = `"name":"Pay"`, `"description":"At noon"`, `"action":{"command":{"shell":"true"}}`
	for _, fields := range [][]string{
		{name, description, action}, {name, action, description}, {description, name, action}, {action, description, name},
		{`"name": "Pay"`, description, action}, {`"name":"P\u0061y"`, description, action},
	} {
		text := "{" + strings.Join(fields, ",") + "}"
		d, err := Read([]byte(text))
		if err != nil || d.Name() != "Pay" || d.Heading() != "pay\nat noon" || string(d.Text()) != text {
			t.Errorf("%s came back as %s, with the name %q and the heading %q, %v", text, d.Text(), d.Name(), d.Heading(), err)
		}
	}
}

func TestCodesKeepTheirPhrases(t *testing.T) {
	const stored = `{"name":"|{"description":"|","description":"|{"schedule":{"at":"|{"schedule":{"|","schedule":{"at":"|","schedule":{|` +
		`","timezone":"UTC"},"action":{"|","timezone":"|","start":"|"},"action":{"|","method":"|","headers":{"|","body":"|","json":{"|` +
		`"}},"queue":"default"}|"}},"queue":"|"}}},"queue":"|"}},"labels":{"|","labels":{"|"retry":{"max_attempts":|"}}}`
	for i, want := range strings.Split(stored, "|") {
		if got := unpack(nil, string(rune(i+1)), ""); string(got) != want {
			t.Errorf("code %d is %s, and snapshots hold it for %s", i+1, got, want)
		}
	}
}
