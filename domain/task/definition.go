package task

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"unique"

	json "github.com/goccy/go-json"

	"github.com/belfry/belfry/domain/problem"
)

// MaxSize bounds a task's JSON.
const MaxSize = 256 << 10

// Route says which executors can take a run.
type Route struct {
	Queue string `json:"queue"`
	Class Class  `json:"class"`
}

// Traits is what the scheduler needs to know of a Spec without parsing it
// again. Tasks that are alike share one copy.
type Traits struct {
	Policy
	Kind  Kind
	Class Class
	Queue string
	// Target is what the action depends on: a URL's origin, or a jar's name.
	Target    string
	Digest    string
	ColdStart bool
	Calendar  string
	// Secrets and Labels hold one name, or name=value, to a line.
	Secrets, Labels string
	// SecretUses holds, line for line with Secrets, how often each is named.
	SecretUses string
	// Zoned is set when a change of zone rules could move its times.
	Zoned       bool
	Once        bool
	AfterFinish bool
	Count       int
	// Reordered is set if the text does not open with the name and the description, which are then parsed out of it.
	Reordered bool
}

// Route returns the route of the task's runs.
func (t *Traits) Route() Route { return Route{t.Queue, t.Class} }

// SecretNames lists the secrets in use.
func (t *Traits) SecretNames() []string { return lines(t.Secrets) }

// LabelPairs lists the labels as name=value.
func (t *Traits) LabelPairs() []string { return lines(t.Labels) }

func lines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

// Definition is a checked Spec in the form in which it is stored: one packed
// string, so that a million tasks stay small. Equal Specs have equal Definitions.
type Definition struct {
	packed string
	traits unique.Handle[Traits]
}

// Define checks a Spec, all but its schedule, and freezes it.
func Define(s *Spec) (Definition, error) {
	if err := s.check(); err != nil {
		return Definition{}, err
	}
	text, err := json.MarshalWithOption(s, json.DisableHTMLEscape())
	if err != nil {
		return Definition{}, problem.New(problem.Invalid, "the task cannot be stored as JSON: %v", err)
	}
	// The defaults that Belfry adds must not push a task over the limit.
	if len(text)-len(`,"start":"","timezone":""`)-min(len(s.Schedule.Start)+len(s.Schedule.Timezone), 80) > MaxSize {
		return Definition{}, TooLarge(len(text))
	}
	return define(s, text)
}

// TooLarge is the refusal of a task past MaxSize.
func TooLarge(size int) error {
	return problem.New(problem.TooLarge, "the task takes %d bytes, and the limit is 256 KiB", size)
}

func define(s *Spec, text []byte) (Definition, error) {
	kind := s.Action.Kind()
	if kind == "" {
		return Definition{}, errors.New("the task has no action that this version of Belfry knows")
	}
	t := Traits{
		Kind: kind, Class: kind.Class(), Target: s.Action.Target(),
		Queue: cmp.Or(s.Queue, DefaultQueue), Calendar: s.Schedule.Calendar,
		Once: s.Schedule.At != "", AfterFinish: s.Schedule.AfterFinish != "", Count: int(s.Schedule.Count),
		Zoned: s.Schedule.Timezone != "UTC" && s.Schedule.AfterFinish == "",
	}
	t.Secrets, t.SecretUses = secretsIn(s, text)
	if jar := s.Action.Jar; jar != nil {
		t.Digest, t.ColdStart = jar.Digest, jar.ColdStart
	}
	if t.Once {
		t.Count = 0 // a new time rearms a one-shot, however often it has run
	}
	if len(s.Labels) > 0 {
		pairs := slices.Sorted(maps.Keys(s.Labels))
		for i, name := range pairs {
			pairs[i] = name + "=" + s.Labels[name]
		}
		t.Labels = strings.Join(pairs, "\n")
	}
	var err error
	t.Policy, err = policyOf(s, t.Class)
	packed := pack(text, t.Target)
	name, description := heading(packed)
	t.Reordered = name != s.Name || description != s.Description && !strings.Contains(description, `\`)
	return Definition{packed, intern(&t)}, err
}

// latest is the traits that were interned last. Tasks come in crowds that are
// alike, and comparing is cheaper than hashing.
var latest atomic.Pointer[unique.Handle[Traits]]

func intern(t *Traits) unique.Handle[Traits] {
	if h := latest.Load(); h != nil && h.Value() == *t {
		return *h
	}
	h := unique.Make(*t)
	latest.Store(&h)
	return h
}

// Read restores a Definition from its Text.
func Read(text []byte) (Definition, error) {
	var s Spec
	if err := json.Unmarshal(text, &s); err != nil {
		return Definition{}, fmt.Errorf("read task: %w", err)
	}
	return define(&s, text)
}

// Packed is the Definition in the short form that WithPacked takes.
func (d Definition) Packed() string { return d.packed }

// WithPacked restores another Definition that is known to have the same traits, without parsing it.
func (d Definition) WithPacked(packed string) Definition { return Definition{packed, d.traits} }

// TraitsHandle is equal for Definitions with the same traits.
func (d Definition) TraitsHandle() unique.Handle[Traits] { return d.traits }

func (d Definition) appendText(text []byte) []byte {
	return unpack(text, d.packed, d.traits.Value().Target)
}

// Text is the Spec as JSON.
func (d Definition) Text() []byte { return d.appendText(make([]byte, 0, len(d.packed)+160)) }

// Size is the length of the Text.
func (d Definition) Size() int { return len(d.appendText(make([]byte, 0, 512))) }

// Footprint is about the bytes that the Definition holds in memory.
func (d Definition) Footprint() int {
	t := d.traits.Value()
	return len(d.packed) + len(t.Target) + len(t.Labels) + len(t.NotifyURL)
}

// Traits returns a copy of the traits.
func (d Definition) Traits() Traits { return d.traits.Value() }

// Spec parses the Spec anew.
func (d Definition) Spec() Spec { return parse[Spec](d) }

// Action parses only the action.
func (d Definition) Action() Action {
	return parse[struct {
		Action Action `json:"action"`
	}](d).Action
}

func parse[T any](d Definition) (part T) {
	if err := json.Unmarshal(d.Text(), &part); err != nil {
		panic(fmt.Sprintf("a definition holds only text that parsed before: %v", err))
	}
	return part
}

// Name is the task's name, or "".
func (d Definition) Name() string {
	if d.reordered() {
		return d.Spec().Name
	}
	name, _ := leading(d.packed, nameCode)
	return name
}

func (d Definition) reordered() bool { return d.packed != "" && d.traits.Value().Reordered }

// Heading is what a search looks through: the name and the description, in lower case.
func (d Definition) Heading() string {
	name, description := heading(d.packed)
	if d.reordered() || strings.Contains(description, `\`) {
		spec := d.Spec()
		name, description = spec.Name, spec.Description
	}
	if description == "" {
		return strings.ToLower(name)
	}
	return strings.ToLower(name + "\n" + description)
}

// MarshalJSON writes the Spec.
func (d Definition) MarshalJSON() ([]byte, error) { return d.Text(), nil }

// UnmarshalJSON reads what MarshalJSON wrote.
func (d *Definition) UnmarshalJSON(text []byte) (err error) {
	*d, err = Read(text)
	return err
}
