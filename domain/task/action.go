package task

import "github.com/belfry/belfry/domain/problem"

// Action is what a task does. Exactly one field is set.
type Action struct {
	Jar     *JarAction     `json:"jar,omitempty" doc:"Run an uploaded jar with java -jar."`
	Command *CommandAction `json:"command,omitempty" doc:"Run a program or a shell line."`
	HTTP    *HTTPAction    `json:"http,omitempty" doc:"Make an HTTP request."`
	NATS    *NATSAction    `json:"nats,omitempty" doc:"Publish a NATS message."`
}

// variant is one field of an Action.
type variant struct {
	actionSpec
	set bool
}

// variants is the one list of the kinds of action. It is an array so that it costs no allocation.
func (a Action) variants() [4]variant {
	return [...]variant{
		{a.Jar, a.Jar != nil},
		{a.Command, a.Command != nil},
		{a.HTTP, a.HTTP != nil},
		{a.NATS, a.NATS != nil},
	}
}

// actionSpec is all that Belfry knows of a kind of action, apart from how to run it.
type actionSpec interface {
	// kind and class are constants, and are also asked of a nil pointer.
	kind() Kind
	class() Class
	// target is what the action depends on, if anything. Runs share limits by it, and auditors see it.
	target() string
	// summary is the action on one line, for lists.
	summary() string
	// check refuses what a new task may not hold.
	check() error
	// withSecrets returns a copy, with value.fill applied to each text that may name a secret.
	withSecrets(value secretValue) Action
	// redacted builds what an auditor sees from nothing, so that a field is hidden until it is named there.
	redacted() Action
}

// Kind is the kind of a task's action: the JSON name of its field in Action.
type Kind string

// Kinds lists the kinds of action.
func Kinds() (all []Kind) {
	for _, v := range (Action{}).variants() {
		all = append(all, v.kind())
	}
	return all
}

// Class groups the kinds that executors take from one consumer.
type Class string

// The classes.
const (
	Jars     Class = "jars"
	Commands Class = "commands"
	Requests Class = "requests"
)

// Class returns the kind's class.
func (k Kind) Class() Class {
	for _, v := range (Action{}).variants() {
		if v.kind() == k {
			return v.class()
		}
	}
	return ""
}

// spec returns the field that is set, or nil.
func (a Action) spec() actionSpec {
	for _, v := range a.variants() {
		if v.set {
			return v.actionSpec
		}
	}
	return nil
}

// Kind is empty for an Action with no field set.
func (a Action) Kind() Kind {
	if spec := a.spec(); spec != nil {
		return spec.kind()
	}
	return ""
}

// Target is what the action depends on: a URL's origin, a jar's name, or nothing.
func (a Action) Target() string {
	if spec := a.spec(); spec != nil {
		return spec.target()
	}
	return ""
}

// Summary is the action on one line.
func (a Action) Summary() string {
	if spec := a.spec(); spec != nil {
		return spec.summary()
	}
	return ""
}

// WithSecrets returns a copy of the action with each ${secret:name} replaced by its value.
func (a Action) WithSecrets(value func(name string) string) Action {
	if spec := a.spec(); spec != nil {
		return spec.withSecrets(value)
	}
	return Action{}
}

func (a Action) redacted() Action {
	if spec := a.spec(); spec != nil {
		return spec.redacted()
	}
	return Action{}
}

func (a Action) check() error {
	given := 0
	for _, v := range a.variants() {
		if v.set {
			given++
		}
	}
	if given != 1 {
		return problem.Field("action", "give exactly one of %s", joinChoices(Kinds()))
	}
	return a.spec().check()
}

// Env holds environment variables by name.
type Env map[string]string

// Headers holds header values by name.
type Headers map[string]string
