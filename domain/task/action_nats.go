package task

import (
	"regexp"
	"strings"

	"github.com/belfry/belfry/domain/problem"
)

// KindNATS is the kind of a NATSAction.
const KindNATS Kind = "nats"

// OutPrefix starts every subject that a NATS action may publish on.
const OutPrefix = "belfry.out."

var subject = regexp.MustCompile(`^belfry\.out(\.[^\s.*>[:cntrl:]]+)+$`)

// NATSAction publishes one message for each attempt.
type NATSAction struct {
	Subject string  `json:"subject" doc:"A subject under belfry.out." example:"belfry.out.invoices.due"`
	Headers Headers `json:"headers,omitempty" doc:"Values may hold ${secret:name}."`
	Data    string  `json:"data,omitempty" verbatim:"true" doc:"The message's text. It may hold ${secret:name}."`
}

func (*NATSAction) kind() Kind        { return KindNATS }
func (*NATSAction) class() Class      { return Requests }
func (*NATSAction) target() string    { return "" }
func (n *NATSAction) summary() string { return "nats " + n.Subject }

func (n *NATSAction) check() error {
	if !subject.MatchString(n.Subject) || len(n.Subject) > 255 {
		return problem.Field("action.nats.subject", "must be a subject under %s of at most 255 bytes, with no wildcard or blank", OutPrefix)
	}
	for name := range n.Headers {
		if strings.HasPrefix(strings.ToLower(name), "nats-") {
			return problem.Field("action.nats.headers", "%q is reserved for NATS itself", name)
		}
	}
	return checkHeaders("action.nats.headers", n.Headers)
}

func (n *NATSAction) withSecrets(value secretValue) Action {
	filled := *n
	filled.Headers, filled.Data = mapValues(n.Headers, value.fill), value.fill(n.Data)
	return Action{NATS: &filled}
}

func (n *NATSAction) redacted() Action {
	return Action{NATS: &NATSAction{Subject: n.Subject, Headers: mapValues(n.Headers, hide), Data: hide(n.Data)}}
}
